"""The neighbour graph and its normalised affinity N = D^-½ S D^-½."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.neighbours import nearest
from lalo.methods.support import Support
from lalo.progress import Callback


@dataclass(frozen=True, eq=False)
class Graph:
    neighbours: NDArray
    distances: NDArray
    affinity: sparse.csr_array

    @classmethod
    def build(cls, X: NDArray, k: int, callback: Callback | None = None) -> "Graph":
        m = len(X)
        if k == 0:
            return cls(np.empty((m, 0), dtype=np.int32), np.empty((m, 0)), sparse.csr_array((m, m)))
        distances, neighbours = nearest(X, k, callback)
        sigma = distances[:, -1].mean() or 1.0  # 0 when every row has k duplicates
        weights = np.exp(-((distances / sigma) ** 2))
        S = sparse.csr_array(
            (weights.flatten(), neighbours.flatten(), np.arange(m + 1) * k), (m, m)
        )
        S = S + S.T
        # A far outlier's weights underflow to 0, which leaves it without neighbours.
        degrees = S.sum(axis=1)
        scale = sparse.diags_array(np.where(degrees > 0, degrees, np.inf) ** -0.5)
        return cls(neighbours, distances.astype(np.float32), sparse.csr_array(scale @ S @ scale))

    @property
    def nbytes(self) -> int:
        return int(2 * self.neighbours.nbytes + 2 * self.affinity.data.nbytes)

    def averaging(self) -> sparse.csr_array:
        """The weighted mean of each row's neighbours."""
        totals = self.affinity.sum(axis=1)
        return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ self.affinity

    def on_entries(self, support: Support) -> sparse.csr_array:
        """N between entries: two are linked if their rows are, and their class is the same."""
        parts = [self.affinity[support.rows[e]][:, support.rows[e]] for e in support.by_class]
        counts = np.zeros(support.n_entries + 1, dtype=np.int64)
        for entries, part in zip(support.by_class, parts, strict=True):
            counts[entries + 1] = np.diff(part.indptr)
        index = np.int32 if counts.sum() + len(counts) < 2**31 else np.int64
        indptr = np.cumsum(counts).astype(index)
        weights, columns = np.empty(indptr[-1]), np.empty(indptr[-1], dtype=index)
        for entries, part in zip(support.by_class, parts, strict=True):
            at = np.repeat(indptr[entries] - part.indptr[:-1], np.diff(part.indptr)) + np.arange(
                part.nnz
            )
            weights[at], columns[at] = part.data, entries[part.indices]
        return sparse.csr_array((weights, columns, indptr), (support.n_entries,) * 2)
