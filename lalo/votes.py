"""The one table of votes: what each annotator answered about each row."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ENTRIES = ("rows", "classes", "weights", "annotators", "answers")  # the parallel arrays
UNNAMED = -1  # in place of an annotator's index
# A model's answer keeps this many of its best classes, if they have this share of the best's score.
MOST_SCORES, LEAST_SCORE = 10, 0.01


@dataclass(frozen=True, eq=False)
class Votes:
    """A long table in parallel arrays, with an entry for each class that an answer names.

    Attributes
    ----------
    rows, classes : int ndarray
    weights : float ndarray
        A set of n classes gives each 1/n, or that share of its confidence, and a model gives each
        its score. An answer that several unnamed people gave weighs as much as all of them.
    annotators : int ndarray
        Indices into ``names``, or −1 if unnamed.
    names : tuple of str
    n_rows : int
        The data's rows. ``shape`` and indexing go by it, so that scikit-learn can split the votes.
    answers : int ndarray
        Entries with the same number form one answer. The numbers may have gaps. By default, all
        that a named annotator said of a row is one answer, and each unnamed entry is its own.
    beside_sets : bool
        Whether the rows have candidates of their own. Otherwise those are the voted classes.
    models : tuple of str
        The annotators whose answers are scores from 0 to 1, which the fit weighs as a whole.
    """

    rows: NDArray
    classes: NDArray
    weights: NDArray
    annotators: NDArray
    names: tuple[str, ...] = ()
    n_rows: int = 0
    answers: NDArray = field(default_factory=lambda: np.empty(0, dtype=int))
    beside_sets: bool = False
    models: tuple[str, ...] = ()

    @classmethod
    def scored(cls, scores: NDArray, model: str) -> "Votes":
        """``scores`` are rows × classes, and all 0 where the model gave no answer."""
        least = np.sort(scores, axis=1)[:, -MOST_SCORES:][:, :1]
        least = np.maximum(least, LEAST_SCORE * scores.max(axis=1, keepdims=True))
        rows, classes = np.nonzero((scores >= least) & (scores > 0))
        return cls(rows, classes, scores[rows, classes], 0 * rows, (model,), models=(model,))

    def __post_init__(self) -> None:
        if not len(self.answers):
            answers = number_answers(self.rows, self.annotators, np.arange(len(self.rows)))
            object.__setattr__(self, "answers", answers)

    @property
    def shape(self) -> tuple[int]:
        return (max(self.n_rows, int(self.rows.max(initial=-1)) + 1),)

    def __getitem__(self, rows: Any) -> "Votes":
        return self.take(np.arange(self.shape[0])[rows])

    def counts(self, shape: tuple[int, int]) -> NDArray:
        """The votes for each class, rows × classes."""
        cells = self.rows.astype(np.int64) * shape[1] + self.classes
        return np.bincount(cells, self.weights, shape[0] * shape[1]).reshape(shape)

    def listed(self, shape: tuple[int, int]) -> NDArray:
        """The candidates that these votes make. Beside people, models rule nothing out."""
        voted, named = self.counts(shape) > 0, self.without(self.models).counts(shape) > 0
        if not named.any():
            return voted
        only_scored = voted.any(axis=1) & ~named.any(axis=1)
        return named | np.outer(only_scored, voted.any(axis=0))

    def plain(self) -> "Votes":
        """Without numbers: each named answer at full weight, and a model's first choice."""
        best = np.zeros(self.answers.max(initial=-1) + 1)
        np.maximum.at(best, self.answers, self.weights)
        is_score = np.isin(self.annotators, [self.names.index(name) for name in self.models])
        kept = self.where(~is_score | (self.weights == best[self.answers]))
        totals = np.bincount(kept.answers, kept.weights)[kept.answers]
        is_unsure = (kept.annotators != UNNAMED) & (totals < 1)
        return replace(kept, weights=kept.weights / np.where(is_unsure, totals, 1))

    def where(self, keep: NDArray) -> "Votes":
        """Only these entries. Rows, annotators and answers keep their numbers."""
        return replace(self, **{name: getattr(self, name)[keep] for name in ENTRIES})

    def without(self, names: Collection[str]) -> "Votes":
        """The votes of all other annotators, who keep their indices."""
        if not names:
            return self
        left_out = [at for at, name in enumerate(self.names) if name in names]
        return self.where(~np.isin(self.annotators, left_out))

    def joined(self, other: "Votes") -> "Votes":
        """These entries, and then the other's. Both must number the rows and classes alike."""
        names = pd.Index(sorted({*self.names, *other.names}), dtype=object)
        ours, theirs = (
            np.append(names.get_indexer(votes.names), UNNAMED)[votes.annotators]
            for votes in (self, other)
        )
        return replace(
            self,
            rows=np.append(self.rows, other.rows),
            classes=np.append(self.classes, other.classes),
            weights=np.append(self.weights, other.weights),
            annotators=np.append(ours, theirs),
            names=tuple(names),
            models=tuple(sorted({*self.models, *other.models})),
            answers=np.append(self.answers, other.answers + self.answers.max(initial=-1) + 1),
        )

    def take(self, rows: NDArray) -> "Votes":
        """The votes on these rows, renumbered in their order."""
        position = np.full(max(self.rows.max(initial=0), rows.max(initial=0)) + 1, -1)
        position[rows] = np.arange(len(rows))
        kept = self.where(position[self.rows] >= 0)
        return replace(kept, rows=position[kept.rows], n_rows=len(rows))


def number_answers(rows: NDArray, annotators: NDArray, lines: NDArray) -> NDArray:
    """Each entry's answer: one for each row and named annotator, and for each unnamed line."""
    pairs = rows.astype(np.int64) * (int(annotators.max(initial=0)) + 1) + annotators
    return np.unique(np.where(annotators == UNNAMED, -1 - lines, pairs), return_inverse=True)[1]
