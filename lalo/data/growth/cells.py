"""A dataset's table with a further file's rows below it, and which of their cells are equal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.growth.spelling import dates_like, numbers_like
from lalo.data.incoming import Incoming
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.features.preparation import Preparation
from lalo.formats.names import matching
from lalo.formats.table import Table, texts
from lalo.options import ReadOptions
from lalo.schema.schema import Form
from lalo.wording import Remarks, quote

EMPTY = -1  # in place of a cell's code


@dataclass(frozen=True, eq=False)
class Stacked:
    """``table`` has the dataset's columns, and its ``n_old`` rows come first.

    ``codes`` numbers the cells of each column that the file has too. Equal cells share a code.
    """

    table: Table
    n_old: int
    codes: dict[str, NDArray]

    def differs(self, name: str, rows: NDArray) -> NDArray:
        """For the file's rows, which become ``rows``: whether they change a cell that exists."""
        old, new = self.codes[name][: self.n_old], self.codes[name][self.n_old :]
        return (rows < self.n_old) & (new != EMPTY) & (new != old[np.minimum(rows, self.n_old - 1)])

    def sources(self, name: str, rows: NDArray) -> NDArray:
        """For each row of the grown table, the row of ``table`` that gives it this cell."""
        is_used = rows >= self.n_old
        if name in self.codes:
            is_used |= self.differs(name, rows)
        sources = np.arange(max(self.n_old, rows.max() + 1))
        sources[rows[is_used]] = self.n_old + np.flatnonzero(is_used)
        return sources

    def merged(self, rows: NDArray) -> Table:
        """An empty cell of the file leaves the dataset's as it is."""
        columns: dict[str, Any] = {}
        for name, values in self.table.columns.items():
            columns |= (
                Table({name: values}, self.table.lines).take(self.sources(name, rows)).columns
            )
        return Table.of(columns, max(self.n_old, rows.max() + 1))


def stacked(data: Dataset, new: Incoming) -> Stacked:
    old, theirs = data.table, _under_our_names(data, new)
    if data.schema.form is Form.ANNOTATOR_COLUMNS:
        added = [name for name in new.roles.named("annotator") if not matching(name, old.columns)]
        old = replace(old, columns=old.columns | {name: texts([""] * len(old)) for name in added})
        theirs.columns.update({name: new.table.columns[name] for name in added})
    steps = [step for step in data.preparation.steps if step.column in theirs.columns]
    present = Preparation(tuple(steps))
    present.transform(theirs, new.options, new.remarks)  # a bad cell is named by its own line
    our_numbers = present.numbers(old, ReadOptions(decimal=data.schema.decimal), Remarks())
    their_numbers = present.numbers(theirs, new.options, Remarks())
    for step in steps:
        name = step.column
        if step.kind == "date":
            theirs.columns[name] = dates_like(step.state, theirs, name, new.options.date_order)
        elif step.kind == "number" and not all(_is_numeric(t, name) for t in (old, theirs)):
            cells, mark = theirs.text(name), data.schema.decimal or "."
            theirs.columns[name] = numbers_like(step.state, mark, cells, their_numbers[name])
    columns = {name: _column(old, theirs, name) for name in old.columns}
    codes = {
        name: pd.factorize(np.concatenate([our_numbers[name], their_numbers[name]]))[0]
        if name in our_numbers
        else _codes(columns[name])
        for name in theirs.columns
    }
    return Stacked(Table.of(columns, len(old) + len(theirs)), len(old), codes)


def _under_our_names(data: Dataset, new: Incoming) -> Table:
    """Those of the file's columns that the dataset has."""
    found = {name: matching(name, new.table.columns) for name in data.table.columns}
    names = {name: same[0] for name, same in found.items() if len(same) == 1}
    if (ours := data.schema.named("id")) and (theirs := new.roles.named("id")):
        is_known = theirs[0] in names.values()  # as another column, on which the votes are joined
        if ours[0] in found and ours[0] not in names and not is_known:
            names[ours[0]] = theirs[0]
    table = new.table
    columns = {name: table.columns[their] for name, their in names.items()}
    return Table(columns, table.lines, table.unit)


def _is_numeric(table: Table, name: str) -> bool:
    return table.columns[name].dtype.kind in "iuf"


def _text(table: Table, name: str) -> pd.Series:
    if name not in table.columns:
        return texts([""] * len(table))
    return table.text(name)


def _column(old: Table, new: Table, name: str) -> Any:
    ours = old.columns[name]
    theirs: Any = new.columns.get(name)
    if not old.is_matrix(name) and (theirs is None or not new.is_matrix(name)):
        if ours.dtype.kind == "f" and theirs is None:
            theirs = pd.Series(np.nan, range(len(new)))
        if theirs is None or ours.dtype.kind not in "iuf" or theirs.dtype.kind not in "iuf":
            ours, theirs = old.text(name), _text(new, name)
        return pd.concat([ours, theirs], ignore_index=True)
    if theirs is None:
        shape = len(new), ours.shape[1]
        theirs = sparse.csr_array(shape) if sparse.issparse(ours) else np.full(shape, np.nan)
    if ours.shape[1:] != theirs.shape[1:]:
        raise LaloError(
            f"Column {quote(name)} does not hold vectors as the project's does. Save it in the "
            "format of the first file, with as many numbers."
        )
    if sparse.issparse(ours):
        return sparse.vstack([ours, sparse.csr_array(theirs)], format="csr")
    return np.vstack([ours, theirs.toarray() if sparse.issparse(theirs) else theirs])


def _codes(values: Any) -> NDArray:
    if isinstance(values, pd.Series):
        if values.dtype.kind not in "iuf":
            values = values.str.normalize("NFC").mask(values == "")
        return pd.factorize(values)[0]
    if sparse.issparse(values):
        ends = values.indptr[1:-1]
        rows = zip(np.split(values.indices, ends), np.split(values.data, ends), strict=True)
        contents: list = [where.tobytes() + numbers.tobytes() for where, numbers in rows]
    else:
        contents = [None if np.isnan(row).all() else row.tobytes() for row in values.astype(float)]
    return pd.factorize(np.array(contents, dtype=object))[0]
