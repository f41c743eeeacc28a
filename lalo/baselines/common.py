"""What the comparison methods share: scaling, and labelling the training rows."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from sklearn.neighbors import NearestNeighbors

from lalo.messages import LaloError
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


def neighbours(X: NDArray, k: int) -> NearestNeighbors:
    require_positive(whole=True, k=k)
    if len(X) == 1:
        raise LaloError("1 sample has no neighbours. Give at least two rows.")
    return NearestNeighbors(n_neighbors=min(k, len(X) - 1)).fit(X.copy())


def minimised(loss: Callable, start: NDArray, steps: int) -> tuple[NDArray, int]:
    """L-BFGS over a matrix, and the steps it took. ``loss`` gives the value and the gradient."""

    def flat_loss(flat: NDArray) -> tuple[float, NDArray]:
        value, gradient = loss(flat.reshape(start.shape))
        return value, gradient.ravel()

    options = {"maxiter": steps}
    found = minimize(flat_loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape), max(1, found.nit)
