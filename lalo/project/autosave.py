"""Autosaved projects in a per-user folder, each with a database of its own."""

import json
import os
import re
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from msgspec import ValidationError
from platformdirs import user_data_path

from lalo.formats.outputs import atomic_write
from lalo.messages import LaloError
from lalo.project.project import Project
from lalo.project.storage import database, old_folders
from lalo.project.storage.archive import Document, restored
from lalo.project.storage.files import choices, from_document, large_parts

DATABASE = "project.sqlite"
ABOUT = "about.json"  # lets the list of projects be shown without opening them
COMPARISONS = "comparisons"  # a folder for the Compare page, which goes when the project does
NAME = "The autosaved project"
KEY = re.compile(r"[0-9a-f]{32}")


class Conflict(LaloError):
    """Another process has saved the project since this one opened it."""


class Deleted(Conflict):
    """Another tab or process has deleted the project."""

    def __init__(self) -> None:
        super().__init__("This project was deleted in another tab.")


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

    @classmethod
    def of(cls, folder: Path) -> "Entry":
        saved = datetime.fromtimestamp(max(path.stat().st_mtime for path in Slot(folder).files()))
        with suppress(OSError, ValueError, TypeError, ValidationError):
            about = json.loads((folder / ABOUT).read_bytes())
            return restored(cls, about, key=folder.name, saved=saved)
        return cls(folder.name, saved)


@dataclass(eq=False)
class Slot:
    """One process's link to an autosaved project, and what it last read or wrote there."""

    folder: Path
    _number: int | None = None  # of the last entry in the log
    _choices: Document = field(default_factory=dict)
    _parts: dict[str, object] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.folder.name

    def files(self) -> list[Path]:
        """Its database, or the archive of an earlier release. A deleted project has neither."""
        paths = self.folder / DATABASE, self.folder / old_folders.WORK
        return [path for path in paths if path.is_file()]

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        if self._number is not None and not self.files():
            raise Deleted
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with database.transaction(self.folder / DATABASE, write) as db:
                yield db
        except (OSError, sqlite3.Error) as error:
            raise LaloError(
                f"Cannot {'autosave' if write else 'read the autosave'}: {error}. Free some disk "
                "space, or download the project."
            ) from error

    def load(self) -> Project:
        if not self.files():
            raise LaloError("That project no longer exists. It may have been deleted.")
        with self.transaction() as db:
            number = database.last_number(db)
            document = database.read(db, NAME) if number else old_folders.read(self.folder, NAME)
        project = Project(**from_document(document, NAME))
        self._number = number
        if number:  # an older folder is written whole at its next save
            self._choices, self._parts = choices(project), _large_values(project)
        return project

    def check(self) -> None:
        """Raise ``Conflict`` if another process has saved or deleted the project. This is cheap."""
        with self.transaction() as db:
            self._check(db)

    def _check(self, db: sqlite3.Connection) -> None:
        if database.last_number(db) != (self._number or 0):
            raise Conflict("This project was changed elsewhere, so this change was not saved.")

    def save(self, project: Project) -> None:
        """Raises ``Conflict`` rather than overwrite another process's save, or undo a deletion."""
        parts, chosen = _large_values(project), choices(project)
        changed = [
            name
            for name in parts
            if name not in self._parts or self._parts[name] is not parts[name]
        ]
        with self.transaction(write=True) as db:
            self._check(db)
            for name in changed:
                database.write_part(db, name, large_parts(project)[name])
            # A new model alone is no change of anybody's work.
            work = [name for name in changed if name != "model"]
            database.append(db, self._choices, chosen, work, project.reviewer)
            number = database.last_number(db)
        self._number, self._choices, self._parts = number, chosen, parts
        about = {
            "name": project.data.name,
            "rows": len(project.data),
            "checked": len(project.checked.labels),
        }
        with suppress(LaloError, OSError), atomic_write(self.folder / ABOUT) as stream:
            stream.write(json.dumps(about).encode())
            old_folders.remove(self.folder)  # whose content the database now holds


def _large_values(project: Project) -> dict[str, object]:
    """For each large part, an object that is replaced whenever that part changes."""
    return {
        "data": project.data,
        "model": project.result,
        "audit": project.audit and project.audit.rows,
    }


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
        for folder in self.root.glob("*"):
            with suppress(OSError, ValueError):  # it holds no project, or is being deleted
                entries.append(Entry.of(folder))
        return sorted(entries, key=lambda entry: entry.saved, reverse=True)

    def further_along(self, project: Project) -> list[Entry]:
        """The projects on a file of the same name, in which more rows are checked."""
        name, n_checked = project.data.name, len(project.checked.labels)
        return [own for own in self.recent() if own.name == name and own.checked > n_checked]

    def delete(self, key: str) -> None:
        shutil.rmtree(self.slot(key).folder, ignore_errors=True)
