"""The graph of each row's k nearest neighbours, and its normalised affinity N = D^-½ S D^-½."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from lalo.methods.geometry import blocks, k_means
from lalo.methods.support import Support
from lalo.methods.threads import ONE_BLAS_THREAD
from lalo.progress import Callback, report

TREE_MAX_FEATURES = 5  # up to here, a k-d tree is quick at any size
EXACT_MAX_WORK = 4e11
QUERY_ROWS = 5_000  # between two reports of progress
CELL_ROWS, CELLS_PER_ROW = 1_000, 20
PHASE = "Finding neighbours"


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

    def on_entries(self, support: Support) -> sparse.csr_array:
        """N between entries: two are linked if their rows are, and their class is the same."""

        def links(entries: NDArray) -> sparse.csr_array:
            part = self.affinity[support.rows[entries]][:, support.rows[entries]]
            indices = entries[part.indices].astype(np.int32), part.indptr.astype(np.int32)
            return sparse.csr_array((part.data, *indices), (len(entries), support.n_entries))

        by_class = sparse.vstack([links(entries) for entries in support.by_class], "csr")
        return by_class[np.argsort(np.concatenate(support.by_class))]


def is_approximate(n_rows: int, n_features: int) -> bool:
    costly = n_rows > 10_000 and n_rows**2 * (n_features + 60) > EXACT_MAX_WORK
    return costly and n_features > TREE_MAX_FEATURES


def nearest(X: NDArray, k: int, callback: Callback | None = None) -> tuple[NDArray, NDArray]:
    """Distances and row indices, rows × k, nearest first."""
    if is_approximate(*X.shape):
        found = _search_cells(X, k + 1, callback)
    else:
        found = _search(X, X, k + 1, callback)
    # The search's own distances lose digits between rows that are close.
    distances = np.empty(found.shape)
    for block in blocks(len(X), found.shape[1] * X.shape[1], 2**17):
        gaps = X[found[block]] - X[block, None]
        distances[block] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
    is_self = found == np.arange(len(X))[:, None]  # not by distance 0: real data has duplicates
    order = np.lexsort((found, distances, is_self))[:, :-1]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def _search(X: NDArray, queries: NDArray, n: int, callback: Callback | None = None) -> NDArray:
    """Each query's n nearest rows of X, nearest first."""
    algorithm = "kd_tree" if X.shape[1] <= TREE_MAX_FEATURES else "brute"
    index = NearestNeighbors(n_neighbors=n, algorithm=algorithm).fit(X)
    found = np.empty((len(queries), n), dtype=np.int32)
    for block in blocks(len(queries), 1, QUERY_ROWS):
        report(callback, PHASE, block.start, len(queries))
        with ONE_BLAS_THREAD:
            found[block] = index.kneighbors(queries[block], return_distance=False)
    return found


def _search_cells(X: NDArray, n: int, callback: Callback | None) -> NDArray:
    """An inverted file: each row is filed in its nearest k-means cells, and searches its first."""
    centres = k_means(X, max(1, len(X) // max(CELL_ROWS, 4 * n)), seed=0)
    cells = _search(centres, X, min(CELLS_PER_ROW, len(centres)), callback)
    # In each cell, the rows that are nearest to it come first.
    filed = np.argsort(cells.T.ravel(), kind="stable") % len(X)
    found = np.empty((len(X), n), dtype=np.int32)
    for cell, rows in enumerate(np.split(filed, np.cumsum(np.bincount(cells.ravel()))[:-1])):
        report(callback, PHASE, cell, len(centres))
        own = rows[cells[rows, 0] == cell]
        # Only a heap of near duplicates overfills a cell, and then any of them will do.
        among = rows[: 8 * cells.size // len(centres)] if len(rows) >= n else np.arange(len(X))
        near, queries = ((X[part] - centres[cell]).astype(np.float32) for part in (among, own))
        terms = np.vstack([-2 * near.T, np.einsum("ij,ij->i", near, near)])
        queries = np.pad(queries, ((0, 0), (0, 1)), constant_values=1)
        for block in blocks(len(own), len(among)):
            found[own[block]] = among[_smallest(queries[block] @ terms, n)]  # ‖b‖² − 2a·b
    return found


def _smallest(scores: NDArray, n: int) -> NDArray:
    """The columns of each row's n smallest scores. Those of the first columns rule most out."""
    first = np.argpartition(scores[:, : max(n, scores.shape[1] // 8)], n - 1)[:, :n]
    is_left = scores < np.take_along_axis(scores, first[:, -1:], 1)
    np.put_along_axis(is_left, first, True, 1)
    rows, columns = np.divmod(np.flatnonzero(is_left), scores.shape[1])
    ranked = columns[np.lexsort((scores[rows, columns], rows))]
    return ranked[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(n)]
