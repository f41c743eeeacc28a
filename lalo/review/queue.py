"""Which rows to check first, and what to show of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lalo.data.dataset import Dataset
from lalo.models.result import Result
from lalo.schema.schema import Why

# Kinds of column, the most telling first. Ignored columns have none.
EVIDENCE_ORDER = ("text", "", "category", "date", "boolean", "number")
# Columns ignored for any other reason may give the truth away.
HARMLESS = (Why.CHOSEN, Why.UNIQUE, Why.RARELY_REPEATS, Why.NEARLY_EMPTY)
MOST_NUMBERS = 20  # more are pixels or an embedding, which tell a person nothing


def queue_order(
    result: Result, settled: Iterable[int], skipped: Sequence[int], suspects: bool = False
) -> NDArray:
    """Open rows with the smallest lead first, and skipped rows last.

    With ``suspects``, the rows whose model prefers a class outside their candidates instead.
    """
    is_open = result.preferred >= 0 if suspects else result.runner_up >= 0
    is_open[list(settled)] = False
    later = np.array([row for row in skipped if is_open[row]], dtype=int)
    is_open[later] = False
    rows = np.flatnonzero(is_open)
    urgency = -result.rival_lead if suspects else result.lead
    return np.concatenate([rows[np.argsort(urgency[rows], kind="stable")], later])


def evidence_columns(data: Dataset, most: int = 8) -> list[str]:
    """The user's columns that help a person to judge a row: text first, and never the truth."""
    plain = set(data.table.plain_names())
    shown = [
        column
        for column in data.schema.columns
        if column.name in plain
        and column.kind in EVIDENCE_ORDER
        and (column.role == "feature" or (column.role == "ignored" and column.why in HARMLESS))
    ]
    if sum(column.kind == "number" for column in shown) > MOST_NUMBERS:
        shown = [column for column in shown if column.kind != "number"]
    shown.sort(key=lambda column: EVIDENCE_ORDER.index(column.kind))
    return [column.name for column in shown[:most]]
