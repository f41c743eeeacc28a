"""Dates: pandas parses them, once the order of day and month is settled."""

import re
import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.numbers import matches
from lalo.formats.table import Table
from lalo.options import ask
from lalo.wording import quote

_TIME = r"(?:[T, ]+\d{1,2}:\d\d.{0,25})?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
YEAR_LAST = rf"\d{{1,2}}[-/.]\d{{1,2}}[-/.](?:\d{{4}}|\d\d){_TIME}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
NAMED_MONTH = rf"(?:\d{{1,2}}[- ]{_MONTH}[- ,]+|{_MONTH} \d{{1,2}},? )\d{{2,4}}{_TIME}"
DATE = f"(?:{YEAR_FIRST})|(?:{YEAR_LAST})|(?:{NAMED_MONTH})"
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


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
