"""Numbers, booleans, dates and vectors in cells, as people and programs write them."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lalo.formats import limits
from lalo.formats.table import Table
from lalo.messages import LaloError, quote
from lalo.options import ask

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", ".", "<na>", "nat"}
)
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "wahr", "ja", "vrai", "oui"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "falsch", "nein", "faux", "non"), 0.0),
}

BOUND = "(?:[<>]=?|[≤≥]) ?"  # as in <0.42, for a value below an instrument's range
# Loose on purpose: it tells data from names, and parses nothing.
NUMBER = re.compile(rf"({BOUND})?[-+−(]?[$€£]?[.,]?\d[\d.,\u00a0\u202f]*([eE][-+]?\d+)?[-)%]?")

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
PLAIN = rf"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))"
WITH_POINT = rf"{PLAIN}|[-+]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?"
WITH_COMMA = rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:[0-9]*,[0-9]+){_EXPONENT}" \
    r"|[-+]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+"  # fmt: skip
# Not the ending of an ordinal or a time of day.
_UNIT = r"(?!(?:st|nd|rd|th|[ap]m)$)((?:°|[^\W\d_])[^\s\d|;,]{0,9})"
WITH_UNIT = rf"^(?:{BOUND})?[-+−]?[\d.,]*\d\s?{_UNIT}$"
_TIME = r"(?:[T, ]+\d{1,2}:\d\d.{0,25})?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
YEAR_LAST = rf"\d{{1,2}}[-/.]\d{{1,2}}[-/.](?:\d{{4}}|\d\d){_TIME}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
NAMED_MONTH = rf"(?:\d{{1,2}}[- ]{_MONTH}[- ,]+|{_MONTH} \d{{1,2}},? )\d{{2,4}}{_TIME}"
DATE = f"(?:{YEAR_FIRST})|(?:{YEAR_LAST})|(?:{NAMED_MONTH})"
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
ENTRY = f"{PLAIN}|(?i:nan)"


def is_missing(cells: pd.Series) -> NDArray:
    return cells.str.lower().isin(MISSING).to_numpy()


def matches(cells: pd.Series, pattern: str) -> NDArray:
    return cells.str.fullmatch(f"(?:{pattern})").to_numpy(dtype=bool)


def is_fractional(cells: pd.Series) -> bool:
    """Whether these are measurements, and so not labels."""
    return bool(cells.str.fullmatch(r"-?\d*\.\d*[1-9]\d*").mean() > 0.5)


def floats(cells: pd.Series) -> NDArray:
    return np.array(pc.cast(pa.array(cells), pa.float64()))


def as_floats(cells: pd.Series) -> NDArray | None:
    """The quick way, for a column of nothing but plain numbers and empty cells."""
    array = pa.array(cells)
    try:
        return np.array(pc.cast(pc.if_else(pc.equal(array, ""), None, array), pa.float64()))
    except pa.ArrowInvalid:
        return None


def _tidy(cells: pd.Series) -> pd.Series:
    """Remove what decorates a number: a bound, currency, percent, grouping, accountants' signs."""
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    for pattern, replacement in (
        (f"^{BOUND}", ""),
        (r"^([-+(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
        (r"([0-9])[ '’]([0-9]{3})(?:[ '’]([0-9]{3}))?(?:[ '’]([0-9]{3}))?\b", r"\1\2\3\4"),
        (r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$", r"-\1\2"),
    ):
        hit = pc.replace_substring_regex(pa.array(cells), pattern, replacement)
        cells = pd.Series(hit, dtype="str")
    return cells


def usual_unit(cells: pd.Series) -> str | None:
    """The unit, such as “kg”, that follows the number in most of the first cells."""
    start = cells[:200]
    if start.dtype.kind in "iuf" or as_floats(start) is not None:
        return None
    given = start[~is_missing(start)]
    units = given.str.extract(WITH_UNIT, expand=False).value_counts()
    return units.index[0] if len(units) and units.iloc[0] > len(given) / 2 else None


def without_unit(cells: pd.Series, unit: str | None) -> pd.Series:
    """Cells in another unit keep it, and so do not pass for numbers."""
    return cells if unit is None else cells.str.removesuffix(unit).str.rstrip()


def looks_numeric(cells: pd.Series) -> NDArray:
    if as_floats(cells) is not None:
        return np.ones(len(cells), dtype=bool)
    numeric = matches(_tidy(cells), f"{WITH_POINT}|{WITH_COMMA}")
    bounds = matches(cells, f"{BOUND}.*")
    are_ranges = cells[bounds].nunique() >= cells[numeric & ~bounds].nunique()  # as <50 and >50
    return numeric & ~bounds if are_ranges else numeric


def decimal_mark(cells: pd.Series) -> str | None:
    """The mark that the cells prove: 12,5 and 1.234,5 prove a comma; 1,234 proves nothing."""
    cells = _tidy(cells)
    point, comma = matches(cells, WITH_POINT), matches(cells, WITH_COMMA)
    points = (point & ~comma & cells.str.contains(".", regex=False).to_numpy()).sum()
    commas = (comma & ~point).sum()
    return None if points == commas else "." if points > commas else ","


def parse_numbers(
    table: Table, name: str, decimal: str | None, file_decimal: str | None
) -> NDArray:
    """NaN where a cell is not a number.

    A cell such as 1,234 follows ``decimal``, else its column, else ``file_decimal``.
    """
    cells = table.columns[name]
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=float, copy=True)
    if (decimal or file_decimal) != "," and (plain := as_floats(cells)) is not None:
        return plain
    cells = _tidy(cells)
    point, comma = matches(cells, WITH_POINT), matches(cells, WITH_COMMA)
    if (both := point & comma).any():
        mark = decimal or decimal_mark(cells) or file_decimal
        unclear = both & cells.str.contains(",", regex=False).to_numpy()
        if mark is None and unclear.any():
            cell = cells[row := unclear.argmax()]
            choices = {
                ",": f"a decimal mark: {cell.replace(',', '.')}",
                ".": f"a thousands mark: {cell.replace(',', '')}",
            }
            doubt = f"{quote(cell)} in column {quote(name)}, {table.place(row)}, is not clear."
            raise ask("decimal", f"What is the comma in {quote(cell)}?", choices, doubt)
        point, comma = (point & ~both, comma) if mark == "," else (point, comma & ~both)
    values = np.full(len(cells), np.nan)
    values[point] = floats(cells[point].str.replace(",", ""))
    values[comma] = floats(cells[comma].str.replace(".", "").str.replace(",", "."))
    return values


def parse_booleans(cells: pd.Series) -> NDArray:
    codes, spellings = pd.factorize(cells)
    return np.array([BOOLEANS.get(s.lower().rstrip("."), np.nan) for s in spellings])[codes]


def parse_dates(
    table: Table, name: str, order: str | None, usual: str | None = None
) -> tuple[NDArray, str | None]:
    """Days since 1970, NaN where a cell is not a date, and any order of day and month."""
    cells = table.text(name)
    if (year_last := matches(cells, YEAR_LAST)).any():
        order = order or _date_order(table, name, year_last, usual)
    days = np.full(len(cells), np.nan)
    for rows, dayfirst in ((year_last, order == "dmy"), (matches(cells, DATE) & ~year_last, False)):
        with warnings.catch_warnings(action="ignore"):
            stamps = pd.to_datetime(
                cells[rows], format="mixed", dayfirst=dayfirst, errors="coerce", utc=True
            )
        days[rows] = (stamps.dt.as_unit("s") - EPOCH).dt.total_seconds() / 86400
    return days, order


def _date_order(table: Table, name: str, rows: NDArray, usual: str | None) -> str:
    cells = table.text(name)[rows]
    parts = cells.drop_duplicates().str.extract(r"^(\d+)\D(\d+)").astype(int)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    if not day_first and usual:
        return usual
    if not day_first and re.match(r"\d+\.", cells.iloc[0]):
        return "dmy"  # no country writes the month first with dots
    first, second = parts.iloc[0]
    date, place = quote(cells.iloc[0]), table.place(rows.argmax())
    choices = {"dmy": f"day {first} of month {second}", "mdy": f"day {second} of month {first}"}
    doubt = f"Dates such as {date} in column {quote(name)}, {place}, are not clear."
    raise ask("date_order", f"Which comes first in {date}, the day or the month?", choices, doubt)


def _vector_parts(cells: pd.Series) -> pa.Array:
    inner = cells.str.replace(r"""[\[\](){}"',;\s]+""", " ", regex=True).str.strip()
    return pc.ascii_split_whitespace(pa.array(inner.mask(inner == "")))


def looks_like_vectors(cells: pd.Series) -> bool:
    """Lists of numbers that have fractions or are long. Short lists of whole numbers are labels."""
    cells = cells[:200]
    bracketed = cells.str.match(r"[\[({]").mean() > 0.9
    parts = _vector_parts(cells)
    items = pd.Series(pc.list_flatten(parts), dtype="str")
    if len(items) < (1.5 if bracketed else 3) * len(cells):
        return False
    lengths = pd.Series(pc.list_value_length(parts).to_pylist())
    are_numbers = matches(items, ENTRY + r"|\.\.\.").mean() >= 0.99
    are_even = (lengths == lengths.median()).mean() >= 0.9
    are_fractions = items.nunique() > len(items) / 2 and items.str.contains(".", regex=False).any()
    return bool(are_numbers and are_even and (are_fractions or lengths.median() > 15))


def parse_vectors(table: Table, name: str) -> NDArray:
    """One row of numbers per cell, all NaN where the cell is empty."""
    cells = table.text(name)
    parts = _vector_parts(cells.mask(is_missing(cells), ""))
    lengths = np.array(pc.fill_null(pc.list_value_length(parts), 0))
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    limits.check_shape(len(cells), width)
    items = pd.Series(pc.list_flatten(parts), dtype="str")
    odd = (lengths != width) & (lengths > 0)
    odd[np.repeat(np.arange(len(cells)), lengths)[~matches(items, ENTRY)]] = True
    if odd.any():
        row = odd.argmax()
        raise LaloError(
            f"Column {quote(name)} holds vectors of {width} numbers, but {table.place(row)} has "
            f"{quote(cells[row])}. Mend that cell, or give the column the role “ignored”."
        )
    values = np.full((len(cells), width), np.nan)
    values[lengths > 0] = floats(items).reshape(-1, max(width, 1))
    return values
