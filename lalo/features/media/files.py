"""A folder or a zip archive of media. Nothing outside it can be reached through it."""

import io
import os
import posixpath
import re
import stat
import unicodedata
import zipfile
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd

from lalo.features.media.faults import MAX_FILE_BYTES, Fault, Unusable
from lalo.formats.source import EXTENSIONS, Source, members, table_in
from lalo.messages import LaloError
from lalo.options import ReadOptions

ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:/|/")  # a URL, or a path from some machine's root
LOCAL_FILES = "/data/local-files/?d="  # Label Studio's way to name a file on its own disk
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which Label Studio puts before an upload's name
# A table may lie in a home folder, which must not be searched to its end.
NEARBY_DEPTH, NEARBY_ENTRIES = 3, 100_000
# Deflating files that start so gains nothing.
ALREADY_PACKED = (b"\xff\xd8", b"\x89PNG", b"fLaC", b"OggS", b"ID3")
MAX_UNPACKED = 64 * 1024**3  # members are read one at a time, so this only bounds the work


def path_in(cell: str) -> str:
    """A cell's path, with forward slashes and without a URL's query."""
    path = cell.replace("\\", "/")
    if "://" in path or path.startswith("/data/"):
        return unquote(re.split(r"[?#&]", path.replace(LOCAL_FILES, "/"))[0])
    return path


def parts_of(path: str) -> list[str]:
    """For matching by name: systems differ in case, and in how they write accents."""
    return unicodedata.normalize("NFC", path).casefold().split("/")


class Files(ABC):
    """``location`` is the place on this machine, if there is one.

    It is ``named`` if the user gave it for the files, and not only for a table that lies there.
    """

    location: Path | None = None
    named: bool = True
    base: str = ""

    @abstractmethod
    def size(self, name: str) -> int | None:
        """The size of the file with exactly this name, or None if there is none."""

    @abstractmethod
    def names(self) -> Iterable[str]: ...

    @abstractmethod
    def _open(self, name: str) -> IO[bytes]: ...

    def read(self, name: str) -> bytes:
        size = self.checked_size(name)
        try:
            with self._open(name) as stream:
                return stream.read(size)
        except Exception as error:  # each compression method fails in its own way
            raise Unusable(Fault.DAMAGED) from error

    def checked_size(self, name: str) -> int:
        if (size := self.size(name)) is None:
            raise Unusable(Fault.MISSING)
        if size > MAX_FILE_BYTES:
            raise Unusable(Fault.LARGE)
        return size

    def find(self, cell: str, name_is_shared: bool = False, search: bool = True) -> str:
        """The file that a cell means: by its path, or else with ``search`` by its name.

        If other cells have that name, a folder must agree too.
        """
        if not cell:
            raise Unusable(Fault.EMPTY)
        path = path_in(cell)
        if self.location is not None:
            path = path.removeprefix(self.location.as_posix() + "/")
        is_foreign = ELSEWHERE.match(path) is not None
        if is_foreign and not self.named:  # a file of that name here would be mere chance
            raise Unusable(Fault.NO_FOLDER)
        if not is_foreign:
            exact = posixpath.normpath(posixpath.join(self.base, path))
            if exact.split("/")[0] == "..":
                raise Unusable(Fault.OUTSIDE)
            if self.size(exact) is not None:
                return exact
        if not search:
            raise Unusable(Fault.MISSING)
        wanted = parts_of(posixpath.normpath(path))
        if is_foreign and wanted[-1] not in self._by_name:
            wanted[-1] = UPLOAD_PREFIX.sub("", wanted[-1])
        agreeing = {}
        for name in self._by_name.get(wanted[-1], ()):
            parts = parts_of(name)
            common = len(os.path.commonprefix([parts[::-1], wanted[::-1]]))
            if is_foreign or common == min(len(parts), len(wanted)):  # cat/1.jpg is not dog/1.jpg
                agreeing[name] = common
        if not agreeing:
            raise Unusable(Fault.MISSING)
        most = max(agreeing.values())
        best = [name for name, common in agreeing.items() if common == most]
        if len(best) > 1 or (name_is_shared and most == 1):
            raise Unusable(Fault.AMBIGUOUS)
        return best[0]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.names():
            index[parts_of(name)[-1]].append(name)
        return dict(index)


