"""A tool's JSON records: reading them, the classes that they choose, and their columns of text."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.formats import jsonl, limits, parquet
from lalo.formats.source import CHUNK, Source, damaged
from lalo.formats.table import Layout, cell_text
from lalo.messages import Remarks
from lalo.options import ReadOptions

FIRST_OBJECT = re.compile(r"\s*\[?\s*(?=\{)")
PATH_MARK = " > "
REGION_KEYS = {"start", "x", "points"}  # a choice with one of these is about a part of the item
CHOICE_KEYS = ("choices", "choice", "taxonomy", "rating")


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


def choices_in(cell: str) -> list[str] | None:
    """The classes in a tool's JSON cell, or None if the cell is anything else."""
    value = parsed(cell)
    parts = value if isinstance(value, list) else [value]
    are_choices = all(isinstance(part, dict) and part.keys() & CHOICE_KEYS for part in parts)
    return classes_of(parts) if parts and are_choices else None


def parsed(cell: str) -> Any:
    """A cell's JSON list or object, or None. Numbers stay text, so that they come back as typed."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return json.loads(cell, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None


def classes_of(value: Any) -> list[str] | None:
    """The classes that a value chooses, or None for a drawing, a span, a ranking and the like."""
    if isinstance(value, list):
        classes: list[str] = []
        for part in value:
            found = classes_of(part)
            if found is None:
                return None
            classes += found
        return list(dict.fromkeys(classes))
    if not isinstance(value, dict):
        text = cell_text(value)
        return [text] if text else []
    if value and all(isinstance(tick, bool) for tick in value.values()):  # a group of checkboxes
        return [name for name, tick in value.items() if tick]
    if value.keys() & REGION_KEYS:
        return None
    if isinstance(value.get("taxonomy"), list):
        return _deepest(value["taxonomy"])
    if "option" in value or "select_label" in value:  # Zooniverse's drop-down list
        return classes_of(value.get("label", value.get("value")))
    for key in CHOICE_KEYS:
        if key in value:
            return classes_of(value[key])
    return None


def _deepest(paths: list) -> list[str]:
    """Whole paths, since two branches may end in one word. A chosen parent adds nothing."""
    steps = [path if isinstance(path, list) else [path] for path in paths]
    names = [PATH_MARK.join(map(cell_text, path)) for path in steps]
    return [name for name in names if not any(n.startswith(name + PATH_MARK) for n in names)]


def answer_cell(value: Any) -> str:
    """Nothing, one class, or a JSON list. Sorted, so that the order of the clicks is no matter."""
    names = sorted(classes_of(value) or ())
    return json.dumps(names, ensure_ascii=False) if len(names) > 1 else "".join(names)


def plain_answer(cell: str) -> str:
    """A cell that is a class or a tool's JSON, as an answer."""
    value = parsed(cell)
    return cell if value is None else answer_cell(value)


def mapped(cells: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """Change each distinct cell once."""
    return cells.map({cell: change(cell) for cell in cells.unique()}).astype("str")


def is_true(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(("true", "t", "1"))


def flat(values: dict[str, Any], prefix: str, text: Callable = cell_text) -> dict[str, str]:
    """An object as cells. Nested keys are joined by dots, and bytes are left out."""
    cells: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            cells |= flat(value, f"{prefix}{key}.", text)
        elif not isinstance(value, bytes):
            cells[f"{prefix}{key}"] = text(value)
    return cells


def columns_of(rows: list[dict[str, str]]) -> dict[str, pd.Series]:
    limits.check_shape(len(rows), len({name for row in rows for name in row}))
    return {str(name): cells for name, cells in pd.DataFrame(rows, dtype="str").fillna("").items()}
