"""What all tabs on one project share: its latest state, its jobs, and who holds which rows."""

import copy
import gc
import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from streamlit import runtime

from lalo.messages import Cancelled, LaloError, LaloWarning
from lalo.methods.cache import Cache
from lalo.methods.memory import free_memory
from lalo.methods.result import Result
from lalo.progress import Callback, Progress, Step
from lalo.project.autosave import Conflict, Deleted, Slot
from lalo.project.project import Project
from lalo.review.audit import Audit

LONG_SECONDS = 10
# Keyed by content and never changed in place, so all projects can share it.
CACHE = Cache(min(6 * 1024**3, free_memory() // 3))
LEASE_SECONDS = 180  # longer than a row takes, yet a forgotten tab barely holds up an audit
_ROOMS: WeakValueDictionary[Path, "Room"] = WeakValueDictionary()
# Python's warning filters belong to the process, so tabs take turns to open projects.
_OPENING = threading.RLock()


def explain(error: Exception) -> str:
    """What to tell the user. An error that is not ours goes to the server's log in full."""
    if isinstance(error, LaloError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, or a lower rank."
    logging.getLogger("lalo").error("Unexpected error", exc_info=error)
    return (
        f"Something went wrong ({type(error).__name__}). Your work is unchanged. The details are "
        "in the terminal that runs the dashboard."
    )


class Job:
    """Runs ``work(callback)``, which must never call Streamlit. ``key`` says what it is for."""

    def __init__(
        self, key: Any, work: Callable[[Callback], Any], after: "Job | None" = None
    ) -> None:
        self.key = key
        self.progress = Progress("Starting")
        self.steps: list[Step] = []
        self.value: Any = None
        self.error = ""
        self.cancelled = False
        self.began = time.monotonic()
        self.thread: threading.Thread = threading.Thread(
            target=self._run, args=(work, after and after.thread), daemon=True
        )
        self.thread.start()

    def _run(self, work: Callable[[Callback], Any], previous: threading.Thread | None) -> None:
        if previous is not None:  # two large fits at once could exhaust the memory
            previous.join()
        try:
            if not self.cancelled:
                self.value = work(self._hear)
        except Cancelled:
            pass
        except Exception as error:
            self.error = explain(error)
        if time.monotonic() - self.began > LONG_SECONDS:
            gc.collect()  # config.toml turns off the collection after each redraw

    def _hear(self, progress: Progress) -> bool:
        self.progress = progress
        if progress.step is not None:
            self.steps.append(progress.step)
        return self.cancelled

    @property
    def running(self) -> bool:
        return self.thread.is_alive() and not self.cancelled

    @property
    def will_deliver(self) -> bool:
        """Whether it is running, or has ended since the page began to be drawn."""
        return self.running or self.value is not None

    def cancel(self) -> None:
        self.cancelled = True

    def abandon(self) -> None:
        """Cancel it so that it is not shown as cancelled, should the same work be wanted again."""
        self.key = object()
        self.cancel()

    def wait(self, seconds: float) -> None:
        self.thread.join(seconds)


def with_warnings(load: Callable[[], Project]) -> tuple[Project, list[str]]:
    """The project, and what opening it would otherwise have said only in the terminal."""
    with _OPENING, warnings.catch_warnings(record=True, action="always") as caught:
        project = load()
    return project, [str(w.message) for w in caught if w.category is LaloWarning]


def draw_audit(project: Project) -> None:
    """Unless one has answers. It does not wait for a current model, which a busy team never has."""
    if project.audit is None or not project.audit.said:
        result, votes = project.latest_result(), project.data.votes
        project.audit = Audit.start(result, votes, project.checked.labels)


def _take_in(result: Result, project: Project) -> None:
    project.result = result
    if project.audit is not None:  # so that decisions which were still on their way do not spoil it
        draw_audit(project)


class Room:
    """``unsaved`` says why the latest changes exist only in memory.

    ``fitted`` is the project as it was when the latest fit began, with that fit's result.
    """

    def __init__(self, project: Project, slot: Slot | None = None) -> None:
        self.lock = threading.RLock()
        self.project, self.slot = project, slot
        self.unsaved, self.deleted = "", False
        self.fitted: Project | None = None
        self.jobs: dict[str, Job] = {}  # the latest of each name: fit, tune and compare
        self._leases: dict[str, tuple[list[int], float]] = {}  # by tab: its rows, until when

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

    def change(self, edit: Callable[[Project], object], by: str = "") -> None:
        """Apply ``edit`` to a copy of the latest state, save it, and only then show it."""
        with self.lock:
            project = copy.copy(self.project)
            project.reviewer = by
            edit(project)
            self.unsaved = ""
            if not self._on_disk(lambda slot: slot.save(project)):
                return self.change(edit, by)
            if self.deleted:
                raise Deleted
            if project.data is not self.project.data:
                self._end_jobs()
            self.project = project

    def _on_disk(self, action: Callable[[Slot], None]) -> bool:
        """False if another server on the same folder has moved on. The room then follows it."""
        if self.slot is None:
            return True
        try:
            action(self.slot)
        except Deleted:
            self.deleted = True
            self._end_jobs()
        except Conflict:
            self.project, _ = with_warnings(self.slot.load)
            return False
        except LaloError as error:
            self.unsaved = str(error)
        return True

    def catch_up(self) -> None:
        """Notice what happened on the disk, and take in a fit that has ended."""
        with self.lock:
            self._on_disk(Slot.check)
            if (job := self.fit) is None and "fit" in self.jobs:
                self.jobs["fit"].abandon()
            elif job is not None and job.value is not None and not self.deleted:
                self.fitted = self.jobs.pop("fit").key
                self.change(partial(_take_in, job.value))

    @property
    def fit(self) -> Job | None:
        """The fit for the present data and settings, whether running, failed or cancelled.

        It runs on past further decisions, or a busy team would never see one end.
        """
        job, now = self.jobs.get("fit"), self.project
        if job is None or not isinstance(began := job.key, Project) or now.is_current:
            return None
        is_same = began.data is now.data and began.settings == now.settings
        is_latest = began.decisions.pins.key == now.decisions.pins.key
        return job if is_same and (is_latest or job.will_deliver) else None

    def start_fit(self) -> None:
        with self.lock:
            self.catch_up()
            if (job := self.fit) is None or not job.will_deliver:
                project = copy.copy(self.project)
                self.start("fit", project, lambda _, hear: project.update_result(CACHE, hear))

    def start(self, name: str, key: object, work: Callable[["Room", Callback], object]) -> None:
        """Unless such a job is running. ``work`` gets the room, which so outlasts its tabs."""
        with self.lock:
            if not self.is_running(name):
                self.jobs[name] = Job(key, partial(work, self), after=self.jobs.get(name))

    def is_running(self, name: str) -> bool:
        return (job := self.jobs.get(name)) is not None and job.running

    def _end_jobs(self) -> None:
        """For data that is gone. A fit is abandoned when the room next catches up."""
        for name in self.jobs.keys() - {"fit"}:
            self.jobs.pop(name).cancel()

    def lease(self, tab: str, due: Iterable[int], most: int = 1) -> list[int]:
        """The first of the ``due`` rows that nobody else holds, in place of the tab's earlier."""
        with self.lock:
            taken = self.held_by_others(tab)
            rows = list(islice((int(row) for row in due if row not in taken), most))
            self._leases[tab] = rows, time.monotonic() + LEASE_SECONDS
            return rows

    def held_by_others(self, tab: str) -> set[int]:
        """A lease lapses when its tab is closed, or its time is up."""
        is_open = runtime.get_instance().is_active_session if runtime.exists() else bool
        with self.lock:
            others = [own for other, own in self._leases.items() if other != tab and is_open(other)]
        return {row for rows, until in others if until > time.monotonic() for row in rows}
