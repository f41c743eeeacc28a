"""Which columns of a table hold pictures or sound."""

import base64
import hashlib
import posixpath
import re
from urllib.parse import unquote

import pandas as pd

from lalo.features.media import pictures, sound
from lalo.features.media.columns import SAMPLE_ROWS, MediaColumn
from lalo.features.media.files import Files, path_in, zipped
from lalo.formats.table import Table, texts

SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"), "image"),
    **dict.fromkeys((".tif", ".tiff", ".ppm", ".pgm", ".avif"), "image"),
    **dict.fromkeys((".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"), "audio"),
}
DATA_URI = re.compile(r"data:[^,]*;base64,")


def column_of(table: Table, name: str, files: Files | None, kind: str | None) -> MediaColumn | None:
    """Without a ``kind``, a column is media only if most of its cells are."""
    if name in (embedded := blobs_of(table)):
        return _embedded(name, embedded[name][1].tolist(), kind)
    if kind is None and table.columns[name].dtype.kind in "iuf":
        return None
    cells = table.text(name)
    given = cells[cells != ""]
    some = given[:: max(1, len(given) // SAMPLE_ROWS)].tolist()
    if sum(DATA_URI.match(cell) is not None for cell in some) > len(some) / 2:
        return _embedded(name, [_bytes_in(cell) for cell in cells], kind)
    suffixes = [posixpath.splitext(path_in(cell))[1].lower() for cell in some]
    kind = kind or _usual([SUFFIXES.get(suffix) for suffix in suffixes])
    return None if kind is None else MediaColumn(name, kind, cells, files)


def blobs_of(table: Table) -> dict[str, tuple[str, pd.Series]]:
    """The columns of bytes with their full names, under the names that people know them by."""
    found = {}
    for name, blobs in table.blobs.items():
        short = name.removesuffix(".bytes")
        found[name if short in table.columns else short] = name, blobs
    return found


def _bytes_in(cell: str) -> bytes:
    """A cell that is no sound data URI stays as it is, and so counts as a damaged file."""
    try:
        return base64.b64decode(unquote(cell.split(",", 1)[1]) + "==")  # the padding is optional
    except (IndexError, ValueError):
        return cell.encode(errors="replace")


def _kind_of(content: bytes) -> str | None:
    return "image" if pictures.is_picture(content) else "audio" if sound.rate_of(content) else None


def _usual(kinds: list[str | None]) -> str | None:
    return next((kind for kind in ("image", "audio") if kinds.count(kind) > len(kinds) / 2), None)


def name_by_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _embedded(name: str, blobs: list[bytes | None], kind: str | None) -> MediaColumn | None:
    cells = [name_by_content(blob) if blob else "" for blob in blobs]
    contents = {cell: blob for cell, blob in zip(cells, blobs, strict=True) if blob}
    kind = kind or _usual([_kind_of(blob) for blob in list(contents.values())[:SAMPLE_ROWS]])
    if kind is None:
        return None
    return MediaColumn(name, kind, texts(cells), zipped(contents.items()), embedded=True)
