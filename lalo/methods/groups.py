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
from scipy.sparse.linalg import LinearOperator, cg

from lalo.methods.support import Support, informative

NO_GROUP = -1
ACCURACY = 1e-7  # of a share, and of a cell's total
MOST_STEPS, STEP_ACCURACY = 500, 0.002  # of Newton's method, which usually needs a few steps
LEAST_DAMPING, MOST_DAMPING = 0.1, 1e9
ROUNDING = 1e-12  # for each entry: a dual that falls by less has not fallen
SCALING_SWEEPS = 30


@dataclass(frozen=True, eq=False)
class Rules:
    """``cell`` holds each entry's cell, whose shares add up to between ``low`` and ``high``.

    ``group`` holds each cell's group, counted from 1. The bounds can always be met. ``relaxed``
    lists the groups that had to give some up for that.
    """

    support: Support
    cell: NDArray
    group: NDArray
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
        group = names // n_classes
        links = sparse.csr_array((np.ones(len(cell)), cell, support.indptr), (n_rows, len(names)))
        due, capped, dropped = np.zeros((3, len(names)), dtype=bool)
        if rule != "distinct":
            due[cell[support.gather(listed) & informative(listed)[support.rows]]] = True
            due &= group > 0
            dropped[np.flatnonzero(due)[_crowded(sparse.csr_array(links.T)[due])]] = True
            due &= ~dropped
        if rule != "cover":
            capped, members = group > 0, links[groups != NO_GROUP]
            wanted_twice = members[_crowded(members)].indices
            dropped[wanted_twice], capped[wanted_twice] = True, False
        low, high = due.astype(float), np.where(capped, 1.0, np.inf)
        return cls(support, cell, group, low, high, np.unique(group[dropped]) + NO_GROUP)

    def assign(self, values: NDArray, scores: NDArray) -> NDArray:
        """Each row's largest entry or, where those break a rule, the best ``scores`` that obey."""
        chosen = self.support.best(values)
        taken = np.bincount(self.cell[chosen], minlength=len(self.low))
        broken = ((taken < self.low) | (taken > self.high))[self.cell]
        group_of = self.group[self.cell]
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
    """Newton's method on the dual: one price for each cell, around the projection of each row.

    Distances count ``stiffness`` in each entry. The prices stay for the next call, since
    successive targets differ little. A group whose step fails is damped more, and tries again.
    """

    def __init__(
        self, rules: Rules, stiffness: NDArray | float = 1, within: float = ACCURACY
    ) -> None:
        self.rules, self.prices, self.accuracy = rules, np.zeros(len(rules.low)), within
        self.give = np.broadcast_to(np.mean(stiffness) / stiffness, rules.cell.shape)
        self.damping, self.noise = np.ones(len(rules.low)), ROUNDING * np.bincount(rules.cell)

    def __call__(self, target: NDArray, near: NDArray) -> NDArray:
        rules = self.rules
        # Only a capped cell's price may be negative, and only a due one's positive.
        floor, ceiling = np.where(rules.high == 1, -np.inf, 0), np.where(rules.low == 1, np.inf, 0)
        values, lack, dual = self._at(self.prices, target, near)
        for _ in range(MOST_STEPS):
            free = np.where(lack < 0, self.prices > floor, self.prices < ceiling)
            if np.abs(lack * free).max() <= self.accuracy:
                break
            trial = np.clip(self.prices + self._step(values, lack * free, free), floor, ceiling)
            new_values, new_lack, new_dual = self._at(trial, target, values)
            kept = np.bincount(rules.group, new_dual - dual + self.noise)[rules.group] > 0
            self.damping = (self.damping * np.where(kept, 0.5, 8)).clip(LEAST_DAMPING, MOST_DAMPING)
            self.prices[kept], lack[kept], dual[kept] = trial[kept], new_lack[kept], new_dual[kept]
            values = np.where(kept[rules.cell], new_values, values)
        return values

    def _at(self, prices: NDArray, target: NDArray, near: NDArray) -> tuple[NDArray, ...]:
        """P at these prices, what each cell lacks of 1, and the cell's part of the dual."""
        values = self.rules.support.project(target + self.give * prices[self.rules.cell], near)
        live = np.flatnonzero(values > 0)
        cells, shares = self.rules.cell[live], values[live]
        costs = shares * (shares / 2 - target[live]) / self.give[live]
        lack = 1 - np.bincount(cells, shares, len(prices))
        return values, lack, np.bincount(cells, costs, len(prices)) + prices * lack

    def _step(self, values: NDArray, lack: NDArray, free: NDArray) -> NDArray:
        """A price moves its cell's positive shares, and the others in their rows make up for it."""
        rules, live, n = self.rules, np.flatnonzero(values > 0), len(lack)
        rows, cells, give = rules.support.rows[live], rules.cell[live], self.give[live]
        coupling = free[cells] * np.sqrt(give / np.bincount(rows)[rows])
        error = np.sqrt(np.bincount(rules.group, lack**2))[rules.group] + ACCURACY
        own = np.bincount(cells, give, n) + self.damping * error
        diagonal = own - np.bincount(cells, coupling**2, n)

        def response(step: NDArray) -> NDArray:
            levels = np.bincount(rows, coupling * step[cells])
            return own * step - np.bincount(cells, coupling * levels[rows], n)

        hessian = LinearOperator((n, n), response, dtype=float)
        jacobi = LinearOperator((n, n), lambda residual: residual / diagonal, dtype=float)
        return cg(hessian, lack, rtol=STEP_ACCURACY, maxiter=MOST_STEPS, M=jacobi)[0]


def projection(
    support: Support,
    rules: Rules | None,
    stiffness: NDArray | float = 1.0,
    within: float = ACCURACY,
) -> Callable[[NDArray, NDArray], NDArray]:
    """Gives the nearest distributions on the support that obey the rules, if there are any."""
    return support.project if rules is None else RuledProjection(rules, stiffness, within)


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
    return projection(support, rules)(scaled, scaled)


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
