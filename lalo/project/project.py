"""The public face of a labelling job."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from lalo.errors import LaloError
from lalo.io.atomic import atomic_write
from lalo.io.inputs import Input
from lalo.progress import Callback
from lalo.project.annotators import annotators_table, judgement
from lalo.project.predict import predict
from lalo.project.storage.files import read_project, write_project
from lalo.project.tables import ExportOptions, labels_table, queue_table
from lalo.project.work import Work, checked, fitted, imported, open_candidates, open_rows
from lalo.review.audit import CANNOT_TELL, Audit
from lalo.review.decision_files import class_name
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.solver.cache import Cache
from lalo.wording import quote


class Project(Work):
    """Everything about one labelling job: data, settings, the model, decisions and the audit.

    Rows are named by their ids, and classes by their names.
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
        """Bring the model up to date with the settings and the decisions."""
        fitted(self, cache, callback)
        return self

    def labels(self, **options: Any) -> pd.DataFrame:
        """The exported table.

        Options: ``distributions``, ``keep_columns``, ``details``, ``min_confidence``.
        """
        return labels_table(self.fit(), ExportOptions(**options))

    def predict(self, source: Input, **options: Any) -> pd.DataFrame:
        """Label new rows. ``options`` are those of ``lalo.load``."""
        return predict(self, source, options).table

    def queue(self, size: int | None = None) -> pd.DataFrame:
        """The open rows, most useful first, with an empty ``label`` column to fill in."""
        return queue_table(self.fit(), open_rows(self)[:size])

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
        """Pin a row to a label: a candidate, another class, or a new one."""
        self.decisions = self.decisions.then(
            Action("label", (self._row(id),), (self._class(label),))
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
        self.decisions = self.decisions.then(Action("rule out", (row,), (name,)))

    def skip(self, id: object) -> None:
        """Send a row to the back of the queue."""
        self.decisions = self.decisions.then(Action("skip", (self._row(id),)))

    def accept(self, ids: Iterable[object]) -> None:
        """Pin these rows to the model's present labels, as one step.

        Checked rows stay as they are.
        """
        result, done = fitted(self), checked(self).labels
        if rows := [row for row in map(self._row, ids) if row not in done]:
            labels = result.classes[result.labels[rows]]
            self.decisions = self.decisions.then(Action("label", tuple(rows), tuple(labels)))

    def import_decisions(self, source: Input) -> list[str]:
        """Apply a table with the columns ``id`` and ``label``, as one step.

        Returns any warnings.
        """
        return imported(self, source).warnings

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
            self.decisions, self.audit = self.decisions.redo_ending(self.audit), None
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
        self.decisions, self.audit = self.decisions.ending(self.audit), None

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
