"""Turn columns of any kind into numbers, in a way that can be stored and applied to new rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.encoders import text
from lalo.errors import LaloError
from lalo.io import limits, numbers
from lalo.io.frames import read_frame
from lalo.io.names import matching
from lalo.io.options import ReadOptions
from lalo.io.table import Table
from lalo.schema.report import Report
from lalo.wording import count, listing, quote

MAX_CATEGORIES = 50
MAX_DENSE_WIDTH = 2000
SPARSE_COMPONENTS = 256


def detect_kind(values: Any) -> str:
    """One of the kinds in ``options.KINDS``, or "identifier" for text that never repeats."""
    if not isinstance(values, pd.Series):
        return "vector"
    if values.dtype.kind in "iuf" or numbers.as_floats(values) is not None:
        return "number"
    cells = values[~numbers.is_missing(values)].reset_index(drop=True)
    if cells.empty:
        return "number"
    if numbers.looks_numeric(numbers.without_unit(cells, numbers.usual_unit(cells))).mean() > 0.5:
        return "number"
    if not np.isnan(numbers.parse_booleans(cells)).any():
        return "boolean"
    if numbers.looks_like_dates(cells).mean() > 0.5:
        return "date"
    if numbers.looks_like_vectors(cells):
        return "vector"
    distinct = cells.nunique()
    if distinct > min(MAX_CATEGORIES, len(cells) / 4) and text.looks_like_prose(cells):
        return "text"
    return "identifier" if distinct > max(4, 0.9 * len(cells)) else "category"


@dataclass(frozen=True, eq=False)
class Step:
    """How one column becomes numbers. ``state`` holds what was learned: text, numbers, arrays."""

    column: str
    kind: str
    state: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Preparation:
    """The fitted way from a table's feature columns to the matrix X."""

    steps: tuple[Step, ...]

    @classmethod
    def fit_transform(
        cls, table: Table, kinds: dict[str, str], options: ReadOptions, report: Report
    ) -> tuple["Preparation", NDArray]:
        reader = _Reader(table, kinds, options, report)
        steps, parts = [], []
        for name, kind in kinds.items():
            values = reader.read(name, kind)
            steps.append(
                Step(name, kind, _learn(name, kind, values, report) | reader.conventions(kind))
            )
            parts.append(_apply(steps[-1], values))
        return cls(tuple(steps)), _join(parts)

    def transform(
        self,
        rows: Table | pd.DataFrame,
        options: ReadOptions | None = None,
        report: Report | None = None,
    ) -> NDArray:
        """X for new rows, which need the same feature columns, in any order."""
        table = rows if isinstance(rows, Table) else read_frame(rows)
        found = {step.column: matching(step.column, table.columns) for step in self.steps}
        if missing := [name for name, matches in found.items() if len(matches) != 1]:
            raise LaloError(f"The new rows lack the feature {listing(missing)}. Add those columns.")
        kinds = {found[step.column][0]: step.kind for step in self.steps}
        reader = _Reader(table, kinds, options or ReadOptions(), report or Report())
        parts = [
            _apply(step, reader.read(found[step.column][0], step.kind, step.state))
            for step in self.steps
        ]
        return _join(parts)

    @property
    def kinds(self) -> dict[str, str]:
        return {step.column: step.kind for step in self.steps}


def _join(parts: list[NDArray]) -> NDArray:
    limits.check_shape(len(parts[0]), sum(part.shape[1] for part in parts))
    return np.ascontiguousarray(np.hstack(parts), dtype=float)


