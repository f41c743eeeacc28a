"""Autosaved projects in a per-user folder.

A project is a folder of archives in the project format. ``work.lalo`` is small and is rewritten
at every decision. It names the large parts, which are written once under names of their own, so
replacing that one file moves the whole project from one state to the next.
"""

import json
import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from lalo.errors import LaloError
from lalo.io.atomic import atomic_write
from lalo.project.project import Project
from lalo.project.storage.archive import checked, read_parts, write_parts

WORK = "work.lalo"
KEY = re.compile(r"[0-9a-f]{32}")


class Conflict(LaloError):
    """Another tab or process has saved the project since this one opened it."""


def new_key() -> str:
    return secrets.token_hex(16)


def home() -> Path:
    return Path(os.environ.get("LALO_HOME") or user_data_path("lalo", appauthor=False))


@dataclass(frozen=True)
class Entry:
    key: str
    name: str
    rows: int
    checked: int
    saved: datetime


@dataclass(eq=False)
class Slot:
    """One holder's link to an autosaved project: the revision seen, and the parts written."""

    folder: Path
    revision: int = 0
    _written: dict[str, tuple[Any, str]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.folder.name

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", timeout=60)

    def _work(self) -> dict[str, Any]:
        return read_parts(self.folder / WORK, "The autosaved project")

    def load(self) -> Project:
        if not (self.folder / WORK).is_file():
            raise LaloError("That project no longer exists. It may have been deleted.")
        with self._lock():
            work = self._work()
            parts = {
                "settings": work["settings"],
                "decisions": work["decisions"],
                "target": work["target"],
                "result": None,
                "audit": None,
            }
            for name, file in work["files"].items():
                try:
                    content = read_parts(self.folder / Path(file).name, "The autosaved project")
                except LaloError:
                    if name != "result":  # a model can be fitted again
                        raise
                    continue
                parts |= content
                self._written[name] = (self._identity(name, content[name]), file)
        if parts["audit"] is not None:
            parts["audit"] = replace(parts["audit"], answers=work["answers"])
        self.revision = work["revision"]
        return Project(**checked(parts, "The autosaved project"))

    @staticmethod
    def _identity(name: str, value: Any) -> Any:
        return value.rows if name == "audit" else value  # an audit's answers are in the small file

    def save(self, project: Project, with_result: bool = True) -> None:
        """Raises ``Conflict`` rather than overwrite another holder's save."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._lock():
                self._save(project, with_result)
        except (OSError, Timeout) as error:
            raise LaloError(
                f"Cannot autosave: {error.strerror or 'the project is locked'}. Free some disk "
                "space, or download the project."
            ) from error

    def _save(self, project: Project, with_result: bool) -> None:
        stored = self._work() if (self.folder / WORK).exists() else None
        if stored is not None and stored["revision"] != self.revision:
            raise Conflict("This project was changed in another tab, so this change was not saved.")
        large: dict[str, dict[str, Any]] = {
            "data": {"data": project.data, "origin": project.origin},
            "result": {"result": project.result},
            "audit": {"audit": project.audit},
        }
        written = {}
        for name, content in large.items():
            if content[name] is None:
                continue
            identity, known = self._identity(name, content[name]), self._written.get(name)
            on_disk = known is not None and (self.folder / known[1]).exists()
            if known is not None and on_disk and known[0] is identity:
                written[name] = known
            elif name != "result" or with_result:
                written[name] = (identity, f"{name}-{new_key()}.lalo")
                with atomic_write(self.folder / written[name][1]) as stream:
                    write_parts(stream, content)
        work = {
            "settings": project.settings,
            "decisions": project.decisions,
            "target": project.target,
            "answers": project.audit.answers if project.audit else (),
            "files": {name: file for name, (_, file) in written.items()},
        }
        # A new model alone is no change of anybody's work, so it does not disturb other tabs.
        revision = self.revision + (stored is None or _essence(stored) != _essence(work))
        with atomic_write(self.folder / WORK) as stream:
            write_parts(stream, work | {"revision": revision})
        self.revision, self._written = revision, written
        with suppress(LaloError), atomic_write(self.folder / "about.json") as stream:
            about = {
                "name": project.data.name,
                "rows": len(project.data),
                "checked": len(project._checked().labels),
            }
            stream.write(json.dumps(about).encode())
        needed = {WORK, "lock", "about.json", *(file for _, file in written.values())}
        for path in self.folder.iterdir():
            if path.name not in needed:
                path.unlink(missing_ok=True)


def _essence(work: dict[str, Any]) -> tuple:
    files = work["files"]
    return (
        work["settings"],
        work["decisions"],
        work["target"],
        work["answers"],
        files["data"],
        files.get("audit"),
    )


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
            about: dict[str, Any] = {"name": "(unreadable)", "rows": 0, "checked": 0}
            with suppress(OSError, ValueError, KeyError, TypeError):
                found = json.loads(work.with_name("about.json").read_bytes())
                about = {key: found[key] for key in about}
            with suppress(OSError):
                saved = datetime.fromtimestamp(work.stat().st_mtime)
                entries.append(Entry(work.parent.name, saved=saved, **about))
        return sorted(entries, key=lambda entry: entry.saved, reverse=True)

    def delete(self, key: str) -> None:
        shutil.rmtree(self.slot(key).folder, ignore_errors=True)
