"""Columns that stand for one class each, and hold a yes or no, or a count of votes."""

import os
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.io.names import plain, suggests
from lalo.io.numbers import BOOLEANS
from lalo.io.table import Table

MARKS = {**BOOLEANS, "": 0.0, "na": 0.0, "x": 1.0, "✓": 1.0, "-1": 0.0, "-1.0": 0.0}
MIN_ROWS_FOR_TOTALS = 10  # in fewer rows, guesses have equal sums by chance


def is_marks(table: Table, name: str) -> bool:
    """Whether a column only says yes or no."""
    return all(cell.lower() in MARKS for cell in table.text(name).unique().tolist())


def marked(table: Table, name: str) -> NDArray:
    codes, cells = pd.factorize(table.text(name))
    return np.array([MARKS[cell.lower()] > 0 for cell in cells])[codes]


def class_names(columns: list[str]) -> list[str]:
    """``cand_cat`` and ``cand_dog`` stand for the classes cat and dog."""
    shared = os.path.commonprefix([name.lower() for name in columns])
    word = re.match(r"[a-z]+(?:[_.:= ]+|(?=\d)|$)", shared)
    telling = (
        word
        and suggests(word[0], "class prefix", "guess")
        and not all(name[word.end() :][:1].isalpha() and word[0].isalpha() for name in columns)
    )
    prefix = word if telling else re.match(r".*[_.:=]", shared)
    names = [name[prefix.end() :].strip() for name in columns] if prefix else columns
    return names if all(names) and len(set(names)) == len(names) else columns


def stem(name: str) -> str:
    return re.split(r"_|(?=\d)", plain(name))[0]


def vote_counts(table: Table, names: list[str]) -> NDArray | None:
    """Rows × columns, if these columns count the votes for one class each.

    Guesses of numbered classes look the same, so the names or equal totals must say so.
    """
    columns = [table.text(name).str.removesuffix(".0").replace("", "0") for name in names]
    if not all(cells.str.fullmatch(r"[0-9]{1,6}").all() for cells in columns):
        return None
    counts = np.column_stack([cells.astype("int32") for cells in columns])
    worded = all(len(name) > 1 and not name.isdigit() for name in class_names(names))
    prefix = stem(names[0])
    named = suggests(prefix, "count prefix") or (worded and suggests(prefix, "candidates"))
    equal_totals = len(table) >= MIN_ROWS_FOR_TOTALS and np.ptp(counts.sum(axis=1)) == 0
    return counts if counts.max() > 1 and (named or equal_totals) else None
