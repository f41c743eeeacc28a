"""Which rows teach, and what the learners make of each row from the other teachers.

A row that rules nothing out would only repeat what it was told, and outvote the rows that know.
A twin would hand a row its own answer. So the teachers are the telling rows, one of each twin.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lalo.methods.graph import Graph
from lalo.methods.learners import Predictor
from lalo.methods.learners.blend import Blend, as_views
from lalo.methods.learners.forest import TREES, Forest
from lalo.methods.listing import Listing
from lalo.methods.workspace import Workspace
from lalo.settings import MAX_LAM

TWIN_DISTANCE = 0.25  # of the usual distance to the farthest neighbour
SMOOTHER = 3.0  # times λ: held-out scores must be right, while LALO's only nudge P
MANY_SILENT = 0.1  # from this share of silent rows, labels also spread through them
SPREAD_KEPT, SPREAD_STEPS, SPREAD_FOLDS = 0.9, 20, 8


@dataclass(frozen=True, eq=False)
class Teachers:
    """``of_row`` is the place in ``rows`` of each row's twin, or of itself, or −1 if silent.

    ``rank`` orders the teachers by their features, so that a shuffled file gets the same draws.
    """

    rows: NDArray
    of_row: NDArray
    rank: NDArray

    @classmethod
    def among(cls, work: Workspace, telling: NDArray) -> "Teachers":
        graph, candidates = work.graph, work.original
        reach = graph.distances[:, -1:][graph.distances[:, -1:] > 0]
        near = graph.distances <= TWIN_DISTANCE * (np.median(reach) if reach.size else 0)
        allowed = work.problem.allowed
        sets = np.packbits(candidates if allowed is None else candidates & allowed, axis=1)
        alike = (sets[:, None] == sets[graph.neighbours]).all(axis=2)
        # With few or coarse features, different things lie as near, and then differ as others do.
        if not near.any() or 2 * (~alike[near]).mean() >= (~alike).mean():
            near[:] = False
        starts, ends = np.nonzero(near & alike)[0], graph.neighbours[near & alike]
        links = sparse.coo_array((np.ones(len(ends)), (starts, ends)), (len(near),) * 2)
        twins = connected_components(links, directed=False)[1]
        ordered = np.argsort(work.space.X.sum(axis=1).round(9), kind="stable")
        ordered = ordered[telling[ordered]]
        ordered = ordered[np.sort(np.unique(twins[ordered], return_index=True)[1])]
        rows, places = np.sort(ordered), np.full(len(near), -1)
        places[twins[rows]] = np.arange(len(rows))
        return cls(rows, np.where(telling, places[twins], -1), np.argsort(ordered))

    def only(self, chosen: NDArray) -> "Teachers":
        """The other teachers, and their twins, fall silent."""
        places = np.append(np.where(chosen, np.cumsum(chosen) - 1, -1), -1)
        return Teachers(self.rows[chosen], places[self.of_row], self.rank[chosen])

    def means(self, P: NDArray) -> NDArray:
        """Each teacher's distribution: the mean of its own and its twins'."""
        rows = np.flatnonzero(self.of_row >= 0)
        members = sparse.csr_array((np.ones(len(rows)), (self.of_row[rows], rows)))
        return members @ P[: members.shape[1]] / members.sum(axis=1)[:, None]


class Panel:
    """The learners, ready for any P. ``start`` is the P that the forest's trees are grown on."""

    def __init__(
        self, work: Workspace, teachers: Teachers, start: NDArray, spreads: bool, trees: int = TREES
    ) -> None:
        self.work, self.teachers, self.spreads = work, teachers, spreads
        self.lam = min(SMOOTHER * work.settings.lam, MAX_LAM)
        self.kernel = work.among(teachers.rows).kernel(self.lam)
        order = np.argsort(teachers.rank)
        self.forest = Forest(work.X, teachers.rows, order, teachers.means(start), work.seed, trees)
        self.silent = teachers.of_row < 0
        degrees = work.graph.affinity.sum(axis=1)
        near = (sparse.diags_array(1 / np.where(degrees, degrees, 1)) @ work.graph.affinity).tocoo()
        apart = teachers.of_row[near.row] != teachers.of_row[near.col]
        self.near = sparse.csr_array((near.data * apart, near.coords), near.shape)

    def views(self, P: NDArray) -> NDArray:
        taught, of_row, mu = self.teachers.means(P), self.teachers.of_row, self.work.settings.mu
        shares, kernel = taught.mean(axis=0), self.kernel.held_out(taught)[of_row]
        if self.silent.any():
            kernel[self.silent] = self.kernel.fit(taught).predict(self.work.X[self.silent])
        near = shares + self.near @ np.where(self.silent[:, None], 0, P - shares)
        forest = self.forest.held_out(taught)
        forest[~self.silent] = forest[self.teachers.rows[of_row[~self.silent]]]
        scores = [(kernel + mu * near) / (1 + mu), forest]
        views = as_views([*scores, self._spread(P)] if self.spreads else scores, shares)
        if (featureless := self.work.problem.featureless) is not None:
            views[:, featureless] = 0  # they lie on one point, and would talk each other round
        return views

    def blend(self, P: NDArray, weights: NDArray, intercepts: NDArray, listing: Listing) -> Blend:
        taught = self.teachers.means(P)
        parts: list[Predictor] = [self.kernel.fit(taught), self.forest.fit(taught)]
        if self.spreads:  # a new row is not in the graph, so the kernel stands in for it
            parts.append(self.work.kernel(self.lam).fit(self._spread(P)))
        return Blend(parts, taught.mean(axis=0), weights, intercepts, listing)

    def _spread(self, P: NDArray) -> NDArray:
        """Label spreading (Zhou and others, 2003). Teachers are judged by the other folds."""
        fold = np.where(self.silent, -1, self.teachers.rank[self.teachers.of_row] % SPREAD_FOLDS)
        scores, shares = np.zeros_like(P), self.teachers.means(P).mean(axis=0)
        for number in range(SPREAD_FOLDS):
            reached = _spread(self.work.graph, P * (fold == number)[:, None])
            scores[fold != number] += reached[fold != number]
        scores += 1e-12 * shares  # for rows that no label reaches
        return scores / scores.sum(axis=1, keepdims=True)


def _spread(graph: Graph, sources: NDArray) -> NDArray:
    reached = sources
    for _ in range(SPREAD_STEPS):
        reached = sources + SPREAD_KEPT * (graph.affinity @ reached)
    return reached
