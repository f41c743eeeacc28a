"""Fit a ``Dataset`` with ``Settings``. The dashboard and the CLI both come through here."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.dataset import Dataset, strings
from lalo.models.scaling import Scaling
from lalo.models.settings import Settings
from lalo.progress import Callback
from lalo.solver.cache import Cache
from lalo.solver.plan import Plan, Size, make_plan
from lalo.solver.solve import Solution, feasible, solve

TIE = 1e-4
STRONG_RIVAL = 0.4


@dataclass(frozen=True, eq=False)
class Pins:
    """What a person has settled: a row's label, or labels that a row does not have."""

    labels: Mapping[int, str] = field(default_factory=dict)
    ruled_out: Mapping[int, frozenset[str]] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """Empty if nothing is settled."""
        ruled = [
            (row, sorted(names)) for row, names in self.ruled_out.items() if row not in self.labels
        ]
        if not self.labels and not ruled:
            return ""
        return hashlib.sha256(
            ascii((sorted(self.labels.items()), sorted(ruled))).encode()
        ).hexdigest()[:32]

    def apply(self, data: Dataset) -> tuple[NDArray, NDArray, NDArray]:
        """The classes and the candidates with the pinned labels added, and what is allowed."""
        classes = [*data.classes, *sorted(set(self.labels.values()) - set(data.classes))]
        position = {name: at for at, name in enumerate(classes)}
        candidates = np.pad(data.candidates, ((0, 0), (0, len(classes) - len(data.classes))))
        allowed = np.ones_like(candidates)
        for row, names in self.ruled_out.items():
            allowed[row, [position[name] for name in names if name in position]] = False
        rows, cols = list(self.labels), [position[name] for name in self.labels.values()]
        allowed[rows] = False
        allowed[rows, cols] = candidates[rows, cols] = True
        return strings(classes), candidates, allowed


@dataclass(frozen=True, eq=False)
class Result:
    """A finished fit. Refits start from ``unpinned``, the first stage's P before any pins."""

    settings: Settings
    pins_key: str
    classes: NDArray
    scaling: Scaling
    solution: Solution
    unpinned: sparse.csr_array
    seconds: float

    @cached_property
    def _entries(self) -> tuple[NDArray, NDArray]:
        """Each row's best entry and its second best. Where shares are equal, the targets decide."""
        solution = self.solution
        best = solution.support.best(solution.values)
        rest = solution.values + 0.01 * solution.targets
        rest[best] = -np.inf
        return best, solution.support.best(rest, 1e-9)

    @cached_property
    def labels(self) -> NDArray:
        return self.solution.support.cols[self._entries[0]]

    @cached_property
    def confidence(self) -> NDArray:
        """The label's share of its row of P. It is not a probability of being right."""
        return self.solution.values[self._entries[0]]

    @cached_property
    def runner_up(self) -> NDArray:
        """−1 where a row has only one possible class."""
        support = self.solution.support
        return np.where(support.sizes > 1, support.cols[self._entries[1]], -1)

    @cached_property
    def lead(self) -> NDArray:
        """How far the label is ahead of the runner-up. Unlike confidence, it does not stop at 1."""
        best, second = self._entries
        targets, values = self.solution.targets, self.solution.values
        margin = values[best] - values[second]
        lead = np.where(
            values[second] > 1e-6, margin, np.maximum(margin, targets[best] - targets[second])
        )
        return np.where(self.runner_up >= 0, lead, np.inf)

    @cached_property
    def tied(self) -> NDArray:
        return self.lead < TIE

    @cached_property
    def preferred(self) -> NDArray:
        """The class outside a row's candidates that the model strongly prefers, else −1."""
        strong = (self.solution.rival_lead > STRONG_RIVAL) & (self.solution.rival != self.labels)
        return np.where(strong, self.solution.rival, -1)

    def scores(self, X: NDArray) -> NDArray:
        return self.solution.predictor.scores(self.scaling.apply(X))

    def outside(self, data: Dataset) -> NDArray:
        """The rows whose label is not among the candidates that the file gave them."""
        known = self.labels < len(data.classes)
        return ~(known & data.candidates[np.arange(len(data)), np.where(known, self.labels, 0)])

    def distractors(self) -> NDArray:
        """Classes listed wrongly at least twice as often as the median class, worst first."""
        rates = self.solution.false_listing_rates
        usual = np.median(rates[np.unique(self.solution.support.cols)])
        order = np.argsort(-rates, kind="stable")
        return order[(rates[order] >= 2 * usual) & (rates[order] >= usual + 0.03)]

    def remarks(self) -> list[str]:
        """The warnings that a person should see."""
        slow = not self.solution.converged and self.settings.tol != 0
        return [*self.solution.warnings] + slow * [
            f"P was still moving after {self.settings.max_iter} iterations. Allow more iterations."
        ]


def estimate(data: Dataset, settings: Settings, cache: Cache | None = None) -> Plan:
    """The time and memory that a fit will need. Raises if it cannot fit in memory."""
    size = Size.of(data.X, feasible(data.candidates, settings.allow_outside))
    return make_plan(size, settings, 0 if cache is None else cache.nbytes)


def fit(
    data: Dataset,
    settings: Settings,
    pins: Pins | None = None,
    previous: Result | None = None,
    cache: Cache | None = None,
    callback: Callback | None = None,
) -> Result:
    """Fit without the truth.

    A fit with pins always starts from the fit without them, which ``previous`` supplies if its
    settings are the same. So the answer does not depend on the order in which pins were made.
    """
    began, pins = time.perf_counter(), pins or Pins()
    cache = cache or (Cache(2**40) if pins.key else None)
    scaling = Scaling.fit(data.X, settings.scaling)
    X, classes = scaling.apply(data.X), data.classes
    if pins.key and previous is not None and previous.settings == settings:
        unpinned = previous.unpinned
    else:
        quiet = (
            callback
            if not pins.key or callback is None
            else lambda p: callback(replace(p, step=None))
        )
        solution = solve(
            X, data.candidates, settings, votes=data.votes, cache=cache, callback=quiet
        )
        unpinned = solution.support.sparse(solution.first_stage)
    if pins.key:
        classes, candidates, allowed = pins.apply(data)
        start = sparse.csr_array(
            (unpinned.data, unpinned.indices, unpinned.indptr), candidates.shape
        )
        solution = solve(
            X,
            candidates,
            settings,
            votes=data.votes,
            allowed=allowed,
            listed=data.candidates,
            start=start,
            cache=cache,
            callback=callback,
        )
    return Result(
        settings, pins.key, classes, scaling, solution, unpinned, time.perf_counter() - began
    )
