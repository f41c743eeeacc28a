"""From the recipe's P to each row's chance of each class, without any true label.

The learners give a row a prior from the other rows, and its candidates give the likelihood. Held
out alone, a row still looks surer than it is, since the other rows' P has seen it. So it is also
judged by fits on random halves of the rows, which know too little, and the two are averaged.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from lalo.methods import checks, order, recipe
from lalo.methods.learners.blend import (
    MAX_GUESSING,
    MIN_GAIN,
    Blend,
    Weighing,
    as_views,
    log_prior,
    weigh,
)
from lalo.methods.learners.forest import TREES
from lalo.methods.listing import TINY, Listing
from lalo.methods.result import Result
from lalo.methods.teachers import MANY_SILENT, Panel, Teachers
from lalo.methods.workspace import Workspace
from lalo.progress import CALIBRATING, report

ROUNDS = 3  # of expectation–maximisation, in half steps
# More teachers get fewer splits, and none above SPLIT_ROWS, where one row hardly moves the others.
SPLITS, SPLIT_ROWS, FEWEST_TO_SPLIT = 3, 12_000, 20
RECIPE_SHARE = 0.4  # of the recipe's own P in the average, where only its kernel proves useful
MAX_GUESSING_OF_SETS = 0.6  # a set that says nothing lists the truth by chance often enough
MUCH_DOUBT = 0.8  # that the features say anything, from which the user is warned
MOST_ROWS_TEACH = 0.9  # below this share, twins or silent rows may have misled the recipe's P


@dataclass(frozen=True, eq=False)
class _Judge:
    """How the views and the candidates make a posterior."""

    intercepts: NDArray
    listing: Listing
    weighing: Weighing

    @classmethod
    def of(cls, work: Workspace, rows: NDArray, views: NDArray, P: NDArray) -> "_Judge":
        """Fitted to these teachers. ``views`` and ``P`` hold just their rows."""
        listed, intercepts = work.original[rows], work.log_shares(P)
        lone = np.full(len(rows), work.may_leave)
        most = MAX_GUESSING if listed.sum(axis=1).max() == 1 else MAX_GUESSING_OF_SETS
        weights = np.zeros(len(views))
        for _ in range(2):
            listing = Listing.fit(listed, views, P, np.asarray(work.original.any(axis=0)), weights)
            weighing = weigh(listing.likelihood(listed, views), intercepts, views, lone, most)
            judge = cls(intercepts, replace(listing, guessing=weighing.guessing), weighing)
            P, weights = softmax(judge.logs(listed, views), axis=1), weighing.weights
        return judge

    def logs(self, listed: NDArray, views: NDArray) -> NDArray:
        prior = log_prior(views, self.weighing.weights, self.intercepts)
        return prior + self.listing.log(self.listing.likelihood(listed, views))


def calibrated(work: Workspace, result: Result) -> Result:
    report(work.callback, CALIBRATING)
    if work.problem.is_ordered:
        return _on_a_scale(work, result)
    telling = work.problem.telling()
    if not telling.any() or len((teachers := Teachers.among(work, telling)).rows) < 2:
        uniform = work.support.dense(work.uniform)
        return work.settled(result, np.log(uniform + TINY), Blend.constant(uniform.mean(axis=0)))
    rows, P = teachers.rows, result.P.toarray()
    if len(rows) < MOST_ROWS_TEACH * len(P):
        P = _refitted(work, teachers)
    spreads = bool(1 - telling.mean() >= MANY_SILENT)
    panel, start = Panel(work, teachers, P, spreads), P
    for _ in range(ROUNDS):
        report(work.callback, CALIBRATING)
        views = panel.views(P)
        judge = _Judge.of(work, rows, views[:, rows], P[rows])
        logs = judge.logs(work.original, views)
        source, P = P, (P + work.support.dense(work.restricted(logs))) / 2

    weights, honest, mean = judge.weighing.weights, judge, softmax(logs, axis=1)
    # Only an ambiguous teacher's P can have learned from the row that it judges.
    share = (work.problem.candidates[rows].sum(axis=1) > 1).mean() / 2
    if share and FEWEST_TO_SPLIT <= len(rows) <= SPLIT_ROWS:
        by_halves, honest = _by_halves(work, teachers, P, spreads)
        mean += share * (by_halves - mean)
        weights = weights + share * (honest.weighing.weights - weights)
        # A checked row's start is its decision, which must not show in what the checks judge.
        untouched = (work.problem.possible(work.may_leave) == work.unchecked).all(axis=1)
        if work.problem.featureless is not None:
            untouched &= ~work.problem.featureless
        useful = np.maximum(honest.weighing.weights - honest.listing.slopes, 0)
        trust = RECIPE_SHARE * useful[0] / (useful.sum() + TINY)
        mean += trust * (telling & untouched)[:, None] * (start - mean)

    # The features may say nothing at all, and the fit have made its pattern up.
    gain = honest.weighing.gain * len(rows)
    doubt = expit(MIN_GAIN / 2 - gain)
    blind = work.log_shares(work.support.dense(work.uniform)[rows])
    even = Listing.neutral(judge.listing.used, len(views), judge.listing.guessing)
    mean += doubt * (
        softmax(blind + even.log(even.likelihood(work.original, views)), axis=1) - mean
    )
    intercepts = judge.intercepts + doubt * (blind - judge.intercepts)
    blend = panel.blend(source, (1 - doubt) * weights, intercepts, judge.listing)
    logs = checks.taught(np.log(mean + TINY), work.problem, work.unchecked)
    unproven = 0.0 if doubt > MUCH_DOUBT else None
    return replace(
        work.settled(result, logs, blend),
        feature_weight=float(weights.sum()) if gain >= MIN_GAIN else unproven,
    )


def _refitted(work: Workspace, teachers: Teachers) -> NDArray:
    """The recipe's P for the teachers alone, given to their twins too."""
    groups, rows = work.problem.groups, teachers.rows
    if groups is not None:  # a group's rule holds only for all of its rows
        rows = np.union1d(rows, np.flatnonzero(np.isin(groups, groups[rows]) & (groups >= 0)))
    P = work.support.dense(work.uniform)
    P[rows] = recipe.fit(work.among(rows, quietly=True)).P.toarray()
    P[teachers.of_row >= 0] = P[teachers.rows[teachers.of_row[teachers.of_row >= 0]]]
    return P


