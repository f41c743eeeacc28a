"""The methods that ask a row's nearest neighbours."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from sklearn.preprocessing import normalize

from lalo.baselines.common import Baseline, neighbours
from lalo.messages import LaloError


@dataclass(repr=False, eq=False)
class PLKNN(Baseline):
    """Each of the k nearest rows votes for all its candidates, with weight 1 − d/Σd."""

    k: int = 10
    _: KW_ONLY
    scaling: str = "none"

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        self._search, self._candidates = neighbours(X, self.k), candidates
        return self._apply(None)

    def _apply(self, X: NDArray | None) -> NDArray:
        """None stands for the training rows, of which none is its own neighbour."""
        distances, rows = self._search.kneighbors(X)
        totals = distances.sum(axis=1, keepdims=True)
        weights = 1 - np.divide(distances, totals, out=np.zeros_like(distances), where=totals > 0)
        if rows.shape[1] == 1:  # the formula would silence the only neighbour
            weights[:] = 1
        return np.einsum("ik,ikc->ic", weights, self._candidates[rows])


@dataclass(repr=False, eq=False)
class IPAL(Baseline):
    """Rebuild each row from its neighbours, and propagate labels along those weights.

    At each step, the share ``alpha`` of a row's distribution comes from its neighbours.
    ``label_distributions_`` is the outcome, before the classes' mass is restored.
    """

    k: int = 10
    alpha: float = 0.95
    n_steps: int = 100
    _: KW_ONLY
    scaling: str = "none"

    def _weights(self, x: NDArray, near: NDArray) -> NDArray:
        return nnls(self._X[near].T, x, maxiter=50 * len(near))[0]

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        if not 0 <= self.alpha < 1:
            raise LaloError(f"alpha must be at least 0 and below 1, not {self.alpha!r}.")
        self._X, self._search = X.copy(), neighbours(X, self.k)
        W = self._search.kneighbors_graph()
        W.data = np.concatenate(list(map(self._weights, X, W.indices.reshape(len(X), -1))))
        W = normalize(W, "l1")
        F = start = candidates / candidates.sum(axis=1, keepdims=True)
        for _ in range(self.n_steps):
            F = (self.alpha * (W @ F) + (1 - self.alpha) * start) * candidates
            F /= F.sum(axis=1, keepdims=True)
        self.label_distributions_ = F
        scores = F * start.sum(axis=0) / np.maximum(F.sum(axis=0), 1e-300)
        self._labels = np.where(candidates, scores, -1).argmax(axis=1)
        return scores

    def _apply(self, X: NDArray) -> NDArray:
        """Minus the error left when only one class's neighbours rebuild the row."""
        errors = np.empty((len(X), len(self.classes_)))
        for row, near in enumerate(self._search.kneighbors(X)[1]):
            labels = self._labels[near]
            rebuilt = ((labels[:, None] == labels) * self._weights(X[row], near)) @ self._X[near]
            left = np.linalg.norm(X[row] - rebuilt, axis=1)
            # A class that no neighbour has comes last, also where all the weights are zero.
            errors[row] = 2 * left.max() + 1
            errors[row, labels] = left
        return -errors
