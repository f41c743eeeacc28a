"""Which of a grid's first rows is its header."""

import re

import numpy as np
import pandas as pd

from lalo.errors import LaloError
from lalo.formats.names import suggests
from lalo.formats.numbers import MISSING, NUMBER

Row = tuple[int, list[str]]

ROLE_HINTS = ("candidates", "maybe candidates", "truth", "label", "id", "guess", "annotator")
# What a units row says of a column that holds no numbers: a dash, [text] or a date's form.
NO_UNIT = re.compile(r"-+|[–—]|\[[\w/%-]*\]|\([\w/%-]*\)|[ymd]{2,4}([-/.][ymd]{2,4}){2}", re.I)
MOST_LEVELS = 4  # of column names: a deeper stack is more likely a block of titles


def has_row_names(top: list[Row]) -> bool:
    """Whether every row starts with a name of its own, for which the header has no cell."""
    titles, *rows = (cells for _, cells in top)
    if len(titles) < 2 or {len(cells) for cells in rows} != {len(titles) + 1}:
        return False
    words = [cell.lower() not in MISSING and not NUMBER.fullmatch(cell) for cell in rows[0]]
    if all(words) and any(map(NUMBER.fullmatch, rows[-1])):
        return False  # a title, and then the header
    return len({cells[0] for cells in rows}) == len(rows) and any(cells[-1] for cells in rows)


def stacked_header(top: list[Row]) -> tuple[list[str], int] | None:
    """The names and the height of the header that pandas writes for a MultiIndex.

    It has a row for each level of the columns, and then a row with only the index's names.
    """
    width = max(len(cells) for _, cells in top)
    rows = [cells + [""] * (width - len(cells)) for _, cells in top[: MOST_LEVELS + 1]]
    for depth in range(2, min(len(rows), len(top) - 1)):
        index = [cell for cell in rows[depth] if cell]
        levels = [cells[len(index) :] for cells in rows[:depth]]
        if any(rows[depth][len(index) :]) or any(map(NUMBER.fullmatch, index)):
            continue
        if len(index) == width or rows[0][0] or not levels[0][0]:
            continue
        spans = len(set(levels[0]) - {""}) < len(levels[0])
        if spans or not any(cells[0] for cells in rows[:depth]):
            return index + _joined(levels), depth + 1
    return None


def _joined(levels: list[list[str]]) -> list[str]:
    """``outer.inner`` names. A merged cell leaves the cells to its right empty."""
    columns: list[list[str]] = []
    for parts in map(list, zip(*levels, strict=True)):
        first = next((at for at, part in enumerate(parts) if part), 0)
        columns.append(columns[-1][:first] + parts[first:] if first else parts)
    return [".".join(filter(None, parts)) for parts in columns]


def given_header(top: list[Row], header_row: int) -> tuple[int | None, int]:
    if header_row == 0:
        return None, 0
    for at, (line, _) in enumerate(top):
        if line == header_row:
            return at, at + 1
    raise LaloError(
        f"The header row {header_row} is empty or too far down. Count from 1, or give 0 for none."
    )


def find_header(top: list[Row]) -> tuple[int | None, int]:
    """The positions of the header, if any, and of the first data row."""
    width = max(len(cells) for _, cells in top)
    grid = np.array([cells + [""] * (width - len(cells)) for _, cells in top], dtype=object)
    codes, values = pd.factorize(grid.ravel())
    codes = codes.reshape(grid.shape)
    given = np.array([value.lower() not in MISSING for value in values])[codes]
    number = np.array([bool(NUMBER.fullmatch(value)) for value in values])[codes]
    body = slice(len(grid) // 2, None)
    numeric = number[body].sum(axis=0) > 0.6 * given[body].sum(axis=0)
    filled = (grid != "").sum(axis=1)
    full = np.flatnonzero(filled >= min(max(2, 0.6 * np.median(filled[body])), filled.max()))

    def is_new(at: int, column: int) -> bool:
        return bool(grid[at, column]) and grid[at, column] not in grid[at + 1 :, column]

    def names_a_role(at: int) -> bool:
        return any(is_new(at, j) and suggests(c, *ROLE_HINTS) for j, c in enumerate(grid[at]))

    def has_words_for_numbers(at: int) -> bool:
        return bool((given[at] & ~number[at])[numeric].sum() > number[at, numeric].sum())

    def is_data(at: int) -> bool:
        return bool(number[at, numeric].any()) and not has_words_for_numbers(at)

    first_data = next(filter(is_data, full.tolist()), int(full[0]))
    above = [int(at) for at in full if at < first_data]
    near_top = [int(at) for at in full if at <= first_data or (not numeric.any() and at < 10)]
    if named := [at for at in near_top if names_a_role(at) and (at < first_data or not above)]:
        header = max(named, key=lambda at: len(set(grid[at]) - {""}))
    elif worded := [at for at in above if has_words_for_numbers(at)]:
        header = max(worded, key=lambda at: len(set(grid[at]) - {""}))
    else:
        header = int(full[0])
        counted = list(grid[header, number[header]])
        counting = len(counted) > 2 and counted == [str(n) for n in range(len(counted))]
        fresh = all(is_new(header, j) and "|" not in c for j, c in enumerate(grid[header]) if c)
        if not (counting or (fresh and not numeric.any())):
            return None, header

    def holds_units(at: int) -> bool:
        others = grid[at, given[at] & ~numeric]
        if number[at].any() or not all(map(NO_UNIT.fullmatch, others)):
            return False
        only_dashes = not given[at].any() and all(map(NO_UNIT.fullmatch, filter(None, grid[at])))
        return has_words_for_numbers(at) or only_dashes

    after = header + 1
    return header, after + 1 if after < len(grid) - 1 and holds_units(after) else after
