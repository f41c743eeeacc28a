"""Several learners' scores as one prior over the classes: softmax(b + Σ βᵥ·Sᵥ).

Each learner's scores Sᵥ are a *view*, and ``views`` is views × rows × classes throughout.

The learners' held-out ``views`` give each row a prior. Their weights β make the rows' votes or
candidates likeliest, so no true label is needed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from lalo.methods.geometry import sample_rows
from lalo.methods.learners import Predictor
from lalo.methods.learners.forest import ForestPredictor
from lalo.methods.learners.kernel import KernelPredictor
from lalo.methods.listing import TINY, Listing, with_guessing

KERNEL_SCALE = 5.0  # brings the kernel's scores near log-odds, so that one prior suits every β
SMOOTHING = 0.02  # no learner rules a class out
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


def as_views(scores: list[NDArray], shares: NDArray) -> NDArray:
    """The kernel's scores come first, and the others are distributions.

    A view is 0 where its learner predicts just the classes' ``shares``.
    """
    floor = SMOOTHING * (shares + 1 / max(int((shares > 1e-12).sum()), 1))
    logs = [np.log((np.maximum(own, 0) + floor) / (shares + floor)) for own in scores[1:]]
    return np.array([KERNEL_SCALE * (scores[0] - shares), *logs])


def log_prior(views: NDArray, weights: NDArray, intercepts: NDArray) -> NDArray:
    return log_softmax(intercepts + np.tensordot(weights, views, 1), axis=1)


@dataclass(frozen=True, eq=False)
class Blend:
    """A ``Predictor`` of probabilities. ``listing`` says what a new row's candidates add."""

    parts: list[Predictor]
    shares: NDArray
    weights: NDArray
    intercepts: NDArray
    listing: Listing

    @classmethod
    def constant(cls, shares: NDArray) -> "Blend":
        """For rows without features."""
        parts: list[Predictor] = [KernelPredictor.constant(shares)]
        listing = Listing.neutral(shares > 0, 1)
        return cls(parts, shares, np.zeros(1), np.log(shares + 1e-300), listing)

    def views(self, X: NDArray) -> NDArray:
        return as_views([part.predict(X) for part in self.parts], self.shares)

    def predict(self, X: NDArray) -> NDArray:
        return np.exp(log_prior(self.views(X), self.weights, self.intercepts))

    def log_joint(self, X: NDArray, listed: NDArray) -> NDArray:
        """The prior of each class times the likelihood of the row's candidates."""
        views = self.views(X)
        likelihood = self.listing.likelihood(listed, views)
        return log_prior(views, self.weights, self.intercepts) + self.listing.log(likelihood)

    def state(self) -> dict[str, Any]:
        """These keys are part of the stored format."""
        own = {key: getattr(self, key) for key in ("shares", "weights", "intercepts")}
        return own | {"parts": [part.state() for part in self.parts], "listing": vars(self.listing)}


def from_state(state: dict[str, Any]) -> Predictor:
    if "parts" not in state:
        return (ForestPredictor if "roots" in state else KernelPredictor).from_state(state)
    parts, listing = list(map(from_state, state["parts"])), Listing(**state["listing"])
    return Blend(parts, state["shares"], state["weights"], state["intercepts"], listing)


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

    def best(others: float | None, low: float, high: float) -> NDArray:
        bounds = [(0, None), *[(0, others)] * (len(views) - 1), (low, high)]
        start = np.append(np.full(len(views), 0.3), np.clip(0.05, low, high))
        return minimize(loss, start, jac=True, bounds=bounds).x

    # A forest learns the guesses along with the rest, so the kernel alone shows their least share.
    guessing = best(0, MIN_GUESSING, most_guessing)[-1] if alone.any() else 0
    point = best(None, guessing, most_guessing if alone.any() else 0)
    least, blind = loss(point)[0], loss(np.append(np.zeros(len(views)), point[-1]))[0]
    return Weighing(point[:-1], float(point[-1]), (blind - least) / len(rows))
