"""A file's records with their nesting kept, and a quick look at the first of them."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.formats import jsonl, limits, parquet
from lalo.formats.source import CHUNK, Source, damaged
from lalo.formats.table import Layout
from lalo.options import ReadOptions
from lalo.wording import Remarks

FIRST_OBJECT = re.compile(r"\s*\[?\s*(?=\{)")


class Records(NamedTuple):
    """A file's objects, each with its place, which is counted in ``unit``."""

    numbered: Iterable[tuple[int, Any]]
    unit: str


def read_records(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Records, Layout]:
    if isinstance(source, pd.DataFrame):
        limits.check_shape(*source.shape)
        rows = _as_json(source.to_dict("records"))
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


def _as_json(value: Any) -> Any:
    """A DataFrame's value as JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_as_json(inner) for inner in value]
    return None if pd.isna(value) is True else value


def first_record(source: Source | pd.DataFrame) -> dict[str, Any]:
    """Enough to know the tool, where records may be nested. Of Parquet, it has only the keys."""
    if isinstance(source, pd.DataFrame):
        return _as_json(dict(source.iloc[0].items())) if len(source) else {}
    kind = source.format()
    with suppress(pa.ArrowException, OSError, ValueError, RecursionError):  # the reader names it
        if kind == "Parquet":
            import pyarrow.parquet as pq

            return dict.fromkeys(pq.read_schema(io.BytesIO(source.unpacked())).names)
        if kind == "JSON Lines":
            # An embedded picture makes a record long.
            chunks = islice(source.chunks(), limits.LIMITS["characters in one line"] // CHUNK + 1)
            if opening := FIRST_OBJECT.match(text := ascii_of(b"".join(chunks))):
                return json.JSONDecoder().raw_decode(text, opening.end())[0]
    return {}


def ascii_of(start: bytes) -> str:
    """Every name by which a tool is known is ASCII, so the encoding need not be known yet."""
    return start.replace(b"\0", b"").decode("ascii", "ignore")
