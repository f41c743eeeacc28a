"""Calibration: from the recipe's P to each row's chance of each class, without any true label.

The learners give a row a prior from the other rows, and its candidates give the likelihood. Held
out alone, a row still looks surer than it is, since the other rows' P has seen it. So it is also
judged by fits on random halves of the rows, which know too little, and the two are averaged.
"""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from lalo.methods import checks, crowd, order, recipe
from lalo.methods.ensemble import Ensemble, TrainingSet
from lalo.methods.learners.blend import MIN_GAIN, Blend, Calibration, as_logits, fit_weights
from lalo.methods.learners.forest import TREES
from lalo.methods.listing import TINY, Listing, enough_rows
from lalo.methods.result import Result
from lalo.methods.workspace import ROUGH_ROWS, Workspace
from lalo.progress import CALIBRATING, report
from lalo.threads import in_threads

ROUNDS = 3  # of expectation–maximisation, damped by half; very many rows need only one
# More rows get fewer splits, and none above SPLIT_ROWS, where one row hardly moves the others.
SPLITS, SPLIT_ROWS, FEWEST_TO_SPLIT = 3, 12_000, 20
RECIPE_SHARE = 0.4  # of the recipe's own P in the average, where only its kernel proves useful
MUCH_DOUBT = 0.8  # that the features say anything, from which the user is warned
MOST_ROWS_TRAIN = 0.9  # below this share, twins or unlabelled rows may have misled the recipe's P


def calibrated(work: Workspace, result: Result) -> Result:
    report(work.callback, CALIBRATING)
    if work.problem.is_ordered:
        return _on_a_scale(work, result)
    problem, labelled = work.problem, work.problem.labelled()
    uniform = work.support.sparse(work.uniform)
    if not labelled.any() or len((training := TrainingSet.among(work, labelled)).rows) < 2:
        logs, blend = np.log(uniform.toarray() + TINY), Blend.constant(uniform.mean(axis=0))
        return work.with_posterior(*crowd.beside_sets(work, result, logs, blend))

    def damped(P: NDArray, logs: NDArray) -> NDArray:
        return (P + work.support.dense(work.posterior(logs))) / 2

    rows, P = training.rows, result.P.toarray()
    if len(rows) < MOST_ROWS_TRAIN * len(P):
        P = _refitted(work, training)
    ensemble, start, logs = Ensemble(work, training, P), P, None
    for _ in range(ROUNDS if len(rows) <= ROUGH_ROWS else 1):
        report(work.callback, CALIBRATING)
        P = P if logs is None else damped(P, logs)
        logits = ensemble.logits(P)
        fitted = _fit_calibration(work, rows, logits[:, rows], P[rows])
        logs = fitted.log_joint(logits, problem.listed)

    weights, held_out, mean = fitted.weights, fitted, softmax(logs, axis=1)
    # Only an ambiguous row's P can have learned from the row that it judges.
    share = (problem.candidates[rows].sum(axis=1) > 1).mean() / 2
    if share and FEWEST_TO_SPLIT <= len(rows) <= SPLIT_ROWS:
        by_halves, held_out = _by_halves(work, training, damped(P, logs))
        mean += share * (by_halves - mean)
        weights = weights + share * (held_out.weights - weights)
        # A checked row's start is its decision, which must not show in what the checks judge.
        untouched = (problem.possible(work.may_leave) == work.unchecked).all(axis=1)
        if problem.featureless is not None:
            untouched &= ~problem.featureless
        useful = np.maximum(held_out.weights - held_out.listing.slopes, 0)
        trust = RECIPE_SHARE * useful[0] / (useful.sum() + TINY)
        mean += trust * (labelled & untouched)[:, None] * (start - mean)

    # The features may say nothing at all, and the fit have made its pattern up.
    gain = held_out.gain * len(rows)
    doubt = expit(MIN_GAIN / 2 - gain)
    even = Listing.neutral(fitted.listing.used, len(logits), fitted.listing.guessing)
    blind = Calibration(0 * weights, work.log_shares(uniform[rows]), even)
    if doubt:
        mean += doubt * (softmax(blind.log_joint(logits, problem.listed), axis=1) - mean)
    intercepts = fitted.intercepts + doubt * (blind.intercepts - fitted.intercepts)
    blend = ensemble.blend(P, Calibration((1 - doubt) * weights, intercepts, fitted.listing))
    result, logs, blend = crowd.beside_sets(work, result, np.log(mean + TINY), blend)
    logs = checks.recalibrated(logs, problem, work.unchecked)
    unproven = 0.0 if doubt > MUCH_DOUBT else None
    return replace(
        work.with_posterior(result, logs, blend),
        feature_weight=float(weights.sum()) if gain >= MIN_GAIN else unproven,
    )


