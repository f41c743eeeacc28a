"""From distributions to labels, for fitted rows and for new rows alike."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.label_step.rules import Rules
from lalo.methods.support import Support

TIE = 1e-4  # a smaller lead is below what the export shows of a confidence
NO_SHARE = 1e-6  # what is left of a share of 0 after the solver's rounding
TIE_BREAK = 0.01  # so little of a target that it only orders classes whose shares are equal
ROUNDING = 1e-9


def support_of(P: sparse.csr_array) -> Support:
    return Support(P.indptr, P.indices, P.shape[1])


def assigned(rules: Rules | None, values: NDArray, targets: NDArray) -> NDArray | None:
    """Each row's entry under the groups' rules, which the rows' own largest shares can break."""
    if rules is None:
        return None
    return rules.assign(rules.support.best(values), values + TIE_BREAK * targets)


@dataclass(frozen=True, eq=False)
class Labelling:
    """``P`` stores an entry, perhaps 0, for each class that a row may have.

    ``targets`` holds the score that each entry was projected from. It ranks those that are 0.
    ``assigned`` names each row's entry, where that need not be its largest.
    """

    P: sparse.csr_array
    targets: NDArray
    assigned: NDArray | None = field(default=None, kw_only=True)

    @cached_property
    def entries(self) -> tuple[NDArray, NDArray]:
        """Each row's best entry and its second best."""
        support = support_of(self.P)
        best = support.best(self.P.data) if self.assigned is None else self.assigned
        rest = self.P.data + TIE_BREAK * self.targets
        rest[best] = -np.inf
        return best, support.best(rest, ROUNDING)

    @cached_property
    def labels(self) -> NDArray:
        return self.P.indices[self.entries[0]]

    @cached_property
    def confidence(self) -> NDArray:
        """The label's share of its row of P. If calibrated, that is its chance to be right."""
        return self.P.data[self.entries[0]]

    @cached_property
    def runner_up(self) -> NDArray:
        """−1 where a row has only one possible class."""
        return np.where(np.diff(self.P.indptr) > 1, self.P.indices[self.entries[1]], -1)

    @cached_property
    def lead(self) -> NDArray:
        """How far the label is ahead of the runner-up. Unlike confidence, it does not stop at 1."""
        (best, second), shares = self.entries, self.P.data
        margin = shares[best] - shares[second]
        beyond = np.maximum(margin, self.targets[best] - self.targets[second])
        lead = np.where(shares[second] > NO_SHARE, margin, beyond)
        return np.where(self.runner_up >= 0, lead, np.inf)

    @cached_property
    def tied(self) -> NDArray:
        return np.abs(self.lead) < TIE

    @cached_property
    def overruled(self) -> NDArray:
        """The rows whose label, by their group's rule or the order, is not their largest share."""
        best, second = self.entries
        return self.P.data[best] < self.P.data[second] - TIE

    def outside(self, listed: NDArray, rows: NDArray | slice = slice(None)) -> NDArray:
        """Which of the rows have a label that is not among their ``listed`` candidates."""
        labels = self.labels[rows]
        known = labels < listed.shape[1]  # a decision can add a class
        return ~(known & listed[np.arange(len(labels)), np.where(known, labels, 0)])

    def shares(self, row: int) -> dict[int, float]:
        """One row's distribution, by class."""
        entries = slice(self.P.indptr[row], self.P.indptr[row + 1])
        return dict(
            zip(self.P.indices[entries].tolist(), self.P.data[entries].tolist(), strict=True)
        )