class _Reader:
    """Parses a table's columns, and reports the cells that do not fit their column's kind."""

    def __init__(
        self, table: Table, kinds: dict[str, str], options: ReadOptions, report: Report
    ) -> None:
        self.table, self.options, self.report = table, options, report
        self.order: str | None = None
        self.unit: str | None = None
        starts = [table.columns[name][:200] for name, kind in kinds.items() if kind == "number"]
        written = [
            numbers.without_unit(cells, numbers.usual_unit(cells))
            for cells in starts
            if isinstance(cells, pd.Series) and cells.dtype.kind not in "iuf"
        ]
        self.decimal = options.decimal or (
            numbers.decimal_mark(pd.concat(written, ignore_index=True)) if written else None
        )
        if self.decimal == ",":
            report.decided["decimal mark"] = "comma"

    def conventions(self, kind: str) -> dict[str, Any]:
        if kind == "number":
            return {"decimal": self.decimal, "unit": self.unit}
        return {"order": self.order} if kind == "date" else {}

    def read(self, name: str, kind: str, learned: dict[str, Any] | None = None) -> Any:
        table, learned = self.table, learned or {}
        if table.is_matrix(name):
            if kind != "vector":
                raise LaloError(f"Column {quote(name)} holds vectors, but must be of kind {kind}.")
            return table.columns[name]
        if kind in ("category", "text"):
            return table.text(name)
        if kind == "vector":
            return numbers.parse_vectors(table, name)
        if kind == "number":
            decimal = self.decimal or learned.get("decimal")
            self.unit = learned.get("unit") or numbers.usual_unit(table.columns[name])
            if self.unit:
                table = replace(table, columns={name: self._without_unit(name, self.unit)})
            values = numbers.parse_numbers(table, name, self.options.decimal, decimal)
        elif kind == "boolean":
            values = numbers.parse_booleans(table.text(name))
        else:
            dates = numbers.parse_dates(table, name, self.options.date_order, learned.get("order"))
            values, self.order = dates.days, dates.order
            if dates.order:
                self.report.decided["date order"] = dates.order
        self._report_gaps(name, kind, values)
        return values[:, None]

    def _without_unit(self, name: str, unit: str) -> pd.Series:
        cells = self.table.text(name)
        self.report.notes.append(f"Column {quote(name)} holds numbers in {quote(unit)}.")
        if (bare := numbers.looks_numeric(cells) & (cells != "").to_numpy()).any():
            self.report.warnings.append(
                f"Column {quote(name)} has {count(bare.sum(), 'number')} without the unit (first "
                f"on {self.table.place(bare.argmax())}), taken to be in {quote(unit)} too. If "
                "that is wrong, mend the cells."
            )
        return numbers.without_unit(cells, unit)

    def _report_gaps(self, name: str, kind: str, values: NDArray) -> None:
        if not (gaps := np.flatnonzero(~np.isfinite(values))).size:
            return
        cells = self.table.text(name).iloc[gaps]
        stray = ~numbers.is_missing(cells) & np.isnan(values[gaps])
        if stray.all() and len(gaps) == len(values):
            raise LaloError(
                f"Column {quote(name)} should hold {kind}s, but {self.table.place(0)} has "
                f"{quote(cells.iloc[0])} and no other cell fits either. Mend the column, or "
                "change its kind."
            )
        if stray.any():
            self.report.warnings.append(
                f"Column {quote(name)} holds {kind}s, but {count(stray.sum(), 'cell')} did not "
                f"parse (first on {self.table.place(gaps[stray][0])}: "
                f"{listing(cells[stray].unique(), 3)}). The column's median was imputed. Mend the "
                "cells, or make the column a category."
            )
        if not stray.all():
            self.report.notes.append(
                f"Column {quote(name)}: {count((~stray).sum(), 'missing or infinite value')} "
                f"(first on {self.table.place(gaps[~stray][0])}), imputed with the median."
            )


def _category_keys(cells: pd.Series) -> pd.Series:
    """Case and a full stop at the end do not make another category."""
    cells = cells.str.rstrip(".")
    if cells.str.isascii().all():
        return cells.str.lower()
    return cells.str.normalize("NFKC").str.casefold()


def _learn(name: str, kind: str, values: Any, report: Report) -> dict[str, Any]:
    if kind == "category":
        ranked = _category_keys(values).value_counts().drop("", errors="ignore").sort_index()
        if len(ranked) > MAX_CATEGORIES:
            report.notes.append(
                f"Column {quote(name)} has {len(ranked):,} categories. The {MAX_CATEGORIES} "
                "commonest are used."
            )
        return {"categories": sorted(ranked.nlargest(MAX_CATEGORIES).index)}
    if kind == "text":
        state = text.learn(values)
        report.notes.append(
            f"Column {quote(name)} is free text: TF-IDF, reduced to "
            f"{count(len(state['components']), 'dimension')}."
        )
        return state
    state = {"width": values.shape[1]}
    if sparse.issparse(values):
        if values.shape[1] > MAX_DENSE_WIDTH:
            report.notes.append(
                f"The {values.shape[1]:,} sparse columns of {quote(name)} were reduced by SVD."
            )
            return state | {"components": text.components(_finite(values), SPARSE_COMPONENTS)}
        limits.check_shape(*values.shape)
        values = values.toarray()
    finite = np.isfinite(values)
    if kind == "vector" and not finite.all():
        report.notes.append(
            f"{quote(name)}: {count((~finite).sum(), 'missing or infinite value')}, imputed with "
            "the medians."
        )
    known = np.where(finite, values, np.nan)[:: max(1, len(values) // 50_000)].astype(float)
    known[:, np.isnan(known).all(axis=0)] = 0
    state["fill"] = (np.median if finite.all() else np.nanmedian)(known / 2, axis=0) * 2
    if kind == "date":  # days since 1970 would outweigh every other feature when nothing is scaled
        state["spread"] = float(np.nanstd(known)) or 1.0
    return state


def _finite(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix = matrix.astype(float)
    matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix


def _apply(step: Step, values: Any) -> NDArray:
    state = step.state
    if step.kind == "category":
        codes = pd.Index(state["categories"], dtype="str").get_indexer(_category_keys(values))
        return codes[:, None] == np.arange(len(state["categories"]))
    if step.kind == "text":
        return text.apply(state, values)
    if values.shape[1] != state["width"]:
        raise LaloError(
            f"{quote(step.column)} has {values.shape[1]} numbers to a row, but the model was "
            f"fitted on {state['width']}. Use the same features."
        )
    if "components" in state:
        return (
            _finite(values)
            if sparse.issparse(values)
            else np.nan_to_num(values, posinf=0, neginf=0)
        ) @ state["components"].T
    dense = values.toarray() if sparse.issparse(values) else values
    filled = np.where(np.isfinite(dense), dense, state["fill"])
    return (filled - state["fill"]) / state["spread"] if step.kind == "date" else filled
