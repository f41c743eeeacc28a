"""Extremely randomised trees: they suit tables, and pass over columns that say nothing.

Once grown, the trees are linear in P, like the kernel: a leaf predicts the mean of its rows. A row
is held out by asking only the trees whose bootstrap sample left it out.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.geometry import Axes, fill, thinned
from lalo.methods.learners.kernel import dense
from lalo.threads import in_threads

TREES, FEWEST_TREES = 100, 20
LEAF_ROWS = 2
# These bound the time and the stored size: the rows and columns that one tree learns from, and
# rows × trees.
TREE_ROWS, SPLIT_COLUMNS, MOST_LEAF_VISITS = 5_000, 40, 10_000_000


@dataclass(frozen=True, eq=False)
class ForestPredictor:
    """All trees' nodes in one list. A leaf's ``left`` is −1.

    The nodes' distributions are the compressed rows ``data``, ``indices`` and ``indptr``.
    """

    origin: NDArray
    unit: float
    roots: NDArray
    column: NDArray
    threshold: NDArray
    left: NDArray
    right: NDArray
    data: NDArray
    indices: NDArray
    indptr: NDArray
    classes: int

    def __post_init__(self) -> None:
        inner = np.flatnonzero(self.left >= 0)
        if (np.minimum(self.left, self.right)[inner] <= inner).any():
            raise ValueError("A tree that leads back to an earlier node would never end.")

    def predict(self, X: NDArray) -> NDArray:
        X, total = _single(Axes(self.origin, self.unit), X), np.zeros((len(X), self.classes))
        shape = len(self.left), self.classes
        shares = sparse.csr_array((self.data, self.indices, self.indptr), shape)
        shares.check_format()  # they may come from a damaged file
        for root in self.roots:
            node, rows = np.full(len(X), root), np.arange(len(X))
            while (rows := rows[self.left[node[rows]] >= 0]).size:
                at = node[rows]
                goes_left = X[rows, self.column[at]] <= self.threshold[at]
                node[rows] = np.where(goes_left, self.left[at], self.right[at])
            total += shares[node].toarray()
        return total / len(self.roots)


def _single(axes: Axes, X: NDArray) -> NDArray:
    """Trees split in single precision."""
    return fill(np.empty(X.shape, np.float32), lambda rows: axes.apply(X[rows]).clip(-1e30, 1e30))


class Forest:
    """Grown on the ``training`` rows of X, each tree with labels drawn from their P.

    Chance follows the ``order`` of those rows, and not that of the file.
    """

    def __init__(
        self, X: NDArray, training: NDArray, order: NDArray, P: NDArray, seed: int, trees: int
    ) -> None:
        from sklearn.tree import ExtraTreeClassifier

        self.axes, rng = Axes.of(X), np.random.default_rng(seed)
        X, n = _single(self.axes, X), len(training)
        trees = min(trees, max(MOST_LEAF_VISITS // len(X), FEWEST_TREES))
        columns = min(-(-X.shape[1] // 3), SPLIT_COLUMNS)
        draws = []
        for _ in range(trees):
            drawn, times = np.unique(rng.integers(n, size=min(n, TREE_ROWS)), return_counts=True)
            labels = (P[order[drawn]].cumsum(axis=1)[:, :-1] < rng.random((len(drawn), 1))).sum(1)
            draws.append((order[drawn], times, labels))
        leaves, unseen = np.empty((len(X), trees), np.int32), np.ones((len(X), trees), np.float32)

        def grow(number: int) -> tuple[Any, sparse.csr_array]:
            drawn, times, labels = draws[number]
            tree = ExtraTreeClassifier(
                max_features=columns, min_samples_leaf=LEAF_ROWS, random_state=number
            )
            tree.fit(X[training[drawn]], labels, times, check_input=False)
            leaves[:, number], unseen[training[drawn], number] = tree.tree_.apply(X), 0
            own, nodes = leaves[training[drawn], number], tree.tree_.node_count
            weights = times / np.bincount(own, times)[own]
            return tree.tree_, sparse.csr_array((weights, (own, drawn)), (nodes, n))

        with warnings.catch_warnings(action="ignore"):  # it takes many classes for a regression
            self.trees, members = zip(*in_threads(grow, range(trees)), strict=True)
        self.roots = np.cumsum([0, *(tree.node_count for tree in self.trees[:-1])])
        self.members = sparse.csr_array(sparse.vstack(members))  # nodes × training rows
        leaves += self.roots
        unseen /= np.maximum(unseen.sum(axis=1, keepdims=True), 1)
        parts = unseen.ravel(), leaves.ravel(), np.arange(len(X) + 1, dtype=np.int32) * trees
        self.visits = sparse.csr_array(parts, (len(X), self.members.shape[0]))  # rows × nodes

    def held_out(self, P: NDArray) -> NDArray:
        """Scores for every row of X, from the training rows' P."""
        leaves = (self.members @ thinned(P)).astype(np.float32)
        scores = np.empty((self.visits.shape[0], P.shape[1]), dtype=np.float32)
        return fill(scores, lambda block: dense(self.visits[block] @ leaves))

    def fit(self, P: NDArray) -> ForestPredictor:
        column, threshold, left, right = (
            np.concatenate([getattr(tree, name) for tree in self.trees])
            for name in ("feature", "threshold", "children_left", "children_right")
        )
        offsets = np.repeat(self.roots, [tree.node_count for tree in self.trees])
        left, right = (np.where(c < 0, -1, c + offsets).astype(np.int32) for c in (left, right))
        nodes = self.roots, column.astype(np.int32), threshold, left, right
        shares = (self.members @ thinned(P, many=0)).astype(np.float32)
        leaves = shares.data, shares.indices, shares.indptr
        return ForestPredictor(*self.axes, *nodes, *leaves, classes=P.shape[1])
