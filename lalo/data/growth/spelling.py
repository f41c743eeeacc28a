"""A further file's cells, written as the dataset's are.

The grown column is read again as a whole, with one decimal mark, unit and order of day and month.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.features.base import State
from lalo.formats.dates import parse_dates
from lalo.formats.numbers import usual_unit
from lalo.formats.table import Table


def numbers_like(ours: State, mark: str, cells: pd.Series, numbers: NDArray) -> pd.Series:
    """``numbers`` are the values of ``cells``."""
    unit = ours.get("unit")
    has_other_mark = cells.str.contains("," if mark == "." else ".", regex=False)
    is_foreign = (has_other_mark | (usual_unit(cells) != unit)) & ~np.isnan(numbers)
    written = pd.Series(numbers).astype("str").str.replace(".", mark)
    return cells.mask(is_foreign, written + (f" {unit}" if unit else ""))


def dates_like(ours: State, table: Table, name: str, order: str | None) -> pd.Series:
    """Dates in another order get the year first, which reads the same in any column."""
    dates = parse_dates(table, name, order, ours["order"])
    if dates.order in (None, ours["order"]):
        return table.columns[name]
    stamps = pd.Series(pd.to_datetime(dates.days, unit="D")).dt.round("s")
    return table.text(name).mask(stamps.notna(), stamps.astype("str"))