def _fit_calibration(work: Workspace, rows: NDArray, logits: NDArray, P: NDArray) -> Calibration:
    """The likelihood and the prior in turn. ``logits`` and ``P`` hold just these rows."""
    listed, used = work.problem.listed[rows], np.asarray(work.problem.listed.any(axis=0))
    has_sets = bool(listed.sum(axis=1).max() > 1)
    intercepts, some = work.log_shares(P), enough_rows(len(rows), used)
    listed, logits, P = listed[some], logits[:, some], P[some]
    lone, weights = np.full(len(some), work.may_leave), np.zeros(len(logits))
    for _ in range(2):
        listing = Listing.fit(listed, logits, P, used, weights)
        prior = fit_weights(listing.likelihood(listed, logits), intercepts, logits, lone, has_sets)
        fitted = replace(prior, listing=replace(listing, guessing=prior.listing.guessing))
        P, weights = softmax(fitted.log_joint(logits, listed), axis=1), fitted.weights
    return fitted


def _refitted(work: Workspace, training: TrainingSet) -> NDArray:
    """The recipe's P for the training rows alone, given to their twins too."""
    groups, rows, of_row = work.problem.groups, training.rows, training.of_row
    if groups is not None:  # a group's rule holds only for all of its rows
        rows = np.union1d(rows, np.flatnonzero(np.isin(groups, groups[rows]) & (groups >= 0)))
    P = work.support.dense(work.uniform)
    P[rows] = recipe.fit(work.among(rows)).P.toarray()
    P[of_row >= 0] = P[training.rows[of_row[of_row >= 0]]]
    return P


def _by_halves(work: Workspace, training: TrainingSet, P: NDArray) -> tuple[NDArray, Calibration]:
    """Repeated two-fold cross-validation: each row's mean posterior by fits without it."""
    rows, groups, rng = training.rows, work.problem.groups, np.random.default_rng(work.seed)
    units = training.rank
    if groups is not None:  # the rows of one picture are alike, and stay together
        units = np.where(groups[rows] < 0, -1 - units, groups[rows])
    units = np.unique(units, return_inverse=True)[1]
    if units.max() < FEWEST_TO_SPLIT // 2:
        units = training.rank
    splits = range(min(SPLIT_ROWS // len(rows), SPLITS))
    sides = [rng.permutation(units.max() + 1)[units] % 2 == 0 for _ in splits]

    def fitted_on(side: NDArray) -> tuple[NDArray, NDArray]:
        own = _refitted(work, half := training.only(side))
        return half.of_row < 0, Ensemble(work, half, own, TREES // SPLITS).logits(own)

    with warnings.catch_warnings():  # the forests change the filters, and threads mix those up
        halves = in_threads(fitted_on, [*sides, *np.logical_not(sides)])
    tested = np.concatenate([rows[unseen[rows]] for unseen, _ in halves])
    logits = np.hstack([own[:, rows[unseen[rows]]] for unseen, own in halves])
    fitted, total = _fit_calibration(work, tested, logits, P[tested]), np.zeros_like(P)
    for unseen, own in halves:
        total += unseen[:, None] * softmax(fitted.log_joint(own, work.problem.listed), axis=1)
    return total / total.sum(axis=1, keepdims=True), fitted


def _on_a_scale(work: Workspace, result: Result) -> Result:
    """The label stays the one that is expected to miss least, and gets its own chance."""
    kernel, support = work.kernel(work.settings.lam), work.support
    P = support.dense(order.Scatter(support, work.problem.candidates, kernel).posterior)
    scores, zeros = kernel.held_out(result.P), np.zeros(P.shape[1])
    logits = as_logits([scores @ order.best_blur(result.P, scores)], zeros)
    calibration = fit_weights(P, work.log_shares(0 * P), logits)
    blend = Blend(**vars(calibration), parts=[result.predictor], shares=zeros)
    result, logs, blend = crowd.beside_sets(work, result, np.log(P + TINY), blend)
    final = work.with_posterior(result, logs, blend)
    # Those labels know nothing of any votes, so they stay only if none had a say.
    return replace(final, assigned=result.entries[0]) if np.allclose(np.exp(logs), P) else final
