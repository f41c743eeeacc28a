"""The two usual ways to join votes."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from lalo.dataset import Dataset
from lalo.votes import Votes

MAX_ROUNDS, TOLERANCE = 100, 1e-4
NEVER = 1e-10  # in place of a probability of 0


def majority(votes: Votes, shape: tuple[int, int]) -> NDArray:
    """Each row's most voted class (the first of equals), or −1 without votes."""
    counts = votes.counts(shape)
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
