"""One browser tab's state: which project it has open, and its background work."""

import copy
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import streamlit as st
from numpy.typing import NDArray
from streamlit.runtime.scriptrunner import get_script_run_ctx

from lalo.data import samples
from lalo.data.loading import Origin
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.formats.source import Source
from lalo.messages import LaloError
from lalo.methods.result import Result
from lalo.progress import Step
from lalo.project.autosave import Slot, Store
from lalo.project.batches import refitted, take_in
from lalo.project.invitations import Invitation
from lalo.project.project import Project
from lalo.project.rereading import carried_over
from lalo.schema.schema import Schema
from lalo.settings import Settings
from lalo.ui.access import WRONG_KEY, store_of, visitor_key
from lalo.ui.room import CACHE, Job, Room, explain, with_warnings
from lalo.ui.uploads import Draft, Pending, read_or_draft

T = TypeVar("T")

AUTOMATIC_ROWS = 50_000  # a larger fit is slow enough to wait for a click
KEPT_RUNS = 4
_digits = cache(samples.digits)


@dataclass(frozen=True, eq=False)
class Run:
    """What is kept of a fit. ``changed`` marks the labels that differ from the previous run's."""

    number: int
    settings: Settings
    schema: Schema
    steps: Sequence[Step]
    n_decided: int
    labels: NDArray
    changed: NDArray | None


def keeps_rows(before: Dataset, now: Dataset) -> bool:
    """Whether each position still means the same row, as after a batch."""
    return now.ids is before.ids or np.array_equal(now.ids[: len(before)], before.ids)