class Folder(Files):
    """Only one that is ``named`` is searched to any depth."""

    location: Path

    def __init__(self, location: Path, named: bool = True) -> None:
        self.location, self.named = location.resolve(), named

    def size(self, name: str) -> int | None:
        try:
            path = Path(os.path.realpath(self.location / name))
            status = path.stat() if path.is_relative_to(self.location) else None
        except (OSError, ValueError):
            return None
        if status is None:
            raise Unusable(Fault.OUTSIDE)
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    def _open(self, name: str) -> IO[bytes]:
        return (self.location / name).open("rb")

    def names(self) -> Iterator[str]:
        seen = 0
        for folder, inner, names in os.walk(self.location):
            place = Path(folder).relative_to(self.location).parts
            is_deepest = not self.named and len(place) >= NEARBY_DEPTH
            inner[:] = [] if is_deepest else sorted(n for n in inner if not n.startswith("."))
            yield from ("/".join((*place, name)) for name in names)
            seen += len(names) + len(inner)
            if not self.named and seen > NEARBY_ENTRIES:
                return


class Archive(Files):
    """A zip on disk or in memory, which is never unpacked. Paths start at its folder ``base``."""

    def __init__(
        self, location: Path | None = None, content: bytes | None = None, base: str = ""
    ) -> None:
        self.location, self.content, self.base = location, content, base

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.location, self.content, self.base)  # an open file does not travel

    @cached_property
    def _zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self.content) if self.content else str(self.location))

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        try:
            return members(self._zip)
        except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
            return {}

    def size(self, name: str) -> int | None:
        return self._members[name].file_size if name in self._members else None

    def _open(self, name: str) -> IO[bytes]:
        return self._zip.open(self._members[name])

    def names(self) -> Iterable[str]:
        return self._members

    def only(self, cells: Iterable[str], more: dict[str, bytes]) -> "Archive":
        """With nothing but the files that the cells name, and ``more``."""
        return zipped(chain(more.items(), self._named(sorted(cells))), self.base)

    def _named(self, cells: list[str]) -> Iterator[tuple[str, bytes]]:
        for cell in cells:
            with suppress(Unusable):
                name = self.find(cell)
                yield name, self.read(name)

    def checked(self) -> "Archive":
        if not self._members:
            raise LaloError("The media are not a folder or a zip archive with files. Check them.")
        if sum(member.file_size for member in self._members.values()) > MAX_UNPACKED:
            raise LaloError(
                f"The zip archive unpacks to more than the limit of {MAX_UNPACKED // 2**30} GiB. "
                "Unpack it, and give the folder."
            )
        return self


def files_at(place: str | os.PathLike | bytes) -> Files:
    """A folder, a zip archive, or the bytes of one."""
    if isinstance(place, bytes):
        return Archive(content=place).checked()
    path = Path(place).expanduser()
    if not os.path.exists(path):
        raise LaloError(f"Cannot open {path}: there is no such folder or file. Check the path.")
    return Folder(path) if path.is_dir() else Archive(path.resolve()).checked()


def zipped(files: Iterable[tuple[str, bytes]], base: str = "") -> Archive:
    stream, written = io.BytesIO(), set()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files:
            if name not in written:  # several rows may name one file
                is_packed = content.startswith(ALREADY_PACKED)
                method = zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
                written.add(name)
    return Archive(content=stream.getvalue(), base=base)


def holds_only_media(source: Source) -> bool:
    """Whether this is a zip archive without a table. A .txt among media is a README."""
    names = Archive(content=source.data).names() if source.name.lower().endswith(".zip") else ()
    suffixes = {posixpath.splitext(name.lower().removesuffix(".gz"))[1] for name in names}
    return bool(suffixes) and suffixes.isdisjoint(EXTENSIONS.keys() - {".txt"})


def table_and_files(
    source: Source | pd.DataFrame, options: ReadOptions, known: Files | None = None
) -> tuple[Source | pd.DataFrame, Files | None]:
    """Only a source from a local path looks beside itself. An upload has only what it holds."""
    files = known if options.media is None else files_at(options.media)
    if not isinstance(source, Source):
        return source, files
    if (table := table_in(source, options.table)) is not None:
        base = posixpath.dirname(table.name)
        return table, files or Archive(source.path, source.data, base).checked()
    if files is None and source.path is not None:
        files = Folder(source.path.parent, named=False)
    return source, files
