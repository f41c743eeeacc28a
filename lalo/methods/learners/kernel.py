"""The model step: kernel ridge regression with an intercept, which is linear in P: Q = HP.

For many rows, a Nyström approximation has nothing of size rows × rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.linalg import lapack

from lalo.messages import LaloError
from lalo.methods.geometry import CACHE_CELLS, Axes, blocks, fill, gaussian, k_means, sample_rows
from lalo.methods.learners import Matrix
from lalo.methods.support import Support
from lalo.progress import Callback, report
from lalo.threads import ONE_BLAS_THREAD, in_threads

ModelStep = Callable[[NDArray], NDArray]

# OpenBLAS's threaded Cholesky crashes the process on large matrices (seen at 23,000 rows). The
# size depends on the processor, so this leaves a margin.
THREADED_MAX_ROWS = 14_000
# Keeps the landmarks' kernel invertible, and its inverse root tame enough for single precision.
JITTER = 1e-5
CHUNK_CELLS = 2**21
PROBE_RANK = 500
DENSE_SPEED = 20  # a dense product does this many multiply-adds in the time of one sparse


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


def class_landmarks(X: NDArray, candidates: NDArray, most: int) -> NDArray:
    """For each class, the rarest first, a point in its direction and as far out as a typical row.

    Sampled landmarks miss small classes. With more classes than features, those then lose their
    rows to large ones, because only the kernel's finer terms tell them apart.
    """
    step = max(1, len(X) // 100_000)
    centre, shares = X[::step].mean(axis=0), sparse.csr_array(candidates[::step], dtype=float)
    rows, shares = X[::step] - centre, shares / shares.sum(axis=1)[:, None]
    directions, mass = shares.T @ rows, shares.sum(axis=0)
    lengths = np.linalg.norm(directions, axis=1)
    chosen = [at for at in np.argsort(mass, kind="stable") if lengths[at] > 1e-100][:most]
    radius = np.median(np.linalg.norm(rows, axis=1))
    return centre + radius * directions[chosen] / lengths[chosen, None]


def _whitening(landmarks: NDArray, width: float) -> NDArray:
    kernel = gaussian(landmarks, landmarks, width)
    np.fill_diagonal(kernel, 1 + JITTER)
    with ONE_BLAS_THREAD:  # SciPy's threads would fight NumPy's, which are still spinning
        root = linalg.cholesky(kernel, lower=True, overwrite_a=True, check_finite=False)
        return linalg.lapack.dtrtri(root, lower=1, overwrite_c=1)[0]


def unexplained(X: NDArray, width: float, seed: int) -> float:
    """The share of the kernel that a few sampled landmarks miss, measured on other rows."""
    landmarks, rows = np.split(X[sample_rows(len(X), PROBE_RANK + 200, seed)], [PROBE_RANK])
    features = gaussian(rows, landmarks, width) @ _whitening(landmarks, width).T
    return float(1 - (features**2).sum(axis=1).mean())


class Basis:
    """Features Φ with K ≈ ΦΦᵀ, centred, in single precision, and ΦᵀΦ. None of it depends on λ."""

    def __init__(
        self,
        X: NDArray,
        candidates: NDArray,
        width: float,
        rank: int,
        seed: int,
        callback: Callback | None,
    ) -> None:
        self.width = width
        by_class = class_landmarks(X, candidates, rank // 3 if rank < len(X) else 0)
        self.landmarks = np.vstack([by_class, k_means(X, rank - len(by_class), seed)])
        self.whitening = _whitening(self.landmarks, width)
        whitening = self.whitening.T.astype(np.float32)
        # In units of the width, single precision stays clear of underflow.
        landmarks = (self.landmarks / width).astype(np.float32)
        self.features = np.empty((len(X), rank), dtype=np.float32)

        def whiten(block: slice) -> None:
            kernel = gaussian((X[block] / width).astype(np.float32), landmarks, 1.0)
            for band in blocks(rank, 1, 128):  # the whitening is triangular: skip its zeros
                self.features[block, band] = kernel[:, : band.stop] @ whitening[: band.stop, band]

        in_threads(whiten, blocks(len(X), rank, 2 * CACHE_CELLS), callback, "Building the kernel")
        self.mean = self.features.mean(axis=0, dtype=float).astype(np.float32)
        self.features -= self.mean
        self.gram = np.zeros((rank, rank))
        for block in blocks(len(X), rank, CHUNK_CELLS):
            report(callback, "Building the kernel", block.start, len(X))
            self.gram += self.features[block].T @ self.features[block]
        explained = np.trace(self.gram) / len(X) + self.mean @ self.mean
        self.unexplained = max(0.0, 1 - float(explained))


class LowRankKernel(Kernel):
    """Ridge regression on a ``Basis``: H = Φ(ΦᵀΦ + λI)⁻¹Φᵀ + 11ᵀ/m."""

    def __init__(self, basis: Basis, axes: Axes, lam: float) -> None:
        self.basis, self.axes = basis, axes
        # Below this, λ would be lost in the rounding of a single-precision ΦᵀΦ.
        lam = max(lam, 1e-8 * float(np.trace(basis.gram)))
        self.inverse = invert(basis.gram + lam * np.eye(len(basis.gram)), lam)

    def leverage(self) -> NDArray:
        """The mean leverage for every row. Each row's own would cost as much as the basis did."""
        m = len(self.basis.features)
        return np.full(m, (np.vdot(self.inverse, self.basis.gram) + 1) / m)

    def _weights(self, P: Matrix) -> tuple[NDArray, NDArray]:
        features = self.basis.features

        def moment(block: slice) -> NDArray:
            part: Any = P[block].astype(np.float32)
            if sparse.issparse(part) and DENSE_SPEED * part.nnz > np.prod(part.shape):
                part = part.toarray()
            return part.T @ features[block]

        parts = blocks(len(features), 1, max(CHUNK_CELLS // features.shape[1], 8 * P.shape[1]))
        moments = np.sum(in_threads(moment, parts), axis=0, dtype=float)
        return self.inverse @ moments.T, np.asarray(P.sum(axis=0)) / len(features)

    def model_step(self, support: Support) -> ModelStep:
        features = self.basis.features
        few_entries = 25 * support.n_entries < np.prod(support.shape)

        def step(values: NDArray) -> NDArray:
            if not few_entries:
                return support.gather(self.smooth(support.sparse(values))).astype(float)
            weights, means = self._weights(support.sparse(values))
            weights = np.ascontiguousarray(weights.T, dtype=np.float32)
            result = means[support.cols]
            for entries in support.by_class:
                for block in blocks(len(entries), features.shape[1], 2**16):
                    at = entries[block]
                    result[at] += features[support.rows[at]] @ weights[support.cols[at[0]]]
            return result

        return step

    def smooth(self, P: Matrix) -> NDArray:
        weights, means = (part.astype(np.float32) for part in self._weights(P))
        features, result = self.basis.features, np.empty(P.shape, dtype=np.float32)
        return fill(result, lambda rows: (weights.T @ features[rows].T).T + means)

    def fit(self, P: Matrix) -> KernelPredictor:
        weights, means = self._weights(P)
        basis = self.basis
        coef = basis.whitening.T @ weights
        intercept = means - basis.mean @ weights
        return KernelPredictor(*self.axes, basis.landmarks, basis.width, coef, intercept)
