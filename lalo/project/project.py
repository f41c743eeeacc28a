"""The public face of a labelling job."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from lalo.bar import Bar
from lalo.data.growth.batch import Batch
from lalo.errors import LaloError, LaloWarning
from lalo.features.embedding import Watcher
from lalo.formats.atomic import atomic_write
from lalo.formats.frames import is_reindexed
from lalo.formats.inputs import Input
from lalo.methods.cache import Cache
from lalo.progress import Callback
from lalo.project.adding import Addition, planned, preview, refitted, take_in
from lalo.project.annotators import annotators_table, judgement
from lalo.project.display import as_html
from lalo.project.predict import predict
from lalo.project.storage.files import read_project, write_project
from lalo.project.tables import ExportOptions, labels_table, queue_table
from lalo.project.work import Work, checked, fitted, imported, open_candidates, open_rows, take_step
from lalo.review.audit import CANNOT_TELL, Audit
from lalo.review.decision_files import class_name
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.wording import quote

MISALIGNED = (
    "This table is indexed 0, 1, 2 and so on, and your DataFrame is not, so assigning one of its "
    "columns to the frame would mix up the rows. Use .to_numpy() on the column"
)


class Project(Work):
    """Everything about one labelling job: data, settings, the model, decisions and the audit.

    Rows are named by their ids, and classes by their names. Decisions are recorded with the time,
    and with the name in ``reviewer``.
    """

    @classmethod
    def open(cls, file: str | os.PathLike | bytes) -> "Project":
        """Read a project file."""
        return cls(**vars(read_project(file)))

    def save(self, path: str | os.PathLike, media: bool = False) -> None:
        """Write the project file. A failure leaves an existing file as it was.

        With ``media`` it holds the rows' pictures and clips. Otherwise it remembers their place.
        """
        with atomic_write(path) as stream:
            write_project(stream, self, media)

    def locate_media(self, place: str | os.PathLike | bytes) -> None:
        """Find the pictures and clips in this folder or zip archive from now on."""
        if self.data.media is None:
            raise LaloError("No column of this project names pictures or clips.")
        media = self.data.media.at(place)
        self.data = replace(self.data, media=media)
        if self.origin is not None:
            options = replace(self.origin.options, media=media.location)
            self.origin = replace(self.origin, options=options, files=media.files)

    def fit(self, *, cache: Cache | None = None, callback: Callback | None = None) -> "Project":
        """Bring the model up to date with the settings and the decisions.

        Without a ``callback``, a long fit shows its progress in a terminal or a notebook.
        """
        with Bar() as bar:
            fitted(self, cache, callback or bar)
        return self

    def labels(self, **options: Any) -> pd.DataFrame:
        """The exported table, indexed 0, 1, 2 and so on, with ids and labels as text.

        Options: ``distributions``, ``keep_columns``, ``details``, ``min_confidence``.
        """
        if self.data.is_reindexed:
            warnings.warn(f"{MISALIGNED}, or lalo.disambiguate(frame).", LaloWarning, stacklevel=2)
        return labels_table(self.fit(), ExportOptions(**options))

    def predict(self, source: Input, *, votes: Input | None = None, **options: Any) -> pd.DataFrame:
        """Label new rows, and leave the project as it is. The arguments are ``lalo.load``'s."""
        with Bar() as bar:
            table = predict(self.fit(), Batch.of(source, votes, options), None, Watcher(bar)).table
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
        return queue_table(self.fit(), open_rows(self)[:size], reviewers)

    def __repr__(self) -> str:
        return f"<Project {self.data.name!r}: {self.data.summary()}>"

    def _repr_html_(self) -> str:
        return as_html(self)

    def annotators(self) -> pd.DataFrame:
        """One line for each named annotator, most answers first.

        Of their ``answers``, ``judged`` can be checked against other annotators or checked rows.
        Those give the ``accuracy``, with a 95% interval from ``low`` to ``high``, and
        ``likely_spammer``. ``left_out`` follows the setting of that name.
        """
        return annotators_table(self.fit(), judgement(self))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.data.ids)}

    def _row(self, id: object) -> int:
        if str(id) not in self._positions:
            raise LaloError(f"No row has the id {quote(id)}.")
        return self._positions[str(id)]

    def _class(self, label: object) -> str:
        if not (name := str(label).strip()):
            raise LaloError("A label cannot be empty.")
        return class_name(name, Classes(self.data.classes))

    def decide(self, id: object, label: object) -> None:
        """Pin a row to a label: a candidate, another class, or a new one.

        If another named reviewer gave it another label, both are kept and the row returns to the
        queue. The next decision on it settles that.
        """
        row, name = self._row(id), self._class(label)
        is_signed = any(verdict.by for verdict in self.decisions.verdicts.get(row, ()))
        overrules = row in self.decisions.disputes or (
            row in self.decisions.verdicts and not is_signed
        )
        take_step(
            self, Action("label", (row,), (name,), settles=frozenset([row] if overrules else []))
        )

    def rule_out(self, id: object, label: object) -> None:
        """Record that a row does not have this label."""
        row, name = self._row(id), self._class(label)
        left = open_candidates(self, row)
        if name not in left or len(left) == 1:
            raise LaloError(
                f"{quote(name)} is not one of several candidates left for this row. Decide its "
                "label instead."
            )
        take_step(self, Action("rule out", (row,), (name,)))

    def skip(self, id: object) -> None:
        """Send a row to the back of the queue."""
        take_step(self, Action("skip", (self._row(id),)))

    def accept(self, ids: Iterable[object]) -> None:
        """Pin these rows to the model's present labels, as one step.

        Checked rows, and those on which reviewers disagree, stay as they are.
        """
        result, done = fitted(self), {*checked(self).labels, *self.decisions.disputes}
        if rows := [row for row in map(self._row, ids) if row not in done]:
            labels = result.classes[result.labels[rows]]
            take_step(self, Action("label", tuple(rows), tuple(labels)))

    def import_decisions(self, source: Input, reviewer: str | None = None) -> list[str]:
        """Apply a table with the columns ``id`` and ``label``, as one step.

        ``reviewer`` made the lines that name nobody. Returns any warnings.
        """
        return imported(self, source, reviewer).warnings

    def undo(self) -> None:
        """Take back the last step. If that ended an audit, the audit is live again."""
        done = self.decisions.done
        if done and done[-1].audit is not None:
            if self.audit is not None and self.audit.answers:
                raise LaloError(
                    "This would bring back the earlier audit in place of the present one, whose "
                    "answers would be lost. Undo those answers first, or decide the row again."
                )
            self.audit = done[-1].audit
        self.decisions = self.decisions.undo()

    def redo(self) -> None:
        undone = self.decisions.undone
        if undone and undone[-1].ends_audit:
            self.decisions, self.audit = self.decisions.redo_ending(self.audit, self.reviewer), None
        else:
            self.decisions = self.decisions.redo()

    def start_audit(self, seed: int | None = None) -> None:
        """Draw a new random order of all unchecked rows.

        An earlier audit's answers become decisions.
        """
        self.end_audit()
        self.audit = Audit.start(fitted(self), self.data.votes, checked(self).labels, seed)

    def end_audit(self) -> None:
        """Turn the audit's answers into decisions, so that the next fit learns from them.

        ``undo`` brings the audit back.
        """
        self.decisions, self.audit = self.decisions.ending(self.audit, self.reviewer), None

    def next_audit_id(self) -> str | None:
        """The row to check next, or None if there is no audit or no row left."""
        row = None if self.audit is None else self.audit.next_row
        return None if row is None else str(self.data.ids[row])

    def answer_audit(self, label: object) -> None:
        """Give the true label of the row that ``next_audit_id`` names.

        None means "can't tell", which counts against the promise and leaves the row unchecked.
        """
        if self.audit is None or self.audit.next_row is None:
            raise LaloError("No audit is waiting for an answer. Start one first.")
        self.audit = self.audit.answer(CANNOT_TELL if label is None else self._class(label))
