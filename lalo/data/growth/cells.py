"""A dataset's table with a further file's rows below it, and which of their cells are equal.

The grown column is read again as a whole, with one decimal mark, unit and order of day and month.
"""

from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.features.encoders import State
from lalo.features.media.columns import MediaColumn, blobs_of, column_of, name_by_content
from lalo.features.media.files import zipped
from lalo.features.preparation import Preparation
from lalo.formats.names import matching
from lalo.formats.parsing import parse_dates, usual_unit
from lalo.formats.table import Table, texts
from lalo.messages import LaloError, Remarks, count, quote
from lalo.options import ReadOptions
from lalo.schema.classes import strings
from lalo.schema.ids import row_ids, unpadded
from lalo.schema.schema import Form
from lalo.schema.tools.export import OUR_ID

EMPTY = -1  # in place of a cell's code
UNKNOWN = -1
MANY_REPLACED = 10  # annotators do correct a few answers
TELLING_SHARE = 0.9  # where this many rows have features of their own, those identify a row


@dataclass(frozen=True, eq=False)
class Stacked:
    """``columns`` are the dataset's, and its ``n_old`` rows come first.

    ``codes`` numbers the cells of each column that the file has too. Equal cells share a code.
    """

    columns: dict[str, Any]
    n_old: int
    codes: dict[str, NDArray]

    def differs(self, name: str, rows: NDArray) -> NDArray:
        """For the file's rows, which become ``rows``: whether they change a cell that exists."""
        old, new = self.codes[name][: self.n_old], self.codes[name][self.n_old :]
        return (rows < self.n_old) & (new != EMPTY) & (new != old[np.minimum(rows, self.n_old - 1)])

    def merged(self, rows: NDArray) -> Table:
        """An empty cell of the file leaves the dataset's as it is."""
        columns, n_rows = {}, max(self.n_old, rows.max() + 1)
        for name, values in self.columns.items():
            is_used = (rows >= self.n_old) | (name in self.codes and self.differs(name, rows))
            sources = np.arange(n_rows)
            sources[rows[is_used]] = self.n_old + np.flatnonzero(is_used)
            columns[name] = Table.of({name: values}, values.shape[0]).take(sources).columns[name]
        return Table.of(columns, n_rows)


def stacked(data: Dataset, new: Rows) -> Stacked:
    old, theirs = data.table, _under_our_names(data, new)
    if data.schema.form is Form.ANNOTATOR_COLUMNS and not new.is_answers:
        added = [name for name in new.draft.named("annotator") if not matching(name, old.columns)]
        old = replace(old, columns=old.columns | {name: texts([""] * len(old)) for name in added})
        theirs.columns.update({name: new.table.columns[name] for name in added})
    steps = [step for step in data.preparation.steps if step.column in theirs.columns]
    present = Preparation(tuple(steps))
    options = new.draft.options
    present.transform(theirs, options, new.draft.remarks)  # a bad cell is named by its own line
    our_numbers = present.numbers(old, ReadOptions(decimal=data.schema.decimal), Remarks())
    their_numbers = present.numbers(theirs, options, Remarks())
    for step in steps:
        name = step.column
        if step.kind == "date":
            theirs.columns[name] = dates_like(step.state, theirs, name, options.date_order)
        elif step.kind == "number" and not _are_numeric(name, old, theirs):
            cells, mark = theirs.text(name), data.schema.decimal or "."
            theirs.columns[name] = numbers_like(step.state, mark, cells, their_numbers[name])
    columns = {name: _column(old, theirs, name) for name in old.columns}
    codes = {
        name: pd.factorize(np.concatenate([our_numbers[name], their_numbers[name]]))[0]
        if name in our_numbers
        else _codes(columns[name])
        for name in theirs.columns
    }
    return Stacked(columns, len(old), codes)


