"""How much each learner should count, judged by how well it predicts each row's own labels.

The learners' held-out ``views`` give each row a prior. Their weights β make the rows' votes or
candidates likeliest, so no true label is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from lalo.methods.geometry import sample_rows
from lalo.methods.learners.blend import log_prior
from lalo.methods.listing import TINY, with_guessing

WEIGHT_SPREAD = 2.0  # of each β's normal prior, which keeps a few rows from proving much
# The features count only if they raise the log-likelihood by this much. Noise does so in about one
# file of a hundred: that takes twice the usual gain, since two like rows each predict the other.
MIN_GAIN = 6.0
# With one answer to a row, a poor annotator and weak features look alike, and believing the
# features would be ruinous. So at most this share of such answers is taken to be a guess.
MAX_GUESSING = 0.2
# Mistakes that the features share cannot be seen. Even curated sets have about this many wrong
# labels (Northcutt and others, 2021).
MIN_GUESSING = 0.03
SAMPLE_CELLS = 200_000  # rows × classes; plenty for a few numbers


@dataclass(frozen=True, eq=False)
class Weighing:
    """β, the share of answers that are guesses, and the log-likelihood that β gains for a row."""

    weights: NDArray
    guessing: float
    gain: float


def weigh(
    likelihood: NDArray,
    intercepts: NDArray,
    views: NDArray,
    lone: NDArray | None = None,
    most_guessing: float = MAX_GUESSING,
) -> Weighing:
    """``lone`` marks the rows whose answer may be a guess, which only features can contradict."""
    used = intercepts > np.log(TINY) / 2
    n_classes = used.sum()
    rows = sample_rows(len(likelihood), max(SAMPLE_CELLS // n_classes, 1_000), seed=0)
    likelihood, views = likelihood[rows], views[:, rows]
    alone = np.zeros(len(rows), dtype=bool) if lone is None else lone[rows]

    def loss(point: NDArray) -> tuple[float, NDArray]:
        weights, prior = point[:-1], np.exp(log_prior(views, point[:-1], intercepts))
        joint = prior * with_guessing(likelihood, alone, point[-1], used)
        totals = joint.sum(axis=1) + TINY
        by_weights = np.tensordot(views, prior - joint / totals[:, None], 2)
        by_guessing = alone @ (((prior * likelihood).sum(axis=1) - 1 / n_classes) / totals)
        value = weights @ weights / WEIGHT_SPREAD**2 / 2 - np.log(totals).sum()
        return value, np.append(by_weights + weights / WEIGHT_SPREAD**2, by_guessing)

    def best(low: float, high: float) -> NDArray:
        bounds = [(0, None)] * len(views) + [(low, high)]
        start = np.append(np.full(len(views), 0.3), np.clip(0.05, low, high))
        return minimize(loss, start, jac=True, bounds=bounds).x

    point = best(MIN_GUESSING, most_guessing) if alone.any() else best(0, 0)
    least, blind = loss(point)[0], loss(np.append(np.zeros(len(views)), point[-1]))[0]
    return Weighing(point[:-1], float(point[-1]), (blind - least) / len(rows))
