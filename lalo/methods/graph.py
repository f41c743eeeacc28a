"""The graph of each row's k nearest neighbours, and its normalised affinity N = D^-½ S D^-½."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import KDTree

from lalo.methods.geometry import CACHE_CELLS, blocks, fill, k_means
from lalo.methods.support import Support
from lalo.progress import Callback
from lalo.threads import in_threads

TREE_MAX_FEATURES = 5  # up to here, a k-d tree is quick at any size
EXACT_MAX_WORK = 4e11
QUERY_ROWS = 1_000  # for one thread at a time
CELL_ROWS, CELLS_PER_ROW = 400, 20
FAR = 1e30  # for the places in a bundle that hold no row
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
        starts = np.arange(m + 1, dtype=np.int32) * k
        S = sparse.csr_array((weights.ravel(), neighbours.flatten(), starts), (m, m))
        S = S + S.T
        # A far outlier's weights underflow to 0, which leaves it without neighbours.
        degrees = S.sum(axis=1)
        scale = np.where(degrees > 0, degrees, np.inf) ** -0.5
        S.data *= np.repeat(scale, np.diff(S.indptr))
        S.data *= scale[S.indices]
        return cls(neighbours, distances.astype(np.float32), S)

    def on_entries(self, support: Support) -> sparse.csr_array:
        """N between entries: two are linked if their rows are, and their class is the same."""

        def links(entries: NDArray) -> sparse.csr_array:
            part = self.affinity[support.rows[entries]][:, support.rows[entries]]
            indices = entries[part.indices].astype(np.int32), part.indptr.astype(np.int32)
            return sparse.csr_array((part.data, *indices), (len(entries), support.n_entries))

        by_class = sparse.vstack(in_threads(links, support.by_class), "csr")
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

    def measure(block: slice) -> NDArray:
        gaps = X.take(found[block], axis=0) - X[block, None]
        return np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))

    # The search's own distances lose digits between rows that are close.
    distances = fill(np.empty(found.shape), measure, (k + 1) * X.shape[1])
    is_self = found == np.arange(len(X))[:, None]  # not by distance 0: real data has duplicates
    order = np.lexsort((found, distances, is_self))[:, :-1]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def _search(X: NDArray, queries: NDArray, n: int, callback: Callback | None) -> NDArray:
    """Each query's n nearest rows of X, nearest first."""
    tree = KDTree(X) if X.shape[1] <= TREE_MAX_FEATURES else None
    search = partial(tree.query, k=n, return_distance=False) if tree else _exhaustive(X, n)
    parts = (queries[block] for block in blocks(len(queries), 1, QUERY_ROWS))
    return np.vstack(in_threads(search, parts, callback, PHASE), dtype=np.int32)


def _search_cells(X: NDArray, n: int, callback: Callback | None) -> NDArray:
    """An inverted file: each row is filed in its nearest k-means cells, and searches its first."""
    X = X.astype(np.float32)
    centres = k_means(X, max(1, len(X) // max(CELL_ROWS, 4 * n)), seed=0).astype(np.float32)
    cells = _search(centres, X, min(CELLS_PER_ROW, len(centres)), callback).astype(np.uint16)
    # In each cell, the rows that are nearest to it come first.
    filed = (np.argsort(cells.T.ravel(), kind="stable") % len(X)).astype(np.int32)
    filed_in = np.split(filed, np.cumsum(np.bincount(cells.ravel()))[:-1])
    found, first = np.empty((len(X), n), dtype=np.int32), cells[:, 0].copy()

    def search(cell: int) -> None:
        own, rows = filed_in[cell][first[filed_in[cell]] == cell], filed_in[cell]
        # Only a heap of near duplicates overfills a cell, and then any of them will do.
        among = rows[: 4 * cells.size // len(centres)] if len(rows) >= n else np.arange(len(X))
        near, queries = (X.take(part, axis=0) - centres[cell] for part in (among, own))
        found[own] = among[_exhaustive(near, n)(queries)]

    in_threads(search, range(len(filed_in)), callback, PHASE)
    return found


def _exhaustive(X: NDArray, n: int) -> Callable[[NDArray], NDArray]:
    """A search that ranks the rows b of X by ‖b‖² − 2a·b, for each query a.

    The rows are dealt into bundles. The n best lie in the n bundles with the lowest minima, and
    taking minima is many times quicker than ranking.
    """
    depth = int(np.sqrt(len(X) / n) / 2) + 1
    width = -(-len(X) // depth)
    terms = np.zeros((depth * width, X.shape[1] + 1), dtype=X.dtype)
    terms[: len(X), :-1], terms[: len(X), -1] = X, np.einsum("ij,ij->i", X, X)
    terms[len(X) :, -1] = FAR

    def search(queries: NDArray) -> NDArray:
        found = np.empty((len(queries), n), dtype=np.int32)
        queries = np.pad(-2 * queries, ((0, 0), (0, 1)), constant_values=1)
        for block in blocks(len(queries), len(terms), CACHE_CELLS):
            scores = (queries[block] @ terms.T).reshape(-1, depth, width)
            bundles = np.argpartition(scores.min(axis=1), n - 1)[:, :n]
            lines = np.arange(len(scores))[:, None]
            best = scores[lines, :, bundles].reshape(len(lines), -1).argsort()[:, :n]
            at, level = np.divmod(best, depth)
            found[block] = level * width + bundles[lines, at]
        return found

    return search
