"""One browser tab's state: which project it has open, and its background work."""

import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st
from numpy.typing import NDArray

from lalo.data import samples
from lalo.data.loading import Unencoded
from lalo.data.origin import Origin
from lalo.dataset import Dataset
from lalo.errors import LaloError, Question
from lalo.features.embedding import Watcher, Workload
from lalo.formats.source import Source
from lalo.methods.cache import Cache
from lalo.methods.memory import free_memory
from lalo.methods.result import Result
from lalo.progress import Step
from lalo.project.adding import Addition, take_in
from lalo.project.autosave import Slot
from lalo.project.project import Project
from lalo.project.rereading import carried_over
from lalo.schema.report import ReadError
from lalo.schema.schema import Schema
from lalo.settings import Settings
from lalo.ui.adding import Pending
from lalo.ui.jobs import Job, end_jobs, jobs_of
from lalo.ui.saving import Saving, with_warnings

T = TypeVar("T")

AUTOMATIC_ROWS = 50_000  # a larger fit is slow enough to wait for a click
UNASKED_ENCODING_SECONDS = 10
KEPT_RUNS = 6
# Keyed by content and never changed in place, so all tabs can share it.
CACHE = Cache(min(6 * 1024**3, free_memory() // 3))
_digits = cache(samples.digits)


@dataclass(frozen=True, eq=False)
class Run:
    """What is kept of a fit, to set the next ones beside."""

    number: int
    settings: Settings
    steps: Sequence[Step]
    labels: NDArray
    n_decided: int


@dataclass(frozen=True, eq=False)
class Draft:
    """A file that could not be read yet. The project stays as it was until it can."""

    origin: Origin
    schema: Schema
    message: str
    question: Question | None = None
    # A file that was read, and waits for leave to download a model or to encode for long.
    unencoded: Unencoded | None = None
    tasks: tuple[Workload, ...] = ()


def sample_project() -> Project:
    origin, data = _digits()
    return Project(data, origin=origin)


class Session(Saving):
    def __init__(self) -> None:
        super().__init__()
        self.generation = 0
        self.jobs: dict[str, Job] = {}
        if not self._restore():
            self.open(sample_project(), save=False)

    def _restore(self) -> bool:
        """Open the project that the address names, or the file that ``lalo app`` was given."""
        key, file = st.query_params.get("project"), os.environ.get("LALO_OPEN")
        try:
            if key is not None:
                self.reopen(key)
            elif file is not None and self.visitor is None:
                self.open(sample_project(), save=False)
                self.take(Source.from_path(Path(file)), save=False)
            else:
                return False
        except LaloError as error:
            self.problem = str(error)
            return False
        return True

    def open(self, project: Project, slot: Slot | None = None, save: bool = True) -> None:
        """Make ``project`` this tab's work. Nothing that was derived from the old one remains."""
        with self.lock:
            for job in self.jobs.values():
                job.cancel()
            if slot is not None and slot is self.slot:  # the same project, with other data
                end_jobs(slot)
            self.project, self.slot, self.jobs = project, slot, {}
            self.generation += 1
            self.draft: Draft | None = None
            # Edited roles of a file that is too large to read again at every edit.
            self.unread: Origin | None = None
            self.pending: Pending | None = None
            self.added: Addition | None = None
            self.conflict, self.deleted, self.unsaved = False, False, ""
            self.notices = []
            self.left_modes: dict[str, Settings] = {}
            self.runs: list[Run] = []
            self.selected: int | None = None
            self.on_screen: int | None = None
            self._memo: dict[str, tuple[tuple, object, Any]] = {}
            if project.result is not None:
                self._record(project.result)
            if save:
                self._save(project)

    def reopen(self, key: str) -> None:
        slot = self.store.slot(key)
        project, warnings = with_warnings(slot.load)
        self.open(project, slot, save=False)
        self.notices += warnings

    def delete(self, key: str) -> None:
        end_jobs(self.store.slot(key))
        self.store.delete(key)
        if self.slot is not None and self.slot.key == key:
            self.open(sample_project(), save=False)

    @property
    def holds_sample(self) -> bool:
        origin = self.project.origin
        return origin is not None and origin.source.data == _digits()[0].source.data

    def take(self, source: Source, save: bool = True) -> None:
        """Open an uploaded file: a project, or data."""
        if source.name.lower().endswith(".lalo"):
            project, warnings = with_warnings(lambda: Project.open(source.data))
            self.open(project, save=save)
            self.notices += warnings
        else:
            self.read(Origin(source), save)

    def read(self, origin: Origin, save: bool = True) -> None:
        """Read data. The same file read another way keeps its settings, decisions and autosave."""
        with self.lock:  # a page that is opened meanwhile waits, and never shows the old reading
            self.unread = None
            try:
                unencoded = origin.prepare()
                tasks = tuple(unencoded.jobs())
                if any(task.downloads or task.seconds > UNASKED_ENCODING_SECONDS for task in tasks):
                    self.drop_draft()
                    self.draft = Draft(origin, unencoded.data.schema, "", None, unencoded, tasks)
                    return
                data = unencoded.finish()
            except LaloError as error:
                known = error if isinstance(error, ReadError) else ReadError(str(error))
                self.draft = Draft(origin, known.schema, str(error), known.question)
                self.generation += 1
                return
            self._adopt(origin, data, save)

    @property
    def encoding_job(self) -> Job[Dataset] | None:
        job = self.jobs.get("encode")
        return job if job is not None and job.key is self.draft else None

    def start_encoding(self) -> None:
        draft, job = self.draft, self.encoding_job
        if draft is None or (unencoded := draft.unencoded) is None or (job and job.running):
            return
        self.jobs["encode"] = Job(
            draft, lambda callback: unencoded.finish(Watcher(callback)), self.jobs.get("encode")
        )

    def _take_up_encoding(self) -> None:
        if (job := self.jobs.get("encode")) is None:
            return
        if self.draft is None or job is not self.encoding_job:
            job.cancel()
        elif job.value is not None:
            self._adopt(self.draft.origin, job.value, save=True)

    def start_adding(self) -> None:
        job = self.jobs.get("add")
        if self.pending is not None and not (job and job.running):
            self.jobs["add"] = self.pending.start(self.project, CACHE, job)

    def _take_up_batch(self) -> None:
        """Decisions that were made meanwhile stay, and the model is then refitted with them."""
        if (job := self.jobs.get("add")) is None:
            return
        if (pending := self.pending) is None or job.key is not pending or pending.growth is None:
            self.jobs.pop("add").cancel()
        elif job.value is not None and not self.conflict:
            project = copy.copy(self.project)
            added = take_in(project, pending.batch, pending.growth, *job.value)
            if self._save(project):
                unsaved = self.unsaved
                self.open(project, self.slot, save=False)
                self.added, self.unsaved = added, unsaved

    def _adopt(self, origin: Origin, data: Dataset, save: bool) -> None:
        old = self.project
        if old.origin is None or old.origin.source is not origin.source:
            self.open(Project(data, origin=origin), save=save)
            return
        if len(data) == len(old.data):
            data = replace(data, images=old.data.images)
        new = carried_over(old, origin, data)
        whole = new.decisions.done == old.decisions.done and old.audit is None
        self.open(new, self.slot if whole else None)
        if not whole:
            self.notices.append(
                "Not every decision or audit could carry over as it was. The earlier state is "
                "still under Recent projects."
            )

    def drop_draft(self) -> None:
        self.draft, self.unread = None, None
        self.generation += 1

    def set(self, settings: Settings) -> None:
        self.change(lambda project: setattr(project, "settings", settings))

    def remember(
        self, name: str, make: Callable[[], T], *inputs: object, equal: object = None
    ) -> T:
        """``make()``, kept until the data or an input is another object, or ``equal`` differs."""
        if name in self._memo:
            old_inputs, old_equal, value = self._memo[name]
            if old_equal == equal and all(a is b for a, b in zip(old_inputs, inputs, strict=True)):
                return value
        value = make()
        self._memo[name] = inputs, equal, value
        return value

    def key(self, name: str) -> str:
        """A widget key that starts afresh with other data."""
        return f"{name}-{self.generation}"

    @property
    def has_features(self) -> bool:
        return self.project.data.X.shape[1] > 0

    def set_sizes(self) -> NDArray:
        return self.remember("sizes", lambda: self.project.data.candidates.sum(axis=1))

    def _wanted(self) -> tuple:
        return self.project.settings, self.project.decisions.pins.key

    @property
    def fit_job(self) -> Job[Result] | None:
        """The job for the present settings and decisions, running, failed or cancelled."""
        job = self.jobs.get("fit")
        return job if job is not None and job.key == self._wanted() else None

    @property
    def lasting_jobs(self) -> dict[str, Job]:
        return jobs_of(self.slot)

    @property
    def tuning_has_ended(self) -> bool:
        """Whether a search has ended whose outcome no tab has taken up yet."""
        job = self.lasting_jobs.get("tune")
        return job is not None and not job.running and not self.conflict

    def _take_up_tuning(self) -> None:
        """Use the tuned settings, unless the user has moved the sliders since the search began."""
        if not self.tuning_has_ended or (job := self.lasting_jobs.pop("tune", None)) is None:
            return
        self.jobs["tuned"] = job
        if job.value is None:
            return
        start, chosen = job.value.trials[0].settings, job.value.chosen
        if self.project.settings == start:
            self.set(chosen)
        elif self.left_modes.get(start.preset) == start:
            self.left_modes[start.preset] = chosen

    def sync(self) -> None:
        """Catch up with other tabs and finished jobs, and cancel a fit that nobody wants."""
        with self.lock:
            self.is_outdated()
            self._take_up_tuning()
            self._take_up_encoding()
            self._take_up_batch()
            if (job := self.jobs.get("fit")) is None:
                return
            if job is not self.fit_job:
                job.cancel()
                job.key = None
            elif job.value is not None:
                del self.jobs["fit"]
                self.project = copy.copy(self.project)
                self.project.result = job.value
                self._record(job.value)
                if self.slot is not None and not self.conflict:
                    self._save(self.project)

    def _record(self, result: Result) -> None:
        number = self.runs[-1].number + 1 if self.runs else 1
        steps, labels = result.trace.steps, result.classes[result.labels]
        run = Run(number, result.settings, steps, labels, len(self.project.decisions.pins.labels))
        self.runs = [*self.runs[1 - KEPT_RUNS :], run]

    def start_fit(self) -> None:
        with self.lock:
            if self.fit_job is None or not self.fit_job.running:
                snapshot = copy.copy(self.project)
                self.jobs["fit"] = Job(
                    self._wanted(),
                    lambda callback: snapshot.update_result(CACHE, callback),
                    self.jobs.get("fit"),
                )

    def fit_if_quick(self, patience: float = 0.0) -> None:
        """Start the fit unasked if it is short, or refits a model that the user asked for."""
        self.sync()
        project = self.project
        if not project.is_current and self.fit_job is None:
            refit = project.result is not None and project.result.settings == project.settings
            if len(project.data) <= AUTOMATIC_ROWS or refit:
                self.start_fit()
        if self.fit_job is not None and self.fit_job.running:
            self.fit_job.wait(patience)
            self.sync()


def current_session() -> Session:
    if "session" not in st.session_state:
        with st.spinner("Opening…"):
            st.session_state["session"] = Session()
    return st.session_state["session"]
