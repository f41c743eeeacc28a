"""Which rows train the learners, and the learners' held-out scores for every row.

An unlabelled row, which rules nothing out, would only repeat what it was told and outvote the
others. A twin, or near duplicate, would leak a row's own answer. So the training rows are the
labelled ones, with one of each set of twins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from lalo.methods.geometry import fill, sum_by
from lalo.methods.learners import Predictor
from lalo.methods.learners.blend import Blend, Calibration, as_logits
from lalo.methods.learners.forest import TREES, Forest
from lalo.methods.workspace import Workspace
from lalo.settings import MAX_LAM

TWIN_DISTANCE = 0.25  # of the usual distance to the farthest neighbour
SMOOTHER = 3.0  # times λ: held-out scores must be right, while LALO's only nudge P
MANY_UNLABELLED = 0.1  # from this share of unlabelled rows, labels also spread through them
SPREAD_KEPT, SPREAD_STEPS, SPREAD_FOLDS = 0.9, 20, 8


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """``of_row`` is the place in ``rows`` of each row or its twin, or −1 if it is unlabelled.

    ``rank`` orders the rows by their features, so that a shuffled file gets the same draws.
    ``spreads`` says that the file has enough unlabelled rows for label spreading.
    """

    rows: NDArray
    of_row: NDArray
    rank: NDArray
    spreads: bool

    @classmethod
    def among(cls, work: Workspace, labelled: NDArray) -> "TrainingSet":
        graph, candidates = work.graph, work.problem.listed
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
        ordered = np.argsort(work.points.sum(axis=1).round(9), kind="stable")
        ordered = ordered[labelled[ordered]]
        ordered = ordered[np.sort(np.unique(twins[ordered], return_index=True)[1])]
        rows, places = np.sort(ordered), np.full(len(near), -1)
        places[twins[rows]] = np.arange(len(rows))
        spreads = bool((~labelled).mean() >= MANY_UNLABELLED)
        return cls(rows, np.where(labelled, places[twins], -1), np.argsort(ordered), spreads)

    def only(self, chosen: NDArray) -> "TrainingSet":
        """The other training rows, and their twins, count as unlabelled."""
        places = np.append(np.where(chosen, np.cumsum(chosen) - 1, -1), -1)
        return TrainingSet(self.rows[chosen], places[self.of_row], self.rank[chosen], self.spreads)

    def means(self, P: NDArray) -> NDArray:
        """Each training row's distribution: the mean of its own and its twins'."""
        if len(self.rows) == len(P):
            return P
        places = self.of_row[self.of_row >= 0]
        return sum_by(places, P[self.of_row >= 0], len(self.rows)) / np.bincount(places)[:, None]


class Ensemble:
    """The learners, ready for any P. ``start`` is the P that the forest's trees are grown on."""

    def __init__(
        self, work: Workspace, training: TrainingSet, start: NDArray, trees: int = TREES
    ) -> None:
        self.work, self.training = work, training
        self.lam = min(SMOOTHER * work.settings.lam, MAX_LAM)
        own = work if len(training.rows) == len(start) else work.among(training.rows)
        self.kernel = own.kernel(self.lam)
        order = np.argsort(training.rank)
        self.forest = Forest(work.X, training.rows, order, training.means(start), work.seed, trees)
        self.unlabelled = training.of_row < 0
        self.near = normalize(work.graph.affinity, "l1")  # the weighted mean of the neighbours
        of_row = training.of_row.astype(np.int32)
        self.near.data *= np.repeat(of_row, np.diff(self.near.indptr)) != of_row[self.near.indices]

    def logits(self, P: NDArray) -> NDArray:
        targets, of_row, mu = self.training.means(P), self.training.of_row, self.work.settings.mu
        shares, kernel = targets.mean(axis=0), self.kernel.held_out(targets)[of_row]
        if self.unlabelled.any():
            kernel[self.unlabelled] = self.kernel.fit(targets).predict(self.work.X[self.unlabelled])
        surplus = P - shares
        surplus[self.unlabelled] = 0

        def with_neighbours(block: slice) -> NDArray:
            return (kernel[block] + mu * (shares + self.near[block] @ surplus)) / (1 + mu)

        forest = self.forest.held_out(targets)
        forest[~self.unlabelled] = forest[self.training.rows[of_row[~self.unlabelled]]]
        scores = [fill(kernel, with_neighbours), forest]
        logits = as_logits([*scores, self._spread(P)] if self.training.spreads else scores, shares)
        if (featureless := self.work.problem.featureless) is not None:
            logits[:, featureless] = 0  # they lie on one point, and would confirm each other
        return logits

    def blend(self, P: NDArray, calibration: Calibration) -> Blend:
        targets = self.training.means(P)
        parts: list[Predictor] = [self.kernel.fit(targets), self.forest.fit(targets)]
        if self.training.spreads:  # a new row is not in the graph, so the kernel stands in for it
            parts.append(self.work.kernel(self.lam).fit(self._spread(P)))
        return Blend(**vars(calibration), parts=parts, shares=targets.mean(axis=0))

    def _spread(self, P: NDArray) -> NDArray:
        """Label spreading (Zhou and others, 2003). Training rows are scored by the other folds."""
        training = self.training
        fold = np.where(self.unlabelled, -1, training.rank[training.of_row] % SPREAD_FOLDS)
        scores, shares = np.zeros_like(P), training.means(P).mean(axis=0)
        for number in range(SPREAD_FOLDS):
            reached = sources = P * (fold == number)[:, None]
            for _ in range(SPREAD_STEPS):
                reached = sources + SPREAD_KEPT * (self.work.graph.affinity @ reached)
            scores[fold != number] += reached[fold != number]
        scores += 1e-12 * shares  # for rows that no label reaches
        return scores / scores.sum(axis=1, keepdims=True)
