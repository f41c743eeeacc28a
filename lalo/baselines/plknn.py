"""PL-KNN (Hüllermeier and Beringer, 2006)."""

import numpy as np
from numpy.typing import NDArray

from lalo.baselines.common import Baseline, neighbours


class PLKNN(Baseline):
    """Each of the k nearest rows votes for all its candidates, with weight 1 − d/Σd."""

    def __init__(self, k: int = 10, *, scaling: str = "none") -> None:
        self.k = k
        self.scaling = scaling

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
