"""Each row's k nearest other rows: exact while that is cheap, then approximate, with faiss.

k-means divides the rows into cells, and each row searches its nearest cells. The search goes cell
by cell and not row by row, which makes it a matrix product that stays in the processor's cache.
So, unlike a walk through a graph index, it costs about the same per row at any size.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from lalo.methods.geometry import blocks, sample_rows
from lalo.methods.threads import ONE_BLAS_THREAD, threads
from lalo.progress import Callback, report

SMALL = 4_000
TREE_MAX_FEATURES = 5
EXACT_MAX_WORK = 4e11
GROUP = 32
CELL_ROWS, PROBES = 1_000, 20
PHASE = "Finding neighbours"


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


def search_cells(X: NDArray, n: int, callback: Callback | None) -> NDArray:
    """About the n nearest rows to each row, itself included. −1 where too few were seen."""
    import faiss

    points = np.ascontiguousarray(X, dtype=np.float32)
    n_cells = max(1, len(X) // max(CELL_ROWS, 4 * n))
    cells = faiss.Kmeans(
        X.shape[1], n_cells, niter=8, min_points_per_centroid=1, max_points_per_centroid=40
    )
    cells.train(points)
    near = np.empty((len(X), min(PROBES, n_cells)), dtype=np.int32)
    for block in blocks(len(X), n_cells, 2**26):
        report(callback, PHASE)
        near[block] = cells.index.search(points[block], near.shape[1])[1]
    # Rows of one cell are stored together, in random order.
    order = sample_rows(len(X), len(X), seed=0)
    order = order[np.argsort(near[order, 0], kind="stable")]
    points, near = points[order], near[order]
    members, visitors = _rows_by_cell(near[:, :1], n_cells), _rows_by_cell(near, n_cells)
    best = faiss.ResultHeap(len(X), n)

    def visit(centre: NDArray, targets: NDArray, inside: NDArray, rows: NDArray) -> None:
        best.add_result_subset(rows, _with_lengths(points[rows] - centre) @ targets, inside)

    # The threads of BLAS and of faiss would fight each other, so ours take the place of both.
    pool = ThreadPoolExecutor(faiss.omp_get_max_threads(), "lalo", faiss.omp_set_num_threads, (1,))
    with pool, ONE_BLAS_THREAD:
        for cell, centre in enumerate(cells.index.reconstruct_n()):
            report(callback, PHASE, cell, n_cells)
            # Only a heap of near duplicates overfills a cell, and then any of them will do.
            if not (inside := members[cell][: 8 * len(X) // n_cells]).size:
                continue
            targets = _with_lengths(points[inside] - centre)
            targets = np.vstack([-2 * targets[:, :-2].T, targets[:, -1], targets[:, -2]])
            parts = [visitors[cell][b] for b in blocks(len(visitors[cell]), len(inside))]
            list(pool.map(partial(visit, centre, targets, inside), parts))
    best.finalize()
    found = np.empty((len(X), n), dtype=np.int64)
    found[order] = np.where(best.I < 0, -1, order[best.I])
    return found


def _with_lengths(points: NDArray) -> NDArray:
    """The columns ‖x‖² and 1 let a single product give the squared distances."""
    lengths = np.einsum("ij,ij->i", points, points)
    return np.column_stack([points, lengths, np.ones_like(lengths)])


def _rows_by_cell(cells: NDArray, n_cells: int) -> list[NDArray]:
    """For each cell, the rows that name it."""
    starts = np.arange(len(cells) + 1) * cells.shape[1]
    ones = np.ones(cells.size, dtype=bool)
    columns = sparse.csr_array((ones, cells.ravel(), starts), (len(cells), n_cells)).tocsc()
    return np.split(columns.indices.astype(np.int64), columns.indptr[1:-1])
