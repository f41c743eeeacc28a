"""What a decision would teach: its own row's label, and those of neighbours in the same doubt.

Wrong labels come in clusters, and a few decisions turn a whole one. So a row counts for more among
doubtful neighbours, and for less once some of them are ahead of it in the queue.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from lalo.methods.result import Result

DOUBT_SCALE = 0.45  # of a lead: a tie is wrong half of the time, and a full lead one time in ten
NEIGHBOUR_WORTH = 4.0  # a neighbour's doubt stands for that of the rows behind it too
DOUBT_LEFT = 0.8  # in each neighbour of a row that will have been checked
# Only the least sure rows take part, and few picks are planned, since a refit changes the plan.
POOL_ROWS, PLANNED_PICKS = 20_000, 500


def by_teaching(result: Result, rows: NDArray, sureness: NDArray) -> NDArray:
    """``rows``, which come least sure first, with the most useful first."""
    if result.neighbours is None or not result.neighbours.size or not rows.size:
        return rows
    pool = rows[:POOL_ROWS]
    links, doubt = _links(result, pool), expit(-sureness[:POOL_ROWS] / DOUBT_SCALE)
    around, taken, picks = links @ doubt, np.zeros(len(pool), dtype=bool), []

    def worth() -> NDArray:
        return np.where(taken, -1, doubt * (1 + NEIGHBOUR_WORTH * around))

    def near(row: int) -> NDArray:
        return links.indices[links.indptr[row] : links.indptr[row + 1]]

    for _ in range(min(PLANNED_PICKS, len(pool))):
        picks.append(pick := int(worth().argmax()))
        taken[pick] = True
        for row, left in ((pick, 0.0), *((other, DOUBT_LEFT) for other in near(pick))):
            around[near(row)] -= (1 - left) * doubt[row]
            doubt[row] *= left
    rest = np.argsort(-worth(), kind="stable")[: len(pool) - len(picks)]
    return np.concatenate([pool[picks], pool[rest], rows[POOL_ROWS:]])


def _links(result: Result, pool: NDArray) -> sparse.csr_array:
    """Between neighbours with the same label, where one could take the other's runner-up."""
    assert result.neighbours is not None
    position = np.full(len(result.labels), -1)
    position[pool] = np.arange(len(pool))
    ends = position[result.neighbours[pool]]
    starts, ends = np.nonzero(ends >= 0)[0], ends[ends >= 0]
    labels, rivals = result.labels[pool], result.runner_up[pool]
    feasible = result.P[pool].tocoo()
    width = np.int64(result.P.shape[1])
    could = np.isin(ends * width + rivals[starts], feasible.row * width + feasible.col)
    linked = (labels[starts] == labels[ends]) & (rivals[starts] >= 0) & could
    shape = len(pool), len(pool)
    links = sparse.csr_array((np.ones(linked.sum()), (starts[linked], ends[linked])), shape)
    return links.maximum(links.T)
