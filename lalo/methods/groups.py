"""What the rows of one group must obey together, as linear constraints on P.

A *cell* is one class in one group. Under *cover*, the shares in the cell of each listed class add
up to 1 or more. Under *distinct*, those in every cell add up to 1 or less.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import breadth_first_order, maximum_bipartite_matching

from lalo.methods.support import Support, informative

NO_GROUP = -1
ACCURACY = 1e-7  # of a cell's total
ROUND, MOST_ROUNDS = 25, 400  # after each round of steps, the groups that are done drop out
SCALING_SWEEPS = 30


@dataclass(frozen=True, eq=False)
class Rules:
    """``cell`` holds each entry's cell, whose shares add up to between ``low`` and ``high``.

    The bounds can always be met. ``relaxed`` lists the groups that had to give some up for that.
    """

    support: Support
    groups: NDArray
    cell: NDArray
    low: NDArray
    high: NDArray
    relaxed: NDArray

    @classmethod
    def of(
        cls, support: Support, groups: NDArray | None, listed: NDArray, rule: str
    ) -> "Rules | None":
        """``listed`` is rows × classes. A row that lists every class makes none of them due."""
        if groups is None:
            return None
        n_rows, n_classes = support.shape
        # Rows without a group share a first one, which has no bounds.
        keys = (groups[support.rows] - NO_GROUP).astype(np.int64) * n_classes + support.cols
        names, cell = np.unique(keys, return_inverse=True)
        group_of = names // n_classes + NO_GROUP
        links = sparse.csr_array((np.ones(len(cell)), cell, support.indptr), (n_rows, len(names)))
        due, capped, dropped = np.zeros((3, len(names)), dtype=bool)
        if rule != "distinct":
            due[cell[support.gather(listed) & informative(listed)[support.rows]]] = True
            due &= group_of != NO_GROUP
            dropped[np.flatnonzero(due)[_crowded(sparse.csr_array(links.T)[due])]] = True
            due &= ~dropped
        if rule != "cover":
            capped, members = group_of != NO_GROUP, links[groups != NO_GROUP]
            wanted_twice = members[_crowded(members)].indices
            dropped[wanted_twice], capped[wanted_twice] = True, False
        high = np.where(capped, 1.0, np.inf)
        return cls(support, groups, cell, due.astype(float), high, np.unique(group_of[dropped]))

    def assign(self, values: NDArray, scores: NDArray) -> NDArray:
        """Each row's largest entry or, where those break a rule, the best ``scores`` that obey."""
        chosen = self.support.best(values)
        taken = np.bincount(self.cell[chosen], minlength=len(self.low))
        broken = ((taken < self.low) | (taken > self.high))[self.cell]
        group_of = self.groups[self.support.rows]
        entries = np.flatnonzero(np.isin(group_of, group_of[broken]))
        entries = entries[np.argsort(group_of[entries], kind="stable")]
        for own in np.split(entries, np.flatnonzero(np.diff(group_of[entries])) + 1):
            if own.size:
                picked = self._assign_group(own, scores[own])
                chosen[self.support.rows[picked]] = picked
        return chosen

    def _assign_group(self, entries: NDArray, scores: NDArray) -> NDArray:
        """Each cell goes to one row. The other rows take their best class that may repeat."""
        rows, row = np.unique(self.support.rows[entries], return_inverse=True)
        cells, cell = np.unique(self.cell[entries], return_inverse=True)
        entry = np.zeros((len(rows), len(cells)), dtype=np.int64)
        table = np.full(entry.shape, -np.inf)
        entry[row, cell], table[row, cell] = entries, scores - scores.min()
        must = (np.ptp(scores) + 1) * (len(rows) + 1)  # outweighs any difference in scores
        repeatable = np.where(np.isinf(self.high[cells]), table, -np.inf)
        choice, otherwise = repeatable.argmax(axis=1), np.maximum(repeatable.max(axis=1), -must)
        gains = np.maximum(table - otherwise[:, None] + must * self.low[cells], 0)
        at, given = linear_sum_assignment(gains, maximize=True)
        worth_it = gains[at, given] > 0
        choice[at[worth_it]] = given[worth_it]
        return entry[np.arange(len(rows)), choice]


