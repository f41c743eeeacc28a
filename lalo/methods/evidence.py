"""How likely a row's candidates or votes are under each class, judged from a first plain fit.

The second stage adds κ times this log-likelihood to its target. It is estimated once: updating it
inside the loop feeds back on itself and collapses.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lalo.methods.support import Support
from lalo.votes import Votes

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
# Votes say more about a row than a bare list does, so one κ serves both only with this factor.
VOTE_SCALE = 1.8
RELIABILITY_ROUNDS = 3
PRIOR_ROWS = 20
PRIOR_VOTES = 4.0
PRIOR_VOTES_PER_CLASS = 10.0


def feasible(candidates: NDArray, allow_outside: bool, allowed: NDArray | None = None) -> NDArray:
    """Where P may be non-zero. A class that no row lists is never feasible."""
    mask = (
        np.broadcast_to(candidates.any(axis=0), candidates.shape) if allow_outside else candidates
    )
    return mask if allowed is None else mask & allowed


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


def vote_evidence(votes: Votes, P: NDArray, held_out: NDArray) -> NDArray:
    """Dawid and Skene's model of the annotators, with the features' own opinion as the prior.

    ``held_out`` holds each row's class scores from the other rows alone. The result is rows ×
    classes, with 0 for each row's likeliest class.
    """
    used = np.unique(votes.classes)
    own = Votes(votes.rows, np.searchsorted(used, votes.classes), votes.weights, votes.annotators)
    prior = np.log(np.clip(held_out[:, used], 0.02, 1)) * len(P) / (len(P) + PRIOR_ROWS)
    # Starting from the votes too keeps useless features from making good annotators look random.
    counts = own.counts((len(P), len(used)))
    belief = (P[:, used] + counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)) / 2
    for _ in range(RELIABILITY_ROUNDS):
        evidence = _log_likelihood(own, belief)
        belief = softmax(evidence + prior, axis=1)
    result = np.repeat(evidence.min(axis=1, keepdims=True), P.shape[1], axis=1)
    result[:, used] = evidence
    return VOTE_SCALE * (result - result.max(axis=1, keepdims=True))


def _log_likelihood(votes: Votes, belief: NDArray) -> NDArray:
    """By each annotator's confusion table, shrunk toward their accuracy and the usual errors."""
    n_classes = belief.shape[1]
    mass = belief[votes.rows] * votes.weights[:, None]
    right = mass[np.arange(len(mass)), votes.classes]
    errors = np.full((n_classes, n_classes), 0.5)  # answer × true class
    np.add.at(errors, votes.classes, mass)
    np.fill_diagonal(errors, 1e-9)
    errors /= errors.sum(axis=0)
    usual = (right.sum() + 1) / (votes.weights.sum() + 2)

    result = np.zeros_like(belief)
    order = np.argsort(votes.annotators, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(votes.annotators[order])) + 1):
        accuracy = (right[own].sum() + PRIOR_VOTES * usual) / (
            votes.weights[own].sum() + PRIOR_VOTES
        )
        answers, position = np.unique(votes.classes[own], return_inverse=True)
        table = (1 - accuracy) * errors[answers]
        table[np.arange(len(answers)), answers] = accuracy
        table *= PRIOR_VOTES_PER_CLASS
        np.add.at(table, position, mass[own])
        table /= PRIOR_VOTES_PER_CLASS + mass[own].sum(axis=0)
        np.add.at(result, votes.rows[own], votes.weights[own, None] * np.log(table)[position])
    return result
