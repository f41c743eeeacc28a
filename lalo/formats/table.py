"""What a reader gives: a table, and how the file turned out to be written."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats.names import hinted
from lalo.messages import LaloError, quote

LABEL_KEYS = ("label", "class", "name")  # under which a record in a list names its class


@dataclass(frozen=True, eq=False)
class Table:
    """A column is a Series of text ("" where empty) or of numbers, or a matrix.

    ``lines`` holds each row's place in the file, counted in ``unit``. ``blobs`` are the columns
    of bytes, which take no part in the roles.
    """

    columns: dict[str, Any]
    lines: NDArray
    unit: str = "row"
    blobs: dict[str, pd.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: dict[str, Any], n_rows: int) -> "Table":
        return cls(columns, np.arange(1, n_rows + 1))

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: Any) -> str:
        return f"{self.unit} {self.lines[row]}"

    def is_matrix(self, name: str) -> bool:
        return not isinstance(self.columns[name], pd.Series)

    def plain_names(self, *meanings: str) -> list[str]:
        """The columns that are no matrix, or those of them whose name suggests ``meanings``."""
        names = [name for name in self.columns if not self.is_matrix(name)]
        return hinted(names, *meanings) if meanings else names

    def text(self, name: str) -> pd.Series:
        values = self.columns[name]
        if self.is_matrix(name):
            dense = values.toarray() if sparse.issparse(values) else values
            return texts(cell_text(row) for row in dense)
        if values.dtype.kind in "iuf":
            return values.astype("str").fillna("").str.removesuffix(".0")
        return values

    def filled(self, name: str, remedy: str) -> pd.Series:
        """The text of a column that names rows or items, and so must have no empty cell."""
        cells = self.text(name)
        if (empty := cells == "").any():
            raise LaloError(f"{quote(name)} is empty on {self.place(empty.argmax())}. {remedy}")
        return cells

    def with_columns(self, columns: dict[str, Any]) -> "Table":
        return replace(self, columns=self.columns | columns)

    def without(self, names: Collection[str]) -> "Table":
        return replace(self, columns={n: v for n, v in self.columns.items() if n not in names})

    def take(self, rows: NDArray) -> "Table":
        def taken(values: Any) -> Any:
            is_series = isinstance(values, pd.Series)
            return values.iloc[rows].reset_index(drop=True) if is_series else values[rows]

        columns = {name: taken(values) for name, values in self.columns.items()}
        blobs = {name: taken(cells) for name, cells in self.blobs.items()}
        return Table(columns, self.lines[rows], self.unit, blobs)

    def head(self, size: int) -> "Table":
        return self.take(np.arange(min(len(self), size)))

    def sample(self, size: int = 2000) -> "Table":
        if len(self) <= size:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), size, replace=False)))


def texts(values: Iterable[str]) -> pd.Series:
    return pd.Series(list(values), dtype="str")


def unmasked(ids: pd.Series) -> pd.Series:
    """The numbers behind ids that a spreadsheet shows through one mask, such as 7 for S-0007.

    Any other ids come back as they are.
    """
    masks = ids.str.replace("[0-9]", "0", regex=True)
    if masks.nunique() != 1 or "0" not in masks.iloc[0]:
        return ids
    return ids.str.replace("[^0-9]", "", regex=True).str.lstrip("0").replace("", "0")


def cell_text(value: Any) -> str:
    """A typed value as the text that a person would have typed. Collections become JSON lists."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = [cell_text(_label_of(item)) for item in value]
        ordered = sorted(items) if isinstance(value, set | frozenset) else items
        return json.dumps(ordered, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace").strip()
    if value is None or (not isinstance(value, dict) and pd.isna(value)):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _label_of(item: Any) -> Any:
    """The name in an item such as {"label": "cat", "score": 0.5}."""
    keys = [key for key in LABEL_KEYS if isinstance(item, dict) and key in item]
    return item[keys[0]] if keys else item


def annotators_of(cell: Any) -> dict[str, str]:
    """Who gave each label of a cell such as [{"annotator": "ann", "label": "cat"}], by that key."""
    if not isinstance(cell, list | np.ndarray) or not len(cell) or not isinstance(cell[0], dict):
        return {}
    keys = hinted(cell[0], "person") if cell[0].keys() & LABEL_KEYS else []
    records = [item if isinstance(item, dict) else {} for item in cell]
    return {key: cell_text([record.get(key) for record in records]) for key in keys}


def cells_text(values: Iterable[Any]) -> pd.Series:
    return texts(cell_text(value) for value in values)


def header_names(cells: Iterable[Any], place: str = "the header") -> list[str]:
    """Column names from a header, where an empty cell is named after its position."""
    names = [cell_text(cell) or f"column_{at}" for at, cell in enumerate(cells, 1)]
    for name, times in Counter(names).items():
        if times > 1:
            first, second = [at for at, other in enumerate(names, 1) if other == name][:2]
            raise LaloError(
                f"Duplicate column name {quote(name)} in {place} (columns {first} and {second}). "
                "Rename or remove one of them."
            )
    return names


@dataclass(frozen=True, eq=False)
class Answers:
    """A table with one line per answer, and the names of its columns.

    A cell of ``label`` is one class, a JSON list of classes that form one answer, or empty where an
    item has no answer. ``keys`` are the tool's own identifiers: a second file may be joined on
    them, but they never describe an item. Any other column is the user's own data. ``left_out``
    counts the lines that were dropped, by a word such as "rejected".
    """

    table: Table
    item: str
    label: str
    annotator: str | None = None
    keys: tuple[str, ...] = ()
    tool: str | None = None
    left_out: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """A field is None where the format has no such thing.

    ``header_row`` counts from 1, and is 0 for a table without a header.
    """

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @property
    def holds_arrays(self) -> bool:
        return self.format in ("MATLAB", "npz")


class LayoutError(LaloError):
    """A file that could not be read, with what was known of it by then, such as its sheets."""

    def __init__(self, message: str, layout: Layout | None = None) -> None:
        super().__init__(message)
        self.layout = layout or Layout()
