"""A file's records with their nesting kept, and the way from there to columns."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.errors import LaloError
from lalo.formats import jsonl, limits, measure
from lalo.formats.jsonl import parse_json
from lalo.formats.layout import Layout
from lalo.formats.parquet import BATCH_ROWS, check_size
from lalo.formats.source import Source, damaged
from lalo.formats.table import Table, cell_text, texts
from lalo.formats.text import encoding_of, lines_of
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
        rows = map(as_json, source.to_dict("records"))
        return Records(enumerate(rows, 1), "row"), Layout("DataFrame")
    if source.format() == "Parquet":
        return Records(enumerate(_parquet_rows(source.unpacked()), 1), "row"), Layout("Parquet")
    jsonl.check_size(source, options)
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    layout = Layout("JSON Lines", encoding)
    if jsonl.LINES.match(measure.characters(data[: limits.LIMITS[LINE]])):
        lines = enumerate(lines_of(data, encoding), 1)
        numbered = ((n, parse_json(line.strip(), n)) for n, line in lines if line.strip())
        return Records(numbered, "line"), layout
    document = parse_json(data.decode(encoding).lstrip("\ufeff"), 1)
    objects = document if isinstance(document, list) else [document]
    return Records(enumerate(objects, 1), "record"), layout


def _parquet_rows(data: bytes) -> Iterator[dict]:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
        check_size(data, file.metadata)
        size = 0
        for batch in file.iter_batches(BATCH_ROWS):
            size += batch.nbytes
            limits.check("bytes", size)
            yield from batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise damaged("Parquet") from error


def as_json(value: Any) -> Any:
    """A DataFrame's value as JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(inner) for inner in value]
    return None if pd.isna(value) is True else value
