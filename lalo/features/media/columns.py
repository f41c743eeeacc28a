"""The pictures and clips of a dataset's rows."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.features.media import pictures, sound
from lalo.features.media.faults import MAX_FILE_BYTES, BadFile, Fault, Unusable
from lalo.features.media.files import Archive, Files, files_at, parts_of, path_in, zipped
from lalo.wording import quote

THUMBNAIL_SIDE, PICTURE_SIDE = 192, 1024
SAMPLE_ROWS = 200  # enough to see whether a folder is the right one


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
        return pictures.for_display(self.content(row), side)

    def picture(self, row: int) -> bytes:
        return self.thumbnail(row, PICTURE_SIDE)

    def audio(self, row: int) -> bytes:
        """WAV."""
        return sound.for_playing(self.content(row))

    def spectrogram(self, row: int) -> sound.Spectrogram:
        return sound.spectrogram(self.content(row))

    def content(self, row: int) -> bytes:
        """The file as it is, unchecked."""
        return self._files(row).read(self._find(row))

    def fault(self, row: int) -> Fault | None:
        """What is wrong, as far as that shows without reading the file."""
        try:
            size = self._files(row).size(self._find(row))
        except Unusable as error:
            return error.fault
        return Fault.LARGE if size and size > MAX_FILE_BYTES else None

    @cached_property
    def is_found(self) -> bool:
        """Whether any of a sample of the files is there."""
        named = (self.cells != "").to_numpy().nonzero()[0]
        return any(self.fault(row) is None for row in named[:: max(1, len(named) // SAMPLE_ROWS)])

    def bad_files(self, decode: bool = True) -> list[BadFile]:
        """Every row without a usable file. Damage shows only with ``decode``, which is slower."""
        found = []
        for row in range(len(self.cells)):
            fault = self.fault(row)
            if decode and fault is None:
                try:
                    self.thumbnail(row) if self.kind == "image" else self.spectrogram(row)
                except Unusable as error:
                    fault = error.fault
            if fault is not None:
                found.append(BadFile(self.name, row, fault))
        return found

    def usable_files(self) -> Iterator[tuple[str, bytes]]:
        """Each file with its name. A cell that names anything but media gives nothing."""
        is_media = pictures.is_picture if self.kind == "image" else sound.is_sound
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
        return self._files(row).find(cell, parts_of(path_in(cell))[-1] in self._shared_names)

    @cached_property
    def _shared_names(self) -> set[str]:
        names = Counter(parts_of(path)[-1] for path in set(map(path_in, self.cells.tolist())))
        return {name for name, times in names.items() if times > 1}


@dataclass(frozen=True, eq=False)
class Media:
    """``remembered`` is a stored place that was not followed, since the project came as bytes."""

    columns: tuple[MediaColumn, ...]
    remembered: str | None = None

    @property
    def files(self) -> Files | None:
        """Where the columns that name files find them."""
        return next((column.files for column in self.columns if not column.embedded), None)

    @property
    def location(self) -> str | None:
        """The folder or zip archive on this machine that is read, if any."""
        return str(self.files.location) if self.files and self.files.location else None

    def take(self, rows: NDArray) -> "Media":
        taken = [replace(c, cells=c.cells.iloc[rows].reset_index(drop=True)) for c in self.columns]
        return replace(self, columns=tuple(taken))

    def using(self, files: Files) -> "Media":
        return Media(tuple(c if c.embedded else replace(c, files=files) for c in self.columns))

    def at(self, place: str | os.PathLike | bytes) -> "Media":
        """The same rows, with their files in another folder or zip archive."""
        moved = self.using(files_at(place))
        named = [replace(column, added=None) for column in moved.columns if not column.embedded]
        if named and not any(column.is_found for column in named):
            raise LaloError(
                f"None of the files, such as {quote(named[0].cells.max())}, is there. Choose the "
                "folder or zip archive that holds them."
            )
        return moved

    def packed(self) -> "Media":
        """With the rows' files in memory, and no tie to a place."""
        files = self.files
        if all(column.embedded for column in self.columns):
            return self
        if isinstance(files, Archive) and files.content is not None:
            return self.using(Archive(content=files.content, base=files.base))
        if files is None or not any(c.is_found for c in self.columns if not c.embedded):
            raise LaloError(
                "The media were not found, so they cannot be saved with the project. Point it at "
                "their folder first (--media)."
            )
        usable = chain.from_iterable(c.usable_files() for c in self.columns if not c.embedded)
        return self.using(zipped(usable, files.base))
