"""Which rows to check first, and what to show of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.methods.doubt import doubtful, sureness
from lalo.methods.result import Result
from lalo.review.teaching import by_teaching
from lalo.schema.schema import Why
from lalo.votes import Votes

# Kinds of column, the most telling first. Ignored columns have none.
EVIDENCE_ORDER = ("text", "", "category", "date", "boolean", "number")
# Columns ignored for any other reason may give the truth away.
HARMLESS = (Why.CHOSEN, Why.UNIQUE, Why.RARELY_REPEATS, Why.NEARLY_EMPTY)
MOST_NUMBERS = 20  # more are pixels or an embedding, which tell a person nothing


def queue_order(
    result: Result,
    candidates: NDArray,
    votes: Votes | None,
    settled: Iterable[int],
    skipped: Sequence[int],
    suspects: bool = False,
) -> NDArray:
    """Ambiguous rows and doubtful ones with one candidate: most useful first, skipped rows last.

    With ``suspects``, the rows whose model prefers a class outside their candidates instead.
    """
    if suspects:
        is_open, rank = result.preferred >= 0, -result.rival_lead
    else:
        rank = sureness(result, votes)
        is_open = doubtful(result, candidates, rank)
    is_open[list(settled)] = False
    later = np.array([row for row in skipped if is_open[row]], dtype=int)
    is_open[later] = False
    rows = np.flatnonzero(is_open)
    rows = rows[np.argsort(rank[rows], kind="stable")]
    if not suspects and result.method.spreads_decisions:
        rows = by_teaching(result, rows, rank[rows])
    return np.concatenate([rows, later])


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
    return [*(column.name for column in shown), *data.schema.named("group")][:most]
