"""An audit: a person labels a random sample of the model's rows, without seeing its answers.

The answers never reach a fit while the audit lasts, so every row is scored by a model that has not
seen its answer. Rows that were checked before it began are no part of the population.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lalo.methods.result import Result
from lalo.review.queue import sureness
from lalo.review.statistics import Guarantee, accept_threshold, accuracy_interval, calibrate
from lalo.review.verdicts import Verdict, now, same_person
from lalo.schema.classes import strings
from lalo.votes import Votes

MIN_FOR_CALIBRATION = 20
CANNOT_TELL = ""  # no class has an empty name


class Answer(NamedTuple):
    """``position`` is the row's place in the random order."""

    position: int
    label: str
    by: str = ""
    at: str = ""


@dataclass(frozen=True, eq=False)
class Audit:
    """``rows`` is the population in random order.

    ``labels`` and ``scores`` are the model's, at the start. ``said`` has the answers as they
    came. An empty answer is "can't tell": it counts as a mistake, and is no label.
    """

    rows: NDArray
    labels: NDArray
    scores: NDArray
    classes: NDArray
    pins_key: str
    said: tuple[Answer, ...] = ()

    @classmethod
    def start(
        cls, result: Result, votes: Votes | None, settled: Iterable[int], seed: int | None = None
    ) -> "Audit":
        unchecked = np.setdiff1d(np.arange(len(result.labels)), list(settled))
        rows = np.random.default_rng(seed).permutation(unchecked)
        scores = sureness(result, votes)[rows]
        return cls(rows, result.labels[rows], scores, result.classes, result.pins_key)

    def of_refit(self, result: Result, votes: Votes | None) -> "Audit":
        """The same sample and answers, as a test of a model that has not seen those either."""
        rows = self.rows.copy()  # which is how an autosave knows that there is more to write
        scores = sureness(result, votes)[rows]
        return Audit(rows, result.labels[rows], scores, result.classes, self.pins_key, self.said)

    @cached_property
    def _by_position(self) -> dict[int, str]:
        """Two people who differ on a row leave it unclear."""
        labels: dict[int, str] = {}
        for position, label, *_ in self.said:
            labels[position] = label if labels.get(position, label) == label else CANNOT_TELL
        return labels

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """Those up to the first row that has none, which alone are a random sample.

        Later ones wait for it. Otherwise the hard rows, which people abandon, would be left out.
        """
        unbroken = takewhile(self._by_position.__contains__, range(len(self.rows)))
        return tuple(self._by_position[position] for position in unbroken)

    def waiting(self) -> Iterator[int]:
        """The rows without an answer, in the order in which they are due."""
        due = range(len(self.answers), len(self.rows))
        return (int(self.rows[at]) for at in due if at not in self._by_position)

    @property
    def answered(self) -> dict[int, str]:
        """The labels that the answers gave, by row."""
        pairs = self._by_position.items()
        return {int(self.rows[at]): label for at, label in pairs if label != CANNOT_TELL}

    def verdicts(self) -> list[tuple[int, Verdict]]:
        return [
            (int(self.rows[place]), Verdict(label, by, at)) for place, label, by, at in self.said
        ]

    @property
    def unclear(self) -> int:
        """How many answers are "can't tell"."""
        return self.answers.count(CANNOT_TELL)

    def answer(self, row: int, label: str, by: str = "") -> "Audit":
        position = int(np.flatnonzero(self.rows == row)[0])
        return replace(self, said=(*self.said, Answer(position, label, by, now())))

    def last_by(self, reviewer: str) -> Answer | None:
        return next((own for own in reversed(self.said) if same_person(own.by, reviewer)), None)

    def undo(self, reviewer: str = "") -> "Audit":
        last = self.last_by(reviewer)
        return replace(self, said=tuple(own for own in self.said if own is not last))

    def describes(self, result: Result) -> bool:
        """Whether ``result`` is the audited model, and not a refit that gives other answers."""
        ambiguous = result.runner_up[self.rows] >= 0  # the others' scores also depend on votes
        scores = sureness(result, None)[self.rows[ambiguous]]
        return (
            result.pins_key == self.pins_key
            and np.array_equal(result.labels[self.rows], self.labels)
            and np.allclose(scores, self.scores[ambiguous], atol=1e-4)
        )

    @cached_property
    def right(self) -> NDArray:
        return self.classes[self.labels[: len(self.answers)]] == strings(self.answers)

    @property
    def unchecked(self) -> int:
        return len(self.rows) - len(self.answers)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Bounds on the accuracy of the unchecked rows, which hold whenever the checking stops."""
        if not self.answers:
            return 0.0, 1.0
        wrong = int((~self.right).sum()) - self.unclear
        return accuracy_interval(len(self.rows), len(self.answers), wrong, confidence, self.unclear)

    @cached_property
    def probabilities(self) -> NDArray | None:
        """For each of ``rows``, the probability that the model's label is right."""
        if len(self.answers) < MIN_FOR_CALIBRATION:
            return None
        return calibrate(self.scores, np.arange(len(self.answers)), self.right)

    def guarantee(self, target: float = 0.95, confidence: float = 0.9) -> Guarantee:
        """The promise for the rows that are unchecked now. It holds whenever the checking stops."""
        sample = np.arange(len(self.answers))
        return accept_threshold(self.scores, sample, self.right, target, confidence)

    def accepted(self, guarantee: Guarantee) -> NDArray:
        """The unchecked rows that the guarantee covers."""
        least = np.inf if guarantee.threshold is None else guarantee.threshold
        return self.rows[len(self.answers) :][self.scores[len(self.answers) :] >= least]
