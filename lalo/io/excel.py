"""Excel workbooks, through openpyxl."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, repeat
from typing import Any

from lalo.errors import LaloError
from lalo.io.grid import Row, table_from_grid
from lalo.io.layout import Layout, LayoutError
from lalo.io.names import matching, suggests
from lalo.io.options import ReadOptions, how_to_set
from lalo.io.source import open_zip
from lalo.io.table import Table, cell_text
from lalo.wording import Remarks, listing, quote


def read(data: bytes, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        layout = Layout("xlsx", sheets=tuple(sheet.title for sheet in book.worksheets))
        try:
            sheet = _choose_sheet(book, options.sheet, remarks)
            formulas = None
            if _has_formulas(data):
                formulas = load_workbook(io.BytesIO(data), read_only=True)[sheet.title]
            rows = _rows(sheet, formulas)
            table, header = table_from_grid(rows, options.header_row, remarks, "row", True)
        except LaloError as error:
            raise LayoutError(str(error), layout) from error
        return table, replace(layout, sheet=sheet.title, header_row=header)


def _choose_sheet(book: Any, wanted: str | None, remarks: Remarks) -> Any:
    sheets = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if not (found := matching(wanted, sheets)):
            raise LaloError(f"There is no sheet {quote(wanted)}. Choose {listing(sheets)}.")
        sheet = book[found[0]]
    else:
        sheet = max(book.worksheets, key=_promise)
        if others := [title for title in sheets if title != sheet.title]:
            remarks.warn(
                f"Read the sheet {quote(sheet.title)} and not {listing(others)}. "
                f"To read another, set {how_to_set('sheet')}."
            )
    return sheet


def _promise(sheet: Any) -> tuple[bool, bool, bool, int]:
    """Visible sheets first, then those that name candidates, then the fuller ones."""
    top = [[cell for cell in cells if cell] for _, cells in islice(_rows(sheet, None), 20)]
    top = [cells for cells in top if len(cells) > 1]
    named = any(suggests(cell, "candidates", "guess") for cells in top[:10] for cell in cells)
    return sheet.sheet_state == "visible", len(top) > 10, named, 0 if named else sum(map(len, top))


def _has_formulas(data: bytes) -> bool:
    archive = open_zip(data)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as stream:
                tail = b""
                while chunk := stream.read(2**22):
                    if re.search(rb"<(\w+:)?f[ >]", tail + chunk):
                        return True
                    tail = chunk[-16:]
    return False


def _rows(sheet: Any, formulas: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    sources: Any = repeat(())
    if formulas is not None:
        formulas.reset_dimensions()
        sources = formulas.iter_rows()
    for number, (cells, typed) in enumerate(zip(sheet.iter_rows(), sources, strict=False), 1):
        for cell, source in zip(cells, typed, strict=False):
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise LaloError(
                    f"Cell {source.coordinate} holds a formula with no saved result. Open the "
                    "workbook in a spreadsheet program and save it, or store the cell as text."
                )
        row = [_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield number, row


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        # Workbooks store control characters as _x000D_, which openpyxl leaves in place.
        return re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return cell_text(value)
