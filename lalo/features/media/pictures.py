"""Any picture as upright RGB."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lalo.features.media.faults import MAX_PIXELS, Fault, Unusable

# Pillow knows more, but hands some of those to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
LOSSLESS_SIDE = 128  # up to this size JPEG's blocks would show, and PNG is small
DEEP_MODES = ("I", "F")  # more than 8 bits to a pixel, which Pillow would clip at 255
HOT_PIXELS = 1e-4  # this share of a picture may be a sensor's faults, which must not darken all
BACKGROUNDS = (255, 0, 128)  # for transparent pictures, in order of preference
FAINT, MAY_HIDE = 32, 0.1  # grey levels from the background, and the share of such pixels


def _open(content: bytes) -> Image.Image:
    """Only the header is read so far."""
    try:
        picture = Image.open(io.BytesIO(content), formats=FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise Unusable(Fault.PIXELS) from error
    except Exception as error:  # each format fails in its own way
        raise Unusable(Fault.DAMAGED) from error
    if picture.width * picture.height > MAX_PIXELS:
        raise Unusable(Fault.PIXELS)
    return picture


def is_picture(content: bytes) -> bool:
    try:
        _open(content)
    except Unusable as error:
        return error.fault is Fault.PIXELS
    return True


def levels_of(contents: Iterable[bytes]) -> list[float] | None:
    """Black and white for all the deep pictures among these, so that a dim one stays dimmer.

    Instruments seldom fill 16 bits, so the range is the fewest bits that hold the values.
    """
    extremes: list[float] = []
    for content in contents:
        with suppress(Exception):  # a damaged picture is reported when it is decoded
            if (picture := _open(content)).mode.startswith(DEEP_MODES):
                extremes += np.quantile(_values(picture), [HOT_PIXELS, 1 - HOT_PIXELS]).tolist()
    if not any(extremes):
        return None
    ends = np.array([min(0, *extremes), max(0, *extremes)])
    return (np.sign(ends) * 2 ** np.ceil(np.log2(np.abs(ends) + (ends == 0)))).tolist()


def _values(picture: Image.Image) -> NDArray:
    return np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0, neginf=0)


def decode(
    content: bytes,
    side: int,
    levels: Sequence[float] | None = None,
    backgrounds: Sequence[int] = BACKGROUNDS,
) -> Image.Image:
    """The picture, which may be reduced as long as both sides keep ``side`` pixels."""
    picture = _open(content)
    try:
        picture.draft(None, (side, side))
        picture = ImageOps.exif_transpose(picture)
    except Exception as error:  # each format fails in its own way
        raise Unusable(Fault.DAMAGED) from error
    if picture.mode.startswith(DEEP_MODES):
        values = _values(picture)
        black, white = levels or (min(values.min(), 0), values.max())
        grey = (values - black) * (255 / (white - black or 1))
        picture = Image.fromarray(grey.round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = _flattened(picture.convert("RGBA"), backgrounds)
    return picture.convert("RGB")


def _flattened(picture: Image.Image, backgrounds: Sequence[int]) -> Image.Image:
    """On the first background that hides little of it, or else on the one that hides least."""
    counts = np.array(picture.convert("L").histogram(mask=picture.getchannel("A")))

    def hidden(grey: int) -> float:
        return float(max(counts[abs(np.arange(256) - grey) < FAINT].sum(), MAY_HIDE * counts.sum()))

    background = Image.new("L", picture.size, min(backgrounds, key=hidden))
    return Image.alpha_composite(background.convert("RGBA"), picture)


def for_display(content: bytes, side: int, levels: Sequence[float] | None = None) -> bytes:
    """PNG or JPEG, at most ``side`` pixels wide and high."""
    picture, stream = decode(content, side, levels), io.BytesIO()
    picture.thumbnail((side, side))
    picture.info.clear()  # a CMYK or grey colour profile no longer fits
    picture.save(stream, "PNG" if max(picture.size) <= LOSSLESS_SIDE else "JPEG", quality=88)
    return stream.getvalue()