def _by_halves(
    work: Workspace, teachers: Teachers, P: NDArray, spreads: bool
) -> tuple[NDArray, _Judge]:
    """Each row's mean posterior by fits that it had no part in."""
    rows, groups, rng = teachers.rows, work.problem.groups, np.random.default_rng(work.seed)
    units = teachers.rank
    if groups is not None:  # the rows of one picture are alike, and stay together
        units = np.where(groups[rows] < 0, -1 - units, groups[rows])
    units = np.unique(units, return_inverse=True)[1]
    if units.max() < FEWEST_TO_SPLIT // 2:
        units = teachers.rank
    halves = []
    for _ in range(min(SPLIT_ROWS // len(rows), SPLITS)):
        side = rng.permutation(units.max() + 1)[units] % 2 == 0
        for half in (teachers.only(side), teachers.only(~side)):
            own = _refitted(work, half)
            panel = Panel(work, half, own, spreads, TREES // SPLITS)
            halves.append((half.of_row < 0, panel.views(own)))
    tested = [rows[unseen[rows]] for unseen, _ in halves]
    views = np.hstack([own[:, test] for (_, own), test in zip(halves, tested, strict=True)])
    judge = _Judge.of(work, np.concatenate(tested), views, P[np.concatenate(tested)])
    total = np.zeros_like(P)
    for unseen, own in halves:
        total += unseen[:, None] * softmax(judge.logs(work.original, own), axis=1)
    return total / total.sum(axis=1, keepdims=True), judge


def _on_a_scale(work: Workspace, result: Result) -> Result:
    """The label stays the one that is expected to miss least, and gets its own chance."""
    kernel, support = work.kernel(work.settings.lam), work.support
    P = support.dense(order.Scatter(support, work.problem.candidates, kernel).posterior)
    scores, shares = kernel.held_out(result.P), P.mean(axis=0)
    blur = order.best_blur(result.P, scores)
    even = work.log_shares(0 * P)
    weighing = weigh(P, even, as_views([scores @ blur], 0 * shares))
    predictor = kernel.fit(result.P @ blur)
    blend = Blend([predictor], 0 * shares, weighing.weights, even, Listing.neutral(shares > 0, 1))
    settled = work.settled(result, np.log(P + TINY), blend)
    return replace(settled, assigned=result.entries[0])
