"""Cells that hold a list of numbers, such as an embedding."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.numbers import PLAIN, floats, is_missing, matches
from lalo.formats.table import Table
from lalo.wording import quote

ENTRY = f"{PLAIN}|(?i:nan)"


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
