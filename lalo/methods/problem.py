"""All that a fit sees of the data, which is never the truth, and which method it calls for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lalo.methods.support import informative
from lalo.schema.classes import strings
from lalo.settings import SETTINGS, Settings
from lalo.votes import Votes

if TYPE_CHECKING:
    from lalo.dataset import Dataset
# Where labels may leave their sets, this much is added to η, to hold rows near their candidates.
OUTSIDE_PULL = 0.15
OUTSIDE_PULL_WITH_CONTRAST = 0.3  # a row then no longer holds itself in place
ADDITIONS = ("contrast", "balance", "sharpness", "distractor_penalty", "vote_weight")
WITHOUT_FEATURES = ("allow_outside", "group_rule", "max_iter", "tol")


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
        rows = self.ruled_out.keys() - self.labels.keys()
        ruled = sorted((row, sorted(self.ruled_out[row])) for row in rows)
        if not self.labels and not ruled:
            return ""
        return sha256(ascii((sorted(self.labels.items()), ruled)).encode()).hexdigest()[:32]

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


@dataclass(frozen=True)
class Method:
    """``stages`` explains the stages in a sentence, and ``turns`` marks where later ones begin.

    The settings in ``ignores`` have no effect. A ``transductive`` method can weigh the votes on
    new rows only by fitting those together with the old ones.
    """

    name: str
    stages: str = ""
    turns: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    transductive: bool = False


PAPER = Method("paper")
RECIPE = Method(
    "recipe",
    "Stage 1 is a plain fit that finds what misleads. Stage 2 discounts that, with an objective "
    "of its own.",
    ("stage 2 starts afresh",),
)
CROWD = Method(
    "crowd",
    "Stage 1 uses the votes alone. Stage 2 goes on from there and adds the features.",
    ("the features join",),
    ("solver", "verify", *ADDITIONS),
    transductive=True,
)
METHODS = {method.name: method for method in (PAPER, RECIPE, CROWD)}


def choose_method(problem: Problem, settings: Settings) -> Method:
    is_weighed = settings.evidence == "weighed"
    if (problem.is_voted and is_weighed) or (problem.has_votes and not problem.has_features):
        return CROWD
    has_additions = any(getattr(settings, name) for name in ADDITIONS) or settings.allow_outside
    return RECIPE if has_additions or is_weighed or problem.is_ordered else PAPER


def may_leave(problem: Problem, settings: Settings) -> bool:
    """Whether labels may leave their candidates. A set promises the truth; an answer does not."""
    if settings.allow_outside is not None:
        return bool(settings.allow_outside)
    sizes = problem.listed.sum(axis=1)
    return settings.evidence == "weighed" and (problem.is_voted or bool(sizes.max() == 1))


def settings_used(problem: Problem, settings: Settings) -> set[str]:
    """The names of the settings that can have an effect on this fit."""
    names = {setting.name for setting in SETTINGS} if problem.has_features else {*WITHOUT_FEATURES}
    if problem.groups is None:
        names.remove("group_rule")
    return names.difference(choose_method(problem, settings).ignores)


def outside_pull(settings: Settings) -> float:
    """η, where labels may leave their candidates."""
    extra = OUTSIDE_PULL_WITH_CONTRAST if settings.contrast else OUTSIDE_PULL
    return settings.vote_weight + extra
