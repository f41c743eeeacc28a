"""How each annotator answers, in the manner of Dawid and Skene (1979).

Tables are kept only for the answers that each annotator gave, so the cost follows the votes and not
annotators × classes².
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lalo.messages import listing
from lalo.methods.geometry import one_hot, sum_by, thinned
from lalo.votes import Votes

# An annotator's accuracy starts from the crowd's with the weight of this many answers, and each
# line of their table from that accuracy with this many.
ACCURACY_PRIOR, TABLE_PRIOR = 8.0, 1.5
USUAL_ACCURACY, USUAL_PRIOR = 0.75, 2.0  # keeps a tiny or unanimous crowd short of perfect
ERROR_PRIOR = 0.5  # no confusion of two classes is impossible
# Where annotators err together, their tables explain the errors away and lose to majority vote.
# So this much of a vote's weight depends on its annotator's accuracy alone.
PLAIN_SHARE = 0.25
PLAIN_SHARE_OF_RULES = 0.4  # a table of one answer says little
# With ordered classes, this much more depends on the distance alone. How an annotator answers about
# one class tells of those within this share of the crowd's usual miss.
DISTANCE_SHARE, HABIT_REACH, LEAST_MISS = 0.15, 0.75, 0.01
RULE_ANSWERS = 5  # fewer can be alike by chance
LONE = 1.5  # halfway to two answers, clear of rounding
ALIKE = 0.9  # Cohen's κ
FEWEST_SHARED = 30  # rows, on which chance alone would have made them differ ten times
FEWEST_DIFFERENCES = 10
# Experts agree because they are right, and then they agree with the others too. Copies agree by
# more than this beyond what their agreement with the others explains.
UNEXPLAINED = 0.25


@dataclass(frozen=True, eq=False)
class Crowd:
    """The votes, by *pair*: an annotator, and a class that they named at least once.

    ``by_row`` is rows × pairs. Votes that name no annotator share the last one.
    """

    by_row: sparse.csr_array
    annotator: NDArray
    answer: NDArray
    counts: NDArray
    ordered: bool
    notes: list[str]

    @classmethod
    def of(
        cls, votes: Votes, shape: tuple[int, int], ordered: bool = False, find_copies: bool = True
    ) -> "Crowd":
        named = votes.annotators >= 0
        n_named = int(votes.annotators.max(initial=-1)) + 1
        who = np.where(named, votes.annotators, n_named).astype(np.int64)
        # All that one annotator says of one row is a single answer, however many lines it took.
        _, own = np.unique(votes.rows * np.int64(n_named + 1) + who, return_inverse=True)
        heaviest = np.ones(own.max(initial=-1) + 1)
        np.maximum.at(heaviest, own, votes.weights)
        excess = np.maximum(np.bincount(own, votes.weights) / heaviest, 1)
        weights = votes.weights / np.where(named, excess[own], 1)
        notes = []
        for group in copies(votes) if find_copies else ():
            names = listing([votes.names[at] for at in group])
            notes.append(f"{names} answer alike, also where others differ, so they count as one.")
            theirs = np.isin(who, group)
            voices = np.bincount(votes.rows[theirs], weights[theirs], shape[0])
            weights[theirs] /= np.maximum(voices, 1)[votes.rows[theirs]]
        pairs, pair = np.unique(who * shape[1] + votes.classes, return_inverse=True)
        by_row = sparse.csr_array((weights, (votes.rows, pair)), (shape[0], len(pairs)))
        counts = Votes(votes.rows, votes.classes, weights, who).counts(shape)
        return cls(by_row, pairs // shape[1], pairs % shape[1], counts, ordered, notes)

    def shares(self) -> NDArray:
        """Each row's votes as a distribution, or zeros if it has none."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(totals > 0, totals, 1)

    def lone(self) -> NDArray:
        """The rows with at most one answer."""
        return self.counts.sum(axis=1) < LONE

    @cached_property
    def are_rules(self) -> bool:
        """Whether most votes come from rules, each of which only ever gives one answer."""
        given = self.by_row.sum(axis=0)
        is_rule = (np.bincount(self.annotator)[self.annotator] == 1) & (given >= RULE_ANSWERS)
        return bool(given[is_rule].sum() > given.sum() / 2)

    @cached_property
    def _counted(self) -> sparse.csr_array:
        """A lone answer only confirms itself, so it counts as far as there is nothing better."""
        lone, answered = self.lone(), self.counts.any(axis=1)
        weights = np.where(lone, (lone & answered).sum() / max(answered.sum(), 1), 1)
        return sparse.diags_array(weights) @ self.by_row

    def log_likelihood(self, posterior: NDArray) -> NDArray:
        """Of each row's votes under each class, by the tables that ``posterior`` implies."""
        weigh, (n_rows, n_pairs) = self.weighing(posterior), self.by_row.shape
        if n_rows < n_pairs:
            return weigh(self.by_row)
        return self.by_row @ weigh(sparse.eye_array(n_pairs, format="csr"))

    def weighing(self, posterior: NDArray) -> Callable[[sparse.csr_array], NDArray]:
        """A function from any votes, by pair, to their log-likelihood under each class.

        A table's cell is (seen + prior) / (total + the prior's weight), and the prior is the
        annotator's error rate times the crowd's usual errors. With many classes, nothing was seen
        of most cells. Those do not depend on the answer, so only the others are held by pair.
        """
        who, answer, pairs = self.annotator, self.answer, np.arange(len(self.answer))
        by_annotator = one_hot(who, who.max(initial=0) + 1)
        by_answer = one_hot(answer, posterior.shape[1])
        counted = self._counted.T
        seen = sparse.csr_array(counted @ thinned(posterior))  # pairs × true classes
        totals = (by_annotator.T @ counted) @ posterior
        right = by_annotator.T @ (seen * by_answer).sum(axis=1)
        usual = (right.sum() + USUAL_PRIOR * USUAL_ACCURACY) / (totals.sum() + USUAL_PRIOR)
        accuracy = (right + ACCURACY_PRIOR * usual) / (totals.sum(axis=1) + ACCURACY_PRIOR)
        odds = accuracy * max(len(np.unique(answer)) - 1, 1) / (1 - accuracy)
        plain = PLAIN_SHARE_OF_RULES if self.are_rules else PLAIN_SHARE
        by_accuracy = by_answer * plain * np.log(odds)[who, None]
        if self.ordered:
            expected = (1 - accuracy[who, None]) * self.usual_errors(seen)[answer]
            expected[pairs, answer] = accuracy[who]
            evidence = self._on_a_scale(seen.toarray(), totals, expected) + by_accuracy
            return lambda votes: votes @ evidence
        (mistakes, least), wrong = self._mistakes(seen), TABLE_PRIOR * (1 - accuracy[:, None])
        # How far each cell lies above that of a mistake which nobody was seen to make.
        own = (seen + by_answer * (TABLE_PRIOR - wrong[who])) / wrong[who] / least
        excess = own - by_answer + by_answer @ mistakes / ERROR_PRIOR
        rare = sparse.csr_array((1 - plain) * excess.log1p() + by_accuracy)
        unseen = (1 - plain) * np.log(wrong * least / (totals + TABLE_PRIOR))
        return lambda votes: (votes @ by_annotator) @ unseen + votes @ rare

    def _mistakes(self, seen: sparse.csr_array) -> tuple[sparse.csr_array, NDArray]:
        """Answers × true classes, and for each class the chance of a mistake that was not seen."""
        mistakes = one_hot(self.answer, seen.shape[1]).T @ seen
        mistakes = mistakes - sparse.diags_array(mistakes.diagonal())
        is_answer = np.isin(range(seen.shape[1]), self.answer)
        totals = mistakes.sum(axis=0) / ERROR_PRIOR + is_answer.sum() - is_answer
        return mistakes, 1 / np.maximum(totals, 1)

    def usual_errors(self, seen: sparse.csr_array) -> NDArray:
        """Answers × true classes: where the crowd's wrong answers about each class go."""
        mistakes, least = self._mistakes(seen)
        return (mistakes.toarray() / ERROR_PRIOR + 1 - np.eye(len(least))) * least

    def _on_a_scale(self, seen: NDArray, totals: NDArray, expected: NDArray) -> NDArray:
        """For ordered classes: habits carry over to near classes, and far misses are unlikely."""
        places = np.cumsum(self.counts.any(axis=0))  # a class without a vote takes no room
        gaps = np.abs(places[:, None] - places)
        misses = (seen * gaps[self.answer]).sum(axis=1)
        usual = max((misses.sum() + 1) / (seen.sum() + 1), LEAST_MISS)
        near, prior = np.exp(-gaps / (HABIT_REACH * usual)), TABLE_PRIOR * expected
        due = expected * totals[self.annotator]
        table = expected * (seen @ near + prior) / (due @ near + prior)
        table /= 1 + sum_by(self.annotator, table - expected, len(totals))[self.annotator]
        own = np.bincount(self.annotator, misses) + ACCURACY_PRIOR * usual
        # The rate of a two-sided geometric distribution with each annotator's mean miss.
        rates = np.arcsinh((totals.sum(axis=1) + ACCURACY_PRIOR) / own)[self.annotator, None]
        by_distance = -rates * gaps[self.answer]
        return (1 - PLAIN_SHARE - DISTANCE_SHARE) * np.log(table) + DISTANCE_SHARE * by_distance


