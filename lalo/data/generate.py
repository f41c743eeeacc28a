"""Turn labelled rows into ambiguous ones, by the paper's p, r, ε protocol."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.messages import LaloError
from lalo.schema.classes import UNKNOWN


@dataclass(frozen=True)
class Noise:
    """A share ``p`` of the rows gets ``r`` false candidates each.

    With ``eps``, each class has one partner class, which is among them with that probability.
    """

    p: float = 1.0
    r: int = 1
    eps: float | None = None
    seed: int = 0

    def __str__(self) -> str:
        return (
            f"p={self.p:g},r={self.r}"
            + ("" if self.eps is None else f",eps={self.eps:g}")
            + (f",seed={self.seed}" if self.seed else "")
        )


def false_candidates(truth: NDArray, n_classes: int, noise: Noise) -> NDArray:
    if not 0 <= noise.p <= 1 or not 0 <= (noise.eps or 0) <= 1 or noise.seed < 0:
        raise LaloError("p and ε are shares between 0 and 1, and the seed cannot be negative.")
    if not 1 <= noise.r < n_classes:
        raise LaloError(
            f"r must be between 1 and {n_classes - 1}, one less than the number of classes."
        )
    rng = np.random.default_rng(noise.seed)
    rows = np.arange(len(truth))
    # Each row takes the r classes that drew the lowest numbers.
    draws = rng.random((len(truth), n_classes), dtype=np.float32)
    if noise.eps is not None:
        partners = (np.arange(n_classes) + rng.integers(1, n_classes, n_classes)) % n_classes
        draws[rows, partners[truth]] = np.where(rng.random(len(truth)) < noise.eps, -1, 2)
    draws[rows, truth] = 3
    partial = rng.permutation(len(truth))[: round(noise.p * len(truth))]
    mask = np.zeros(draws.shape, dtype=bool)
    mask[partial[:, None], np.argpartition(draws[partial], noise.r - 1)[:, : noise.r]] = True
    mask[rows, truth] = True
    return mask


def full_truth(data: Dataset) -> NDArray | None:
    """Every row's class: its truth or, in a file with one label to a row, that label."""
    if data.truth is None and data.votes is None and data.candidates.sum() == len(data):
        return data.candidates.argmax(axis=1)
    return data.truth if data.truth is not None and (data.truth != UNKNOWN).all() else None


def is_labelled(data: Dataset) -> bool:
    return full_truth(data) is not None and len(data.classes) > 1


def with_generated(data: Dataset, noise: Noise) -> Dataset:
    """The same rows, with candidates generated from the truth in place of their own."""
    if (truth := full_truth(data)) is None or len(data.classes) < 2:
        raise LaloError(
            "Generating candidates needs a true label for every row, and two classes. Name the "
            "column that holds them (--truth)."
        )
    candidates = false_candidates(truth, len(data.classes), noise)
    schema = replace(data.schema, generated=str(noise), gaps=None)
    return replace(data, candidates=candidates, truth=truth, votes=None, schema=schema)
