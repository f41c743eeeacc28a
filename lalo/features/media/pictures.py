"""Any picture as upright RGB."""

import io

import numpy as np
from PIL import Image, ImageOps

from lalo.features.media.faults import MAX_PIXELS, Fault, Unusable

# Pillow knows more, but hands some of those to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
LOSSLESS_SIDE = 128  # up to this size JPEG's blocks would show, and PNG is small


def is_picture(content: bytes) -> bool:
    try:
        Image.open(io.BytesIO(content), formats=FORMATS)
    except Exception:  # each format fails in its own way
        return False
    return True


def decode(content: bytes, side: int) -> Image.Image:
    """The picture, which may be reduced as long as both sides keep ``side`` pixels."""
    try:
        picture = Image.open(io.BytesIO(content), formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise Unusable(Fault.PIXELS)
        picture.draft(None, (side, side))
        return _as_rgb(ImageOps.exif_transpose(picture))
    except Unusable:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise Unusable(Fault.PIXELS) from error
    except Exception as error:  # each format fails in its own way
        raise Unusable(Fault.DAMAGED) from error


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip at 255. Instruments seldom fill 16 bits, so the picture's range is used.
        values = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0, neginf=0)
        values = values - min(values.min(), 0)
        picture = Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def for_display(content: bytes, side: int) -> bytes:
    """PNG or JPEG, at most ``side`` pixels wide and high."""
    picture, stream = decode(content, side), io.BytesIO()
    picture.thumbnail((side, side))
    picture.info.clear()  # a CMYK or grey colour profile no longer fits
    picture.save(stream, "PNG" if max(picture.size) <= LOSSLESS_SIDE else "JPEG", quality=88)
    return stream.getvalue()
