"""The model step: kernel ridge regression with an intercept, which is linear in P: Q = HP."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from lalo.messages import LaloError
from lalo.methods.geometry import Axes, blocks, gaussian
from lalo.methods.learners import Matrix
from lalo.methods.support import Support
from lalo.threads import ONE_BLAS_THREAD

ModelStep = Callable[[NDArray], NDArray]

# OpenBLAS's threaded Cholesky crashes the process on large matrices (seen at 23,000 rows). The
# size depends on the processor, so this leaves a margin.
THREADED_MAX_ROWS = 14_000


@dataclass(frozen=True, eq=False)
class KernelPredictor:
    """Class scores for new rows: K(x, points)·weights + intercept."""

    origin: NDArray
    unit: float
    points: NDArray
    width: float
    weights: NDArray
    intercept: NDArray

    def predict(self, X: NDArray) -> NDArray:
        axes, result = Axes(self.origin, self.unit), np.zeros((len(X), self.weights.shape[1]))
        for block in blocks(len(X), len(self.points)) if len(self.points) else ():
            result[block] = gaussian(axes.apply(X[block]), self.points, self.width) @ self.weights
        return result + self.intercept


class Kernel(ABC):
    """A learner that is linear in P, so that leaving a row out has a closed form."""

    @abstractmethod
    def leverage(self) -> NDArray:
        """H's diagonal: the weight of a row's own distribution in its scores."""

    @abstractmethod
    def smooth(self, P: Matrix) -> NDArray:
        """HP for every class."""

    @abstractmethod
    def model_step(self, support: Support) -> ModelStep:
        """P ↦ HP, with both on the support's entries."""

    @abstractmethod
    def fit(self, P: Matrix) -> KernelPredictor: ...

    def held_out(self, P: Matrix) -> NDArray:
        """Leave-one-out scores: (Q − hP) / (1 − h), for the leverage h."""
        scores, leverage = self.smooth(P), np.minimum(self.leverage(), 1 - 1e-9)[:, None]
        for block in blocks(*P.shape):
            own = dense(P[block])
            scores[block] = (scores[block] - leverage[block] * own) / (1 - leverage[block])
        return scores


def dense(P: Matrix) -> NDArray:
    return P if isinstance(P, np.ndarray) else P.toarray()


def invert(matrix: NDArray, lam: float) -> NDArray:
    """Invert a symmetric positive definite matrix in place."""
    with ONE_BLAS_THREAD if len(matrix) > THREADED_MAX_ROWS else nullcontext():
        factor, info = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
        if info:
            raise LaloError(
                f"λ = {lam:g} is too small for this data: the model is singular. Raise λ."
            )
        inverse = lapack.dpotri(factor, lower=1, overwrite_c=1)[0].T
    for block in blocks(len(inverse), len(inverse)):
        corner = inverse[block, block]
        corner[:] = np.triu(corner) + np.triu(corner, 1).T
        inverse[block.stop :, block] = inverse[block, block.stop :].T
    return inverse


class ExactKernel(Kernel):
    """H as one dense matrix.

    With G = (K + λI)⁻¹ and u = G1, the dual weights are CP for C = G − uuᵀ/1ᵀu, the intercept is
    uᵀP/1ᵀu, and H = I − λC.
    """

    def __init__(self, X: NDArray, axes: Axes, width: float, lam: float) -> None:
        m = len(X)
        self.X, self.axes, self.width, self.lam = X, axes, width, lam
        H = np.empty((m, m))
        for block in blocks(m, m):
            H[block] = gaussian(X[block], X, width)
        np.fill_diagonal(H, 1 + lam)
        H = invert(H, lam)
        u = H.sum(axis=1)
        self.mean_weights = u / u.sum()
        for block in blocks(m, m):
            H[block] = lam * (np.outer(u[block], self.mean_weights) - H[block])
        H.flat[:: m + 1] += 1
        self.H = H

    def leverage(self) -> NDArray:
        return self.H.diagonal()

    def model_step(self, support: Support) -> ModelStep:
        # A class's column of P is zero outside the rows that list it, so only that block of H
        # matters. With small sets, all the blocks together are much smaller than H.
        if sum(len(entries) ** 2 for entries in support.by_class) > min(2 * self.H.size, 2**26):
            return lambda values: support.gather(self.H @ support.dense(values))
        parts = [(e, self.H[np.ix_(support.rows[e], support.rows[e])]) for e in support.by_class]

        def step(values: NDArray) -> NDArray:
            result = np.empty_like(values)
            for entries, part in parts:
                result[entries] = part @ values[entries]
            return result

        return step

    def smooth(self, P: Matrix) -> NDArray:
        return (P.T @ self.H).T

    def fit(self, P: Matrix) -> KernelPredictor:
        coef = (dense(P) - self.smooth(P)) / self.lam
        return KernelPredictor(*self.axes, self.X, self.width, coef, P.T @ self.mean_weights)
