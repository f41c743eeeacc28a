"""Workbooks in which text stays text, and a column may offer a list of choices in each row."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lalo.errors import LaloError
from lalo.wording import quote

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, below the header
CHOICES_SHEET, CHOICE_COLUMN = "lalo choices", "label"
TEXT = "@"  # the number format under which a typed 007 stays 007
# XML has no place for control characters, so the format writes them as _x0001_.
ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
NARROWEST, WIDEST, WIDTH_SAMPLE = 10, 50, 200


def to_xlsx(table: pd.DataFrame, choices: Sequence[Sequence[str]] | None = None) -> bytes:
    """``choices`` holds each row's drop-down list for ``label``. Other labels can be typed."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    if len(table) > MAX_ROWS or table.shape[1] > MAX_COLUMNS:
        raise LaloError(
            f"A workbook holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Write CSV or "
            "Parquet instead."
        )
    for name, cells in table.items():
        if cells.dtype.kind not in "biuf" and (cells.str.len() > MAX_CHARACTERS).any():
            raise LaloError(
                f"Column {quote(name)} has a text of more than {MAX_CHARACTERS:,} characters, "
                "which a workbook cannot hold. Write CSV or Parquet instead."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("labels")
    sheet.freeze_panes = "B2"
    for at, (name, cells) in enumerate(table.head(WIDTH_SAMPLE).items(), 1):
        longest = max(len(str(cell)) for cell in (name, *cells))
        sheet.column_dimensions[get_column_letter(at)].width = min(
            max(longest + 2, NARROWEST), WIDEST
        )
    if choices is not None:
        column = get_column_letter(list(table.columns).index(CHOICE_COLUMN) + 1)
        sheet.column_dimensions[column].width = WIDEST / 2
        _offer(book, sheet, column, choices)
    for values in (table.columns, *table.itertuples(index=False)):
        sheet.append([_cell(sheet, value) for value in values])
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def _cell(sheet: Any, value: object) -> object:
    from openpyxl.cell import WriteOnlyCell

    if not isinstance(value, str):
        return None if pd.isna(value) else value
    cell = WriteOnlyCell(sheet, ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value) or None)
    cell.data_type, cell.number_format = "s" if value else "n", TEXT  # never a formula
    return cell


def _offer(book: Any, sheet: Any, column: str, choices: Sequence[Sequence[str]]) -> None:
    """The lists lie on a hidden sheet, since one written in place cannot hold commas."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    places = defaultdict(list)
    for row, names in enumerate(choices, 2):
        places[tuple(names)].append(f"{column}{row}")
    hidden = book.create_sheet(CHOICES_SHEET)
    hidden.sheet_state = "hidden"
    for line, (names, cells) in enumerate(places.items(), 1):
        hidden.append([_cell(hidden, name) for name in names])
        source = f"'{CHOICES_SHEET}'!$A${line}:${get_column_letter(max(len(names), 1))}${line}"
        sheet.data_validations.append(
            DataValidation("list", source, allow_blank=True, sqref=" ".join(cells))
        )