def _under_our_names(data: Dataset, new: Rows) -> Table:
    """Those of the file's columns that the dataset has."""
    found = {name: matching(name, new.table.columns) for name in data.table.columns}
    names = {name: same[0] for name, same in found.items() if len(same) == 1}
    if (ours := data.schema.named("id")) and (theirs := new.draft.named("id")):
        is_known = theirs[0] in names.values()  # as another column, on which the votes are joined
        if ours[0] in found and ours[0] not in names and not is_known:
            names[ours[0]] = theirs[0]
    table = new.table
    columns = {name: table.columns[their] for name, their in names.items()}
    return Table(columns, table.lines, table.unit)


def _are_numeric(name: str, *tables: Table) -> bool:
    return all(table.columns[name].dtype.kind in "iuf" for table in tables)


def _blank(like: Any, n_rows: int) -> Any:
    if isinstance(like, pd.Series):
        return pd.Series(np.nan, range(n_rows)) if like.dtype.kind == "f" else texts([""] * n_rows)
    shape = n_rows, like.shape[1]
    return sparse.csr_array(shape) if sparse.issparse(like) else np.full(shape, np.nan)


def _column(old: Table, new: Table, name: str) -> Any:
    if name not in new.columns:
        new = Table.of({name: _blank(old.columns[name], len(new))}, len(new))
    ours, theirs = old.columns[name], new.columns[name]
    if not old.is_matrix(name) and not new.is_matrix(name):
        if not _are_numeric(name, old, new):
            ours, theirs = old.text(name), new.text(name)
        return pd.concat([ours, theirs], ignore_index=True)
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


def numbers_like(ours: State, mark: str, cells: pd.Series, numbers: NDArray) -> pd.Series:
    """``numbers`` are the values of ``cells``."""
    unit = ours.get("unit")
    has_other_mark = cells.str.contains("," if mark == "." else ".", regex=False)
    is_foreign = (has_other_mark | (usual_unit(cells) != unit)) & ~np.isnan(numbers)
    written = pd.Series(numbers).astype("str").str.replace(".", mark)
    return cells.mask(is_foreign, written + (f" {unit}" if unit else ""))


def dates_like(ours: State, table: Table, name: str, order: str | None) -> pd.Series:
    """Dates in another order get the year first, which reads the same in any column."""
    days, order = parse_dates(table, name, order, ours["order"])
    if order in (None, ours["order"]):
        return table.columns[name]
    stamps = pd.Series(pd.to_datetime(days, unit="D")).dt.round("s")
    return table.text(name).mask(stamps.notna(), stamps.astype("str"))


def files_beside(ours: MediaColumn, new: Rows) -> MediaColumn | None:
    """The same column of the file."""
    names = matching(ours.name, [*blobs_of(new.table), *new.table.plain_names()])
    return column_of(new.table, names[0], new.draft.files, ours.kind) if names else None


def merged_files(
    ours: MediaColumn, theirs: MediaColumn | None, rows: NDArray
) -> tuple[MediaColumn, NDArray]:
    """The grown column, and which of the file's rows give an old row another file.

    A file that the dataset's own place lacks, or has with other content, is copied.
    """
    n_old, differs = len(ours.cells), np.zeros(len(rows), dtype=bool)
    cells = ours.cells.reindex(range(max(n_old, rows.max() + 1)), fill_value="")
    if theirs is None:
        return replace(ours, cells=cells), differs
    at_home, names, copies = replace(ours, cells=theirs.cells), cells.tolist(), {}
    place = theirs.files and theirs.files.location
    is_home = place is not None and place == (ours.files and ours.files.location)
    for at, (row, cell) in enumerate(zip(rows, theirs.cells, strict=True)):
        content = None if is_home else _content(theirs, at)
        if row < n_old and (not cell or _is_same(ours, row, cell, content)):
            continue
        differs[at], names[row] = row < n_old, cell
        if content is not None and content != _content(at_home, at):
            names[row] = name_by_content(content)
            copies[names[row]] = content
    added = ours.added
    if copies:
        added = added.only(added.names(), copies) if added else zipped(copies.items())
    return replace(ours, cells=texts(names), added=added), differs


def _is_same(ours: MediaColumn, row: int, cell: str, content: bytes | None) -> bool:
    known = None if content is None else _content(ours, row)
    if known is None:  # only the names can tell; a copy is named by its content
        return cell == ours.cells.iloc[row] or ours.is_added(row)
    return known == content


