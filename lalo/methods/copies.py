"""Annotators who copy each other, or one who was entered several times."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lalo.votes import Votes

ALIKE = 0.9  # Cohen's κ
FEWEST_SHARED = 30  # rows, on which chance alone would have made them differ ten times
FEWEST_DIFFERENCES = 10
# Experts agree because they are right, and then they agree with the others too. Copies agree by
# more than this beyond what their agreement with the others explains.
UNEXPLAINED = 0.25


def copies(votes: Votes) -> list[NDArray]:
    """The annotators of each group that should have one voice between them."""
    votes, n = votes.where(votes.annotators >= 0), len(votes.names)
    if n < 4 or not len(votes.rows):  # without two others, nothing tells experts from copies
        return []
    width = np.int64(votes.classes.max() + 1)
    cells = np.unique(votes.rows * width + votes.classes, return_inverse=True)[1]

    def by(keys: NDArray, values: NDArray) -> sparse.csr_array:
        return sparse.csr_array((values, (keys, votes.annotators)), (keys.max() + 1, n))

    # Each answer becomes a vector of length 1, so that equal sets agree fully.
    lengths = np.sqrt(np.bincount(votes.answers, votes.weights**2))[votes.answers]
    said = by(cells, votes.weights / np.maximum(lengths, 1e-12))
    seen = by(votes.rows, np.ones(len(cells))).sign()
    shared = sparse.triu(seen.T @ seen, 1).tocoo()
    if not shared.nnz:
        return []
    first, second, rows = shared.row, shared.col, shared.data
    habits = by(votes.classes, votes.weights).toarray()
    habits /= np.maximum(habits.sum(axis=0), 1e-12)
    by_chance = rows * sum(own[first] * own[second] for own in habits)
    beyond, room = (said.T @ said).tocsr()[first, second] - by_chance, rows - by_chance
    alike = (beyond >= ALIKE * room) & (rows >= FEWEST_SHARED) & (room >= FEWEST_DIFFERENCES)
    links = sparse.coo_array((alike[alike], (first[alike], second[alike])), (n, n))
    group = connected_components(links, directed=False)[1]

    def kappa(pairs: NDArray) -> float:
        return float(beyond[pairs].sum() / max(room[pairs].sum(), 1))

    found = []
    for number in np.flatnonzero(np.bincount(group) > 1):
        inside = (group[first] == number).astype(int) + (group[second] == number)
        within, across = kappa(inside == 2), max(kappa(inside == 1), 0)
        # Among independent annotators, κ(a, a′)·κ(b, b′) = κ(a, b)².
        others = kappa((inside == 0) & ~alike)
        if others > 0 and within - across**2 / others > UNEXPLAINED:
            found.append(np.flatnonzero(group == number))
    return found
