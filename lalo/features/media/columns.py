"""The pictures and clips of a dataset's rows, and which columns hold them."""

import base64
import hashlib
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.features.media import pictures, sound
from lalo.features.media.faults import BadFile, Fault, Unusable
from lalo.features.media.files import Archive, Files, files_at, parts_of, path_in, zipped
from lalo.formats.table import Table, texts
from lalo.messages import LaloError, quote

THUMBNAIL_SIDE, PICTURE_SIDE = 192, 1024
SAMPLE_ROWS = 100  # enough to see what most of a column holds
SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"), "image"),
    **dict.fromkeys((".tif", ".tiff", ".ppm", ".pgm", ".avif"), "image"),
    **dict.fromkeys((".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"), "audio"),
}
DATA_URI = re.compile(r"data:[^,]*;base64,")


@dataclass(frozen=True, eq=False)
class MediaColumn:
    """One file to a row, of the ``kind`` "image" or "audio". Files are read only when asked for.

    Methods take a row's position, and raise ``Unusable`` with the reason if it has no such file.
    ``embedded`` says that the table held the files' bytes. ``added`` holds copies of the files
    that later batches brought from elsewhere.
    """

    name: str
    kind: str
    cells: pd.Series
    files: Files | None = None
    embedded: bool = False
    added: Archive | None = None

    def thumbnail(self, row: int, side: int = THUMBNAIL_SIDE) -> bytes:
        """PNG or JPEG. A small picture is not enlarged."""
        return pictures.for_display(self.content(row), side, self.levels)

    def picture(self, row: int) -> bytes:
        return self.thumbnail(row, PICTURE_SIDE)

    def audio(self, row: int, form: str = "WAV") -> bytes:
        return sound.for_playing(self.content(row), form)

    def spectrogram(self, row: int) -> sound.Spectrogram:
        return sound.spectrogram(self.content(row))

    def content(self, row: int) -> bytes:
        """The file as it is, unchecked."""
        return self._files(row).read(self._find(row))

    def contents(self, rows: Iterable[int]) -> Iterator[bytes]:
        """Of those rows that have a file."""
        for row in rows:
            with suppress(Unusable):
                yield self.content(row)

    def fault(self, row: int, decode: bool = False) -> Fault | None:
        """What is wrong with the file. Damage shows only with ``decode``, which is slower."""
        try:
            self._files(row).checked_size(self._find(row))
            if decode:
                self.thumbnail(row) if self.kind == "image" else self.spectrogram(row)
        except Unusable as error:
            return error.fault
        return None

    @property
    def is_found(self) -> bool:
        """Whether any of a sample of the files is there now."""
        return any(self.fault(row) is None for row in self._some_rows)

    @cached_property
    def levels(self) -> list[float] | None:
        """The values that stand for black and white, if the pictures have more than 8 bits."""
        return pictures.levels_of(self.contents(self._some_rows))

    @cached_property
    def _some_rows(self) -> NDArray:
        """At random, since even steps could meet one class only."""
        rows = np.flatnonzero(self.cells != "")
        return np.random.default_rng(0).permutation(rows)[:SAMPLE_ROWS]

    def bad_files(self, decode: bool = True) -> list[BadFile]:
        """Every row without a usable file."""
        faults = (self.fault(row, decode) for row in range(len(self.cells)))
        return [BadFile(self.name, row, fault) for row, fault in enumerate(faults) if fault]

    def usable_files(self) -> Iterator[tuple[str, bytes]]:
        """Each file with its name. A cell that names anything but media gives nothing."""
        is_media = pictures.is_picture if self.kind == "image" else sound.rate_of
        for row in range(len(self.cells)):
            with suppress(Unusable):
                if not self.is_added(row) and is_media(content := self.content(row)):
                    yield self._find(row), content

    def is_added(self, row: int) -> bool:
        return self.added is not None and self.added.size(self.cells.iloc[row]) is not None

    def _files(self, row: int) -> Files:
        if self.added is not None and self.is_added(row):
            return self.added
        if self.files is None:
            raise Unusable(Fault.NO_FOLDER)
        return self.files

    def _find(self, row: int) -> str:
        cell = self.cells.iloc[row]
        is_shared = parts_of(path_in(cell))[-1] in self._shared_names
        files = self._files(row)
        return files.find(cell, is_shared, search=files.named or self._is_mostly_nearby)

    @cached_property
    def _is_mostly_nearby(self) -> bool:
        """Around a table, only a few files with the rows' names may well be other files."""
        found = 0
        for row in self._some_rows:
            with suppress(Unusable):
                found += bool(self._files(row).find(self.cells.iloc[row]))
        return found > len(self._some_rows) / 2

    @cached_property
    def _shared_names(self) -> set[str]:
        names = Counter(parts_of(path)[-1] for path in set(map(path_in, self.cells.tolist())))
        return {name for name, times in names.items() if times > 1}


@dataclass(frozen=True, eq=False)
class Media:
    columns: tuple[MediaColumn, ...]

    @property
    def by_name(self) -> list[MediaColumn]:
        """The columns that name their files, and do not hold them."""
        return [column for column in self.columns if not column.embedded]

    @property
    def files(self) -> Files | None:
        return self.by_name[0].files if self.by_name else None

    @property
    def location(self) -> str | None:
        """The folder or zip archive on this machine that is read, if any."""
        return str(self.files.location) if self.files and self.files.location else None

    def take(self, rows: NDArray) -> "Media":
        taken = [replace(c, cells=c.cells.iloc[rows].reset_index(drop=True)) for c in self.columns]
        return Media(tuple(taken))

    def using(self, files: Files) -> "Media":
        return Media(tuple(c if c.embedded else replace(c, files=files) for c in self.columns))

    def at(self, place: str | os.PathLike | bytes) -> "Media":
        """The same rows, with their files in another folder or zip archive.

        The bytes of an archive may be only a part, so rows that it lacks keep the file they have.
        """
        moved = self.using(files_at(place))
        if moved.by_name and not any(replace(c, added=None).is_found for c in moved.by_name):
            raise LaloError(
                f"None of the files, such as {quote(moved.by_name[0].cells.max())}, is there. "
                "Choose the folder or zip archive that holds them."
            )
        if not isinstance(place, bytes) or self.files is None:
            return moved
        parts = list(moved.by_name)
        for old, new in zip(self.by_name, moved.by_name, strict=True):
            lacking = [file.row for file in new.bad_files(decode=False)]
            parts.append(replace(old, cells=old.cells.iloc[lacking]))
        return self.using(_zipped(parts, self.files.base))

    def packed(self) -> "Media":
        """With the rows' files in memory, and no tie to a place."""
        files = self.files
        if not self.by_name:
            return self
        if isinstance(files, Archive) and files.content is not None:
            return self.using(Archive(content=files.content, base=files.base))
        if files is None or not any(column.is_found for column in self.by_name):
            raise LaloError(
                "The media were not found, so they cannot be saved with the project. Point it at "
                "their folder first (--media)."
            )
        return self.using(_zipped(self.by_name, files.base))


def _zipped(columns: list[MediaColumn], base: str) -> Archive:
    return zipped(chain.from_iterable(column.usable_files() for column in columns), base)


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
