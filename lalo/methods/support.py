"""The entries of P that may be non-zero, and arithmetic on values stored at those entries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def informative(candidates: NDArray) -> NDArray:
    """The rows that rule out a class which some other row lists."""
    return candidates.sum(axis=1) < candidates.any(axis=0).sum()


@dataclass(frozen=True, eq=False)
class Support:
    """A rows × classes pattern in CSR order, with at least one entry in every row.

    A matrix on this pattern is a flat vector with one value per entry.
    """

    indptr: NDArray
    cols: NDArray
    n_classes: int

    @classmethod
    def from_mask(cls, mask: NDArray) -> "Support":
        return cls.of(sparse.csr_array(mask))

    @classmethod
    def of(cls, P: sparse.csr_array) -> "Support":
        return cls(P.indptr, P.indices, P.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_classes

    @property
    def n_entries(self) -> int:
        return len(self.cols)

    @cached_property
    def sizes(self) -> NDArray:
        return np.diff(self.indptr)

    @cached_property
    def rows(self) -> NDArray:
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.sizes)

    @cached_property
    def adding(self) -> sparse.csr_array:
        """Rows × entries. A product with it is several times as quick as ``np.bincount``."""
        return sparse.csr_array((np.ones(self.n_entries), np.arange(self.n_entries), self.indptr))

    @cached_property
    def by_class(self) -> list[NDArray]:
        """The entries of each class that has any, in row order."""
        order = np.argsort(self.cols, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.cols[order])) + 1)

    def uniform(self) -> NDArray:
        return np.repeat(1.0 / self.sizes, self.sizes)

    def gather(self, matrix: NDArray) -> NDArray:
        return matrix.flatten() if self.n_entries == matrix.size else matrix[self.rows, self.cols]

    def sparse(self, values: NDArray) -> sparse.csr_array:
        return sparse.csr_array((values, self.cols, self.indptr), shape=self.shape)

    def dense(self, values: NDArray) -> NDArray:
        return self.sparse(values).toarray()

    def row_sums(self, values: NDArray) -> NDArray:
        return self.adding @ values

    def normalised(self, weights: NDArray, otherwise: NDArray) -> NDArray:
        """Rows scaled to sum to 1. A row with no weight takes its values from ``otherwise``."""
        totals = self.row_sums(weights)[self.rows]
        return np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)

    def softmax(self, logs: NDArray) -> NDArray:
        weights = np.exp(logs - np.repeat(np.maximum.reduceat(logs, self.indptr[:-1]), self.sizes))
        return weights / np.repeat(self.row_sums(weights), self.sizes)

    def best(self, values: NDArray, tolerance: float = 1e-6) -> NDArray:
        """Each row's largest entry. Near ties go to the first class, so noise cannot decide."""
        top = np.maximum.reduceat(values, self.indptr[:-1])
        winners = np.flatnonzero(values >= np.repeat(top, self.sizes) - tolerance)
        return winners[np.searchsorted(winners, self.indptr[:-1])]

    def project(self, values: NDArray, near: NDArray) -> NDArray:
        """Project every row onto its simplex, by Michelot's method: no sorting, no padding.

        ``near`` is any P. It saves passes as far as it is 0 where the answer is.
        """

        def lowered(values: NDArray, active: NDArray) -> NDArray:
            level = (self.row_sums(values * active) - 1) / self.row_sums(active)
            return values - np.repeat(level, self.sizes)

        shifted = lowered(values, guess := near > 0)
        active = shifted > 0
        while not np.array_equal(active, guess):
            shifted = lowered(shifted, guess := active)
            active = active & (shifted > 0)
        return np.clip(shifted, 0, 1)
