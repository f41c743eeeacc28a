"""Writing files: a table in the format that its name asks for, and whole or not at all."""

import codecs
import io
import os
import re
import stat
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import psutil

from lalo.formats.source import EXTENSIONS
from lalo.messages import LaloError, listing, quote

_FORMULA = "[\\s\u00a0]*[-+=@＝＋－＠]|[\t\r]"
_GAP = "[ \u00a0\u202f]"
_CURRENCY = "[$€£¥₹₩₽₪₫₺₴¢]"
_GROUPS = f"(?:(?:[.,]|{_GAP})[0-9]{{2,3}})*"
_DIGITS = f"(?:[0-9]+{_GROUPS}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
# One sign and one amount. With no name, bracket or second operator, nothing in it can be called.
_NUMBER = f"[-+]?(?:{_CURRENCY}{_GAP}?{_DIGITS}|{_DIGITS}(?:{_GAP}?(?:%|{_CURRENCY}))?)"
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, below the header
CHOICES_SHEET, CHOICE_COLUMN = "lalo choices", "label"
MAX_LISTS = 65_534  # of the drop-down lists on one sheet. With more, Excel calls the file damaged
# Where XlsxWriter would let text pass for markup: in <r>…</r>, and between _x0012 and _x0013_.
MARKUP = re.compile(r"(?<=\A<)(?=r>)|(?<=_x[0-9A-Fa-f]{4})(?=_x[0-9A-Fa-f]{4}_)")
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


def _would_run(cells: pd.Series) -> pd.Series:
    """Which cells a spreadsheet takes for formulas. Numbers such as -1, -5% and -$4.50 are none."""
    cells = cells.astype("str")
    begins = cells.str.match(f"(?:{_FORMULA})")
    return begins & ~cells.str.fullmatch(_NUMBER) if begins.any() else begins


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype("str")
    return cells.mask(_would_run(cells), "'" + cells)


def _text_columns(table: pd.DataFrame) -> dict[Any, pd.Series]:
    return {name: cells for name, cells in table.items() if cells.dtype.kind not in "biuf"}


def apostrophe_note(table: pd.DataFrame, name: str | PurePath | None) -> str | None:
    """What to tell the user if ``table_file`` changes any cell, and otherwise None."""
    if format_of(name) != "CSV":
        return None
    changed = [column for column, cells in _text_columns(table).items() if _would_run(cells).any()]
    if not changed:
        return None
    cells = table[changed[0]]
    example = quote(f"'{cells[_would_run(cells)].iloc[0]}")
    return (
        f"In CSV, cells that a spreadsheet would run as formulas get a leading apostrophe. That "
        f"changes {listing(changed)}, as in {example}. The formats .xlsx and .parquet keep every "
        "cell exactly."
    )


def as_typed(cell: str) -> str:
    """Undo the apostrophe that ``to_csv`` puts before a cell that looks like a formula."""
    return cell[1:] if re.match(f"'(?:{_FORMULA})", cell) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV in which no cell can run as a formula."""
    safe, texts = table.copy(), _text_columns(table)
    for name, cells in texts.items():
        safe[name] = _as_text(cells)
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    # Python quotes a carriage return only if the line ending contains one.
    has_returns = any(cells.astype("str").str.contains("\r").any() for cells in texts.values())
    text = safe.to_csv(index=False, lineterminator="\r\n" if has_returns else "\n")
    return text.encode("utf-8", "replace")


def to_xlsx(table: pd.DataFrame, choices: Sequence[Sequence[str]] | None = None) -> bytes:
    """``choices`` holds each row's drop-down list for ``label``. Other labels can be typed."""
    from xlsxwriter import Workbook

    if len(table) > MAX_ROWS or table.shape[1] > MAX_COLUMNS:
        raise LaloError(
            f"A workbook holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Write CSV or "
            "Parquet instead."
        )
    for name, cells in _text_columns(table).items():
        if (cells.astype("str").str.len() > MAX_CHARACTERS).any():
            raise LaloError(
                f"Column {quote(name)} has a text of more than {MAX_CHARACTERS:,} characters, "
                "which a workbook cannot hold. Write CSV or Parquet instead."
            )
    how = {"in_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    with Workbook(stream := io.BytesIO(), how) as book:
        as_text = book.add_format({"num_format": "@"})  # under which a typed 007 stays 007
        sheet = book.add_worksheet("labels")
        sheet.freeze_panes("B2")
        for column, (name, cells) in enumerate(table.items()):
            longest = max(len(str(cell)) for cell in (name, *cells[:WIDTH_SAMPLE]))
            sheet.set_column(column, column, min(max(longest + 2, NARROWEST), WIDEST))
            for row, value in enumerate((name, *cells)):
                _write(sheet, row, column, value, as_text)
        if choices is not None:
            column = list(table.columns).index(CHOICE_COLUMN)
            sheet.set_column(column, column, WIDEST / 2)
            _offer(choices, sheet, column, book.add_worksheet(CHOICES_SHEET), as_text)
    return stream.getvalue()


def _write(sheet: Any, row: int, column: int, value: object, as_text: Any) -> None:
    """Text is written as text, and never as a formula or a link."""
    if isinstance(value, str) and MARKUP.search(value):
        sheet.write_rich_string(row, column, as_text, *MARKUP.split(value), as_text)
    elif isinstance(value, str):
        write = sheet.write_string if value else sheet.write_blank
        write(row, column, value.encode("utf-8", "replace").decode(), as_text)
    elif not pd.isna(value):
        sheet.write(row, column, value.item() if isinstance(value, np.generic) else value)


def _offer(
    choices: Sequence[Sequence[str]], sheet: Any, column: int, hidden: Any, as_text: Any
) -> None:
    """The lists lie on a hidden sheet, since one written in place cannot hold commas."""
    from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

    places = defaultdict(list)
    for row, names in enumerate(choices, 1):
        places[tuple(names)].append(xl_rowcol_to_cell(row, column))
    hidden.hide()
    for line, (names, cells) in enumerate(islice(places.items(), MAX_LISTS)):
        for at, name in enumerate(names):
            _write(hidden, line, at, name, as_text)
        last = xl_col_to_name(max(len(names) - 1, 0))
        source = f"='{CHOICES_SHEET}'!$A${line + 1}:${last}${line + 1}"
        rule = {"validate": "list", "source": source, "show_error": False}
        sheet.data_validation(cells[0], rule | {"multi_range": " ".join(cells)})


@contextmanager
def atomic_write(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """Write beside ``path``, flush to disk, then rename.

    A failure leaves the old file as it was.
    """
    given = Path(path)
    target = given.resolve()
    scratch = target.with_name(f".lalo-{os.getpid()}-{uuid.uuid4().hex}.tmp")
    try:
        if given.exists() and not given.is_file():  # a device or a pipe cannot be replaced
            with given.open("wb") as stream:
                yield stream
            return
        _sweep(target.parent)
        with scratch.open("xb") as stream:
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(target)
    except OSError as error:
        raise LaloError(
            f"Cannot write {given.name}: {error.strerror}. Check the folder and the free disk "
            "space. Nothing was overwritten."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _sweep(folder: Path) -> None:
    """Remove what writers that were killed have left."""
    for path in folder.glob(".lalo-*-*.tmp"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(path.name.split("-")[1])):
                path.unlink()
