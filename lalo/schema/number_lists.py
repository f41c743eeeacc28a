"""Cells such as 0,1,1: one number for each class, or each vote's class."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.asking import ask
from lalo.formats.names import suggests
from lalo.formats.table import Table
from lalo.options import ReadOptions, how_to_set
from lalo.schema.class_columns import MIN_ROWS_FOR_TOTALS
from lalo.schema.label_lists import guess_lists
from lalo.wording import Remarks, listing, quote

AMOUNT = re.compile(r"[0-9]{1,9}(\.[0-9]*)?")


def _numbers(table: Table, name: str) -> NDArray | None:
    """Rows × numbers, if every cell lists equally many. An empty cell gives NaN."""
    codes, cells = pd.factorize(table.text(name))
    lists, _ = guess_lists(cells.tolist())
    sizes = {len(items) for items in lists if items}
    if len(sizes) != 1 or not all(AMOUNT.fullmatch(item) for items in lists for item in items):
        return None
    empty = ["nan"] * sizes.pop()
    return np.array([items or empty for items in lists], dtype=float)[codes]


def numbers_are(table: Table, name: str, options: ReadOptions) -> str | None:
    """Whether they are "counts" or "classes", where the user or a column of votes says so."""
    if options.numbers is not None or not suggests(name, "votes", "count"):
        return options.numbers
    numbers = _numbers(table, name)
    if numbers is None or numbers.shape[1] < 2:
        return None
    numbers = numbers[~np.isnan(numbers[:, 0])]
    totals = numbers.sum(axis=1)
    equal_totals = len(numbers) >= MIN_ROWS_FOR_TOTALS and np.ptp(totals) == 0
    if not np.isin(numbers, (0, 1)).all():
        counted = equal_totals or (numbers % 1).any() or not suggests(name, "votes")
        return "counts" if counted else None
    if equal_totals:
        return None
    if (totals == 0).any():  # as marks, that row would have no class
        return "classes"
    ones = np.flatnonzero(numbers[0])
    choices = {
        "classes": f"votes: {len(ones)} for 1 and {numbers.shape[1] - len(ones)} for 0",
        "counts": f"one number for each class: {listing(ones)}",
    }
    raise ask("numbers", f"What are the 0s and 1s in {quote(name)}?", choices)


def counts_in_cells(table: Table, name: str, remarks: Remarks) -> NDArray:
    if (numbers := _numbers(table, name)) is None:
        raise LaloError(
            f"The cells of {quote(name)} do not all hold one number for each class. Mend them, or "
            f"clear {how_to_set('numbers')}."
        )
    remarks.note(
        f"Column {quote(name)} holds the votes for each class. The classes are named by their "
        "position, from 0."
    )
    return np.nan_to_num(numbers)
