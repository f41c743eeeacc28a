"""A yes or no, or a count of votes, for each class: in a column each, or listed in one cell."""

import os
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.names import hinted, plain, suggests
from lalo.formats.parsing import BOOLEANS, is_missing, parse_numbers
from lalo.formats.table import Table
from lalo.messages import LaloError, Question, Remarks, listing, quote
from lalo.options import ReadOptions, ask, how_to_set
from lalo.schema.label_lists import guess_lists

MARKS = {**BOOLEANS, "": 0.0, "na": 0.0, "x": 1.0, "✓": 1.0, "-1": 0.0, "-1.0": 0.0}
AMOUNT = re.compile(r"[0-9]{1,9}(\.[0-9]*)?")
MIN_ROWS_FOR_TOTALS = 10  # in fewer rows, guesses have equal sums by chance
SUMMARY_SHARE = 0.85  # not all rows, since ties are broken in some other way
AGREEING = 0.5  # annotators give the same number this often, and counts of rival classes do not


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


def amounts(table: Table, names: list[str], decimal: str | None = None) -> NDArray | None:
    """Rows × columns, if every cell is empty or a number from 0 up."""
    columns = []
    for name in names:
        values = parse_numbers(table, name, decimal, ".")
        values[is_missing(table.text(name))] = 0
        if not (np.isfinite(values) & (values >= 0)).all():
            return None
        columns.append(values)
    return np.column_stack(columns)


def vote_counts(table: Table, names: list[str], decimal: str | None = None) -> NDArray | None:
    """Rows × columns, if these columns count or share out the votes for one class each.

    Guesses of numbered classes look the same, so the names or equal totals must say so.
    """
    counts = amounts(table, names, decimal)
    if counts is None or np.isin(counts, (0, 1)).all():
        return None
    worded = all(len(name) > 1 and not name.isdigit() for name in class_names(names))
    prefix = stem(names[0])
    named = suggests(prefix, "count prefix") or (worded and suggests(prefix, "candidates"))
    totals = counts.sum(axis=1)
    rounding = 0.02 * totals.max() if (counts % 1).any() else 0  # shares have few decimals
    equal_totals = len(table) >= MIN_ROWS_FOR_TOTALS and np.ptp(totals) <= rounding
    return counts if named or equal_totals else None


def adding_up(table: Table, names: list[str]) -> list[str]:
    """Adjacent columns of counts whose sum is the same in every row, or stands beside them."""
    names = [name for name in names if all(map(str.isdecimal, table.text(name).unique()))]
    if len(names) < 2 or len(table) < MIN_ROWS_FOR_TOTALS:
        return []
    counts = pd.DataFrame({name: table.text(name) for name in names}).astype(float)
    counts = counts.loc[:, counts.nunique() > 1]
    for columns in (counts, counts.iloc[:, ::-1]):  # a total may come first or last
        # Two running sums that differ by a constant enclose such columns.
        rises = np.pad((columns - columns.iloc[0]).to_numpy(), ((0, 0), (1, 0)))
        sums = rises.cumsum(axis=1)
        ends = {column.tobytes(): at for at, column in enumerate(sums.T)}
        for start in range(sums.shape[1]):
            for total in (0, rises[:, start]):
                end = ends.get((sums[:, start] + total).tobytes(), 0)
                found = columns.iloc[:, start:end]
                if found.shape[1] > 1 and found.to_numpy().max() > 1:
                    return [name for name in names if name in found]
    return []


def is_summary(table: Table, label: str, tallies: list[str]) -> bool:
    """Whether a column of labels only says which of these columns has the most votes."""
    counts = pd.DataFrame({name: table.text(name) for name in tallies}).astype(float)
    pairs = pd.crosstab(counts.idxmax(axis=1), table.text(label))
    return bool(min(pairs.max().sum(), pairs.max(axis=1).sum()) >= SUMMARY_SHARE * len(table))


def chosen_counts(table: Table, names: list[str], options: ReadOptions) -> NDArray | None:
    """As ``vote_counts`` for columns that are known to be the candidates, whatever their totals."""
    if options.numbers == "classes":
        return None
    counts = amounts(table, names, options.decimal)
    if counts is None or options.numbers == "counts":
        return counts
    if np.isin(counts, (0, 1)).all():
        return None
    are_shares = suggests(stem(names[0]), "share prefix")
    if are_shares or vote_counts(table, names, options.decimal) is not None:
        return counts
    if hinted(names, "guess", "ordinal", "annotator"):
        return None
    if (counts % 1).any():
        return counts
    if len({re.sub(r"\d+$|(?<![^_])[a-z]$", "", plain(name)) for name in names}) == 1:
        return None  # c1, c2, c3
    given = counts[:, :-1] > 0
    if (counts[:, :-1] == counts[:, 1:])[given].sum() > AGREEING * given.sum():
        return None
    # Guesses never repeat within a row, and counts now and then do.
    filled = np.column_stack([table.text(name) != "" for name in names])
    if (np.diff(np.sort(np.where(filled, counts, np.nan), axis=1), axis=1) == 0).any():
        return counts
    raise _counts_or_classes(names)


def _counts_or_classes(names: list[str]) -> Question:
    choices = {"counts": "one number for each class", "classes": "each number names a class"}
    return ask("numbers", f"What are the numbers in {listing(names, 3)}?", choices)


def _numbers(table: Table, name: str) -> NDArray | None:
    """Rows × numbers, if every cell lists equally many. An empty cell gives NaN."""
    codes, cells = pd.factorize(table.text(name))
    lists, _ = guess_lists(cells.tolist())
    sizes = {len(items) for items in lists if items}
    if len(sizes) != 1 or not all(AMOUNT.fullmatch(item) for items in lists for item in items):
        return None
    empty = ["nan"] * sizes.pop()
    return np.array([items or empty for items in lists], dtype=float)[codes]


def numbers_are(table: Table, name: str, options: ReadOptions) -> str | None:
    """Whether they are "counts" or "classes", where the user or a column of votes says so."""
    if options.numbers is not None or not suggests(name, "votes", "count"):
        return options.numbers
    numbers = _numbers(table, name)
    if numbers is None or numbers.shape[1] < 2:
        return None
    numbers = numbers[~np.isnan(numbers[:, 0])]
    totals = numbers.sum(axis=1)
    equal_totals = len(numbers) >= MIN_ROWS_FOR_TOTALS and np.ptp(totals) == 0
    if not np.isin(numbers, (0, 1)).all():
        counted = equal_totals or (numbers % 1).any() or not suggests(name, "votes")
        return "counts" if counted else None
    if equal_totals:
        return None
    if (totals == 0).any():  # as marks, that row would have no class
        return "classes"
    raise _counts_or_classes([name])


def counts_in_cells(table: Table, name: str, remarks: Remarks) -> NDArray:
    if (numbers := _numbers(table, name)) is None:
        raise LaloError(
            f"The cells of {quote(name)} do not all hold one number for each class. Mend them, or "
            f"clear {how_to_set('numbers')}."
        )
    remarks.note(
        f"Column {quote(name)} holds the votes for each class. The classes are named by their "
        "position, from 0."
    )
    return np.nan_to_num(numbers)
