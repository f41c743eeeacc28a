"""Excel workbooks, through openpyxl.

Faster readers drop number formats, error values and formulas, which decide what a cell means.
"""

import datetime
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from lalo.formats.grid import TOTAL, Row, table_from_grid
from lalo.formats.names import matching, suggests
from lalo.formats.outputs import CHOICES_SHEET
from lalo.formats.source import Source, open_zip
from lalo.formats.table import Layout, LayoutError, Table, cell_text
from lalo.messages import LaloError, Question, Remarks, count, listing, quote
from lalo.options import ReadOptions, how_to_set

Texts = tuple[int, dict[int, str]]  # a row's number, and its texts by column

HEADER_ROWS = 20  # a column's name is looked for this far down
SAME_HEADER = 0.75  # of the columns: a later sheet of the same study often gains or loses a few
# openpyxl shows formulas and merged cells only on a further reading, which few workbooks need.
FORMULA = re.compile(rb"<(\w+:)?f[ >]")
MERGED_ROWS = re.compile(rb'mergeCell ref="[A-Z]+(\d+):[A-Z]+(?!\1")\d')
# Programs that cannot calculate store 0 for every formula, and ask Excel to calculate on opening.
AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
ZEROS = (0, datetime.time(), datetime.timedelta())  # 0 as a number, a time and a duration
# XML has no place for control characters, so workbooks store them as _x000D_, and _ as _x005F_.
ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
# Quoted or escaped text, spacing, a bracketed code, a part of a date, or any one character.
TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|y+|m+|d+|.', re.I)
DIGITS = ("0", "#", "?")
DATE_PARTS = {
    "yyyy": "{:%Y}", "yy": "{:%y}", "mmmm": "{:%B}", "mmm": "{:%b}", "mm": "{:%m}",
    "m": "{.month}", "dddd": "{:%A}", "ddd": "{:%a}", "dd": "{:%d}", "d": "{.day}",
}  # fmt: skip
LOCAL_DATE = "mm-dd-yy"  # built in: each computer shows it its own way


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    data = source.unpacked()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = _open(data, read_only=True, data_only=True)
        layout = Layout("xlsx", sheets=tuple(sheet.title for sheet in book.worksheets))
        try:
            chosen = _choose_sheet(book, options.sheet)
            if _contains(data, FORMULA):
                _require_results(data, chosen)
            rows = _unmerged(_texts(chosen, _escapes(data), options, remarks), data, chosen.title)
            table, header = table_from_grid(rows, options.header_row, remarks, "row", padded=True)
            if options.sheet is None:
                _account_for_others(book, chosen, table, remarks)
        except Question:
            raise
        except LaloError as error:
            raise LayoutError(str(error), layout) from error
    return table, replace(layout, sheet=chosen.title, header_row=header)


def _open(data: bytes, **mode: bool) -> Any:
    from openpyxl import load_workbook

    return load_workbook(io.BytesIO(data), keep_links=False, **mode)


def _contains(data: bytes, pattern: re.Pattern) -> bool:
    archive = open_zip(data)
    parts = (name for name in archive.namelist() if name.endswith(".xml"))
    return any(pattern.search(archive.read(name)) for name in parts)


def _rows(sheet: Any) -> Iterator[tuple]:
    sheet.reset_dimensions()  # some programs state the sheet's size wrongly
    return sheet.rows


def _cells(sheet: Any) -> Iterator[list[Any]]:
    """The cells that hold something, row by row."""
    return filter(None, ([cell for cell in row if cell.value is not None] for row in _rows(sheet)))


def _top(sheet: Any) -> list[list[str]]:
    """The texts in each of the first rows, among which is the header."""
    rows = islice(_cells(sheet), HEADER_ROWS)
    return [[cell_text(cell.value) for cell in cells] for cells in rows if len(cells) > 1]


def _rank(sheet: Any) -> tuple[bool, bool, bool, int]:
    """Visible sheets first, then those that name candidates, then the fuller ones."""
    top = _top(sheet)
    named = any(suggests(text, "candidates", "guess") for row in top[:10] for text in row)
    return sheet.sheet_state == "visible", len(top) > 10, named, 0 if named else sum(map(len, top))


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    if wanted is None:
        return max(book.worksheets, key=_rank)
    sheets = [sheet.title for sheet in book.worksheets]
    if len(found := matching(wanted, sheets)) != 1:
        fault = "Several sheets match" if found else "There is no sheet"
        raise LaloError(f"{fault} {quote(wanted)}. Choose one of {listing(sheets)}.")
    return book[found[0]]


def _account_for_others(book: Any, chosen: Any, table: Table, remarks: Remarks) -> None:
    """Ask if another sheet may hold more of the same rows. Otherwise name what was left out."""
    others = [s for s in book.worksheets if s.title not in (chosen.title, CHOICES_SHEET)]
    names = {name.casefold() for name in table.columns}
    alike = [chosen.title]
    for sheet in others:
        shared = (len(names & {text.casefold() for text in row}) for row in _top(sheet))
        if sheet.sheet_state == "visible" and max(shared, default=0) >= SAME_HEADER * len(names):
            alike.append(sheet.title)
    if len(alike) > 1:
        raise Question(
            f"The sheets {listing(alike)} have like columns. Put the rows that you want on one "
            f"sheet and remove the others, or name one with {how_to_set('sheet')}.",
            "Which sheet should be read?",
            "sheet",
            {sheet.title: sheet.title for sheet in book.worksheets if sheet.title in alike},
        )
    if others:
        remarks.warn(
            f"Read the sheet {quote(chosen.title)} and not {listing(s.title for s in others)}. "
            f"To read another, set {how_to_set('sheet')}."
        )


