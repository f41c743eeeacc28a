"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from lalo.errors import LaloError
from lalo.formats import limits, measure
from lalo.formats.grid import table_from_grid
from lalo.formats.json_shapes import records_of
from lalo.formats.layout import Layout
from lalo.formats.source import Source
from lalo.formats.table import Table, cell_text
from lalo.formats.text import encoding_of, lines_of
from lalo.options import ReadOptions
from lalo.wording import Remarks, quote

CHUNK = 10_000
# A whole object on the first line, and more after it.
LINES = re.compile(rb"[^{\[]*+\{[^\r\n]*\}[ \t]*[\r\n]\s*[^\s,}]")
KEY = re.compile(rb'[{,] ?"([^"\\]*)": ?[^{ ]')  # of a value that is no object


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    content, layout = parse(source, options, remarks)
    if isinstance(content, Iterator):
        return _table(content, "line", remarks), layout
    rows = records_of(content, remarks)
    if rows and all(isinstance(row, list) for row in rows):
        grid = ((n, [cell_text(value) for value in row]) for n, row in enumerate(rows, 1))
        table, header = table_from_grid(grid, options.header_row, remarks, "record", padded=False)
        return table, replace(layout, header_row=header)
    return _table(enumerate(rows, 1), "record", remarks), layout


def parse(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Any, Layout]:
    """The JSON document or, for JSON Lines, an iterator of line numbers and values."""
    start = measure.characters(source.start())
    if LINES.match(start):
        keys = set(KEY.findall(start.lstrip().splitlines()[0]))
        measure.check_lines(source.chunks(), width=len(keys))
    else:
        measure.check_json(source.chunks())
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    layout = Layout("JSON Lines", encoding)
    # The first line may be longer than the start that was looked at above.
    if LINES.match(measure.characters(data[: limits.LIMITS[measure.LINE]])):
        lines = enumerate(lines_of(data, encoding), 1)
        return ((n, parse_json(line.strip(), n)) for n, line in lines if line.strip()), layout
    return parse_json(data.decode(encoding).lstrip("\ufeff"), 1), layout


def _table(records: Iterator[tuple[int, Any]], unit: str, remarks: Remarks) -> Table:
    lines: list[int] = []
    names: set[str] = set()
    parts = [pd.DataFrame()]
    while chunk := {n: _flat(record, f"{unit} {n}") for n, record in islice(records, CHUNK)}:
        lines += chunk
        names.update(*chunk.values())
        limits.check_shape(len(lines), len(names))
        parts.append(pd.DataFrame(list(chunk.values()), dtype="str"))
    columns = dict(pd.concat(parts, ignore_index=True).fillna("").items())
    return Table(_join_spellings(columns, remarks), np.array(lines), unit)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(next(key for key in keys if keys.count(key) > 1))
    return record


# Numbers stay text, so that the label 1.0 and long ids come back as typed.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_no_repeats
)


def parse_json(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise LaloError(
            f"Not valid JSON on line {line + error.lineno - 1}, at character {error.colno} "
            f"({error.msg}). Write one whole object per line. If this is the last line, the file "
            "may be cut short."
        ) from error
    except KeyError as error:
        raise LaloError(
            f"Duplicate key {quote(error.args[0])} in the JSON that starts on line {line}. Keep "
            "one."
        ) from error


def _flat(record: Any, place: str, prefix: str = "") -> dict[str, str]:
    if not isinstance(record, dict):
        raise LaloError(f'The value on {place} is not a JSON object. Write each row as {{"…": …}}.')
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, place, f"{prefix}{key.strip()}.")
        else:
            cells[prefix + key.strip()] = cell_text(value)
    return cells


def _join_spellings(columns: dict[str, pd.Series], remarks: Remarks) -> dict[str, pd.Series]:
    """Keys that differ in case, and never both have a value, are one column."""
    first: dict[str, str] = {}
    for name in list(columns):
        other = first.setdefault(name.casefold(), name)
        if other != name and not ((columns[name] != "") & (columns[other] != "")).any():
            columns[other] = columns[other] + columns.pop(name)
            remarks.note(f"The keys {quote(other)} and {quote(name)} were read as one.")
    return columns
