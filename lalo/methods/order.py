"""What the order of the classes adds: false candidates lie near the truth, and near misses count.

Classes are at the places 0, 1, 2, and so on. Whether guesses run high or low cannot be told from
the sets alone, so they are taken to scatter evenly to both sides.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.learners.kernel import Kernel
from lalo.methods.support import Support

ROUNDS = 8  # the spreads have settled by then
TAILS = 4.0  # a Student's t with these degrees of freedom, since some guesses are wild
LEAST_SPREAD = 0.1  # in places
# What a miss by the usual spread costs in the target: if the false candidates lie anywhere, and in
# addition if all are near the truth. The latter shrinks as the features tell single classes apart.
COST, COST_WHEN_NEAR = 0.15, 2.5
BLURS = (0.5, 1, 2, 4, 8, 16, 32)  # in places
SAMPLE_ROWS = 5_000


def distances(n_classes: int) -> NDArray:
    places = np.arange(n_classes)
    return np.abs(places[:, None] - places)


def _blur(n_classes: int, width: float) -> NDArray:
    """Averages over the classes nearby, when it multiplies a row of scores from the right."""
    weights = np.exp(-0.5 * (distances(n_classes) / width) ** 2)
    return weights / weights.sum(axis=0)


class Scatter:
    """The ``posterior`` on the support, and how widely false candidates scatter, estimated in turn.

    ``learner`` adds the place that the other rows predict.
    """

    def __init__(self, support: Support, candidates: NDArray, learner: Kernel) -> None:
        self.support, self.learner = support, learner
        used = np.flatnonzero(candidates.any(axis=0))  # one that only the truth names has no place
        n_classes, gaps, candidates = len(used), distances(len(used)), candidates[:, used]
        support = Support(support.indptr, np.searchsorted(used, support.cols), n_classes)
        sizes = candidates.sum(axis=1)
        listed = sparse.csr_array(candidates & (sizes < n_classes)[:, None], dtype=float)
        # The guesses about one row err together, so several count as much as their square root.
        worth = (1 / np.sqrt(np.maximum(sizes - 1, 1)))[support.rows]
        posterior = support.normalised(support.gather(candidates).astype(float), support.uniform())
        near, listings = np.full(gaps.shape, 0.5), listed.sum(axis=0) + 1
        for _ in range(ROUNDS):
            guesses = (support.sparse(posterior).T @ listed).toarray() * (gaps > 0)  # truth × guess
            near_share = ((guesses * near).sum() + 1) / (guesses.sum() + 2)
            spread = (guesses * near * gaps).sum() / ((guesses * near).sum() + 1) + LEAST_SPREAD
            scatter = (1 + (gaps / spread) ** 2 / TAILS) ** (-(TAILS + 1) / 2) * (gaps > 0)
            scatter *= near_share / scatter.sum(axis=1, keepdims=True)
            chances = scatter + (1 - near_share) / (n_classes - 1)
            near = scatter / chances
            logs = worth * support.gather(listed @ (np.log(chances) * (gaps > 0)).T)
            # To list a class more than those around it, such as a round age, is a guesser's habit.
            blur, masses = _blur(n_classes, spread), np.bincount(support.cols, posterior, n_classes)
            prior = np.log(masses @ blur + 1) - near_share * np.log(listings / (listings @ blur))
            logs += prior[support.cols]
            logs += _by_features(support, posterior, learner)
            posterior = support.softmax(logs)
        self.posterior, self.near_share = posterior, near_share
        self.misses = support.gather(support.sparse(posterior) @ gaps) / spread

    def bonus(self, first: NDArray) -> NDArray:
        """Minus each entry's expected miss, on the scale of targets. ``first`` is stage 1's P."""
        scores = self.support.gather(self.learner.held_out(self.support.sparse(first)))
        clarity = float(np.clip(first @ scores / (first @ first), 0, 1))
        return -(COST + COST_WHEN_NEAR * self.near_share * (1 - clarity)) * self.misses


def _by_features(support: Support, posterior: NDArray, learner: Kernel) -> NDArray:
    means = support.row_sums(posterior * support.cols)
    errors = (support.cols - learner.held_out(means[:, None])[support.rows, 0]) ** 2
    return -0.5 * errors / (posterior @ errors / support.shape[0] + LEAST_SPREAD**2)


def best_blur(P: sparse.csr_array, scores: NDArray) -> NDArray:
    """Let near classes support each other, as far as that brings held-out ``scores`` nearer P."""
    used, rows = np.unique(P.indices), slice(None, None, max(1, len(scores) // SAMPLE_ROWS))
    n_classes, scores = len(used), scores[rows][:, used]
    misses = P[rows][:, used] @ distances(n_classes)

    def error(blur: NDArray) -> float:
        return misses[np.arange(len(misses)), (scores @ blur).argmax(axis=1)].sum()

    blurs = (_blur(n_classes, width) for width in BLURS if width < n_classes / 4)
    blur = np.eye(P.shape[1])
    blur[np.ix_(used, used)] = min((np.eye(n_classes), *blurs), key=error)
    return blur
