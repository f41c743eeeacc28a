"""How classes come to be listed: false-listing rates, and the truth outside the candidates.

The recipe estimates these once, from its first stage. Updating them inside the loop feeds back on
itself and collapses.
"""

import numpy as np
from numpy.typing import NDArray

from lalo.methods.support import Support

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


def rivals(scores: NDArray, candidates: NDArray) -> tuple[NDArray, NDArray]:
    """Each row's best class outside its candidates, and its lead. ``scores`` is overwritten."""
    best = scores.max(axis=1, where=candidates, initial=-np.inf)
    scores[candidates | ~candidates.any(axis=0)] = -np.inf
    return scores.argmax(axis=1), np.maximum(scores.max(axis=1) - best, -1)


def false_listing_rates(support: Support, values: NDArray, candidates: NDArray) -> NDArray:
    """ρ: how often each class is listed in the rows that are not of that class.

    Rows that list every class say nothing about that, so they do not count.
    """
    telling = candidates.sum(axis=1) < candidates.any(axis=0).sum()
    values = values * telling[support.rows]
    mass = np.bincount(support.cols, values, support.n_classes)
    listed_mass = np.bincount(support.cols, values * support.gather(candidates), support.n_classes)
    return (candidates[telling].sum(axis=0) - listed_mass + 1) / (telling.sum() - mass + 2)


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
    telling = candidates.sum(axis=1) < used.sum()
    return (
        np.where(support.gather(candidates), listed[support.cols], unlisted) * telling[support.rows]
    )
