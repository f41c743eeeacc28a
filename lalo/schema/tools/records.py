"""A file's records with their nesting kept, and the way from there to columns."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.errors import LaloError
from lalo.formats import jsonl, limits, parquet
from lalo.formats.layout import Layout
from lalo.formats.source import Source, damaged
from lalo.formats.table import Table, cell_text, texts
from lalo.options import ReadOptions
from lalo.wording import Remarks

LINE = "characters in one line"


class Records:
    """A file's objects. ``place`` names the one that was last handed out."""

    def __init__(self, numbered: Iterable[tuple[int, Any]], unit: str) -> None:
        self.numbered, self.unit, self.number = numbered, unit, 0

    @property
    def place(self) -> str:
        return f"{self.unit} {self.number}"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for number, record in self.numbered:
            self.number = number
            if not isinstance(record, dict):
                raise LaloError(f"The value on {self.place} is not a JSON object. Export again.")
            yield record


class Columns:
    """Columns of text that grow by a line at a time, and stay within the limits."""

    def __init__(self) -> None:
        self.cells: dict[str, dict[int, str]] = {}
        self.lines: list[int] = []

    def add(self, line: int, cells: dict[str, str]) -> None:
        for name, cell in cells.items():
            self.cells.setdefault(name, {})[len(self.lines)] = cell
        self.lines.append(line)
        limits.check_shape(len(self.lines), len(self.cells))

    def series(self) -> dict[str, pd.Series]:
        rows = range(len(self.lines))
        return {name: texts(c.get(row, "") for row in rows) for name, c in self.cells.items()}

    def table(self, unit: str) -> Table:
        return Table(self.series(), np.array(self.lines), unit)


def flat(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """The user's own data as cells. Nested keys are joined by dots, and bytes are left out."""
    cells: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            cells |= flat(value, f"{prefix}{key}.")
        elif not isinstance(value, bytes):
            cells[f"{prefix}{key}"] = cell_text(value)
    return cells


def table_of(records: Records) -> Table:
    """One column for each key, with nested values as JSON."""
    columns = Columns()
    for record in records:
        columns.add(records.number, {key: _cell(value) for key, value in record.items()})
    return columns.table(records.unit)


def _cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return cell_text(value)


def read_records(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Records, Layout]:
    if isinstance(source, pd.DataFrame):
        limits.check_shape(*source.shape)
        rows = as_json(source.to_dict("records"))
        return Records(enumerate(rows, 1), "row"), Layout("DataFrame")
    if source.format() == "Parquet":
        try:
            rows = parquet.read_arrow(source.unpacked()).to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise damaged("Parquet") from error
        return Records(enumerate(rows, 1), "row"), Layout("Parquet")
    content, layout = jsonl.parse(source, options, remarks)
    if isinstance(content, Iterator):
        return Records(content, "line"), layout
    objects = content if isinstance(content, list) else [content]
    return Records(enumerate(objects, 1), "record"), layout


def as_json(value: Any) -> Any:
    """A DataFrame's value as JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(inner) for inner in value]
    return None if pd.isna(value) is True else value
