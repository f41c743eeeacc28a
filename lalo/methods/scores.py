"""Answers that come with numbers: how far to trust a model's scores, and a person's confidence."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lalo.messages import quote
from lalo.methods.learners.blend import MIN_GAIN, fit_weights
from lalo.methods.listing import TINY
from lalo.methods.workspace import Workspace
from lalo.votes import Votes

FLOOR = 0.05  # of each answer is spread over all classes, so that no model rules one out
LEAST_GAIN = 2.0  # in log-likelihood, which one random model in forty reaches
# How far balancing moves toward even classes, and how much agreement of neighbours it may cost.
BALANCE, BALANCE_ROUNDS, MAY_COST = 0.9, 10, 0.05
FEWEST_JUDGED, LEAST_WORTH = 30, 0.02


def of_models(work: Workspace, votes: Votes, others: NDArray) -> NDArray:
    """The log-likelihood of all scores. ``others`` is the posterior from the other evidence."""
    logs, used = np.zeros_like(others), work.problem.used
    for name in votes.models:
        scores = votes.where(votes.annotators == votes.names.index(name)).counts(others.shape)
        if not (rows := np.flatnonzero(scores.any(axis=1))).size:
            continue
        rest = np.maximum(1 - scores.sum(axis=1, keepdims=True), 0) + FLOOR
        logits = np.log1p(scores * used.sum() / rest)
        # Scores such as cosines hardly differ, so the first choice gets a mean lead of at least 1.
        logits /= np.clip(np.ptp(np.sort(logits[rows])[:, -2:], axis=1).mean(), FLOOR, 1)
        if trust := _trust(logits[rows], others[rows], others.mean(axis=0)):
            logs[rows] += trust * logits[rows] + offsets(work, trust * logits, rows)
        else:
            work.remarks.note(f"{quote(name)} has no say: its scores do not fit the labels.")
    return logs


def _trust(logits: NDArray, others: NDArray, shares: NDArray) -> float:
    """The scale that best predicts the other evidence. Where that says little, the model's own."""
    likelihood, prior = others / (shares + TINY), np.log(shares + TINY)
    fitted = fit_weights(likelihood, prior, logits[None])
    gain = fitted.gain * len(logits)
    as_given = np.log((likelihood * softmax(prior + logits, axis=1)).sum(axis=1)).sum()
    if gain < MIN_GAIN and as_given > -MIN_GAIN:
        return 1.0
    return float(fitted.weights[0]) if gain >= LEAST_GAIN else 0.0


def offsets(work: Workspace, logits: NDArray, rows: NDArray) -> NDArray:
    """Models favour some names, so each class gets an offset against its surplus in these rows.

    Where the classes really are uneven, that splits the large ones. Neighbours then agree less, and
    the offsets stay 0.
    """
    used, found = work.problem.used, np.zeros(logits.shape[1])
    if not work.problem.has_features:
        return found
    for _ in range(BALANCE_ROUNDS):
        sizes = softmax(logits[rows] + found, axis=1).mean(axis=0) * used.sum()
        found = BALANCE * (found - np.log(sizes + FLOOR)) * used

    def agreement(own: NDArray) -> int:
        labels = np.full(len(own), -1)
        labels[rows] = own[rows].argmax(axis=1)
        return int((labels[work.graph.neighbours[rows]] == labels[rows, None]).sum())

    return found * (agreement(logits + found) > (1 - MAY_COST) * agreement(logits))


def by_confidence(votes: Votes, shape: tuple[int, int]) -> Votes:
    """Each answer weighs by how much answers of its confidence agree with the row's others."""
    plain = votes.plain()
    worth = confidence = votes.weights / np.maximum(plain.weights, TINY)
    if np.allclose(votes.weights, plain.weights):
        return votes
    counts = plain.counts(shape)
    others = counts.sum(axis=1)[votes.rows] - 1
    if (judged := others > 0.5).sum() >= FEWEST_JUDGED and np.ptp(confidence[judged]) > 0:
        agreed = (counts[votes.rows, votes.classes] - plain.weights)[judged] / others[judged]
        chance = (counts.sum(axis=0) / counts.sum())[votes.classes[judged]]
        slope, intercept = np.polyfit(confidence[judged], agreed - chance, 1)
        worth = np.maximum(intercept + max(slope, 0) * confidence, LEAST_WORTH)
    return replace(votes, weights=plain.weights * worth / worth.mean())
