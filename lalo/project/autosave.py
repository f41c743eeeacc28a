"""Autosaved projects in a per-user folder.

A project is a folder of archives in the project format. ``work.lalo`` is small and is rewritten
at every decision. It names the large parts, which are written once under names of their own, so
replacing that one file moves the whole project from one state to the next.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from filelock import FileLock, Timeout
from msgspec import ValidationError
from platformdirs import user_data_path

from lalo.data.origin import Origin
from lalo.errors import LaloError
from lalo.formats.atomic import atomic_write
from lalo.formats.source import Source
from lalo.project.project import Project
from lalo.project.storage.archive import VERSION, write_archive
from lalo.project.storage.files import (
    UNREADABLE,
    choices,
    from_document,
    large_parts,
    read_document,
)
from lalo.project.storage.records import Document, restored

WORK, ABOUT = "work.lalo", "about.json"
COMPARISONS = "comparisons"  # a folder for the Compare page, which goes when the project does
NAME = "The autosaved project"
KEY = re.compile(r"[0-9a-f]{32}")
# Hashing a large file again at every decision would be felt.
_DIGESTS: WeakKeyDictionary[Source, str] = WeakKeyDictionary()


class Conflict(LaloError):
    """Another tab or process has saved the project since this one opened it."""


class Deleted(Conflict):
    """Another tab or process has deleted the project."""

    def __init__(self) -> None:
        super().__init__("This project was deleted in another tab.")


def file_digest(origin: Origin | None) -> str:
    """What recognises a project's input file under any name."""
    if origin is None:
        return ""
    if origin.source not in _DIGESTS:
        _DIGESTS[origin.source] = hashlib.sha256(origin.source.data).hexdigest()
    return _DIGESTS[origin.source]


def new_key() -> str:
    return secrets.token_hex(16)


def home() -> Path:
    return Path(os.environ.get("LALO_HOME") or user_data_path("lalo", appauthor=False))


@dataclass(frozen=True)
class Entry:
    key: str
    saved: datetime
    name: str = "(unreadable)"
    rows: int = 0
    checked: int = 0
    file: str = ""

    @classmethod
    def of(cls, folder: Path) -> "Entry":
        saved = datetime.fromtimestamp((folder / WORK).stat().st_mtime)
        with suppress(OSError, ValueError, TypeError, ValidationError):
            about = json.loads((folder / ABOUT).read_bytes())
            return restored(cls, about, key=folder.name, saved=saved)
        return cls(folder.name, saved)


