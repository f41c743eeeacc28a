"""The classes that a tool's JSON values choose, and its records as columns of text."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from lalo.formats import limits
from lalo.formats.table import cell_text

PATH_MARK = " > "
REGION_KEYS = {"start", "x", "points"}  # a choice with one of these is about a part of the item
CHOICE_KEYS = ("choices", "choice", "taxonomy", "rating")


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