def _content(column: MediaColumn, row: int) -> bytes | None:
    return next(column.contents([row]), None)


class OtherRows(LaloError):
    """Most rows that match by id have other features, or other answers from the same people."""


def by_id(data: Dataset, new: Rows, first: int) -> tuple[NDArray, NDArray] | None:
    """Each of the file's rows among the dataset's from ``first`` on, or −1, and its id.

    None if the dataset has no ids, and the file has no votes that go by its row numbers.
    """
    schema, named = data.schema, new.draft.named("id")
    if not schema.named("id") and not new.is_answers:
        return None
    if not named:
        raise LaloError(
            f"Rows are matched by the column {quote(schema.id_name)}, which this file lacks. Add "
            "it, or give another column the role “id” (--id COLUMN)."
        )
    ids, ours = row_ids(new.table, new.draft), data.ids
    if new.is_answers and named != [OUR_ID]:
        joined = [schema.join.column] if schema.join and schema.join.column else []
        keys = [*joined, *matching(named[0], data.table.plain_names())]
        key = next((name for name in keys if name in data.table.columns), schema.id_name)
        ours = ours if key == schema.id_name else strings(data.table.text(key).tolist())
    # The same text in another Unicode form names the same row, unless a row has exactly that id.
    known = list(enumerate(ours[first:], first))
    position = {normalize("NFC", name): row for row, name in known} | {n: row for row, n in known}
    rows = np.array([position.get(n, position.get(normalize("NFC", n), UNKNOWN)) for n in ids])
    padded = {unpadded(name): name for name in position if name.startswith("0")}
    if lost := next((name for name in ids[rows == UNKNOWN] if name in padded), None):
        raise LaloError(
            f"The id {quote(lost)} looks like the project's {quote(padded[lost])} without its "
            "leading zeros. Write the ids in full, as text."
        )
    return rows, ids


def by_content(
    features: list[NDArray], others: list[NDArray], n_old: int, first: int, new: Rows
) -> NDArray:
    """As ``by_id``, from the codes of the dataset's cells followed by the file's.

    A row that the dataset has twice matches twice.
    """
    rows = np.full(len(new.table), UNKNOWN)
    if not features or first >= n_old:
        return rows
    cells = pd.DataFrame(dict(enumerate(features)))
    if 1 - cells[:n_old].duplicated().mean() < TELLING_SHARE:
        cells = pd.DataFrame(dict(enumerate(features + others)))
    kinds = cells.groupby(list(cells.columns), sort=False).ngroup()
    ours, theirs = (
        pd.MultiIndex.from_arrays([part, part.groupby(part).cumcount()])
        for part in (kinds[:n_old], kinds[n_old:])
    )
    rows = ours.get_indexer(theirs)
    if same := int((rows != UNKNOWN).sum()):
        new.draft.remarks.note(
            f"There are no ids, so {count(same, 'row')} with the same cells as a row of the "
            "project counted as that row."
        )
    return rows


def refuse_other_rows(differences: list[NDArray], is_old: NDArray, ids: NDArray) -> None:
    """Ids that start again in every file would silently replace the rows of the first."""
    if not differences or not is_old.any():
        return
    is_other = np.mean(differences, axis=0) >= 0.5
    if is_other.sum() > is_old.sum() / 2:
        raise OtherRows(
            f"{count(int(is_other.sum()), 'row')}, such as {quote(ids[is_other.argmax()])}, have "
            "the id of a row of the project but other features. If they are new rows, give them "
            "ids of their own. If they are corrections, allow that (--force)."
        )


def refuse_other_answers(replaced: int, repeated: int) -> None:
    """Without features, only the answers can show that the same ids now name other items."""
    if replaced >= MANY_REPLACED and replaced > repeated / 2:
        raise OtherRows(
            f"The file would replace {replaced:,} answers that the same annotators gave for the "
            "same ids. If it is about other items, give them ids of their own. If these are "
            "corrections, allow that (--force)."
        )
