"""Find the table in a grid of text cells: past title rows, with or without a header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lalo.formats import limits
from lalo.formats.names import suggests
from lalo.formats.parsing import MISSING, NUMBER
from lalo.formats.table import Table, header_names
from lalo.messages import LaloError, Remarks, count, quote
from lalo.options import how_to_set

Row = tuple[int, list[str]]
# A quick way to the same cells, if there is one: given their first line and how many columns.
AtOnce = Callable[[int, int], list[pa.ChunkedArray] | None]

HINTS = ("candidates", "maybe candidates", "truth", "label", "id", "guess", "annotator", "export")
# What a units row says of a column that holds no numbers: a dash, [text] or a date's form.
NO_UNIT = re.compile(r"-+|[–—]|\[[\w/%-]*\]|\([\w/%-]*\)|[ymd]{2,4}([-/.][ymd]{2,4}){2}", re.I)
MOST_LEVELS = 4  # of column names: a deeper stack is more likely a block of titles
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.I)
CHUNK_CELLS = 500_000
# Mechanical Turk ends its header with these, for the requester to fill, and leaves them off below.
UNFILLED = ["Approve", "Reject"]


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
        return any(is_new(at, j) and suggests(c, *HINTS) for j, c in enumerate(grid[at]))

    def has_words_for_numbers(at: int) -> bool:
        return bool((given[at] & ~number[at])[numeric].sum() > number[at, numeric].sum())

    def is_data(at: int) -> bool:
        return bool(number[at, numeric].any()) and not has_words_for_numbers(at)

    first_data = next(filter(is_data, full.tolist()), int(full[0]))
    above = [int(at) for at in full if at < first_data]
    near_top = [int(at) for at in full if at <= first_data or (not numeric.any() and at < 10)]
    named = [at for at in near_top if names_a_role(at) and (at < first_data or not above)]
    if likely := named or [at for at in above if has_words_for_numbers(at)]:
        header = max(likely, key=lambda at: len(set(grid[at]) - {""}))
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


def table_from_grid(
    rows: Iterable[Row],
    header_row: int | None,
    remarks: Remarks,
    unit: str,
    padded: bool,
    row_names: bool = False,
    at_once: AtOnce | None = None,
) -> tuple[Table, int]:
    """The table, and the number of its header row (0 for none).

    ``rows`` are numbered lists of cells. ``padded`` lets rows be short, as in a spreadsheet.
    ``row_names`` lets the header be one cell short, as R writes it.
    """
    filled = (row for row in rows if any(cell.strip() for cell in row[1]))
    top = [(line, [cell.strip() for cell in cells]) for line, cells in islice(filled, 200)]
    if not top:
        raise LaloError("The file has no rows. Export it again.")
    limits.check("columns", max(len(cells) for _, cells in top))
    if header_row is None and (stacked := stacked_header(top)):
        names, depth = stacked
        remarks.note(f"The first {depth} {unit}s were read as one header.")
        top[:depth] = [(top[0][0], names)]
        header_row = top[0][0]
    if row_names and header_row != 0 and has_row_names(top):
        remarks.note("The header is one name short, so the first column holds the rows' names.")
        taken = any(suggests(name, "id") for name in top[0][1])
        top[0][1].insert(0, "index" if taken else "id")
    header, start = find_header(top) if header_row is None else given_header(top, header_row)
    if header is None and header_row is None:
        remarks.warn(
            f"No header was found, so the columns are named column_1, column_2, … If {unit} "
            f"{top[start][0]} holds names, set {how_to_set('header_row')}."
        )
    skipped = [
        f"{unit} {line} ({quote(next(filter(None, cells)))})"
        for at, (line, cells) in enumerate(top[:start])
        if at != header
    ]
    if skipped:
        remarks.warn(f"Left out, above the data: {', '.join(skipped)}.")
    if start == len(top):
        raise LaloError("The file has a header but no data rows. Export it again with its rows.")

    heading = top[start if header is None else header]
    usual = Counter(len(cells) for _, cells in top[start:]).most_common(1)[0][0]
    titles = [] if header is None else heading[1]
    width = max(len(cells) for _, cells in top) if padded else len(titles) or usual
    arrays = at_once and at_once(top[start][0], width)
    # An empty row or a repeated header shows in the first column.
    if arrays and not pc.any(pc.is_in(arrays[0], pa.array(["", *titles[:1]]))).as_py():
        lines = top[start][0] + np.arange(len(arrays[0]))
    else:
        body = _even(chain(top[start:], filled), titles, width, usual, unit, padded)
        lines, arrays = _columns(body, width)
    titles = titles + [""] * (width - len(titles))
    names = header_names(titles, f"the header on {unit} {heading[0]}")
    columns = {
        name: pd.Series(array, dtype="str")
        for name, title, array in zip(names, titles, arrays, strict=True)
        if title or pc.any(pc.not_equal(array, "")).as_py()
    }
    table = _without_footer(Table(columns, lines, unit), remarks, padded)
    return table, 0 if header is None else heading[0]


def _even(
    rows: Iterable[Row], titles: list[str], width: int, usual: int, unit: str, padded: bool
) -> Iterator[Row]:
    """Rows of exactly ``width`` cells. A row that would shift or lose a value is an error."""
    needed = max((at for at, title in enumerate(titles, 1) if title), default=width)
    if titles[-len(UNFILLED) :] == UNFILLED:
        needed -= len(UNFILLED)
    for line, cells in rows:
        if len(cells) != width:
            fits = padded or needed <= len(cells) <= max(width, usual)
            if not fits or any(cell.strip() for cell in cells[width:]):
                remedy = (
                    "Put quotes around cells that contain the separator, or name every column."
                    if len(cells) > width
                    else "Add the missing cells. If it is the last one, the file may be cut short."
                )
                raise LaloError(
                    f"Ragged row: {unit} {line} has {count(len(cells), 'field')}, but the table "
                    f"has {count(width, 'column')}. {remedy}"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if titles and cells[0] == titles[0] and [c.strip() for c in cells[: len(titles)]] == titles:
            raise LaloError(f"The header is repeated on {unit} {line}. Remove that {unit}.")
        yield line, cells


def _columns(rows: Iterator[Row], width: int) -> tuple[np.ndarray, list[pa.ChunkedArray]]:
    """Turn rows into Arrow columns chunk by chunk, so that few Python strings live at once."""
    lines: list[int] = []
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        cells: list[str] = []
        for line, row in islice(rows, max(256, CHUNK_CELLS // width)):
            lines.append(line)
            cells += row
        if not cells:
            return np.array(lines), [pa.chunked_array(part) for part in parts]
        limits.check_shape(len(lines), width)
        flat = pa.array(cells, pa.large_string())
        flat = pc.utf8_trim_whitespace(pc.utf8_rtrim(flat, "\0"))  # fixed-width exports pad with it
        for column, part in enumerate(parts):
            part.append(flat.take(np.arange(column, len(flat), width)))


def _without_footer(table: Table, remarks: Remarks, padded: bool) -> Table:
    """Drop a totals row and spreadsheet footnotes, which would otherwise be labelled like data."""
    end = len(table)
    while end > max(2, len(table) - 5) and len(table.columns) > 2:
        cells = [column.iloc[end - 1] for column in table.columns.values()]
        words = [cell for cell in cells if cell and not NUMBER.fullmatch(cell)]
        if len(words) != 1 or all(cells):
            break
        alone = padded and cells[0] and not any(cells[1:]) and " " in cells[0]
        apart = table.lines[end - 1] > table.lines[end - 2] + 1
        column = list(table.columns.values())[cells.index(words[0])]
        total = TOTAL.fullmatch(words[0]) and column.str.contains(words[0], regex=False).sum() == 1
        if not (total or (alone and apart)):
            break
        end -= 1
        remarks.warn(
            f"Left out {table.place(end)}, which looks like a total or a note: {quote(words[0])}."
        )
    return table if end == len(table) else table.take(np.arange(end))
