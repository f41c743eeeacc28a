"""Approximate neighbours from an inverted file, built with faiss.

k-means divides the rows into cells, and each row searches its nearest cells. The search goes cell
by cell and not row by row, which makes it a matrix product that stays in the processor's cache.
So, unlike a walk through a graph index, it costs about the same per row at any size.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.geometry import blocks, sample_rows
from lalo.methods.threads import ONE_BLAS_THREAD
from lalo.progress import Callback, report

CELL_ROWS, PROBES = 1_000, 20
PHASE = "Finding neighbours"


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
