"""How much the features should count, judged by how well they predict each row's own labels.

``scores`` are a row's class scores from the other rows alone, less their means. They enter as a
prior softmax(log_prior + β·scores), and β makes the rows' votes or candidates likeliest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from lalo.methods.geometry import sample_rows

MAX_WEIGHT = 40.0  # a lead of a tenth in the scores is then worth 50 to 1
# The features count only if they raise the log-likelihood by this much. Noise does so in about one
# file of a hundred: that takes twice the usual gain, since two like rows each predict the other.
MIN_GAIN = 6.0
# With one answer to a row, a poor annotator and weak features look alike, and believing the
# features would be ruinous. So at most this share of such answers is taken to be a guess.
MAX_GUESSING = 0.2
# People mistake a class for its look-alikes, as features do, so the likeliest share runs low.
HIDDEN_MISTAKES = 1.3
SAMPLE_CELLS = 200_000  # rows × classes; plenty for two numbers
TINY = 1e-300


@dataclass(frozen=True)
class Weighing:
    """β, the share of lone answers that are guesses, and the log-likelihood that β gains."""

    weight: float
    guessing: float
    gain: float

    @property
    def features_help(self) -> bool:
        return self.gain >= MIN_GAIN


def with_guessing(likelihood: NDArray, lone: NDArray, guessing: float) -> NDArray:
    """``likelihood`` sums to 1 in each row. A guess is equally likely under every class."""
    return likelihood + (guessing * lone)[:, None] * (1 / likelihood.shape[1] - likelihood)


def weigh(
    likelihood: NDArray, log_prior: NDArray, scores: NDArray, lone: NDArray | None = None
) -> Weighing:
    """``lone`` marks rows with one answer, which only the features can contradict."""
    rows = sample_rows(len(scores), max(SAMPLE_CELLS // scores.shape[1], 1_000), seed=0)
    likelihood, scores = likelihood[rows], scores[rows]
    alone = np.zeros(len(rows), dtype=bool) if lone is None else lone[rows]

    def loss(weight: float, guessing: float) -> float:
        prior = softmax(log_prior + weight * scores, axis=1)
        joint = prior * with_guessing(likelihood, alone, guessing)
        return float(-np.log(joint.sum(axis=1) + TINY).mean())

    guessing = 0.0
    if alone.any():
        bounds = [(0, MAX_WEIGHT), (0, 1)]
        both = minimize(lambda pair: loss(*pair), [1.0, 0.05], bounds=bounds, tol=1e-7)
        guessing = min(HIDDEN_MISTAKES * float(both.x[1]), MAX_GUESSING)
    best = minimize_scalar(loss, bounds=(0, MAX_WEIGHT), args=(guessing,), options={"xatol": 0.01})
    return Weighing(float(best.x), guessing, len(rows) * (loss(0, guessing) - best.fun))
