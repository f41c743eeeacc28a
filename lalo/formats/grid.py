"""Find the table in a grid of text cells: past title rows, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.header import Row, find_header, given_header, has_row_names, stacked_header
from lalo.formats.names import suggests
from lalo.formats.numbers import NUMBER
from lalo.formats.table import Table, header_names
from lalo.options import how_to_set
from lalo.wording import Remarks, count, quote

TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.I)
CHUNK_CELLS = 500_000
# Mechanical Turk ends its header with these, for the requester to fill, and leaves them off below.
UNFILLED = ["Approve", "Reject"]


def table_from_grid(
    rows: Iterable[Row],
    header_row: int | None,
    remarks: Remarks,
    unit: str,
    padded: bool,
    row_names: bool = False,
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
        flat = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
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
