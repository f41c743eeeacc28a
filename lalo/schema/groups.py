"""Which rows belong together, as the regions of one picture do."""

import pandas as pd
from numpy.typing import ArrayLike, NDArray

from lalo.formats.table import Table
from lalo.schema.schema import Schema


def numbered(names: ArrayLike) -> NDArray:
    """Groups count from 0 in order of appearance. A missing or empty name, or −1, is no group."""
    cells = pd.Series(names, dtype=object)
    return pd.factorize(cells.mask(cells.isin(["", -1, "-1"])))[0]


def group_numbers(table: Table, schema: Schema) -> NDArray | None:
    named = schema.named("group")
    return numbered(table.text(named[0])) if named else None


def group_names(table: Table, schema: Schema, rows: NDArray) -> list[str]:
    return table.text(schema.named("group")[0]).iloc[rows].tolist()