@dataclass(eq=False)
class Slot:
    """One holder's link to an autosaved project: the revision seen, and the parts written."""

    folder: Path
    revision: int = 0
    _written: dict[str, tuple[Any, str]] = field(default_factory=dict)
    _work: Document = field(default_factory=dict)
    _stamp_checked: tuple[int, ...] = ()

    @property
    def key(self) -> str:
        return self.folder.name

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", timeout=60)

    def _read(self, file: str) -> Document:
        return read_document(self.folder / Path(file).name, NAME)

    def load(self) -> Project:
        if not (self.folder / WORK).is_file():
            raise LaloError("That project no longer exists. It may have been deleted.")
        with self._lock():
            document = self._read(WORK)
            for part, file in document["files"].items():
                try:
                    document |= self._read(file)
                except LaloError:
                    if part in ("data", "audit"):  # only a model can be fitted again
                        raise
                    document["model"] = UNREADABLE
        project = Project(**from_document(document, NAME))
        if project.origin is not None and (file := Entry.of(self.folder).file):
            _DIGESTS[project.origin.source] = file  # the stored copy may lack parts of the upload
        self.revision, self._written = document["revision"], {}
        if document["version"] == VERSION:  # an older folder is rewritten whole at its next save
            values = _large_values(project)
            self._written = {part: (values[part], file) for part, file in document["files"].items()}
            self._work = _work(project, document["files"])
        return project

    def check(self) -> None:
        """Raise ``Conflict`` if another holder has saved or deleted the project. This is cheap."""
        try:
            status = (self.folder / WORK).stat()
        except FileNotFoundError:
            raise Deleted from None
        except OSError as error:
            raise LaloError(f"Cannot read the autosave: {error.strerror}.") from error
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._stamp_checked and self._read(WORK)["revision"] != self.revision:
            raise Conflict("This project was changed in another tab.")
        self._stamp_checked = stamp

    def save(self, project: Project) -> None:
        """Raises ``Conflict`` rather than overwrite another holder's save, or undo a deletion."""
        try:
            if self.revision and not (self.folder / WORK).exists():
                raise Deleted
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._lock():
                self._save(project)
        except (OSError, Timeout) as error:
            raise LaloError(
                f"Cannot autosave: {error.strerror or 'the project is locked'}. Free some disk "
                "space, or download the project."
            ) from error

    def _save(self, project: Project) -> None:
        is_new = not (self.folder / WORK).exists()
        if not is_new and self._read(WORK)["revision"] != self.revision:
            raise Conflict("This project was changed in another tab, so this change was not saved.")
        written = {
            part: (value, self._write_part(part, value, project))
            for part, value in _large_values(project).items()
            if value is not None
        }
        files = {part: file for part, (_, file) in written.items()}
        work = _work(project, files)
        revision = self.revision + 1 if is_new or work != self._work else self.revision
        with atomic_write(self.folder / WORK) as stream:
            write_archive(stream, choices(project) | {"files": files, "revision": revision})
        self.revision, self._written, self._work = revision, written, work
        about = {
            "name": project.data.name,
            "rows": len(project.data),
            "checked": len(project.checked.labels),
            "file": file_digest(project.origin),
        }
        with suppress(LaloError), atomic_write(self.folder / ABOUT) as stream:
            stream.write(json.dumps(about).encode())
        for path in self.folder.iterdir():
            if path.name not in (WORK, "lock", ABOUT, COMPARISONS, *files.values()):
                path.unlink(missing_ok=True)

    def _write_part(self, part: str, value: object, project: Project) -> str:
        """The part's file, which is written unless it already holds this very value."""
        known, file = self._written.get(part, (None, ""))
        if known is not value or not (self.folder / file).is_file():
            file = f"{part}-{new_key()}.lalo"
            with atomic_write(self.folder / file) as stream:
                write_archive(stream, large_parts(project)[part])
        return file


def _large_values(project: Project) -> dict[str, object]:
    """For each large part, an object that is replaced whenever that part changes."""
    return {
        "data": project.data,
        "model": project.result,
        "audit": project.audit and project.audit.rows,
    }


def _work(project: Project, files: dict[str, str]) -> Document:
    """A new model alone is no change of anybody's work, so it does not disturb other tabs."""
    return choices(project) | files | {"model": None}


@dataclass(frozen=True)
class Store:
    root: Path

    def slot(self, key: str | None = None) -> Slot:
        """The project with this key, or a new one."""
        if key is not None and not KEY.fullmatch(key):
            raise LaloError("That link does not name a project.")
        return Slot(self.root / (key or new_key()))

    def recent(self) -> list[Entry]:
        entries = []
        for work in self.root.glob(f"*/{WORK}"):
            with suppress(OSError):  # another tab may be deleting it
                entries.append(Entry.of(work.parent))
        return sorted(entries, key=lambda entry: entry.saved, reverse=True)

    def further_along(self, project: Project) -> list[Entry]:
        """The projects on the same file, or one of its name, in which more rows are checked."""
        file, n_checked = file_digest(project.origin), len(project.checked.labels)
        return [
            entry
            for entry in self.recent()
            if entry.checked > n_checked
            and (entry.name == project.data.name or (file and entry.file == file))
        ]

    def delete(self, key: str) -> None:
        shutil.rmtree(self.slot(key).folder, ignore_errors=True)
