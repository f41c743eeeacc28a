"""Several learners' scores as one prior over the classes: softmax(b + Σ βᵥ·Sᵥ).

This is stacking. Each learner's held-out scores become logits Sᵥ, and ``logits`` is learners × rows
× classes throughout. The weights β maximise the marginal likelihood of the rows' votes or
candidates, so no true label is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from lalo.methods.geometry import fill
from lalo.methods.learners import Predictor
from lalo.methods.learners.kernel import KernelPredictor
from lalo.methods.listing import TINY, Listing, enough_rows, with_guessing

KERNEL_SCALE = 5.0  # brings the kernel's scores near log-odds, so that one prior suits every β
SMOOTHING = 0.02  # no learner rules a class out
WEIGHT_SPREAD = 2.0  # of each β's normal prior, which keeps a few rows from proving much
# The features count only if they raise the log-likelihood by this much. Noise does so in about one
# file of a hundred: that takes twice the usual gain, since two like rows each predict the other.
MIN_GAIN = 6.0
# With one answer to a row, a poor annotator and weak features look alike, and believing the
# features would be ruinous. So at most this share of such answers is taken to be a guess.
MAX_GUESSING = 0.2
MAX_GUESSING_OF_SETS = 0.6  # a set that says nothing lists the truth by chance often enough
# Mistakes that the features share cannot be seen. Even curated sets have about this many wrong
# labels (Northcutt and others, 2021).
MIN_GUESSING = 0.03


def as_logits(scores: list[NDArray], shares: NDArray) -> NDArray:
    """The kernel's scores come first, and the others are distributions.

    Logits are 0 where their learner predicts just the classes' ``shares``.
    """
    floor = SMOOTHING * (shares + 1 / max(int((shares > 1e-12).sum()), 1))
    logits = np.array(scores)
    shares, floor = shares.astype(logits.dtype), floor.astype(logits.dtype)
    logits[0] = KERNEL_SCALE * (logits[0] - shares)
    logits[1:] = np.log((np.maximum(logits[1:], 0) + floor) / (shares + floor))
    return logits


@dataclass(frozen=True, eq=False)
class Calibration:
    """How logits make a prior, by β and b, and candidates a likelihood, by ``listing``.

    ``gain`` is the log-likelihood that the features add for a row.
    """

    weights: NDArray
    intercepts: NDArray
    listing: Listing
    gain: float = 0.0

    def log_prior(self, logits: NDArray) -> NDArray:
        return _log_prior(logits, self.weights, self.intercepts)

    def log_joint(self, logits: NDArray, listed: NDArray) -> NDArray:
        """The prior of each class times the likelihood of the row's candidates."""
        listing = self.listing

        def of(rows: slice) -> NDArray:
            likelihood = listing.likelihood(listed[rows], logits[:, rows])
            likelihood = with_guessing(likelihood, listing.guessing, listing.used)
            return self.log_prior(logits[:, rows]) + np.log(likelihood + TINY)

        return fill(np.empty(listed.shape), of)


def _log_prior(logits: NDArray, weights: NDArray, intercepts: NDArray) -> NDArray:
    return log_softmax(intercepts + np.tensordot(weights, logits, 1), axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Blend(Calibration):
    """A ``Predictor`` of probabilities: a calibration, with the learners that give its logits."""

    parts: list[Predictor]
    shares: NDArray

    @staticmethod
    def constant(shares: NDArray) -> "Blend":
        """For rows without features, so its kernel has no points."""
        no_points, no_weights = np.empty((0, 0)), np.empty((0, len(shares)))
        kernel = KernelPredictor(np.empty(0), 1.0, no_points, 1.0, no_weights, shares)
        listing = Listing.neutral(shares > 0, 1)
        return Blend(np.zeros(1), np.log(shares + TINY), listing, parts=[kernel], shares=shares)

    def logits(self, X: NDArray) -> NDArray:
        return as_logits([part.predict(X) for part in self.parts], self.shares)

    def predict(self, X: NDArray) -> NDArray:
        return np.exp(self.log_prior(self.logits(X)))


def fit_weights(
    likelihood: NDArray,
    intercepts: NDArray,
    logits: NDArray,
    lone: NDArray | None = None,
    are_sets: bool = False,
) -> Calibration:
    """``lone`` marks the rows whose answer may be a guess, which only features can contradict."""
    used = intercepts > np.log(TINY) / 2
    n_classes, most_guessing = used.sum(), MAX_GUESSING_OF_SETS if are_sets else MAX_GUESSING
    rows = enough_rows(len(likelihood), used)
    likelihood, logits = likelihood[rows], logits[:, rows]
    alone = np.zeros(len(rows), dtype=bool) if lone is None else lone[rows]

    def loss(point: NDArray) -> tuple[float, NDArray]:
        weights, prior = point[:-1], np.exp(_log_prior(logits, point[:-1], intercepts))
        joint = prior * with_guessing(likelihood, alone * point[-1], used)
        totals = joint.sum(axis=1) + TINY
        by_weights = np.tensordot(logits, prior - joint / totals[:, None], 2)
        by_guessing = alone @ (((prior * likelihood).sum(axis=1) - 1 / n_classes) / totals)
        value = weights @ weights / WEIGHT_SPREAD**2 / 2 - np.log(totals).sum()
        return value, np.append(by_weights + weights / WEIGHT_SPREAD**2, by_guessing)

    def best(others: float | None, low: float, high: float) -> NDArray:
        bounds = [(0, None), *[(0, others)] * (len(logits) - 1), (low, high)]
        start = np.append(np.full(len(logits), 0.3), np.clip(0.05, low, high))
        return minimize(loss, start, jac=True, bounds=bounds).x

    # A forest learns the guesses along with the rest, so the kernel alone shows their least share.
    guessing = best(0, MIN_GUESSING, most_guessing)[-1] if alone.any() else 0
    point = best(None, guessing, most_guessing if alone.any() else 0)
    least, blind = loss(point)[0], loss(np.append(np.zeros(len(logits)), point[-1]))[0]
    listing = Listing.neutral(used, len(logits), float(point[-1]))
    return Calibration(point[:-1], intercepts, listing, (blind - least) / len(rows))
