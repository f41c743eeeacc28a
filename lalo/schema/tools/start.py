"""A quick look at the start of a file, which is enough to know the tool that wrote it."""

import csv
import io
import json
import re
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from lalo.formats import limits
from lalo.formats.delimited import SEPARATORS
from lalo.formats.source import CHUNK, Source
from lalo.options import ReadOptions
from lalo.schema.tools.records import LINE, as_json

FIRST_OBJECT = re.compile(r"\s*\[?\s*(?=\{)")
HEADER_BYTES = 100_000  # holds the tool's own names even before thousands of questions
# Only an embedded picture or a task's drawings make a tool's record longer than one chunk.
LONG_RECORD_MARKS = (";base64,", '"completed_by"')


class Start(NamedTuple):
    """``record`` is the first one, where values can be nested. Parquet shows its keys alone."""

    names: set[str]
    record: dict[str, Any] | None = None
    header_row: int | None = None


def start_of(source: Source | pd.DataFrame, options: ReadOptions) -> Start:
    record: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        if len(source):
            record = as_json(dict(source.iloc[0].items()))
    elif (kind := source.format()) == "CSV":
        return _header(source, options)
    elif kind == "JSON Lines":
        record = _first_record(source)
    elif kind == "Parquet":
        record = dict.fromkeys(_parquet_names(source))
    return Start(set(record), record)


def _parquet_names(source: Source) -> list[str]:
    import pyarrow.parquet as pq

    try:
        return pq.read_schema(io.BytesIO(source.unpacked())).names
    except (pa.ArrowException, OSError, ValueError):
        return []  # the reader of the format names the damage


def _ascii(start: bytes) -> str:
    """Every name by which a tool is known is ASCII, so the encoding need not be known yet."""
    return start.replace(b"\0", b"").decode("ascii", "ignore")


def _header(source: Source, options: ReadOptions) -> Start:
    if options.header_row != 0:
        lines = _ascii(next(source.chunks())[:HEADER_BYTES]).splitlines()
        for number, line in enumerate(lines, 1):
            if number >= (options.header_row or 1) and line.strip() and not line.startswith("sep="):
                cells = next(csv.reader([line], delimiter=max(SEPARATORS, key=line.count)))
                return Start({cell.strip() for cell in cells}, header_row=number)
    return Start(set())


def _first_record(source: Source) -> dict[str, Any]:
    for chunks in (1, limits.LIMITS[LINE] // CHUNK + 1):
        text = _ascii(b"".join(islice(source.chunks(), chunks)))
        opening = FIRST_OBJECT.match(text)
        if not opening:
            break
        try:
            return json.JSONDecoder().raw_decode(text, opening.end())[0]
        except (ValueError, RecursionError):
            if not any(mark in text for mark in LONG_RECORD_MARKS):
                break
    return {}
