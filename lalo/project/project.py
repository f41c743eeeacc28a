"""A project: data, settings, the model, decisions and the audit."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.dataset import Dataset
from lalo.data.origin import Origin
from lalo.errors import LaloError
from lalo.io.atomic import atomic_write
from lalo.io.inputs import Input
from lalo.io.options import ReadOptions
from lalo.models.fitting import Pins, Result, fit
from lalo.models.settings import Settings
from lalo.progress import Callback
from lalo.project.predict import predict
from lalo.project.storage import archive
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.audit import Audit
from lalo.review.decisions import Action, Decisions
from lalo.review.queue import class_name, queue_order, queue_table, read_decisions
from lalo.schema.classes import Classes
from lalo.schema.report import Report
from lalo.solver.cache import Cache
from lalo.wording import quote


@dataclass(eq=False, repr=False)
class Project:
    """Everything about one labelling job. Rows are named by their ids, and classes by their names.

    Methods with an underscore serve the dashboard and the command line, and are not public.
    Every field holds a value that never changes, so ``copy.copy`` takes a safe snapshot.
    """

    data: Dataset
    settings: Settings = field(default_factory=Settings.of)
    origin: Origin | None = None
    result: Result | None = None
    decisions: Decisions = field(default_factory=Decisions)
    audit: Audit | None = None
    target: float = 0.95

    @classmethod
    def open(cls, file: str | os.PathLike | bytes) -> "Project":
        """Read a project file."""
        return cls(**archive.read_project(file))

    def save(self, path: str | os.PathLike) -> None:
        """Write the project file. A failure leaves an existing file as it was."""
        with atomic_write(path) as stream:
            archive.write_parts(stream, self._fields())

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def is_current(self) -> bool:
        """Whether ``result`` was made with the present settings and decisions."""
        result = self.result
        return result is not None and (result.settings, result.pins_key) == (
            self.settings,
            self.decisions.pins.key,
        )

    def fit(self, *, cache: Cache | None = None, callback: Callback | None = None) -> "Project":
        """Bring the model up to date with the settings and the decisions."""
        self._fitted(cache, callback)
        return self

    def _fitted(self, cache: Cache | None = None, callback: Callback | None = None) -> Result:
        if self.result is None or not self.is_current:
            self.result = fit(
                self.data, self.settings, self.decisions.pins, self.result, cache, callback
            )
        return self.result

    def labels(self, **options: Any) -> pd.DataFrame:
        """The exported table.

        Options: ``distributions``, ``keep_columns``, ``details``, ``min_confidence``.
        """
        self._fitted()
        return self._table(ExportOptions(**options))

    def _table(self, options: ExportOptions, rows: NDArray | None = None) -> pd.DataFrame:
        return labels_table(
            self.data,
            self.result or self._fitted(),
            self._checked(),
            options,
            self._audit_columns(),
            rows,
        )

    def predict(self, source: Input, **options: Any) -> pd.DataFrame:
        """Label new rows. ``options`` are those of ``lalo.load``."""
        return self._predict(source, options, Report())

    def _predict(self, source: Input, options: dict[str, Any], report: Report) -> pd.DataFrame:
        used = self.origin.options if self.origin else ReadOptions()
        kept: dict[str, Any] = {
            "merge_case": used.merge_case,
            "no_answer": used.no_answer,
            "label_separator": used.label_separator,
        }
        return predict(self.data, self._fitted(), source, ReadOptions(**kept | options), report)

    def queue(self, size: int | None = None) -> pd.DataFrame:
        """The open rows, most useful first, with an empty ``label`` column to fill in."""
        return queue_table(self.data, self._fitted(), self._queue()[:size])

    def _queue(self, suspects: bool = False) -> NDArray:
        return queue_order(
            self.result or self._fitted(), self._checked().labels, self.decisions.skipped, suspects
        )

    def _checked(self) -> Pins:
        """The decisions together with the audit's answers, which are exported but not fitted."""
        pins = self.decisions.pins
        return (
            pins
            if self.audit is None
            else Pins({**self.audit.answered, **pins.labels}, pins.ruled_out)
        )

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
        left = self._open_candidates(row)
        if name not in left or len(left) == 1:
            raise LaloError(
                f"{quote(name)} is not one of several candidates left for this row. Decide its "
                "label instead."
            )
        self.decisions = self.decisions.then(Action("rule out", (row,), (name,)))

    def _open_candidates(self, row: int) -> list[str]:
        ruled_out = self.decisions.pins.ruled_out.get(row, frozenset())
        return [
            name for name in self.data.classes[self.data.candidates[row]] if name not in ruled_out
        ]

    def skip(self, id: object) -> None:
        """Send a row to the back of the queue."""
        self.decisions = self.decisions.then(Action("skip", (self._row(id),)))

    def accept(self, ids: Iterable[object]) -> None:
        """Pin these rows to the model's present labels, as one step.

        Checked rows stay as they are.
        """
        result, checked = self._fitted(), self._checked().labels
        if rows := [row for row in map(self._row, ids) if row not in checked]:
            labels = result.classes[result.labels[rows]]
            self.decisions = self.decisions.then(Action("label", tuple(rows), tuple(labels)))

    def import_decisions(self, source: Input) -> list[str]:
        """Apply a table with the columns ``id`` and ``label``, as one step.

        Returns any warnings.
        """
        report = Report()
        if (action := read_decisions(source, self.data, report)).rows:
            self.decisions = self.decisions.then(action)
        return report.warnings

    def undo(self) -> None:
        self.decisions = self.decisions.undo()

    def redo(self) -> None:
        self.decisions = self.decisions.redo()

    def start_audit(self, seed: int | None = None) -> None:
        """Draw a new random order of the model's rows.

        An earlier audit's answers become decisions.
        """
        self.end_audit()
        self.audit = Audit.start(self._fitted(), seed)

    def end_audit(self) -> None:
        """Turn the audit's answers into decisions, so that the next fit learns from them."""
        if self.audit is not None:
            pinned = self.decisions.pins.labels
            if new := {
                row: label for row, label in self.audit.answered.items() if row not in pinned
            }:
                self.decisions = self.decisions.then(
                    Action("label", tuple(new), tuple(new.values()))
                )
        self.audit = None

    def next_audit_id(self) -> str | None:
        """The row to check next, or None if there is no audit or no row left."""
        row = None if self.audit is None else self.audit.next_row
        return None if row is None else str(self.data.ids[row])

    def answer_audit(self, label: object) -> None:
        """Give the true label of the row that ``next_audit_id`` names."""
        if self.audit is None or self.audit.next_row is None:
            raise LaloError("No audit is waiting for an answer. Start one first.")
        self.audit = self.audit.answer(self._class(label))

    @property
    def audit_is_stale(self) -> bool:
        """Whether settings or decisions have changed the model since the audit began."""
        return self.audit is not None and not (
            self.is_current and self.result is not None and self.audit.describes(self.result)
        )

    def _audit_columns(self) -> dict[str, NDArray]:
        audit = self.audit
        if audit is None or self.audit_is_stale or audit.probabilities is None:
            return {}
        probability = np.full(len(self.data), np.nan)
        accepted = (self.result or self._fitted()).solution.support.sizes == 1
        rest = slice(len(audit.answers), None)
        probability[audit.rows[rest]] = audit.probabilities[rest].round(4)
        accepted[audit.accepted(audit.guarantee(self.target))] = True
        accepted[list(self._checked().labels)] = True
        return {"probability": probability, "accepted": accepted}
