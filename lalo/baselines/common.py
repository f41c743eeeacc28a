"""What the comparison methods share: scaling, and labelling the training rows."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import NearestNeighbors

from lalo.errors import LaloError
from lalo.methods.base import PartialLabelClassifier
from lalo.methods.scaling import Scaling


class Baseline(PartialLabelClassifier):
    """A subclass provides ``_learn``, which returns the training rows' scores, and ``_apply``."""

    scaling: str

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        raise NotImplementedError

    def _apply(self, X: NDArray) -> NDArray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from a candidate matrix, a sequence of label collections, or ordinary labels."""
        features, candidates = self._fit_input(X, y)
        self._scaling = Scaling.fit(features, self.scaling)
        scores = self._learn(self._scaling.apply(features), candidates)
        self.transduction_ = self.classes_[np.where(candidates, scores, -np.inf).argmax(axis=1)]
        return self

    def _scores(self, X: NDArray) -> NDArray:
        return self._apply(self._scaling.apply(X))


def require_positive(whole: bool = False, **values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Integral if whole else Real) or not 0 < float(value) < np.inf:
            raise LaloError(f"{name} must be a positive {'whole ' * whole}number, not {value!r}.")


def with_intercept(X: NDArray) -> NDArray:
    return np.column_stack([np.ones(len(X)), X])


class Neighbours:
    """The k nearest training rows. A training row is never its own neighbour."""

    def __init__(self, X: NDArray, k: int) -> None:
        require_positive(whole=True, k=k)
        self.X, self.k = X.copy(), k
        self.search = NearestNeighbors().fit(self.X)

    def of(self, X: NDArray | None = None) -> tuple[NDArray, NDArray]:
        """Distances and indices for new rows, or for the training rows if none are given."""
        k = min(self.k, len(self.X) - (X is None))
        if k == 0:
            return np.empty((1, 0)), np.empty((1, 0), dtype=int)
        return self.search.kneighbors(X, k)
