"""Each row's k nearest other rows: exact while that is cheap, then approximate, with faiss."""

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from lalo.methods.geometry import blocks
from lalo.methods.inverted_file import PHASE, search_cells
from lalo.methods.threads import ONE_BLAS_THREAD, threads
from lalo.progress import Callback, report

SMALL = 4_000
TREE_MAX_FEATURES = 5
EXACT_MAX_WORK = 4e11
GROUP = 32


def is_approximate(n_rows: int, n_features: int) -> bool:
    costly = n_rows > 10_000 and n_rows**2 * (n_features + 60) > EXACT_MAX_WORK
    return costly and n_features > TREE_MAX_FEATURES


def nearest(X: NDArray, k: int, callback: Callback | None = None) -> tuple[NDArray, NDArray]:
    """Distances and row indices, rows × k, nearest first."""
    rows = np.arange(len(X))
    if is_approximate(*X.shape):
        return _measured(X, rows, approximate(X, k + 1, callback))
    if len(X) <= max(SMALL, 2 * GROUP * k) or X.shape[1] <= TREE_MAX_FEATURES:
        return _measured(X, rows, exact(X, X, k + 1))
    distances, found = _measured(X, rows, _single_precision(X, k + 1, callback))
    # Single precision cannot rank neighbours that are this close, relative to the row's length.
    blurred = distances[:, -1] < np.maximum(0.01 * np.linalg.norm(X, axis=1), 1e-15)
    if (redo := np.flatnonzero(blurred & (distances[:, -1] > 0))).size:
        distances[redo], found[redo] = _measured(X, redo, exact(X, X[redo], k + 1))
    return distances, found


def _measured(X: NDArray, rows: NDArray, found: NDArray) -> tuple[NDArray, NDArray]:
    """Drop each row from its own list, and sort the rest by distances that lose no digits."""
    is_self = found == rows[:, None]  # by index, not by distance 0: real data has duplicates
    distances = np.empty(found.shape)
    for block in blocks(len(rows), found.shape[1] * X.shape[1], 2**17):
        gaps = X[found[block]]
        gaps -= X[rows[block], None]
        distances[block] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
    order = np.lexsort((found, distances, is_self))[:, :-1]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1).astype(
        np.int32
    )


def exact(X: NDArray, queries: NDArray, n: int) -> NDArray:
    algorithm = "kd_tree" if X.shape[1] <= TREE_MAX_FEATURES else "brute"
    search = NearestNeighbors(n_neighbors=n, algorithm=algorithm).fit(X)
    with ONE_BLAS_THREAD:
        return search.kneighbors(queries, return_distance=False)


def approximate(X: NDArray, n: int, callback: Callback | None = None) -> NDArray:
    found = search_cells(X, n, callback)
    if (short := np.flatnonzero((found < 0).any(axis=1))).size:
        found[short] = exact(X, X[short], n)
    return found


def _single_precision(X: NDArray, n: int, callback: Callback | None) -> NDArray:
    """Brute force, several times faster than scikit-learn's.

    The n nearest rows lie in the n groups with the smallest minima, so only those are searched.
    """
    n_groups = -(-len(X) // GROUP)
    targets = np.zeros((X.shape[1] + 1, GROUP * n_groups), dtype=np.float32)
    targets[:-1, : len(X)] = -2 * X.T
    targets[-1] = 1e30  # the padding is never near
    targets[-1, : len(X)] = np.einsum("ij,ij->i", X, X)
    queries = np.pad(X.astype(np.float32), ((0, 0), (0, 1)), constant_values=1)

    def search(block: slice) -> NDArray:
        scores = queries[block] @ targets
        groups = np.argpartition(scores.reshape(-1, GROUP, n_groups).min(axis=1), n - 1)[:, :n]
        near = (groups[:, :, None] + n_groups * np.arange(GROUP)).reshape(len(scores), -1)
        best = np.argpartition(np.take_along_axis(scores, near, 1), n - 1)[:, :n]
        return np.take_along_axis(near, best, 1)

    parts, found = list(blocks(len(X), len(X), 2**21)), []
    with threads() as pool:
        for block, nearest_rows in zip(parts, pool.map(search, parts), strict=True):
            report(callback, PHASE, block.start, len(X))
            found.append(nearest_rows)
    return np.concatenate(found)
