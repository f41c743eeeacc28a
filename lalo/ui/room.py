"""What all tabs on one project share: its latest state, its one fit, and who holds which rows."""

import copy
import threading
import time
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from streamlit import runtime

from lalo.errors import LaloError, LaloWarning
from lalo.methods.cache import Cache
from lalo.methods.memory import free_memory
from lalo.project.autosave import Conflict, Deleted, Slot
from lalo.project.project import Project
from lalo.ui.jobs import Job

# Keyed by content and never changed in place, so all projects can share it.
CACHE = Cache(min(6 * 1024**3, free_memory() // 3))
LEASE_SECONDS = 90  # a browser wakes a hidden tab once a minute
_ROOMS: WeakValueDictionary[Path, "Room"] = WeakValueDictionary()
# Python's warning filters belong to the process, so tabs take turns to open projects.
_OPENING = threading.RLock()


def with_warnings(load: Callable[[], Project]) -> tuple[Project, list[str]]:
    """The project, and what opening it would otherwise have said only in the terminal."""
    with _OPENING, warnings.catch_warnings(record=True, action="always") as caught:
        project = load()
    return project, [str(w.message) for w in caught if w.category is LaloWarning]


@dataclass(frozen=True)
class Lease:
    rows: Collection[int]
    until: float


class Room:
    """``unsaved`` says why the latest changes exist only in memory.

    ``fitted`` is the project as it was when the latest fit began, with that fit's result.
    """

    def __init__(self, project: Project, slot: Slot | None = None) -> None:
        self.lock = threading.RLock()
        self.project, self.slot = project, slot
        self.unsaved, self.deleted = "", False
        self.fitted: Project | None = None
        self._fit: Job | None = None
        self._leases: dict[str, Lease] = {}

    @classmethod
    def of(cls, slot: Slot) -> tuple["Room", list[str]]:
        """The room of an autosaved project, and any warnings from opening it."""
        with _OPENING:
            if (room := _ROOMS.get(slot.folder)) is not None and slot.files():
                return room, []
            project, said = with_warnings(slot.load)
            room = _ROOMS[slot.folder] = cls(project, slot)
            return room, said

    def keep_in(self, slot: Slot) -> None:
        with self.lock:
            self.slot, self.deleted, _ROOMS[slot.folder] = slot, False, self
            self.change(lambda project: None)

    def change(self, edit: Callable[[Project], object]) -> None:
        """Apply ``edit`` to a copy of the latest state, save it, and only then show it."""
        with self.lock:
            project = copy.copy(self.project)
            edit(project)
            try:
                if self.slot is not None:
                    self.slot.save(project)
                self.unsaved = ""
            except Deleted:
                self.deleted = True
                raise
            except Conflict:
                self._reload()
                return self.change(edit)
            except LaloError as error:
                self.unsaved = str(error)
            self.project = project

    def _reload(self) -> None:
        """Another server on the same folder has moved on."""
        assert self.slot is not None
        self.project, _ = with_warnings(self.slot.load)

    def catch_up(self) -> None:
        """Notice what happened on the disk, and take in a fit that has ended."""
        with self.lock:
            try:
                if self.slot is not None:
                    self.slot.check()
            except Deleted:
                self.deleted = True
            except Conflict:
                self._reload()
            except LaloError as error:
                self.unsaved = str(error)
            if self._fit is not None and self.fit is None:
                self._fit.abandon()
            elif (job := self.fit) is not None and job.value is not None and not self.deleted:
                self._fit, self.fitted = None, job.key
                self.change(lambda project: setattr(project, "result", job.value))

    @property
    def fit(self) -> Job | None:
        """The fit for the present data and settings, whether running, failed or cancelled.

        It runs on past further decisions, or a busy team would never see one end.
        """
        job, now = self._fit, self.project
        if job is None or not isinstance(began := job.key, Project) or now.is_current:
            return None
        is_same = began.data is now.data and began.settings == now.settings
        is_latest = began.decisions.pins.key == now.decisions.pins.key
        return job if is_same and (is_latest or job.will_deliver) else None

    def start_fit(self) -> None:
        with self.lock:
            if (job := self.fit) is None or not job.will_deliver:
                project = copy.copy(self.project)
                self._fit = Job(project, lambda hear: project.update_result(CACHE, hear), self._fit)

    def hold(self, tab: str, rows: Collection[int] | None = None) -> None:
        """Lease these rows to a tab in place of its earlier ones, or else renew those."""
        with self.lock:
            if rows is None:
                rows = self._leases[tab].rows if tab in self._leases else ()
            self._leases[tab] = Lease(rows, time.monotonic() + LEASE_SECONDS)

    def held_by_others(self, tab: str) -> set[int]:
        """A lease lapses when its tab is closed, or stops renewing it."""
        with self.lock:
            for other, lease in list(self._leases.items()):
                is_closed = runtime.exists() and not runtime.get_instance().is_active_session(other)
                if is_closed or lease.until < time.monotonic():
                    del self._leases[other]
            return {row for other, own in self._leases.items() if other != tab for row in own.rows}
