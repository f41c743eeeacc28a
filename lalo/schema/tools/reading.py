"""A file's records with their nesting kept, and a quick look at the first of them."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.formats import jsonl, limits, parquet
from lalo.formats.inputs import read_content
from lalo.formats.source import CHUNK, Source, damaged, open_zip
from lalo.formats.table import Layout, Table
from lalo.options import ReadOptions
from lalo.wording import Remarks

FIRST_OBJECT = re.compile(r"\s*\[?\s*(?=\{)")
HEADER_BYTES = 100_000  # holds the tool's own names even before thousands of questions
TOOL_NAME = re.compile(r"(?i)answer\.|assignment:|(unit|classification|annotation)[ _.-]?id")
TITLE_LINES = 20
# Only an embedded picture or a task's drawings make a tool's record longer than one chunk.
LONG_RECORD = re.compile(';base64,|"completed_by"')


@dataclass(frozen=True)
class Records:
    """A file's objects, each with its place, which is counted in ``unit``."""

    numbered: Iterable[tuple[int, Any]]
    unit: str
    layout: Layout


def read_records(source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks) -> Records:
    if isinstance(source, pd.DataFrame):
        limits.check_shape(*source.shape)
        rows = _as_json(source.to_dict("records"))
        return Records(enumerate(rows, 1), "row", Layout("DataFrame"))
    if source.format() == "Parquet":
        try:
            rows = parquet.read_arrow(source.unpacked()).to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise damaged("Parquet") from error
        return Records(enumerate(rows, 1), "row", Layout("Parquet"))
    content, layout = jsonl.parse(source, options, remarks)
    if isinstance(content, Iterator):
        return Records(content, "line", layout)
    objects = content if isinstance(content, list) else [content]
    return Records(enumerate(objects, 1), "record", layout)


def _as_json(value: Any) -> Any:
    """A DataFrame's value as JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_as_json(inner) for inner in value]
    return None if pd.isna(value) is True else value


def first_record(source: Source | pd.DataFrame, options: ReadOptions) -> dict[str, Any]:
    """Enough to know the tool. Of a table, it has only keys: the words at the top of the file."""
    if isinstance(source, pd.DataFrame):
        return _as_json(dict(source.iloc[0].items())) if len(source) else {}
    kind, names = source.format(), []
    if kind == "JSON Lines":
        return _first_object(source)
    if kind == "CSV":
        names = re.findall(r'[^\s",;|][^\t",;|]*', _header(source, options)[1])
    elif kind == "xlsx":
        with suppress(Exception):  # the reader of the format names any damage
            book = open_zip(source.unpacked())
            for part in book.namelist():
                text = _ascii(book.open(part).read(HEADER_BYTES))
                names += re.findall(r">([^<>]{1,200})</t>", text)
    elif kind == "Parquet":
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError, ValueError):
            names = pq.read_schema(io.BytesIO(source.unpacked())).names
    return dict.fromkeys(names)


def read_table(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Table, Layout]:
    """Once the tool is known by the header, that need not be guessed from the cells."""
    if isinstance(source, Source) and source.format() == "CSV":
        options = replace(options, header_row=_header(source, options)[0])
    table, layout = read_content(source, options, remarks)
    assert isinstance(table, Table)  # files of arrays show no names at their start
    return table, layout


def _header(source: Source, options: ReadOptions) -> tuple[int, str]:
    """The line, perhaps below a title, that has a name by which a tool is known, and its number."""
    lines = _ascii(source.start()[:HEADER_BYTES]).splitlines()
    possible = range(TITLE_LINES) if options.header_row is None else [options.header_row]
    for number, line in enumerate(lines, 1):
        if number in possible and TOOL_NAME.search(line):
            return number, line
    return 0, ""


def _ascii(start: bytes) -> str:
    """Every name by which a tool is known is ASCII, so the encoding need not be known yet."""
    return start.replace(b"\0", b"").decode("ascii", "ignore")


def _first_object(source: Source) -> dict[str, Any]:
    for chunks in (1, limits.LIMITS["characters in one line"] // CHUNK + 1):
        text = _ascii(b"".join(islice(source.chunks(), chunks)))
        if opening := FIRST_OBJECT.match(text):
            with suppress(ValueError, RecursionError):
                return json.JSONDecoder().raw_decode(text, opening.end())[0]
        if not LONG_RECORD.search(text):
            break
    return {}
