"""The classical accounts of votes: majority vote, Dawid–Skene, and coefficients of agreement."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from lalo.dataset import Dataset
from lalo.votes import UNNAMED, Votes

MAX_ROUNDS, TOLERANCE = 100, 1e-4
NEVER = 1e-10  # in place of a probability of 0


def majority(votes: Votes, shape: tuple[int, int], favoured: NDArray | bool = False) -> NDArray:
    """Each row's most voted class, or −1. Of equals it is a ``favoured`` one, or else the first."""
    counts = votes.counts(shape) * (1 + NEVER * favoured)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), -1)


def majority_accuracy(data: Dataset) -> float | None:
    """The accuracy expected from majority vote when ties are broken at random."""
    if data.votes is None or data.truth is None or not (known := data.truth >= 0).any():
        return None
    counts = np.where(data.candidates, data.votes.counts(data.candidates.shape), -1)[known]
    top = np.isclose(counts, counts.max(axis=1, keepdims=True))
    return float((top[np.arange(len(top)), data.truth[known]] / top.sum(axis=1)).mean())


def majority_vote(votes: Votes, candidates: NDArray) -> NDArray:
    """Ties are broken at random, so that the classes' order gives none an advantage."""
    counts = votes.counts(candidates.shape)
    top = np.isclose(counts, counts.max(axis=1, keepdims=True)) & candidates
    return np.where(top, np.random.default_rng(0).random(top.shape), -1).argmax(axis=1)


def dawid_skene(votes: Votes, candidates: NDArray) -> NDArray:
    """Maximum likelihood by EM, from the vote shares, with a free table for each annotator."""
    n_rows, n_classes = candidates.shape
    keys = (votes.annotators.astype(np.int64) + 1) * n_classes + votes.classes
    pairs, pair = np.unique(keys, return_inverse=True)
    by_row = sparse.csr_array((votes.weights, (votes.rows, pair)), (n_rows, len(pairs)))
    _, starts, annotator = np.unique(pairs // n_classes, return_index=True, return_inverse=True)
    belief = votes.counts(candidates.shape) + NEVER
    belief /= belief.sum(axis=1, keepdims=True)
    for _ in range(MAX_ROUNDS):
        seen = by_row.T @ belief + NEVER
        tables = seen / np.add.reduceat(seen, starts)[annotator]
        logs = by_row @ np.log(tables) + np.log(belief.mean(axis=0) + NEVER)
        previous, belief = belief, softmax(logs, axis=1)
        if np.abs(belief - previous).max() < TOLERANCE:
            break
    return belief.argmax(axis=1)


def coefficients(votes: Votes, shape: tuple[int, int], ordered: bool) -> dict[str, float]:
    """Of the answers that name one class. Each is NaN where it is not defined.

    Fleiss's κ needs equally many answers to a row, so it takes the rows with the usual number.
    """
    from nltk.metrics.agreement import AnnotationTask
    from statsmodels.stats.inter_rater import fleiss_kappa

    single = votes.where(np.bincount(votes.answers)[votes.answers] == 1)
    times = np.where(single.annotators == UNNAMED, single.weights.round(), 1).astype(int)
    counts = np.zeros(shape, dtype=int)
    np.add.at(counts, (single.rows, single.classes), times)
    counts = counts[counts.sum(axis=1) > 1]
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return {"krippendorff_alpha": np.nan, "fleiss_kappa": np.nan}
    midranks = totals.cumsum() - totals / 2

    def distance(one: int, other: int) -> float:
        return (midranks[one] - midranks[other]) ** 2 if ordered else one != other

    rows, classes = np.repeat(counts.nonzero(), counts[counts > 0], axis=1).tolist()
    answers = zip(range(len(rows)), rows, classes, strict=True)  # α ignores who gave them
    with np.errstate(invalid="ignore"):
        kappa = fleiss_kappa(counts[sizes == np.bincount(sizes).argmax()])
    alpha = AnnotationTask(answers, distance).alpha()
    return {"krippendorff_alpha": float(alpha), "fleiss_kappa": float(kappa)}


def coverage(votes: Votes, counted: Votes, n_rows: int) -> pd.DataFrame:
    """For each annotator, the share of all rows that they answered, and of those in conflict.

    A row is in conflict if no class is in all of its ``counted`` answers.
    """
    entries = pd.DataFrame({"row": counted.rows, "class": counted.classes, "by": counted.answers})
    backers = entries.groupby(["row", "class"]).size().groupby("row").max()
    in_conflict = backers < entries.groupby("row")["by"].nunique()
    named = votes.annotators != UNNAMED
    who, rows = np.unique([votes.annotators[named], votes.rows[named]], axis=1)
    answered = np.bincount(who, minlength=len(votes.names))
    conflicts = np.bincount(who, in_conflict.reindex(rows, fill_value=False), len(votes.names))
    shares = {"coverage": answered / n_rows, "conflicts": conflicts / np.maximum(answered, 1)}
    return pd.DataFrame(shares, votes.names)
