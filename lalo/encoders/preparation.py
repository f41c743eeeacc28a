"""From a table's feature columns to the matrix X, by the encoder for each column's kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.encoders.base import Encoder, Feature, State
from lalo.encoders.tabular import Booleans, Categories, Dates, Numbers
from lalo.encoders.text import Text
from lalo.encoders.vectors import Vectors
from lalo.errors import LaloError
from lalo.io import limits, numbers
from lalo.io.frames import read_frame
from lalo.io.names import matching
from lalo.io.options import ReadOptions
from lalo.io.table import Table
from lalo.wording import Remarks, listing, quote

ENCODERS: dict[str, Encoder] = {
    "number": Numbers(),
    "boolean": Booleans(),
    "category": Categories(),
    "date": Dates(),
    "text": Text(),
    "vector": Vectors(),
}
DECIMAL_SAMPLE = 200  # cells of each column, which is plenty to see the decimal mark


@dataclass(frozen=True, eq=False)
class Step:
    """One column, and what its encoder learned."""

    column: str
    kind: str
    state: State


@dataclass(frozen=True, eq=False)
class Preparation:
    """The fitted way from a table's feature columns to the matrix X."""

    steps: tuple[Step, ...]

    @classmethod
    def fit_transform(
        cls, table: Table, kinds: dict[str, str], options: ReadOptions, remarks: Remarks
    ) -> tuple["Preparation", NDArray]:
        steps, parts = [], []
        for name, feature in _features(table, kinds, options, remarks).items():
            state, values = ENCODERS[kinds[name]].fit(feature)
            steps.append(Step(name, kinds[name], state))
            parts.append(values)
        return cls(tuple(steps)), _join(parts, len(table))

    def transform(
        self,
        rows: Table | pd.DataFrame,
        options: ReadOptions | None = None,
        remarks: Remarks | None = None,
    ) -> NDArray:
        """X for new rows, which need the same feature columns, in any order."""
        table = rows if isinstance(rows, Table) else read_frame(rows)
        found = {step.column: matching(step.column, table.columns) for step in self.steps}
        if missing := [name for name, matches in found.items() if len(matches) != 1]:
            raise LaloError(f"The new rows lack the feature {listing(missing)}. Add those columns.")
        kinds = {found[step.column][0]: step.kind for step in self.steps}
        features = _features(table, kinds, options or ReadOptions(), remarks or Remarks())
        return _join(
            [
                ENCODERS[step.kind].transform(features[found[step.column][0]], step.state)
                for step in self.steps
            ],
            len(table),
        )

    @property
    def kinds(self) -> dict[str, str]:
        return {step.column: step.kind for step in self.steps}

    def learned(self, key: str) -> Any:
        """The last value that an encoder keeps under ``key``, such as the decimal mark."""
        return next(filter(None, (step.state.get(key) for step in reversed(self.steps))), None)


def _features(
    table: Table, kinds: dict[str, str], options: ReadOptions, remarks: Remarks
) -> dict[str, Feature]:
    for name, kind in kinds.items():
        if table.is_matrix(name) and kind != "vector":
            raise LaloError(f"Column {quote(name)} holds vectors, but must be of kind {kind}.")
    decimal = options.decimal or _decimal_mark(table, kinds)
    return {name: Feature(table, name, options, remarks, decimal) for name in kinds}


def _decimal_mark(table: Table, kinds: dict[str, str]) -> str | None:
    """A column of cells such as 1,234 proves nothing, but the columns beside it may."""
    starts = [
        table.columns[name][:DECIMAL_SAMPLE] for name, kind in kinds.items() if kind == "number"
    ]
    written = [
        numbers.without_unit(cells, numbers.usual_unit(cells))
        for cells in starts
        if cells.dtype.kind not in "iuf"
    ]
    return numbers.decimal_mark(pd.concat(written, ignore_index=True)) if written else None


def _join(parts: list[NDArray], n_rows: int) -> NDArray:
    """Without features, X has no columns."""
    limits.check_shape(n_rows, sum(part.shape[1] for part in parts))
    return np.ascontiguousarray(np.hstack([np.empty((n_rows, 0)), *parts]), dtype=float)
