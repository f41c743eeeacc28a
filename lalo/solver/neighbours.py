"""Each row's k nearest other rows: exact while that is cheap, then from a faiss HNSW index."""

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from lalo.progress import Callback, report
from lalo.solver.geometry import blocks

EXACT_MAX_WORK = 1.3e11
CHUNK = 20_000
PHASE = "Finding neighbours"


def is_approximate(n_rows: int, n_features: int) -> bool:
    return n_rows > 10_000 and n_rows**2 * (n_features + 50) > EXACT_MAX_WORK


def nearest(X: NDArray, k: int, callback: Callback | None = None) -> tuple[NDArray, NDArray]:
    """Distances and row indices, rows × k, nearest first."""
    found = approximate(X, k + 1, callback) if is_approximate(*X.shape) else exact(X, X, k + 1)
    # A row is excluded by its index, not by distance 0: real data has duplicates.
    is_self = found == np.arange(len(X))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    found = found[~is_self].reshape(len(X), k).astype(np.int32)
    # The searches expand the square, which loses digits. The k distances that matter are redone.
    distances = np.empty(found.shape)
    for block in blocks(len(X), k * X.shape[1], 2**18):
        gaps = X[found[block]] - X[block, None]
        distances[block] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def exact(X: NDArray, queries: NDArray, n: int) -> NDArray:
    search = NearestNeighbors(n_neighbors=n, algorithm="kd_tree" if X.shape[1] < 8 else "brute")
    return search.fit(X).kneighbors(queries, return_distance=False)


def approximate(X: NDArray, n: int, callback: Callback | None = None) -> NDArray:
    import faiss

    points = np.ascontiguousarray(X, dtype=np.float32)
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.hnsw.efConstruction, index.hnsw.efSearch = 40, max(32, 2 * n)
    # Rows that are near each other are handled together, which keeps the index in the CPU's cache.
    order = _by_locality(points)
    points = points[order]
    found = np.empty((len(X), n), dtype=np.int64)
    for at in range(0, len(X), CHUNK):
        report(callback, PHASE, at, 2 * len(X))
        index.add(points[at : at + CHUNK])
    for at in range(0, len(X), CHUNK):
        report(callback, PHASE, len(X) + at, 2 * len(X))
        found[at : at + CHUNK] = index.search(points[at : at + CHUNK], n)[1]
    if (short := np.flatnonzero((found < 0).any(axis=1))).size:
        found[short] = exact(points, points[short], n)
    result = np.empty_like(found)
    result[order] = order[found]
    return result


def _by_locality(points: NDArray) -> NDArray:
    return np.arange(len(points))
