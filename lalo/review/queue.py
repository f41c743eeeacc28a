"""Which rows to check first, how sure the fit is of each, and what to show of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.methods.problem import CROWD
from lalo.methods.result import Result
from lalo.schema.schema import Why
from lalo.votes import Votes

# Kinds of column, the most telling first. Ignored columns have none.
EVIDENCE_ORDER = ("text", "", "category", "date", "boolean", "number")
# Columns ignored for any other reason may give the truth away.
HARMLESS = (Why.CHOSEN, Why.UNIQUE, Why.RARELY_REPEATS, Why.NEARLY_EMPTY)
MOST_NUMBERS = 20  # more are pixels or an embedding, which tell a person nothing
# The lead of a label that has the whole distribution and no more. A row with one candidate starts
# from here, and is doubtful if the evidence takes it lower.
FULL_LEAD = 1.0
# On crowd data, a second vote that agrees is worth about a third of a lead, and later ones less.
LEAD_PER_LOG_VOTE = 0.5
SURE_LEAD = 0.8  # in a fit from votes, 90% against 10%; a lead there never quite reaches 1


def queue_order(
    result: Result,
    candidates: NDArray,
    votes: Votes | None,
    settled: Iterable[int],
    skipped: Sequence[int],
    suspects: bool = False,
) -> NDArray:
    """Ambiguous rows and doubtful ones with one candidate: least sure first, skipped rows last.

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


def sureness(result: Result, votes: Votes | None) -> NDArray:
    """One scale for all rows: the label's lead, or its like for a row with one candidate.

    Such a row has no runner-up. It gains or loses by how the other rows score its candidate
    against the best other class, and gains by its votes for the label, less those against.
    """
    if result.is_calibrated and result.may_leave:
        return np.where(result.runner_up >= 0, result.lead, FULL_LEAD)
    if result.method is CROWD:  # that fit weighs every class for every row, so one lead serves all
        return _lead_over_all(result)
    alone = FULL_LEAD - result.rival_lead
    if votes is not None:
        signs = np.where(votes.classes == result.labels[votes.rows], 1, -1)
        net = np.bincount(votes.rows, signs * votes.weights, len(alone))
        alone = alone + LEAD_PER_LOG_VOTE * np.log(np.maximum(net, 1))
    return np.where(result.runner_up >= 0, result.lead, alone)


def _lead_over_all(result: Result) -> NDArray:
    over_unlisted = np.where(result.rival == result.labels, np.inf, -result.rival_lead)
    # A row that lists every class has no rival, which is recorded as a full lead.
    over_unlisted[result.rival_lead <= -FULL_LEAD] = np.inf
    lead = np.minimum(result.lead, over_unlisted)
    return np.where(np.isfinite(lead), lead, FULL_LEAD)


def doubtful(result: Result, candidates: NDArray, sure: NDArray) -> NDArray:
    """The rows with several candidates, and those whose one candidate is in doubt."""
    if result.is_calibrated and result.may_leave:  # every row has a runner-up then
        return (candidates.sum(axis=1) > 1) | (sure < SURE_LEAD) | result.outside(candidates)
    return (result.runner_up >= 0) | (sure < (SURE_LEAD if result.method is CROWD else FULL_LEAD))
