"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from lalo.formats import limits
from lalo.formats.grid import table_from_grid
from lalo.formats.names import suggests
from lalo.formats.parsing import NUMBER
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Layout, Table, annotators_of, cell_text, header_names
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.options import ReadOptions

CHUNK = 10_000
# A whole object on the first line, and more after it.
LINES = re.compile(rb"[^{\[]*+\{[^\r\n]*\}[ \t]*[\r\n]\s*[^\s,}]")
KEY = re.compile(rb'[{,] ?"([^"\\]*)": ?[^{ ]')  # of a value that is no object
ANSWER_NAMES = ("candidates", "maybe candidates", "truth", "label")


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    content, layout = parse(source, options, remarks)
    if isinstance(content, Iterator):
        return _table(content, "line", remarks), layout
    rows = records_of(content)
    if rows and all(isinstance(row, list) for row in rows):
        grid = ((n, [cell_text(value) for value in row]) for n, row in enumerate(rows, 1))
        table, header = table_from_grid(grid, options.header_row, remarks, "record", padded=False)
        return table, replace(layout, header_row=header)
    return _table(enumerate(rows, 1), "record", remarks), layout


def parse(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Any, Layout]:
    """The JSON document or, for JSON Lines, an iterator of line numbers and values."""
    start = limits.characters(source.start())
    if LINES.match(start):
        keys = set(KEY.findall(start.lstrip().splitlines()[0]))
        limits.check_lines(source.chunks(), width=len(keys))
    else:
        limits.check_json(source.chunks())
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    layout = Layout("JSON Lines", encoding)
    # The first line may be longer than the start that was looked at above.
    if LINES.match(limits.characters(data[: limits.LIMITS[limits.LINE]])):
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
        name = prefix + key.strip()
        if isinstance(value, dict):
            cells |= _flat(value, place, f"{name}.")
        else:
            cells[name] = cell_text(value)
        if isinstance(value, list):
            cells |= {f"{name}.{inner}": who for inner, who in annotators_of(value).items()}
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


def records_of(document: Any) -> list:
    """One object per row. An object of no known shape is itself the only row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    data = document.get("data")
    if isinstance(data, list) and _all_are(list, data) and "columns" in document:
        records = _zipped(header_names(document["columns"]), data)
        return _with_ids(document["index"], records) if "index" in document else records
    if isinstance(data, list) and _all_are(dict, data) and not _names_answers(document):
        return data
    if _all_are(dict, document.values()) and _share_keys(document):
        rows = _transposed(document) if _holds_columns(document) else document
        return _with_ids(list(rows), list(rows.values()))
    if _all_are(list, document.values()) and len(document) > 1:
        lengths = {len(values) for values in document.values()}
        if not _names_answers(document):
            return _with_ids(list(document), [{"labels": labels} for labels in document.values()])
        if len(lengths) == 1 and lengths != {1}:
            return _zipped(list(document), list(zip(*document.values(), strict=True)))
    return [document]


def _all_are(kind: type, values: Iterable) -> bool:
    return {type(value) for value in values} == {kind}


def _names_answers(keys: Iterable[str]) -> bool:
    return any(suggests(key, *ANSWER_NAMES) for key in keys)


def _share_keys(groups: dict[str, dict]) -> bool:
    """Unlike the nested objects of a single row. One column alone is known by its row numbers."""
    keys = list(chain.from_iterable(groups.values()))
    return len(set(keys)) < len(keys) or all(map(str.isdigit, keys))


def _transposed(groups: dict[str, dict]) -> dict[str, dict]:
    turned: dict[str, dict] = {}
    for outer, group in groups.items():
        for inner, value in group.items():
            turned.setdefault(inner, {})[outer] = value
    return turned


def _holds_columns(groups: dict[str, dict]) -> bool:
    """Whether the outer keys name columns, and not rows. The first sign that differs decides."""
    turned = _transposed(groups)
    for sign_of_columns in (_are_named, _names_answers, _each_has_one_type):
        if (outer := sign_of_columns(groups)) != sign_of_columns(turned):
            return outer
    raise LaloError(
        f"Either the keys {listing(groups, 3)} or the keys {listing(turned, 3)} could be the rows. "
        "Write one object per line, or name the key of the candidates “candidates”."
    )


def _are_named(groups: dict[str, dict]) -> bool:
    return not all(map(str.isdigit, groups))


def _each_has_one_type(groups: dict[str, dict]) -> bool:
    def type_of(value: Any) -> type:
        return float if isinstance(value, str) and NUMBER.fullmatch(value) else type(value)

    return all(len(set(map(type_of, g.values())) - {type(None)}) < 2 for g in groups.values())


def _zipped(names: list[str], rows: list) -> list[dict]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise LaloError(f"Record {number} does not have one value per column. Export again.")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _with_ids(keys: list, records: list[dict]) -> list[dict]:
    """The keys become a column, unless they only count rows that have ids of their own."""
    names = set(chain.from_iterable(records))
    counting = keys == [str(at) for at in range(len(keys))]
    if counting and any(suggests(name, "id", "maybe id") for name in names):
        return records
    name = "index" if any(suggests(name, "id") for name in names) else "id"
    return [{name: key} | record for key, record in zip(keys, records, strict=True)]