class Session:
    """``project`` is the room's as this tab last saw it, so that one page shows one state.

    A tab with an ``invitation`` has that one room, and no store. ``problem`` is shown until the
    user's next action, and ``notices`` until they are dismissed.
    """

    def __init__(self) -> None:
        query, context = st.query_params, get_script_run_ctx()
        self.tab = context.session_id if context else ""
        self.lock = threading.RLock()
        self.generation, self.presses, self.problem = 0, 0, ""
        self.jobs: dict[str, Job] = {}
        self.visitor, self.reviewer = visitor_key(), query.get("reviewer", "")
        self.invitation = Invitation(query["invite"]) if "invite" in query else None
        if self.invitation is not None:
            self.reviewer = self.invitation.name
            self._enter(*Room.of(self.invitation.slot))
            return
        self.open_sample()
        try:
            if (key := query.get("project")) is not None:
                self.reopen(key)
            elif (file := os.environ.get("LALO_OPEN")) and self.visitor is None:
                self.take(Source.from_path(Path(file)), save=False)  # from ``lalo app FILE``
        except LaloError as error:
            self.problem = str(error)

    def require_owner(self) -> None:
        if self.invitation is not None:
            raise LaloError("An invitation opens one project's review, and nothing else.")

    @property
    def store(self) -> Store:
        self.require_owner()
        return store_of(self.visitor)

    @property
    def slot(self) -> Slot | None:
        return self.room.slot

    @property
    def deleted(self) -> bool:
        return self.room.deleted

    def address(self) -> dict[str, str]:
        """The query that brings this tab's work back after a refresh or a restart."""
        if self.invitation is not None:
            return {"invite": self.invitation.token}
        pairs = {"visitor": self.visitor, "project": self.slot and self.slot.key}
        pairs["reviewer"] = self.reviewer
        return {name: value for name, value in pairs.items() if value}

    def open(self, project: Project, save: bool = True) -> None:
        """Make ``project`` this tab's work, as a new one."""
        self.require_owner()
        self._enter(Room(project), [])
        if save:
            self.save_anew()

    def _enter(self, room: Room, notices: list[str]) -> None:
        """Nothing that was derived from the earlier project, or its earlier data, remains."""
        with self.lock:
            for job in self.jobs.values():
                job.cancel()
            self.room, self.project, self.notices, self.jobs = room, room.project, notices, {}
            self.pending: Pending | None = None
            self.drop_draft()
            self.left_modes: dict[str, Settings] = {}
            self.runs: list[Run] = []
            self.selected: int | None = None
            self.on_screen: list[int] = []
            self._part: Hashable = None  # of Review, for which those rows were chosen
            self._remembered: dict[str, tuple[tuple, Any]] = {}
            if self.project.result is not None:
                self._record(self.project.result)

    def _follow(self) -> None:
        before, now = self.project, self.room.project
        if now.data is not before.data:
            under_the_hand, runs = (self.generation, self._part, self.on_screen), self.runs
            self._enter(self.room, self.notices)
            if self.invitation is not None and keeps_rows(before.data, now.data):
                self.generation, self._part, self.on_screen = under_the_hand
            if np.array_equal(before.data.ids, now.data.ids):  # as when groups are accepted
                self.runs = self.runs or runs
            return
        self.project = now
        if now.result is not None and now.result is not before.result:
            self._record(now.result)

    def change(self, edit: Callable[[Project], object]) -> bool:
        """Apply ``edit`` in this reviewer's name, and return whether it took effect."""

        def within_reach(project: Project) -> None:
            before = copy.copy(project)
            edit(project)
            if self.invitation is not None:
                self.invitation.check(before, project)

        with self.lock:
            try:
                self.room.change(within_reach, self.reviewer)
            except Exception as error:
                self.problem = "" if self.deleted else explain(error)
                return False
            now, earlier_data = self.room.project, self.project.data
            self._follow()
            is_work = now.decisions.done or now.audit or now.data is not earlier_data
            if self.slot is None and is_work:
                self.save_anew()
            return True

    def save_anew(self) -> None:
        self.room.keep_in(self.store.slot())

    def saved_slot(self) -> Slot:
        """The autosave, which a sample gets now if it had none, for work that is kept with it."""
        self.require_owner()
        if self.slot is None:
            self.save_anew()
        self.room.change(lambda project: None)
        if self.slot is None or self.room.unsaved:
            raise LaloError(self.room.unsaved)
        return self.slot

    def rows_for(self, part: Hashable, due: Iterable[int], most: int = 1) -> list[int]:
        """The rows on screen, which only this tab's own action changes, or the first free ones."""
        if part != self._part or not self.on_screen:
            with self.room.lock:  # others may have answered since this page began to be drawn
                gone = self.room.project.checked.labels.keys() - self.project.checked.labels.keys()
                due = (row for row in due if row not in gone)
                self._part, self.on_screen = part, self.room.lease(self.tab, due, most)
        return self.on_screen

    def let_go(self, then: Iterable[int] = ()) -> None:
        """Free the rows on screen, and show ``then`` if nobody else has it."""
        self.on_screen = self.room.lease(self.tab, then)

    def drop_draft(self) -> None:
        """Forget the files that could not be read, and with them their errors."""
        self.draft: Draft | None = None
        if self.pending is not None and self.pending.growth is None:
            self.pending = None
        self.generation += 1

    def open_sample(self) -> None:
        origin, data = _digits()
        self.open(Project(data, origin=origin), save=False)

    @property
    def holds_sample(self) -> bool:
        origin = self.project.origin
        return origin is not None and origin.source.data == _digits()[0].source.data

    def reopen(self, key: str) -> None:
        slot = self.store.slot(key)
        if self.visitor is not None and not slot.files():
            raise LaloError(WRONG_KEY)
        self._enter(*Room.of(slot))

    def delete(self, key: str) -> None:
        self.store.delete(key)
        self.room.catch_up()
        if self.slot is not None and self.slot.key == key:
            self.open_sample()

    def take(self, source: Source, save: bool = True) -> None:
        """Open an uploaded file: a project, or data."""
        self.drop_draft()
        if source.name.lower().endswith(".lalo"):
            project, warnings = with_warnings(lambda: Project.open(source.data))
            project.data.require_rows()
            self.open(project, save=save)
            self.notices += warnings
        else:
            self.read(Origin(source), save)

    def read(self, origin: Origin, save: bool = True) -> None:
        with self.lock:  # a page that is opened meanwhile waits, and never shows the old reading
            self.drop_draft()
            outcome = read_or_draft(origin)
            if isinstance(outcome, Draft):
                self.draft = outcome
            else:
                self._adopt(origin, outcome, save)

    def _adopt(self, origin: Origin, data: Dataset, save: bool = True) -> None:
        """The same file read another way keeps its settings, decisions and autosave."""
        old = self.project
        if old.origin is None or old.origin.source is not origin.source:
            self.open(Project(data, origin=origin), save=save)
            return
        if len(data) == len(old.data):
            data = replace(data, images=old.data.images)
        with self.room.lock:
            old = self.room.project
            new = carried_over(old, origin, data)
            if new.decisions.done == old.decisions.done and old.audit is None:
                self.change(lambda project: vars(project).update(vars(new)))
                return
        self.open(new)
        self.notices.append(
            "Not every decision or audit could carry over as it was. The earlier state, with its "
            "invitations, is still under Recent projects."
        )

    def adjust(self, **changes: Any) -> None:
        """Change these settings, and no others."""
        self.set(replace(self.project.settings, **changes))

    def set(self, settings: Settings) -> None:
        self.change(lambda project: setattr(project, "settings", settings))

    def remember(self, name: str, make: Callable[[], T], *inputs: object) -> T:
        """``make()``, kept until the data or one of the ``inputs`` changes."""
        if name not in self._remembered or self._remembered[name][0] != inputs:
            self._remembered[name] = inputs, make()
        return self._remembered[name][1]

    def key(self, name: str) -> str:
        """A widget key that starts afresh with other data."""
        return f"{name}-{self.generation}"

    def kept(self, name: str) -> dict[str, Any]:
        """The arguments by which a widget keeps its value across pages, but not across projects."""
        return {"key": self.key(name), "persist_state": "session"}

    @property
    def has_features(self) -> bool:
        return self.project.data.X.shape[1] > 0

    def set_sizes(self) -> NDArray:
        return self.remember("sizes", lambda: self.project.data.candidates.sum(axis=1))

    def job(self, name: str) -> Job | None:
        """The job on the files that wait now, whether running, failed or cancelled."""
        job = self.jobs.get(name)
        return job if job is not None and job.key in (self.draft, self.pending) else None

    def _start(self, name: str, files: object, work: Callable[[Watcher], object]) -> None:
        with self.lock:
            if (job := self.job(name)) is None or not job.running:
                self.jobs[name] = Job(files, lambda hear: work(Watcher(hear)), self.jobs.get(name))

    def start_encoding(self) -> None:
        if self.draft is not None and self.draft.unencoded is not None:
            self._start("encode", self.draft, self.draft.unencoded.finish)

    def start_adding(self) -> None:
        project = copy.copy(self.project)
        if self.pending is not None and (growth := self.pending.growth) is not None:
            self._start("add", self.pending, lambda watch: refitted(project, growth, watch, CACHE))

    def sync(self) -> None:
        """Catch up with other tabs and finished jobs, and cancel the jobs that nobody wants."""
        with self.lock:
            if self.invitation is not None:
                self.reviewer = self.invitation.name  # which fails once it is revoked
            self.room.catch_up()
            self._follow()
            for name in ("encode", "add"):
                if name in self.jobs and self.job(name) is None:
                    self.jobs[name].cancel()
            if (job := self.job("encode")) is not None and job.value is not None:
                self._adopt(job.key.origin, job.value)
            if (job := self.job("add")) is not None and job.value is not None:
                self._added(self.jobs.pop("add"))

    def _added(self, job: Job) -> None:
        """Decisions that were made meanwhile stay, and the model is then refitted with them."""
        batch, growth = job.key.batch, job.key.growth
        with self.room.lock:
            if self.room.project.data is growth.before:
                self.change(lambda project: take_in(project, batch, growth, *job.value))

    def _record(self, result: Result) -> None:
        labels, n_decided = result.classes[result.labels], len(self.project.decisions.pins.labels)
        number = self.runs[-1].number + 1 if self.runs else 1
        changed = labels != self.runs[-1].labels if self.runs else None
        schema = self.project.data.schema
        run = Run(number, result.settings, schema, result.trace.steps, n_decided, labels, changed)
        self.runs = [*self.runs, run][-KEPT_RUNS:]

    def fit_if_quick(self, patience: float = 0.0) -> None:
        """Start the fit unasked if it is short, or refits a model that the user asked for."""
        self.sync()
        project = self.project
        is_refit = project.result is not None and project.result.settings == project.settings
        is_due = not project.is_current and self.room.fit is None
        if is_due and (len(project.data) <= AUTOMATIC_ROWS or is_refit):
            self.room.start_fit()
        if (job := self.room.fit) is not None and job.running:
            job.wait(patience)
            self.sync()

    def result(self, patience: float) -> Result | None:
        """The result for the present settings and this reviewer's decisions, if there is one.

        A busy team never lets it be current, so the tab may turn to the state of the last fit.
        """
        self.fit_if_quick(patience)
        fitted, now = self.room.fitted, self.project
        if now.is_current:
            return now.result
        if fitted is None or fitted.result is not now.result or fitted.settings != now.settings:
            return None
        if fitted.decisions.last_done(self.reviewer) is not now.decisions.last_done(self.reviewer):
            return None
        self.project = fitted
        return fitted.result


def current_session() -> Session:
    if "session" not in st.session_state:
        with st.spinner("Opening…"):
            st.session_state["session"] = Session()
    return st.session_state["session"]
