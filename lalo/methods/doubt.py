"""How sure a fit is of each row, on one scale, and which rows it has doubts about."""

import numpy as np
from numpy.typing import NDArray

from lalo.methods.method import CROWD
from lalo.methods.result import Result
from lalo.votes import Votes

# The lead of a label that has the whole distribution and no more. A row with one candidate starts
# from here, and is doubtful if the evidence takes it lower.
FULL_LEAD = 1.0
# On crowd data, a second vote that agrees is worth about a third of a lead, and later ones less.
LEAD_PER_LOG_VOTE = 0.5
SURE_LEAD = 0.8  # in a fit from votes, 90% against 10%; a lead there never quite reaches 1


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
        return (candidates.sum(axis=1) > 1) | (sure < SURE_LEAD) | result.outside_of(candidates)
    return (result.runner_up >= 0) | (sure < (SURE_LEAD if result.method is CROWD else FULL_LEAD))