def _require_results(data: bytes, sheet: Any) -> None:
    """Refuse formulas without a saved result, except in a row of totals, which is left out."""
    formulas = defaultdict(list)  # by column
    written = _open(data, read_only=True)[sheet.title]
    for results, entries in zip(_rows(sheet), _rows(written), strict=True):
        first = next((cell.value for cell in results if cell.value), "")
        if TOTAL.fullmatch(cell_text(first)):
            continue
        for cell, entry in zip(results, entries, strict=True):
            if entry.data_type == "f" and cell.data_type != "str":  # which is the result ""
                formulas[cell.column].append(cell)
    zero_unsure = _contains(data, AWAITS_CALCULATION)
    for cells in formulas.values():
        all_zero = all(cell.value in ZEROS and cell.data_type != "b" for cell in cells)
        if unsure := [cell for cell in cells if cell.value is None or (all_zero and zero_unsure)]:
            raise LaloError(
                f"Cell {unsure[0].coordinate} holds a formula with no saved result. Open the "
                "workbook in a spreadsheet program, recalculate and save it, or store values in "
                "its place."
            )


def _escapes(data: bytes) -> dict[str, str]:
    """Those that the workbook uses. openpyxl's text cannot tell them from the id tile_x0012_y1."""
    archive = open_zip(data)
    shared = b"".join(archive.read(name) for name in archive.namelist() if "sharedStrings" in name)
    codes = {"000D", "005F", *ESCAPE.findall(shared.decode("latin-1"))}
    return {code: chr(int(code, 16)) for code in codes}


def _texts(sheet: Any, escapes: dict, options: ReadOptions, remarks: Remarks) -> Iterator[Texts]:
    """The header is not known yet, so any name near the top may mark a column of ids."""
    chosen = [name for name in (options.id, options.group, options.votes_id) if name]
    ids, maybe_ids, errors = set(), {1}, []
    for seen, cells in enumerate(_cells(sheet)):
        texts = {}
        for cell in cells:
            at = cell.column
            is_id = at in ids or (at in maybe_ids and is_digit_mask(cell.number_format))
            if cell.data_type == "e":
                errors.append(cell)
            elif text := _text(cell, is_id, escapes):
                texts[at] = text
            if seen < HEADER_ROWS and cell.data_type == "s":
                if suggests(text, "id", "maybe id") or any(matching(n, [text]) for n in chosen):
                    ids.add(at)
                elif suggests(text, "item", "id if unique"):
                    maybe_ids.add(at)
        if texts:
            yield cells[0].row, texts
    if errors:
        remarks.warn(
            f"Read {count(len(errors), 'cell')} with an error value as empty. The first is "
            f"{errors[0].coordinate}, with {quote(errors[0].value)}."
        )


def _unmerged(rows: Iterator[Texts], data: bytes, title: str) -> Iterator[Row]:
    """A merged cell counts for each of its rows, but a title across the table only once."""
    merged = _open(data)[title].merged_cells.ranges if _contains(data, MERGED_ROWS) else []
    last_rows = {(area.min_row, area.min_col): area.max_row for area in merged}
    above: dict[int, tuple[int, str]] = {}  # by column: a merged cell's last row and its text
    for row, texts in rows:
        above |= {at: (last_rows[row, at], texts[at]) for at in texts if (row, at) in last_rows}
        texts = {at: text for at, (last, text) in above.items() if last >= row} | texts
        yield row, [texts.get(at, "") for at in range(1, max(texts) + 1)]


def _text(cell: Any, is_id: bool, escapes: dict[str, str]) -> str:
    value = cell.value
    if isinstance(value, str):
        return ESCAPE.sub(lambda found: escapes.get(found[1], found[0]), value).strip()
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    is_padded = type(value) is int and re.fullmatch("00+", cell.number_format)  # the label 007
    shown = as_shown(value, cell.number_format) if is_id or is_padded else None
    return shown or cell_text(value)


def is_digit_mask(code: str) -> bool:
    """Whether a number format pads with zeros, as codes do and quantities do not."""
    return "00" in code and not set(code) & set(".,%")


def as_shown(value: Any, code: str) -> str | None:
    """``None`` where the value serves better, such as under a format that rounds two ids to one."""
    tokens = TOKEN.findall(code.partition(";")[0])
    if type(value) is datetime.date and code != LOCAL_DATE and "h" not in code.lower():
        parts = (DATE_PARTS.get(token.lower()) for token in tokens)
        return "".join(
            part.format(value) if part else _literal(token)
            for part, token in zip(parts, tokens, strict=True)
        )
    if type(value) in (int, float) and value >= 0 and not re.search(r"%|[0#]E[-+]|\?/", code):
        return _number(value, tokens)
    return None


def _literal(token: str) -> str:
    if token[0] in "[_*":  # colours, locales and spacing
        return ""
    return token[1:].removesuffix('"') if token[0] in '"\\' else token


def _number(value: float, tokens: list[str]) -> str | None:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [at for at, token in enumerate(tokens[:point]) if token in DIGITS]
    decimals = tokens[point:].count("0")
    if not places or round(value, decimals) != value:
        return None
    whole, _, fraction = f"{value:{',' if ',' in tokens else ''}.{decimals}f}".partition(".")
    whole = whole.zfill(tokens[:point].count("0"))
    parts = ["" if token in (*DIGITS, ",") else _literal(token) for token in tokens]
    for at in reversed(places[1:]):  # digits fill their places from the right
        whole, parts[at] = whole[:-1], whole[-1:]
    parts[places[0]] = whole
    parts.insert(point + 1, fraction)
    return "".join(parts).strip()
