"""One worksheet's cells as rows of text, and what that text does not show."""

# ruff: noqa: SLF001 (openpyxl has no public way to its parser: see _parse)

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lalo.formats.cell_formats import shown
from lalo.formats.header import Row
from lalo.formats.table import Table, cell_text, texts

MERGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
CHUNK, OVERLAP = 2**22, 64  # the overlap is longer than a merge, so none falls between chunks


class Cell(NamedTuple):
    row: int
    column: int
    value: Any
    number_format: str

    @property
    def name(self) -> str:
        from openpyxl.utils import get_column_letter

        return f"{get_column_letter(self.column)}{self.row}"


class Sheet:
    """The attributes fill up as the rows are read."""

    def __init__(self, worksheet: Any) -> None:
        self.worksheet = worksheet
        self.errors: list[Cell] = []
        self.formulas: dict[int, list[Cell]] = defaultdict(list)  # by column
        self.shown: dict[int, dict[int, str]] = defaultdict(dict)  # by column and row
        self.last_rows: dict[int, int] = {}  # by column

    def rows(self, merged: Iterable[Any] = ()) -> Iterator[Row]:
        """The rows that hold something. A merged cell counts for each row that it reaches.

        It stays in its first column, so that a title across the table is still one cell.
        """
        ends = {(area.min_row, area.min_col): area.max_row for area in merged}
        reaching: list[tuple[int, int, str]] = []  # column, last row, text
        for row, own in self._texts():
            reaching = [(column, end, text) for column, end, text in reaching if end >= row]
            filled = {column: text for column, _, text in reaching} | own
            reaching += [(at, ends[row, at], own[at]) for at in own if (row, at) in ends]
            yield row, [filled.get(column, "") for column in range(1, max(filled) + 1)]

    def merged_ranges(self) -> list[Any]:
        """They are stored after the cells, so they are looked up first."""
        from openpyxl.worksheet.cell_range import CellRange

        found, tail = set(), b""
        with self.worksheet._get_source() as stream:
            while chunk := stream.read(CHUNK):
                found.update(MERGE.findall(tail + chunk))
                tail = chunk[-OVERLAP:]
        return [CellRange(name.decode()) for name in found]

    def uncalculated(self, rows: set[int], zero_is_a_stand_in: bool) -> str | None:
        """A cell in these rows whose formula has no result, or 0 like all in its column."""
        for column in self.formulas.values():
            cells = [cell for cell in column if cell.row in rows]
            all_zero = zero_is_a_stand_in and all(_is_zero(cell.value) for cell in cells)
            for cell in cells:
                if cell.value is None or all_zero:
                    return cell.name
        return None

    def shown_columns(self, table: Table, header: int) -> dict[str, Any]:
        """The table's columns that the sheet shows otherwise than as their values."""
        lines = table.lines.tolist()
        used = sorted(at for at, row in self.last_rows.items() if row >= (header or lines[0]))
        if len(used) != len(table.columns):  # a column without data was kept or dropped
            return {}
        return {
            name: texts(map(self.shown[at].get, lines, table.columns[name].tolist()))
            for name, at in zip(table.columns, used, strict=True)
            if at in self.shown
        }

    def _texts(self) -> Iterator[tuple[int, dict[int, str]]]:
        for row, cells in _parse(self.worksheet):
            found = {}
            for cell, kind, is_formula in cells:
                if is_formula:
                    self.formulas[cell.column].append(cell)
                if kind == "e":
                    self.errors.append(cell)
                elif (text := _text(cell)).strip():
                    found[cell.column], self.last_rows[cell.column] = text, row
                    formatted = cell.number_format and shown(cell.value, cell.number_format)
                    if formatted and formatted != text:
                        self.shown[cell.column][row] = formatted
            if found:
                yield row, found


def _parse(worksheet: Any) -> Iterator[tuple[int, list[tuple[Cell, str, bool]]]]:
    """Each row's cells that hold something, with their type and whether they are formulas.

    openpyxl's public rows give a formula or its result but not both, and are padded out to the
    last styled cell, which may be 16,000 columns away. So this uses the parser beneath them.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> tuple[Cell, str, bool] | None:
            found = super().parse_cell(element)
            value, kind = found["value"], found["data_type"]
            is_formula = element.find(FORMULA_TAG) is not None
            if value is None and (kind == "str" or not is_formula):
                return None
            style = ReadOnlyCell(worksheet, **found).number_format if kind in "nd" else ""
            return Cell(found["row"], found["column"], value, style), kind, is_formula

    book = worksheet.parent
    with worksheet._get_source() as stream:
        dates = book.epoch, book._date_formats, book._timedelta_formats
        for row, cells in Parser(stream, worksheet._shared_strings, True, *dates).parse():
            yield row, [cell for cell in cells if cell]


def _text(cell: Cell) -> str:
    value = cell.value
    if value is None:  # a formula without a result, whose row must not vanish
        return "0"
    if isinstance(value, str):
        # Workbooks store control characters as _x000D_, which openpyxl leaves in place.
        return re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return cell_text(value)


def _is_zero(value: Any) -> bool:
    """Under a date's format, 0 reads as midnight or as no time at all."""
    return not isinstance(value, bool) and value in (0, datetime.time(), datetime.timedelta())
