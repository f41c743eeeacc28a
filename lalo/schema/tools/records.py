"""A file's records with their nesting kept, and the way from there to columns."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lalo.errors import LaloError
from lalo.formats import jsonl, limits, parquet
from lalo.formats.source import Source, damaged
from lalo.formats.table import Layout, Table, cell_text, texts
from lalo.options import ReadOptions
from lalo.wording import Remarks

PATH_MARK = " > "
REGION_KEYS = {"start", "x", "points"}  # a choice with one of these is about a part of the item
CHOICE_KEYS = ("choices", "choice", "taxonomy", "rating")
LINE = "characters in one line"


def choices_in(cell: str) -> list[str] | None:
    """The classes in a tool's JSON cell, or None if the cell is anything else."""
    value = parsed(cell)
    parts = value if isinstance(value, list) else [value]
    if not parts or not all(isinstance(part, dict) for part in parts):
        return None
    if all("task" in part and "value" in part for part in parts):
        answered = [classes for task in tasks_in(parts) if (classes := classes_of(task["value"]))]
        # Answers to several questions are no set of candidates.
        return None if len(answered) > 1 else next(iter(answered), [])
    if all("from_name" in part and isinstance(part.get("value"), dict) for part in parts):
        parts = [part["value"] for part in parts if part.get("type") != "textarea"]
        if len(parts) > 1:
            return None
    if all(part.keys() & CHOICE_KEYS for part in parts):
        return classes_of(parts)
    return None


def parsed(cell: str) -> Any:
    """A cell's JSON list or object, or None. Numbers stay text, so that they come back as typed."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return json.loads(cell, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None


def tasks_in(annotations: list[dict]) -> list[dict]:
    """Zooniverse's tasks, with those inside a combined task taken out."""
    tasks = []
    for task in annotations:
        inner = task.get("value")
        if isinstance(inner, list) and inner and all(_is_task(part) for part in inner):
            tasks += tasks_in(inner)
        else:
            tasks.append(task)
    return tasks


def _is_task(value: Any) -> bool:
    return isinstance(value, dict) and "task" in value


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


def answer_cell(classes: Iterable[str] | None) -> str:
    """Nothing, one class, or a JSON list. Sorted, so that the order of the clicks is no matter."""
    names = sorted({name.strip() for name in classes or ()} - {""})
    return json.dumps(names, ensure_ascii=False) if len(names) > 1 else "".join(names)


def plain_answer(cell: str) -> str:
    """A cell that is a class or a tool's JSON, as an answer."""
    value = parsed(cell)
    return cell if value is None else answer_cell(classes_of(value))


def mapped(cells: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """Change each distinct cell once."""
    return cells.map({cell: change(cell) for cell in cells.unique()}).astype("str")


def is_true(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(("true", "t", "1"))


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
