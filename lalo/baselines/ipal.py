"""IPAL, instance-based partial label learning (Zhang and Yu, 2015)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import nnls

from lalo.baselines.common import Baseline, Neighbours
from lalo.errors import LaloError
from lalo.methods.geometry import blocks


class IPAL(Baseline):
    """Rebuild each row from its neighbours, and propagate labels along those weights.

    Parameters
    ----------
    k : int, default=10
    alpha : float, default=0.95
        The share of a row's distribution that comes from its neighbours at each step.
    n_steps : int, default=100
    scaling : {"none", "standard", "recommended"}, default="none"

    Attributes
    ----------
    label_distributions_ : ndarray of shape (rows, classes)
        After propagation, before the classes' mass is restored.
    """

    def __init__(
        self, k: int = 10, alpha: float = 0.95, n_steps: int = 100, *, scaling: str = "none"
    ) -> None:
        self.k = k
        self.alpha = alpha
        self.n_steps = n_steps
        self.scaling = scaling

    def _weights(self, X: NDArray, rows: NDArray) -> NDArray:
        if not rows.shape[1]:
            return np.empty(rows.shape)
        known = self._neighbours.X
        return np.array(
            [
                nnls(known[near].T, x, maxiter=50 * len(near))[0]
                for x, near in zip(X, rows, strict=True)
            ]
        )

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        if not 0 <= self.alpha < 1:
            raise LaloError(f"alpha must be at least 0 and below 1, not {self.alpha!r}.")
        self._neighbours = Neighbours(X, self.k)
        rows = self._neighbours.of()[1]
        weights = self._weights(X, rows)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        W = sparse.csr_array(
            (weights.ravel(), rows.flatten(), np.arange(len(X) + 1) * rows.shape[1]),
            (len(X), len(X)),
        )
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
        rows = self._neighbours.of(X)[1]
        weights, labels = self._weights(X, rows), self._labels[rows]
        errors = np.empty(rows.shape)
        for block in blocks(len(X), rows.shape[1] * X.shape[1]):
            same = labels[block, :, None] == labels[block, None, :]
            rebuilt = (same * weights[block, None, :]) @ self._neighbours.X[rows[block]]
            errors[block] = np.linalg.norm(X[block, None] - rebuilt, axis=2)
        # A class that no neighbour has comes last, also where all the weights are zero.
        scores = np.repeat(-2 * errors.max(axis=1, keepdims=True) - 1, len(self.classes_), axis=1)
        np.put_along_axis(scores, labels, -errors, axis=1)
        return scores