def copies(votes: Votes) -> list[NDArray]:
    """The annotators of each group that should have one voice between them."""
    votes, n = votes.where(votes.annotators >= 0), len(votes.names)
    if n < 4 or not len(votes.rows):  # without two others, nothing tells experts from copies
        return []
    width = np.int64(votes.classes.max() + 1)
    cells = np.unique(votes.rows * width + votes.classes, return_inverse=True)[1]

    def by(keys: NDArray, values: NDArray) -> sparse.csr_array:
        return sparse.csr_array((values, (keys, votes.annotators)), (keys.max() + 1, n))

    # Each answer becomes a vector of length 1, so that equal sets agree fully.
    lengths = np.sqrt(np.bincount(votes.answers, votes.weights**2))[votes.answers]
    said = by(cells, votes.weights / np.maximum(lengths, 1e-12))
    seen = by(votes.rows, np.ones(len(cells))).sign()
    shared = sparse.triu(seen.T @ seen, 1).tocoo()
    if not shared.nnz:
        return []
    first, second, rows = shared.row, shared.col, shared.data
    habits = by(votes.classes, votes.weights).toarray()
    habits /= np.maximum(habits.sum(axis=0), 1e-12)
    by_chance = rows * sum(own[first] * own[second] for own in habits)
    beyond, room = (said.T @ said).tocsr()[first, second] - by_chance, rows - by_chance
    alike = (beyond >= ALIKE * room) & (rows >= FEWEST_SHARED) & (room >= FEWEST_DIFFERENCES)
    links = sparse.coo_array((alike[alike], (first[alike], second[alike])), (n, n))
    group = connected_components(links, directed=False)[1]

    def kappa(pairs: NDArray) -> float:
        return float(beyond[pairs].sum() / max(room[pairs].sum(), 1))

    found = []
    for number in np.flatnonzero(np.bincount(group) > 1):
        inside = (group[first] == number).astype(int) + (group[second] == number)
        within, across = kappa(inside == 2), max(kappa(inside == 1), 0)
        # Among independent annotators, κ(a, a′)·κ(b, b′) = κ(a, b)².
        others = kappa((inside == 0) & ~alike)
        if others > 0 and within - across**2 / others > UNEXPLAINED:
            found.append(np.flatnonzero(group == number))
    return found
