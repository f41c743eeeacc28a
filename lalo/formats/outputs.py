"""A table as the bytes of a file, in the format that the file's name asks for."""

import codecs
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from lalo.errors import LaloError
from lalo.formats.source import EXTENSIONS
from lalo.wording import quote

_FORMULA = "[\\s\u00a0]*[-+=@＝＋－＠]|[\t\r]"
_GAP = "[ \u00a0\u202f]"
_CURRENCY = "[$€£¥₹₩₽₪₫₺₴¢]"
_GROUPS = f"(?:(?:[.,]|{_GAP})[0-9]{{2,3}})*"
_DIGITS = f"(?:[0-9]+{_GROUPS}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
# One sign and one amount. With no name, bracket or second operator, nothing in it can be called.
_NUMBER = f"[-+]?(?:{_CURRENCY}{_GAP}?{_DIGITS}|{_DIGITS}(?:{_GAP}?(?:%|{_CURRENCY}))?)"
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, below the header
CHOICES_SHEET, CHOICE_COLUMN = "lalo choices", "label"
TEXT = "@"  # the number format under which a typed 007 stays 007
# XML has no place for control characters, so the format writes them as _x0001_.
ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
NARROWEST, WIDEST, WIDTH_SAMPLE = 10, 50, 200


def format_of(name: str | PurePath | None) -> str:
    form = EXTENSIONS.get(PurePath(name or "").suffix.lower())
    return form if form in ("xlsx", "Parquet") else "CSV"


def table_file(
    table: pd.DataFrame,
    name: str | PurePath | None,
    choices: Sequence[Sequence[str]] | None = None,
    for_spreadsheets: bool = False,
) -> bytes:
    """Without a byte order mark, Excel misreads the accents of a double-clicked CSV file."""
    form = format_of(name)
    if form == "xlsx":
        return to_xlsx(table, choices)
    if form == "Parquet":
        return table.to_parquet(index=False)
    return (codecs.BOM_UTF8 if for_spreadsheets else b"") + to_csv(table)


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype("str")
    risky = cells.str.match(f"(?:{_FORMULA})") & ~cells.str.fullmatch(_NUMBER)
    return cells.mask(risky, "'" + cells) if risky.any() else cells


def as_typed(cell: str) -> str:
    """Undo the apostrophe that ``to_csv`` puts before a cell that looks like a formula."""
    return cell[1:] if re.match(f"'(?:{_FORMULA})", cell) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV in which no cell can run as a formula.

    Numbers such as -1, -5% and -$4.50 stay as they are.
    """
    safe = pd.DataFrame(
        {
            name: cells if cells.dtype.kind in "biuf" else _as_text(cells)
            for name, cells in table.items()
        }
    )
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    # Python quotes a carriage return only if the line ending contains one.
    returns = any(
        cells.str.contains("\r").any()
        for _, cells in safe.items()
        if cells.dtype.kind not in "biuf"
    )
    return safe.to_csv(index=False, lineterminator="\r\n" if returns else "\n").encode(
        "utf-8", "replace"
    )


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
