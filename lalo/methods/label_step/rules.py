"""What the rows of one group must obey together, as linear constraints on P.

A *cell* is one class in one group. Under *cover*, the shares in the cell of each listed class add
up to 1 or more. Under *distinct*, those in every cell add up to 1 or less.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import breadth_first_order, maximum_bipartite_matching

from lalo.methods.support import Support

NO_GROUP = -1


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
    def of(cls, support: Support, groups: NDArray, listed: NDArray, rule: str) -> "Rules":
        """``listed`` is rows × classes. A row that lists every class makes none of them due."""
        n_rows, n_classes = support.shape
        # Rows without a group share a first one, which has no bounds.
        keys = (groups[support.rows] - NO_GROUP).astype(np.int64) * n_classes + support.cols
        names, cell = np.unique(keys, return_inverse=True)
        group_of = names // n_classes + NO_GROUP
        links = sparse.csr_array((np.ones(len(cell)), cell, support.indptr), (n_rows, len(names)))
        due, capped, dropped = np.zeros((3, len(names)), dtype=bool)
        if rule != "distinct":
            due[cell[support.gather(listed) & _telling(listed)[support.rows]]] = True
            due &= group_of != NO_GROUP
            dropped[np.flatnonzero(due)[_crowded(sparse.csr_array(links.T)[due])]] = True
            due &= ~dropped
        if rule != "cover":
            capped, members = group_of != NO_GROUP, links[groups != NO_GROUP]
            wanted_twice = members[_crowded(members)].indices
            dropped[wanted_twice], capped[wanted_twice] = True, False
        high = np.where(capped, 1.0, np.inf)
        return cls(support, groups, cell, due.astype(float), high, np.unique(group_of[dropped]))

    def totals(self, values: NDArray) -> NDArray:
        return np.bincount(self.cell, values, len(self.low))

    def matrix(self) -> sparse.csr_array:
        """Cells × entries: ``totals`` as a product."""
        entries = np.arange(len(self.cell))
        return sparse.csr_array((np.ones(len(entries)), (self.cell, entries)))

    def assign(self, best: NDArray, scores: NDArray) -> NDArray:
        """Each row's entry. Groups whose ``best`` break a rule get the best entries that do not."""
        taken = np.bincount(self.cell[best], minlength=len(self.low))
        broken = ((taken < self.low) | (taken > self.high))[self.cell]
        group_of = self.groups[self.support.rows]
        entries = np.flatnonzero(np.isin(group_of, group_of[broken]))
        entries = entries[np.argsort(group_of[entries], kind="stable")]
        chosen = best.copy()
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


def _telling(listed: NDArray) -> NDArray:
    return listed.sum(axis=1) < listed.any(axis=0).sum()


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
