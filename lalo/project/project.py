"""One labelling job: its data, its settings and a log of decisions, and what follows from them."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.growth.growing import Batch
from lalo.data.loading import Origin
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.formats.frames import is_reindexed
from lalo.formats.inputs import Input
from lalo.formats.outputs import atomic_write
from lalo.messages import LaloError, LaloWarning, Remarks, quote
from lalo.methods.cache import Cache
from lalo.methods.classical import coefficients
from lalo.methods.fitting import fit
from lalo.methods.problem import Pins, Problem, may_leave
from lalo.methods.result import Result
from lalo.progress import Bar, Callback
from lalo.project import tables
from lalo.project.batches import (
    Addition,
    planned,
    predict,
    preview,
    refitted,
    take_in,
    without_data,
)
from lalo.project.losses import loss_of_project, refuse_loss
from lalo.project.report import summary
from lalo.project.storage.files import from_document, read_document, write_project
from lalo.project.tables import ExportOptions
from lalo.review.audit import CANNOT_TELL, Audit
from lalo.review.decision_files import class_name, merge_lines, read_decisions
from lalo.review.decisions import Action, Decisions
from lalo.review.queue import queue_order
from lalo.review.team import reviewers_table
from lalo.review.verdicts import Verdict, contested
from lalo.schema.classes import Classes
from lalo.settings import Settings

MISALIGNED = (
    "This table is indexed 0, 1, 2 and so on, and your DataFrame is not, so assigning one of its "
    "columns to the frame would mix up the rows. Use .to_numpy() on the column"
)


def _state(path: str | os.PathLike) -> dict[Path, tuple[int, int]]:
    file = Path(path).resolve()
    return {file: (file.stat().st_mtime_ns, file.stat().st_size)} if file.is_file() else {}


@dataclass(eq=False, repr=False)
class Project:
    """Everything about one labelling job: data, settings, the model, decisions and the audit.

    Rows are named by their ids, and classes by their names. Decisions are recorded with the time,
    and with the name in ``reviewer``.
    """

    # Every field holds a value that never changes, so copy.copy takes a safe snapshot.
    data: Dataset
    settings: Settings = field(default_factory=Settings.of)
    origin: Origin | None = None
    result: Result | None = None
    decisions: Decisions = field(default_factory=Decisions)
    audit: Audit | None = None
    target: float = 0.95
    overlap: float = 0.0  # the share of a team's rows that go to a second person
    last_addition: Addition | None = None  # what the latest batch brought and changed
    reviewer: str = ""  # who is deciding now; only their decisions are stored
    _seen: dict[Path, tuple[int, int]] = field(default_factory=dict)  # files, as last seen

    @classmethod
    def open(cls, file: str | os.PathLike | bytes) -> "Project":
        """Read a project file."""
        if isinstance(file, bytes):
            name = "The project file"
            return cls(**from_document(read_document(file, name), name, follow=False))
        path, seen = Path(file), _state(file)
        if not seen:
            raise LaloError(f"Cannot open {path}: there is no such file. Check the path.")
        return cls(**from_document(read_document(path, path.name), path.name), _seen=seen)

    def save(self, path: str | os.PathLike, media: bool = False, force: bool = False) -> None:
        """Write the project file. A failure leaves an existing file as it was.

        With ``media`` it holds the rows' pictures and clips. Otherwise it remembers their place.
        Only with ``force`` does it replace a file that holds work which this project lacks.
        """
        with atomic_write(path) as stream:
            write_project(stream, self, media)
            if not force:
                refuse_loss(Path(path), lambda: self._loss(path), "pass force=True")
        self._seen = self._seen | _state(path)

    def _loss(self, path: str | os.PathLike) -> str:
        ((file, now),) = _state(path).items()
        if file not in self._seen:
            return loss_of_project(Project.open(path), self)
        changed = "has changed since this project opened or saved it. Open it again to go on."
        return "" if self._seen[file] == now else changed

    def locate_media(self, place: str | os.PathLike | bytes) -> None:
        """Find the pictures and clips in this folder or zip archive from now on."""
        if self.data.media is None:
            raise LaloError("No column of this project names pictures or clips.")
        media = self.data.media.at(place)
        self.data = replace(self.data, media=media)
        if self.origin is not None:
            options = replace(self.origin.options, media=media.location)
            self.origin = replace(self.origin, options=options, files=media.files)

    @property
    def is_current(self) -> bool:
        """Whether ``result`` was made with the present settings and decisions."""
        return (
            self.result is not None
            and self.result.settings == self.settings
            and self.result.pins_key == self.decisions.pins.key
        )

    def update_result(self, cache: Cache | None = None, callback: Callback | None = None) -> Result:
        """As ``fit``, but with no progress bar, and it returns the result."""
        self.data.require_rows()
        if self.result is None or not self.is_current:
            problem, pins = Problem.of(self.data), self.decisions.pins
            self.result = fit(problem, self.settings, pins, self.result, cache, callback)
        return self.result

    def latest_result(self) -> Result:
        """The result in hand, even if it lacks the newest decisions. Without one, this fits."""
        return self.result or self.update_result()

    def fit(self, *, cache: Cache | None = None, callback: Callback | None = None) -> "Project":
        """Bring the model up to date with the settings and the decisions.

        Without a ``callback``, a long fit shows its progress in a terminal or a notebook.
        """
        with Bar() as bar:
            self.update_result(cache, callback or bar)
        return self

    def labels(self, **options: Any) -> pd.DataFrame:
        """The exported table, indexed 0, 1, 2 and so on, with ids and labels as text.

        Options: ``distributions``, ``keep_columns``, ``details``, ``min_confidence``.
        """
        if self.data.is_reindexed:
            warnings.warn(f"{MISALIGNED}, or lalo.disambiguate(frame).", LaloWarning, stacklevel=2)
        return tables.labels_table(self.fit(), ExportOptions(**options))

    def predict(self, source: Input, *, votes: Input | None = None, **options: Any) -> pd.DataFrame:
        """Label new rows, and leave the project as it is. The arguments are ``lalo.load``'s."""
        batch = Batch.of(source, votes, options)
        with Bar() as bar:
            table = predict(self, batch, ExportOptions(), Watcher(bar)).table
        if is_reindexed(source, len(table)):
            warnings.warn(f"{MISALIGNED}.", LaloWarning, stacklevel=2)
        return table

    def add(
        self,
        source: Input,
        *,
        votes: Input | None = None,
        dry_run: bool = False,
        force: bool = False,
        **options: Any,
    ) -> Addition:
        """Take in new rows, more votes, or a whole export again, and refit. Rows match by id.

        ``dry_run`` only says what would be added. ``force`` lets a file replace the features of
        most rows that it matches. ``options`` are those of ``lalo.load``. After a failure the
        project is as it was.
        """
        batch = Batch.of(source, votes, options)
        growth = planned(self, batch, force)
        if dry_run or growth.changes_nothing:
            addition = preview(growth)
        else:
            with Bar() as bar:
                addition = take_in(self, batch, growth, *refitted(self, growth, Watcher(bar)))
        for message in addition.warnings:
            warnings.warn(message, LaloWarning, stacklevel=2)
        return addition

    def queue(self, size: int | None = None, reviewers: Sequence[str] = ()) -> pd.DataFrame:
        """The open rows, most useful first, with an empty ``label`` column to fill in.

        With ``reviewers``, a column ``reviewer`` deals the rows to them in turn.
        """
        return tables.queue_table(self.fit(), self.open_rows()[:size], reviewers)

    def __repr__(self) -> str:
        return f"<Project {self.data.name!r}: {self.data.summary()}>"

    def _repr_html_(self) -> str:
        return summary(self)

    def expected_accuracy(self) -> float:
        """The mean confidence of the unchecked rows. It cannot see a mistake that everybody shares.

        It estimates their accuracy in the recommended mode, where confidence is a probability.
        """
        confidence = np.delete(self.update_result().confidence, list(self.checked.labels))
        return float(confidence.mean()) if confidence.size else 1.0

    def annotators(self) -> pd.DataFrame:
        """One line for each named annotator, most answers first.

        Of their ``answers``, ``judged`` can be set against other annotators or checked rows. Those
        give ``agreement`` and ``likely_spammer``. ``known`` answers are on checked rows, or rows
        with a truth. Only they give an ``accuracy``, with a 95% interval from ``low`` to ``high``.
        ``left_out`` follows the setting of that name. ``coverage`` is the share of all rows that
        they answered, and ``conflicts`` the share of those whose answers have no class in common.
        """
        return tables.annotators_table(self.fit(), tables.judgement(self))

    def agreement(self) -> dict[str, float]:
        """``krippendorff_alpha``, ordinal where the classes are, and ``fleiss_kappa``."""
        if (votes := self.data.votes) is None:
            raise LaloError("Agreement needs votes, and this project holds none.")
        counted = votes.without(self.settings.left_out).plain()
        return coefficients(counted, self.data.candidates.shape, self.data.ordered)

    def model(self) -> "Project":
        """The model without the data, which can only ``predict`` and be saved."""
        return without_data(self.fit())

    @property
    def checked(self) -> Pins:
        """The one definition of a checked row: its ``labels`` are all that a person has settled.

        Those are the decisions, the audit's answers, which are exported but not fitted, and the
        rows that were ruled down to one possible class.
        """
        pins = self.decisions.pins
        answered = {} if self.audit is None else self.audit.answered
        labels = {**self._ruled_down(), **answered, **pins.labels}
        for row in self.decisions.disputes:
            labels.pop(row, None)
        return Pins(labels, pins.ruled_out)

    def _ruled_down(self) -> dict[int, str]:
        """Who marks a picture as wrong has not seen its other candidates, so that never counts."""
        data, pins = self.data, self.decisions.pins
        rows = {row for step in self.decisions.done if step.kind == "rule out" for row in step.rows}
        # Where labels may lie outside the candidates, the last candidate is not yet the label.
        if rows and may_leave(Problem.of(data), self.settings):
            anywhere = {*data.classes[data.candidates.any(axis=0)], *pins.labels.values()}
            left = {row: list(anywhere - pins.ruled_out.get(row, frozenset())) for row in rows}
        else:
            left = {row: self.open_candidates(row) for row in rows}
        return {row: names[0] for row, names in left.items() if len(names) == 1}

    def open_candidates(self, row: int) -> list[str]:
        """The candidates of the row at this position that nobody has ruled out."""
        ruled_out = self.decisions.pins.ruled_out.get(row, frozenset())
        listed = self.data.classes[self.data.candidates[row]]
        return [name for name in listed if name not in ruled_out]

    def open_rows(self, suspects: bool = False) -> NDArray:
        """The queue, as positions. Disputed rows come first, until they are skipped again."""
        settled, skipped = self.checked.labels, self.decisions.skipped
        disputes = () if suspects else self.decisions.disputes
        disputed = [row for row in disputes if row not in settled]
        result, data, closed = self.latest_result(), self.data, [*settled, *disputed]
        rows = queue_order(result, data.candidates, data.votes, closed, skipped, suspects)
        first = [row for row in disputed if row not in skipped]
        last = [row for row in skipped if row in disputed]
        return np.concatenate([first, rows, last]).astype(int)

    def row_of(self, id: object) -> int:
        if (row := self.data.positions.get(str(id))) is None:
            raise LaloError(f"No row has the id {quote(id)}.")
        return row

    def _record(self, step: Action) -> Decisions:
        """Another person's answer in the audit is not replaced, but logged beside the step."""
        step = replace(step, importer=self.reviewer) if step.file else step.signed(self.reviewer)
        if self.audit is not None:
            new = dict(step.verdicts())
            beside = tuple(
                (row, old)
                for row, old in self.audit.verdicts()
                if row in new and old.label and old.person != new[row].person
                if contested([old, new[row]])
            )
            step = replace(step, beside=beside)
        self.decisions = self.decisions.then(step)
        return self.decisions

    def reviewers(self) -> pd.DataFrame:
        """Each reviewer's ``answers``, those ``shared`` with another, and their ``agreement``."""
        return reviewers_table(self.decisions, self.audit)

    @property
    def known_classes(self) -> set[str]:
        """The data's classes, and those that reviewers have added."""
        said = [verdict.label for own in self.decisions.verdicts.values() for verdict in own]
        return {*self.data.classes, *said, *(self.audit.answered.values() if self.audit else ())}

    def _class(self, label: object) -> str:
        if pd.isna(label) or not (name := str(label).strip()):
            raise LaloError("A label cannot be empty.")
        return name if name in self.data.classes else class_name(name, Classes(self.known_classes))

    def decide(self, id: object, label: object, settle: bool = True) -> None:
        """Pin a row to a label: a candidate, another class, or a new one.

        If another named reviewer gave it another label, both are kept and the row returns to the
        queue. The next decision on it settles that, unless ``settle`` is off.
        """
        row, name = self.row_of(id), self._class(label)
        earlier = self.decisions.said_of(row)
        # An unsigned label is not known to be another person's.
        overrules = contested(earlier) or not any(verdict.by for verdict in earlier)
        settles = frozenset([row] if settle and earlier and overrules else [])
        self._record(Action("label", (row,), (name,), settles=settles))

    def rule_out(self, id: object, label: object) -> None:
        """Record that a row does not have this label."""
        row, name = self.row_of(id), self._class(label)
        left = self.open_candidates(row)
        if name not in left or len(left) == 1:
            raise LaloError(
                f"{quote(name)} is not one of several candidates left for this row. Decide its "
                "label instead."
            )
        self._record(Action("rule out", (row,), (name,)))

    def skip(self, id: object) -> None:
        """Send a row to the back of the queue."""
        self._record(Action("skip", (self.row_of(id),)))

    def accept(self, ids: Iterable[object]) -> None:
        """Pin these rows to the model's present labels, as one step.

        Checked rows, and those on which reviewers disagree, stay as they are.
        """
        result, done = self.update_result(), {*self.checked.labels, *self.decisions.disputes}
        named = map(self.row_of, [ids] if isinstance(ids, str) else ids)
        if rows := [row for row in named if row not in done]:
            labels = result.classes[result.labels[rows]]
            self._record(Action("label", tuple(rows), tuple(labels)))

    def label_rows(self, label: str, rows: list[int], wrong: list[int]) -> None:
        """Give the rows at these positions the label, or rule it out for the ``wrong`` ones."""
        self._record(Action("label", tuple(rows), (label,) * len(rows), wrong=frozenset(wrong)))

    def import_decisions(self, source: Input, reviewer: str | None = None) -> list[str]:
        """Apply a table with the columns ``id`` and ``label``, as one step.

        ``reviewer`` made the lines that name nobody. Returns any warnings.
        """
        return self.apply_decisions(source, reviewer).warnings

    def apply_decisions(self, source: Input, reviewer: str | None = None) -> Remarks:
        """As ``import_decisions``, but it returns the notes too."""
        remarks, name = Remarks(), self.reviewer if reviewer is None else reviewer
        lines = read_decisions(source, self.data, self.known_classes, remarks, name)
        merge_lines(self.decisions, lines, self.checked.labels, self.data, remarks, self._record)
        return remarks

    def undo(self) -> None:
        """Take back the ``reviewer``'s last step. If that ended an audit, it is live again."""
        if (step := self.decisions.last_done(self.reviewer)) is None:
            return
        if step.audit is not None:
            if self.audit is not None and self.audit.said:
                raise LaloError(
                    "This would bring back the earlier audit in place of the present one, whose "
                    "answers would be lost. Undo those answers first, or decide the row again."
                )
            self.audit = step.audit
        self.decisions = self.decisions.undo(step)

    def redo(self) -> None:
        if (step := self.decisions.last_undone(self.reviewer)) is not None:
            self.decisions = self.decisions.redo(step, self.audit, self.reviewer)
            self.audit = None if step.ends_audit else self.audit

    @property
    def audit_is_stale(self) -> bool:
        """Whether settings or decisions have changed the model since the audit began."""
        return self.audit is not None and not (
            self.is_current and self.audit.describes(self.latest_result())
        )

    @property
    def n_outside_audit(self) -> int:
        """How many unchecked rows the audit never drew from, such as those added later."""
        drawn = [] if self.audit is None else self.audit.rows.tolist()
        return len(self.data) - len({*drawn, *self.checked.labels})

    def start_audit(self, seed: int | None = None) -> None:
        """Draw a new random order of all unchecked rows.

        An earlier audit's answers become decisions.
        """
        self.end_audit()
        self.audit = Audit.start(self.update_result(), self.data.votes, self.checked.labels, seed)

    def end_audit(self) -> None:
        """Turn the audit's answers into decisions, so that the next fit learns from them.

        ``undo`` brings the audit back.
        """
        self.decisions, self.audit = self.decisions.ending(self.audit, self.reviewer), None

    def next_audit_id(self) -> str | None:
        """The row to check next, or None if there is no audit or no row left."""
        row = None if self.audit is None else next(self.audit.waiting(), None)
        return None if row is None else str(self.data.ids[row])

    def answer_audit(self, label: object, id: object = None) -> None:
        """Give the true label of the row that ``next_audit_id`` names, or of another one drawn.

        None means "can't tell", which counts against the promise and leaves the row unchecked.
        """
        id = self.next_audit_id() if id is None else id
        if self.audit is None or id is None or (row := self.row_of(id)) not in self.audit.rows:
            raise LaloError("No audit is waiting for this answer. Start one first.")
        name = CANNOT_TELL if label is None else self._class(label)
        earlier = [own for at, own in self.audit.verdicts() if at == row and own.label]
        if name and contested([*earlier, *self.decisions.said_of(row), Verdict(name)]):
            self.decide(id, name, settle=False)  # which makes it a disagreement
        self.audit = self.audit.answer(row, name, self.reviewer.strip())
