"""Notice votes that were joined to the wrong rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lalo.dataset import Dataset
from lalo.schema.join import SHORT_NUMBER
from lalo.wording import Remarks

MIN_ROWS = 30  # fewer rows prove nothing
SAMPLE_ROWS = 1000  # enough to tell agreement from chance, and quick
NEIGHBOURS = 5
# Related votes beat chance by more than this share of the way to full agreement.
WITH_TRUTH = 0.15
WITH_NEIGHBOURS = 0.03


def warn_if_unrelated(data: Dataset, keys: pd.Series, remarks: Remarks) -> None:
    """The truth is the better witness. Without it, rows that are alike should get like votes."""
    if data.votes is None:
        return
    counts = data.votes.counts(data.candidates.shape)
    voted, majority = counts.any(axis=1), counts.argmax(axis=1)
    advice = "Check that the two files number their items in the same way."
    if data.truth is not None and (known := voted & (data.truth >= 0)).sum() >= MIN_ROWS:
        if _is_chance(majority[known], data.truth[known], WITH_TRUTH):
            remarks.warn(
                "The votes seem unrelated to their rows: they agree with the truth about as often "
                f"as chance would. {advice}"
            )
        return
    # Only plain numbers can match the wrong rows by accident.
    rows = np.flatnonzero(voted)[:: 1 + int(voted.sum()) // SAMPLE_ROWS]
    numbered = keys[:SAMPLE_ROWS].str.fullmatch(SHORT_NUMBER).all()
    if not numbered or not data.X.shape[1] or len(rows) < MIN_ROWS:
        return
    X = data.X[rows]
    X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    labels = majority[rows]
    if _is_chance(labels.repeat(NEIGHBOURS), labels[nearest].ravel(), WITH_NEIGHBOURS):
        remarks.warn(
            "The votes seem unrelated to their rows: rows with like features get like votes no "
            f"more often than chance would have it. {advice}"
        )


def _is_chance(first: NDArray, second: NDArray, margin: float) -> bool:
    size = max(first.max(), second.max()) + 1
    shares = [np.bincount(labels, minlength=size) / len(labels) for labels in (first, second)]
    chance = shares[0] @ shares[1]
    return bool((first == second).mean() - chance < margin * (1 - chance))