class RuledProjection:
    """Accelerated ascent on one price for each cell, around the projection of each row.

    Distances count ``stiffness`` in each entry. The prices stay for the next call, since
    successive targets differ little.
    """

    def __init__(self, rules: Rules, stiffness: NDArray | float = 1.0) -> None:
        self.rules, self.prices = rules, np.zeros(len(rules.low))
        self.give = np.broadcast_to(1 / stiffness, rules.cell.shape)

    def __call__(self, target: NDArray) -> NDArray:
        rules, support = self.rules, self.rules.support
        values, rows = np.empty_like(target), np.ones(support.shape[0], dtype=bool)
        for done in range(MOST_ROUNDS):
            entries = np.flatnonzero(rows[support.rows])
            starts = np.concatenate([[0], np.cumsum(support.sizes[rows])])
            part = Support(starts, support.cols[entries], support.n_classes)
            # The first round is only a look, since most groups need nothing.
            values[entries], unmet = self._ascend(part, entries, target, 1 + done * ROUND)
            if not unmet.any():
                break
            rows = np.isin(rules.groups, rules.groups[support.rows[entries[unmet]]])
        return values

    def _ascend(
        self, part: Support, entries: NDArray, target: NDArray, steps: int
    ) -> tuple[NDArray, NDArray]:
        """These entries' values, and which of them lie in a cell whose price is still moving."""
        cells, cell = np.unique(self.rules.cell[entries], return_inverse=True)
        low, high = self.rules.low[cells], self.rules.high[cells]
        aim, give = target[entries], self.give[entries]
        slope = np.bincount(cell, give)  # the most that a price can move its cell's total
        prices = ahead = self.prices[cells]
        streak = np.zeros(len(cells))
        for _ in range(steps):
            values = part.project(aim + give * ahead[cell])
            unpriced = np.bincount(cell, values) - slope * ahead
            new = (np.clip(unpriced, low, high) - unpriced) / slope
            unmet = slope * np.abs(new - ahead) > ACCURACY
            if not unmet.any():
                break
            # A price gains momentum for as long as it is pushed the way that it moves.
            streak = np.where((new - ahead) * (new - prices) > 0, streak + 1, 0)
            ahead, prices = new + streak / (streak + 3) * (new - prices), new
        self.prices[cells] = new
        return values, unmet[cell]


def projection(
    support: Support, rules: Rules | None, stiffness: NDArray | float = 1.0
) -> Callable[[NDArray], NDArray]:
    """Gives the nearest distributions on the support that obey the rules, if there are any."""
    return support.project if rules is None else RuledProjection(rules, stiffness)


def posterior_on(support: Support, rules: Rules | None, logs: NDArray) -> NDArray:
    """The distributions on the support and under the rules, from a log-joint of rows × classes.

    Each cell is scaled by one factor, which keeps the odds of the other classes. That comes near
    the rules, and a projection meets them.
    """
    values = support.softmax(support.gather(logs))
    if rules is None:
        return values
    values, factors = np.maximum(values, ACCURACY), np.ones(len(rules.low))
    for _ in range(SCALING_SWEEPS):
        scaled = support.normalised(values * factors[rules.cell], values)
        unscaled = np.bincount(rules.cell, scaled, len(factors)) / factors
        factors = np.clip(unscaled, rules.low, rules.high) / unscaled
    return RuledProjection(rules)(scaled)


def _crowded(links: sparse.csr_array) -> NDArray:
    """The rows of ``links`` that compete for too few columns for each to get one of its own.

    Those are the rows that a largest matching leaves out, and all that could yield to them.
    """
    n = links.shape[0]
    if not n:
        return np.empty(0, dtype=int)
    holder = maximum_bipartite_matching(links, perm_type="row")
    left_out = np.setdiff1d(np.arange(n), holder)
    row, column = links.nonzero()
    held = holder[column] >= 0
    # One more node, n, leads to every row that was left out.
    starts = np.concatenate([row[held], np.full(len(left_out), n)])
    ends = np.concatenate([holder[column[held]], left_out])
    yields = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (n + 1, n + 1))
    return breadth_first_order(yields, n, return_predecessors=False)[1:]
