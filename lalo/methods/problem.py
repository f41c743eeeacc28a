"""All that a fit sees of the data. The truth is not in it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lalo.methods.support import informative
from lalo.schema.classes import strings
from lalo.votes import Votes

if TYPE_CHECKING:
    from lalo.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Problem:
    """``groups`` numbers each row's group. With ``ordered``, the classes stand in their order.

    ``allowed`` is rows × classes, and false where a person's decision excludes the class.
    Decisions can also add candidates, and ``undecided`` then holds those from before.
    """

    X: NDArray
    candidates: NDArray
    classes: NDArray
    votes: Votes | None = None
    groups: NDArray | None = None
    ordered: bool = False
    allowed: NDArray | None = None
    featureless: NDArray | None = None
    undecided: NDArray | None = None

    @classmethod
    def of(cls, data: "Dataset") -> "Problem":
        parts = data.X, data.candidates, data.classes, data.votes, data.groups, data.ordered
        return cls(*parts, featureless=data.preparation.featureless(data.X))

    def __len__(self) -> int:
        return len(self.candidates)

    @property
    def has_features(self) -> bool:
        return self.X.shape[1] > 0

    @property
    def is_ordered(self) -> bool:
        """Two classes are as near in any order."""
        return self.ordered and bool(self.used.sum() > 2)

    @property
    def has_votes(self) -> bool:
        return self.votes is not None and len(self.votes.rows) > 0

    @property
    def is_voted(self) -> bool:
        """Whether there are votes, and the candidates say nothing beyond them."""
        return self.has_votes and not self.has_set.any()

    @cached_property
    def has_set(self) -> NDArray:
        """The rows whose own candidates, unlike those that votes make, rule some class out."""
        return informative(self.listed) & (self.votes is None or self.votes.beside_sets)

    @cached_property
    def used(self) -> NDArray:
        """The classes that some row lists. The others are named only by the truth."""
        return np.asarray(self.candidates.any(axis=0))

    @property
    def listed(self) -> NDArray:
        """The candidates as the file gave them."""
        return self.candidates if self.undecided is None else self.undecided

    def labelled(self) -> NDArray:
        """The rows whose candidates, or decisions, rule some class out."""
        return self.possible(allow_outside=False).sum(axis=1) < self.used.sum()

    def possible(self, allow_outside: bool) -> NDArray:
        """Where P may be non-zero. A class that no row lists is never possible."""
        mask = self.candidates
        if allow_outside:
            mask = np.broadcast_to(mask.any(axis=0), mask.shape)
        return mask if self.allowed is None else mask & self.allowed

    def take(self, rows: NDArray) -> "Problem":
        votes = None if self.votes is None else self.votes.take(rows)
        names = ("X", "candidates", "groups", "allowed", "featureless", "undecided")
        own = {name: part[rows] for name in names if (part := getattr(self, name)) is not None}
        return replace(self, votes=votes, **own)


@dataclass(frozen=True, eq=False)
class Pins:
    """What a person has settled: a row's label, or labels that a row does not have."""

    labels: Mapping[int, str] = field(default_factory=dict)
    ruled_out: Mapping[int, frozenset[str]] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """A fingerprint, empty if nothing is settled. Projects store it, so it never changes."""
        ruled = [
            (row, sorted(names)) for row, names in self.ruled_out.items() if row not in self.labels
        ]
        if not self.labels and not ruled:
            return ""
        return hashlib.sha256(
            ascii((sorted(self.labels.items()), sorted(ruled))).encode()
        ).hexdigest()[:32]

    def apply(self, problem: Problem) -> Problem:
        """The problem with the pinned labels among its classes and candidates."""
        classes = [*problem.classes, *sorted(set(self.labels.values()) - set(problem.classes))]
        position = {name: at for at, name in enumerate(classes)}
        candidates = np.pad(problem.candidates, ((0, 0), (0, len(classes) - len(problem.classes))))
        undecided, allowed = candidates.copy(), np.ones_like(candidates)
        for row, names in self.ruled_out.items():
            allowed[row, [position[name] for name in names if name in position]] = False
        # Later votes can take away the only candidate that was not ruled out.
        stuck = [row for row in self.ruled_out if not (candidates[row] & allowed[row]).any()]
        candidates[stuck] |= candidates.any(axis=0)
        rows, cols = list(self.labels), [position[name] for name in self.labels.values()]
        allowed[rows] = False
        allowed[rows, cols] = candidates[rows, cols] = True
        return replace(
            problem,
            classes=strings(classes),
            candidates=candidates,
            allowed=allowed,
            undecided=undecided,
        )
