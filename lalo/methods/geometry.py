"""Distances and the Gaussian kernel, computed in blocks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.threads import in_threads

BLOCK_CELLS, CACHE_CELLS = 2**20, 2**18  # the latter stay in the processor's cache
MANY_CLASSES, LEAST_SHARE = 100, 1e-3


def blocks(n_rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Runs of rows that hold about ``cells`` numbers each."""
    size = max(32, cells // max(width, 1))
    return (slice(at, min(at + size, n_rows)) for at in range(0, n_rows, size))


def fill(out: NDArray, function: Callable[[slice], NDArray], width: int = 0) -> NDArray:
    """Set each block of rows to its ``function``, so that nothing else has the size of ``out``."""

    def write(block: slice) -> None:
        out[block] = function(block)

    in_threads(write, blocks(len(out), width or out.shape[1], CACHE_CELLS))
    return out


def sample_rows(n_rows: int, size: int, seed: int) -> NDArray:
    """A seeded sample in random order. A smaller sample is the start of a larger one."""
    return np.random.default_rng(seed).permutation(n_rows)[:size]


class Axes(NamedTuple):
    """A shift and a change of unit, neither of which changes LALO's answer.

    They keep ‖a‖² + ‖b‖² − 2a·b accurate for data far from the origin, and finite for huge
    values. The origin is a median, because one far outlier would drag a mean away from all rows.
    """

    origin: NDArray
    unit: float

    @classmethod
    def of(cls, X: NDArray) -> "Axes":
        origin = np.median(X[:: max(1, len(X) // 2000)] / 2, axis=0) * 2
        reach = np.maximum(X.max(axis=0) / 2 - origin / 2, origin / 2 - X.min(axis=0) / 2).max()
        return cls(origin, float(np.ldexp(1.0, min(int(np.frexp(reach)[1]), 1023))))

    def apply(self, X: NDArray) -> NDArray:
        with np.errstate(over="ignore"):
            moved = X / 2
            moved -= self.origin / 2
            moved /= self.unit
        return np.clip(moved, -1e100, 1e100, out=moved)


def squared_distances(A: NDArray, B: NDArray) -> NDArray:
    result = (-2 * A) @ B.T
    result += np.einsum("ij,ij->i", A, A)[:, None]
    result += np.einsum("ij,ij->i", B, B)
    return np.maximum(result, 0, out=result)


def gaussian(A: NDArray, B: NDArray, width: float) -> NDArray:
    """exp(−d² / (2·width²)) between the rows of A and of B, in their own precision."""
    result = squared_distances(A, B)
    result *= -0.5 / width**2
    return np.exp(result, out=result)


def mean_distance(X: NDArray) -> float:
    """σ′: the mean distance between two different rows, or 1 where all rows are the same."""
    total = 0.0
    for block in blocks(len(X), len(X), BLOCK_CELLS // 4):
        distances = np.sqrt(squared_distances(X[block], X[block.start :]))
        own = block.stop - block.start
        total += np.triu(distances[:, :own], 1).sum() + distances[:, own:].sum()
    return float(2 * total / (len(X) * (len(X) - 1))) if total > 1e-100 else 1.0


def k_means(X: NDArray, n_centres: int, seed: int) -> NDArray:
    """Sampled rows, moved by two of Lloyd's steps.

    scikit-learn's adds up in the order that its threads finish, so fits would not repeat exactly.
    """
    pool = X[sample_rows(len(X), 20 * n_centres, seed)].astype(np.float32)
    centres, parts = pool[:n_centres].copy(), list(blocks(len(pool), n_centres))
    for _ in range(2 if n_centres < len(X) else 0):
        nearest = np.concatenate([squared_distances(pool[b], centres).argmin(1) for b in parts])
        sizes = np.bincount(nearest, minlength=n_centres)
        centres[sizes > 0] = sum_by(nearest, pool, n_centres)[sizes > 0] / sizes[sizes > 0, None]
    return centres.astype(float)


def one_hot(keys: NDArray, size: int) -> sparse.csr_array:
    return sparse.eye_array(size, format="csr", dtype=np.float32)[keys]


def sum_by(keys: NDArray, values: NDArray, size: int) -> NDArray:
    """The sum of the rows of ``values`` that have each key."""
    return one_hot(keys, size).T @ values


def thinned(P: NDArray, many: int = MANY_CLASSES) -> NDArray | sparse.csr_array:
    """With many classes, only the shares that count, so that products with P stay small."""
    if P.shape[1] < many:
        return P
    rows, columns = np.nonzero(P >= LEAST_SHARE)
    return sparse.csr_array((P[rows, columns], (rows, columns)), P.shape)
