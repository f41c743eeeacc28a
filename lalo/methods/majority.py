"""Majority vote, and how well each annotator agrees with a result."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.votes import Votes


def majority(votes: Votes, shape: tuple[int, int]) -> NDArray:
    """Each row's most voted class (the first of equals), or −1 without votes."""
    counts = votes.counts(shape)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), -1)


def majority_accuracy(data: Dataset) -> float | None:
    """The accuracy expected from majority vote when ties are broken at random."""
    if data.votes is None or data.truth is None or not (known := data.truth >= 0).any():
        return None
    counts = data.votes.counts(data.candidates.shape)[known]
    top = np.isclose(counts, counts.max(axis=1, keepdims=True))
    return float((top[np.arange(len(top)), data.truth[known]] / top.sum(axis=1)).mean())


def agreement(votes: Votes, labels: NDArray) -> pd.DataFrame:
    """Each named annotator's answers, and the share of them that match ``labels``, lowest first."""
    named = votes.annotators >= 0
    who, weights = votes.annotators[named], votes.weights[named]
    answers = np.bincount(who, weights, len(votes.names))
    agreed = np.bincount(
        who, weights * (votes.classes == labels[votes.rows])[named], len(votes.names)
    )
    table = pd.DataFrame(
        {
            "annotator": votes.names,
            "answers": answers.round().astype(int),
            "agreement": agreed / np.maximum(answers, 1e-9),
        }
    )
    return table[answers > 0].sort_values(["agreement", "annotator"], ignore_index=True)
