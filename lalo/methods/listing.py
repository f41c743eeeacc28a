"""How classes come to be listed: false-listing rates, and the truth outside the candidates.

The recipe estimates these once, from its first stage. Updating them inside the loop feeds back on
itself and collapses.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from lalo.methods.geometry import sample_rows
from lalo.methods.support import Support, informative

# Without a floor, classes that are hardly ever listed wrongly would get an unbounded bonus.
RATE_FLOOR = 0.3
# Differences between classes of about this size, in log odds, arise without any distractor.
# With few rows the rates are much rougher, so the noise grows below about NOISY_ROWS.
RATE_NOISE, NOISY_ROWS = 0.1, 110
# About one row in six whose truth is outside its set shows it by a rival with this lead.
TELLING_LEAD, HIDDEN_PER_TELLING = 0.2, 6
SURE_SCORE = 0.7  # above this, a held-out score is wrong about once in a hundred
MIN_SURE_ROWS = 50
SMALL_CLASS = 0.1  # of the mean size; below this, sizes are too rough to compare
SAMPLE_CELLS = 200_000  # rows × classes; plenty to fit a few numbers
TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Listing:
    """A false class is listed with the chance ρ = expit(its intercept + slopes·logits).

    The slopes are large where false candidates resemble the truth, as with guessed ages. What the
    features say for a candidate then counts less. A share ``guessing`` of the sets says nothing.
    Only the classes in ``used`` were ever listed.
    """

    used: NDArray
    intercepts: NDArray
    slopes: NDArray
    guessing: float = 0.0

    @classmethod
    def neutral(cls, used: NDArray, n_learners: int, guessing: float = 0.0) -> "Listing":
        return cls(used, np.zeros(len(used)), np.zeros(n_learners), guessing)

    @classmethod
    def fit(
        cls, listed: NDArray, logits: NDArray, P: NDArray, used: NDArray, weights: NDArray
    ) -> "Listing":
        """No slope passes its learner's weight, or that would count against a candidate."""
        false = (1 - P) * used
        if _are_nested(listed):  # as in a taxonomy, where no class is listed by mistake
            return cls.neutral(used, len(logits))
        rates = ((listed * false).sum(axis=0) + 1) / (false.sum(axis=0) + 2)
        rates += RATE_FLOOR * rates[used].mean() * (1 - rates)
        intercepts = logit(rates)

        def loss(point: NDArray) -> tuple[float, NDArray]:
            odds = intercepts + point[0] + np.tensordot(point[1:], logits, 1)
            excess = false * (expit(odds) - listed)
            value = np.vdot(false, np.logaddexp(0, odds) - listed * odds) + point @ point / 2
            return value, np.append(excess.sum(), np.tensordot(logits, excess, 2)) + point

        bounds = [(None, None)] + [(0, weight) for weight in weights]
        point = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        return cls(used, intercepts + point[0], point[1:])

    def likelihood(self, listed: NDArray, logits: NDArray) -> NDArray:
        """1/ρ for each candidate, scaled to sum to 1. A set of all classes, or none, is even."""
        odds = np.clip(self.intercepts + np.tensordot(self.slopes, logits, 1), -30, 30)
        known = listed.sum(axis=1, where=self.used, keepdims=True)
        likelihood = self.used * np.where(known % self.used.sum(), listed / expit(odds), 1)
        return likelihood / likelihood.sum(axis=1, keepdims=True)


def enough_rows(n_rows: int, used: NDArray) -> NDArray:
    return sample_rows(n_rows, max(SAMPLE_CELLS // used.sum(), 1_000), seed=0)


def with_guessing(likelihood: NDArray, guessing: NDArray | float, used: NDArray) -> NDArray:
    """``likelihood`` sums to 1 in each row. A guess is equally likely under every class."""
    return likelihood + np.reshape(guessing, (-1, 1)) * (used / used.sum() - likelihood)


def _are_nested(listed: NDArray) -> bool:
    """Whether any two sets are disjoint, or one holds the other."""
    sets = np.unique(listed, axis=0).astype(np.float32)
    if len(sets) > 2 * listed.any(axis=0).sum():  # more than a tree has
        return False
    common, sizes = sets @ sets.T, sets.sum(axis=1)
    return bool(((common == 0) | (common == np.minimum(sizes[:, None], sizes))).all())


def rivals(scores: NDArray, candidates: NDArray) -> tuple[NDArray, NDArray]:
    """Each row's best class outside its candidates, and its lead. ``scores`` is overwritten."""
    best = scores.max(axis=1, where=candidates, initial=-np.inf)
    scores[candidates | ~candidates.any(axis=0)] = -np.inf
    return scores.argmax(axis=1), np.maximum(scores.max(axis=1) - best, -1)


def false_listing_rates(support: Support, values: NDArray, candidates: NDArray) -> NDArray:
    """ρ: how often each class is listed in the rows that are not of that class.

    Rows that list every class say nothing about that, so they do not count.
    """
    counted = informative(candidates)
    values = values * counted[support.rows]
    mass = np.bincount(support.cols, values, support.n_classes)
    listed_mass = np.bincount(support.cols, values * support.gather(candidates), support.n_classes)
    return (candidates[counted].sum(axis=0) - listed_mass + 1) / (counted.sum() - mass + 2)


def popularity(support: Support, values: NDArray, rates: NDArray) -> float:
    """From 0 to 1, how far classes are listed wrongly in proportion to their size.

    At 1, as with names from captions, that a listed class is common says nothing for it. At 0, as
    with false candidates drawn at random, it says a lot.
    """
    masses = np.bincount(support.cols, values, support.n_classes)
    used = np.bincount(support.cols, minlength=support.n_classes) > 0
    sizes = np.log(masses[used] + SMALL_CLASS * masses[used].mean())
    sizes -= sizes.mean()
    # The added 1 keeps the slope near 0 where the sizes hardly differ.
    return float(np.clip(sizes @ np.log(rates[used]) / (sizes @ sizes + 1), 0, 1))


def outside_share(rival_lead: NDArray) -> float:
    """An estimate of the share of rows whose truth is not among their candidates."""
    return float(np.clip(HIDDEN_PER_TELLING * (rival_lead > TELLING_LEAD).mean(), 0.01, 0.5))


def sure_misses(scores: NDArray, candidates: NDArray) -> float:
    """Of the rows whose class the others are sure of, the share that do not list it.

    Unlike ``outside_share``, this does not mistake weak features for missing truths. It runs low.
    """
    sure = np.flatnonzero(scores.max(axis=1) > SURE_SCORE)
    if len(sure) < MIN_SURE_ROWS:
        return 0.0
    return float(1 - candidates[sure, scores.argmax(axis=1)[sure]].mean())


def set_evidence(support: Support, candidates: NDArray, rates: NDArray, outside: float) -> NDArray:
    """About −logit ρ for a candidate: being listed says little if the class always is."""
    used = candidates.any(axis=0)
    listed = np.log(1 - rates) - np.log(rates + RATE_FLOOR * rates[used].mean())
    centre, variance = listed[used].mean(), listed[used].var()
    noise = RATE_NOISE**2 + (NOISY_ROWS / len(candidates)) ** 2
    listed = centre + (listed - centre) * variance / (variance + noise)
    unlisted = np.log(outside / (1 - outside))
    evidence = np.where(support.gather(candidates), listed[support.cols], unlisted)
    return evidence * informative(candidates)[support.rows]
