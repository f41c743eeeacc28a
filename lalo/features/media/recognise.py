"""Which columns of a table hold pictures or sound."""

import hashlib
import posixpath
from collections.abc import Iterable, Mapping

import pandas as pd

from lalo.features.media import pictures, sound
from lalo.features.media.columns import MediaColumn
from lalo.features.media.files import Files, path_in, zipped
from lalo.formats.table import Table, texts

SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"), "image"),
    **dict.fromkeys((".tif", ".tiff", ".ppm", ".pgm", ".avif"), "image"),
    **dict.fromkeys((".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"), "audio"),
}
SAMPLE_CELLS = 50  # enough to see what most of a column holds


def media_columns(
    table: Table, names: Iterable[str], files: Files | None, chosen: Mapping[str, str]
) -> list[MediaColumn]:
    """Those of ``names`` that name files, and the columns of bytes. ``chosen`` kinds stand."""
    found = []
    embedded = blobs_of(table)
    for name, (_, blobs) in embedded.items():
        if kind := chosen.get(name) or kind_of_bytes(blobs):
            found.append(_embedded(name, kind, blobs))
    for name in names:
        # Hugging Face writes a file's old path beside its bytes.
        is_old_path = name.endswith(".path") and name.removesuffix(".path") in embedded
        if table.is_matrix(name) or (is_old_path and name not in chosen):
            continue
        if kind := chosen.get(name) or kind_of_names(table.columns[name]):
            found.append(MediaColumn(name, kind, table.text(name), files))
    return found


def blobs_of(table: Table) -> dict[str, tuple[str, pd.Series]]:
    """The columns of bytes with their full names, under the names that people know them by."""
    found = {}
    for name, blobs in table.blobs.items():
        short = name.removesuffix(".bytes")
        found[name if short in table.columns else short] = name, blobs
    return found


def kind_of_names(cells: pd.Series) -> str | None:
    if cells.dtype.kind in "iuf":
        return None
    paths = map(path_in, _sample(cells[cells != ""]))
    return _usual([SUFFIXES.get(posixpath.splitext(path)[1].lower()) for path in paths])


def kind_of_bytes(blobs: pd.Series) -> str | None:
    return _usual(
        [
            "image" if pictures.is_picture(blob) else "audio" if sound.is_sound(blob) else None
            for blob in _sample(blobs.dropna())
        ]
    )


def _sample(values: pd.Series) -> list:
    return values.iloc[:: max(1, len(values) // SAMPLE_CELLS)].tolist()


def _usual(kinds: list[str | None]) -> str | None:
    return next((kind for kind in ("image", "audio") if kinds.count(kind) > len(kinds) / 2), None)


def name_by_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _embedded(name: str, kind: str, blobs: pd.Series) -> MediaColumn:
    cells = [name_by_content(blob) if blob else "" for blob in blobs]
    contents = {cell: blob for cell, blob in zip(cells, blobs, strict=True) if cell}
    return MediaColumn(name, kind, texts(cells), zipped(contents.items()), embedded=True)
