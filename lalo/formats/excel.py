"""Excel workbooks, through openpyxl.

Faster readers drop number formats, error values and formulas, which decide what a cell means.
"""

import io
import re
import warnings
from dataclasses import replace
from itertools import islice
from typing import Any

from lalo.errors import LaloError
from lalo.formats.grid import table_from_grid
from lalo.formats.layout import Layout, LayoutError
from lalo.formats.names import matching, suggests
from lalo.formats.options import ReadOptions, how_to_set
from lalo.formats.sheet import Sheet
from lalo.formats.source import open_zip
from lalo.formats.table import Table
from lalo.formats.xlsx_writer import CHOICES_SHEET
from lalo.wording import Remarks, count, listing, quote


def read(data: bytes, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
        layout = Layout("xlsx", sheets=tuple(sheet.title for sheet in book.worksheets))
        try:
            chosen = _choose_sheet(book, options.sheet, remarks)
            sheet = Sheet(chosen)
            rows = sheet.rows(sheet.merged_ranges())
            table, header = table_from_grid(rows, options.header_row, remarks, "row", True)
            lines = {header, *table.lines.tolist()}
            if cell := sheet.uncalculated(lines, _awaits_calculation(data)):
                raise LaloError(
                    f"Cell {cell} holds a formula with no saved result. Open the workbook in a "
                    "spreadsheet program, recalculate and save it, or store values in its place."
                )
        except LaloError as error:
            raise LayoutError(str(error), layout) from error
    if errors := [error for error in sheet.errors if error.row in lines]:
        remarks.warn(
            f"Read {count(len(errors), 'cell')} with an error value as empty. The first is "
            f"{errors[0].name}, with {quote(errors[0].value)}."
        )
    for name, shown in sheet.shown_columns(table, header).items():
        if name in (options.id, options.group) or suggests(name, "id", "maybe id", "item"):
            table.columns[name] = shown
    return table, replace(layout, sheet=chosen.title, header_row=header)


def _awaits_calculation(data: bytes) -> bool:
    """Programs that cannot calculate formulas ask whoever opens the file to do so."""
    archive = open_zip(data)
    parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
    return any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)


def _choose_sheet(book: Any, wanted: str | None, remarks: Remarks) -> Any:
    sheets = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if not (found := matching(wanted, sheets)):
            raise LaloError(f"There is no sheet {quote(wanted)}. Choose {listing(sheets)}.")
        sheet = book[found[0]]
    else:
        sheet = max(book.worksheets, key=_promise)
        if others := [title for title in sheets if title not in (sheet.title, CHOICES_SHEET)]:
            remarks.warn(
                f"Read the sheet {quote(sheet.title)} and not {listing(others)}. "
                f"To read another, set {how_to_set('sheet')}."
            )
    return sheet


def _promise(sheet: Any) -> tuple[bool, bool, bool, int]:
    """Visible sheets first, then those that name candidates, then the fuller ones."""
    top = [[cell for cell in cells if cell] for _, cells in islice(Sheet(sheet).rows(), 20)]
    top = [cells for cells in top if len(cells) > 1]
    named = any(suggests(cell, "candidates", "guess") for cells in top[:10] for cell in cells)
    return sheet.sheet_state == "visible", len(top) > 10, named, 0 if named else sum(map(len, top))
