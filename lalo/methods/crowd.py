"""A fit from votes: first the annotators alone, then the features as far as they help."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp, softmax

from lalo.methods import checks, listing
from lalo.methods.annotators import Crowd
from lalo.methods.learners.blend import MIN_GAIN, Blend, Weighing, log_prior, weigh
from lalo.methods.listing import TINY, Listing, with_guessing
from lalo.methods.result import Result
from lalo.methods.teachers import MANY_SILENT, Panel, Teachers
from lalo.methods.trace import Stage
from lalo.methods.workspace import TARGET_SCALE, Workspace

# In the second stage the features could come to teach only what they said themselves. So the
# votes keep this share in what the tables learn from, and the first stage in what the learners do.
ANCHOR = 0.25
ANSWERS_POWER = 1.5  # the plain shares then teach all for one answer, a fifth for three
WEIGHING_ROUNDS = 6  # the features' prior has settled by then, and holding it lets P converge
# Annotators err on the same rows, so n answers are worth n / (1 + (n − 1)·ρ). The votes cannot show
# ρ, since a shared error looks like agreement. Checked rows can, and then correct it.
ERROR_CORRELATION = 0.35
SHIFT_ROUNDS = 200


def fit(work: Workspace) -> Result:
    problem, support, votes = work.problem, work.support, work.problem.votes
    assert votes is not None
    crowd = Crowd.of(votes, support.shape, problem.is_ordered)
    shares, answers = crowd.shares(), crowd.counts.sum(axis=1)
    # A vote helps to make the posterior that judges it, so with few answers to a row, one of
    # several equal annotators would soon seem perfect. The fewer, the more the plain shares teach.
    plain = np.maximum(answers, 1)[:, None] ** -ANSWERS_POWER

    def by_annotators(posterior: NDArray) -> NDArray:
        taught = posterior + plain * (shares - posterior)
        # How often a rule fires shows its breadth, not its class's size. A prior that was learned
        # from that would hand every conflict to the broadest rule.
        return crowd.log_likelihood(taught) + work.log_shares(taught * (not crowd.are_rules))

    work.recorder.begin(1, work.start, "Weighing the annotators")
    first, posterior, logs = _maximise(work, by_annotators, shares)
    last, weight, blend = first, None, Blend.constant(posterior.mean(axis=0))
    telling = (answers > 0) | problem.telling()
    if problem.has_features:
        weight = 0.0
        if len((teachers := Teachers.among(work, telling)).rows) > 1:
            step = _WithFeatures(work, crowd, teachers, softmax(logs, axis=1))
            if step.weighing.gain * len(teachers.rows) >= MIN_GAIN:
                work.recorder.begin(2, first.values, "Weighing the features")
                last, posterior, logs = _maximise(work, step, step.first)
                weight, blend = float(step.weighing.weights.sum()), step.blend()

    logs /= 1 + ERROR_CORRELATION * np.maximum(answers - 1, 0)[:, None]
    logs = np.where(problem.used, logs, np.log(TINY))
    logs = checks.taught(logs, problem, work.unchecked)
    posterior = softmax(np.where(problem.possible(allow_outside=True), logs, -np.inf), axis=1)
    unlisted = np.where(problem.candidates, 0, posterior).sum(axis=1)
    result = work.finish(
        last,
        first.values,
        posterior,
        predictor=blend,
        solver="annotators",  # each step has a closed form, so no quadratic program is solved
        false_listing_rates=listing.false_listing_rates(support, last.values, problem.candidates),
        outside_share=float((unlisted > 0.5).mean()),
        feature_weight=weight,
    )
    return replace(work.settled(result, logs, blend), notes=(*result.notes, *crowd.notes))


def _maximise(
    work: Workspace, log_joint: Callable[[NDArray], NDArray], posterior: NDArray
) -> tuple[Stage, NDArray, NDArray]:
    """Expectation–maximisation. The posterior has every class, and P is its part on the support.

    The tables do not learn from decisions, which must stay an honest test of them. So the last
    result, the log-joint, is what each row would get without its own.
    """
    possible = work.problem.possible(allow_outside=True)
    undecided = posterior
    for _ in range(work.settings.max_iter):
        joint = log_joint(undecided)
        undecided = softmax(joint, axis=1)
        logs = np.where(possible, joint, -np.inf)
        totals = logsumexp(logs, axis=1, keepdims=True)
        logs -= totals
        previous, posterior, values = posterior, np.exp(logs), work.restricted(logs)
        change = work.recorder.record(values, -totals.sum())
        # With one candidate to a row, P cannot move while the posterior still does.
        if converged := max(change, float(np.linalg.norm(posterior - previous))) < work.tolerance:
            break
    return Stage(values, TARGET_SCALE * work.support.gather(logs), converged), posterior, joint


class _WithFeatures:
    """The second stage's step: the votes' likelihood times what the other rows suggest."""

    weighing: Weighing

    def __init__(self, work: Workspace, crowd: Crowd, teachers: Teachers, first: NDArray) -> None:
        self.work, self.crowd, self.rows, self.first = work, crowd, teachers.rows, first
        self.shares, self.lone, self.silent = crowd.shares(), crowd.lone(), teachers.of_row < 0
        self.possible = work.problem.possible(allow_outside=True)
        self.used = work.problem.used
        self.source, self.rounds = self._decided(first), 0
        self.panel = Panel(work, teachers, self.source, bool(self.silent.mean() >= MANY_SILENT))
        self._weigh(first, self._likelihood(first))

    def _decided(self, posterior: NDArray) -> NDArray:
        kept = (posterior + TINY) * self.possible
        return kept / kept.sum(axis=1, keepdims=True)

    def _likelihood(self, posterior: NDArray) -> NDArray:
        # Where the features contradict a lone answer, the tables would learn the features' errors.
        taught = np.where(self.lone[:, None], self.first, posterior)
        logs = self.crowd.log_likelihood(taught + ANCHOR * (self.shares - taught))
        return softmax(np.where(self.used, logs, -np.inf), axis=1)

    def _weigh(self, posterior: NDArray, likelihood: NDArray) -> None:
        # Half steps, since neighbours that all move at once can swap their labels for ever.
        anchored = self._decided(posterior + ANCHOR * (self.first - posterior))
        self.source = (self.source + anchored) / 2
        views, rows = self.panel.views(self.source), self.rows
        self.intercepts = self.work.log_shares(self.source[rows])
        self.weighing = weigh(likelihood[rows], self.intercepts, views[:, rows], self.lone[rows])
        if self.crowd.are_rules and self.silent.any():
            # The learners know a class partly by what sets its rules off, which no silent row has.
            offset = views[:, self.silent].mean(axis=1) - views[:, rows].mean(axis=1)
            views[:, self.silent] -= offset[:, None]
        self.prior = log_prior(views, self.weighing.weights, self.intercepts)
        if self.silent.any():
            self.prior[self.silent] = _shifted(self.prior[self.silent], self.prior[rows])

    def __call__(self, posterior: NDArray) -> NDArray:
        likelihood = self._likelihood(posterior)
        self.rounds += 1
        if 1 < self.rounds <= WEIGHING_ROUNDS:
            self._weigh(posterior, likelihood)
        return self.prior + np.log(
            with_guessing(likelihood, self.lone, self.weighing.guessing, self.used) + TINY
        )

    def blend(self) -> Blend:
        weights, guessing = self.weighing.weights, self.weighing.guessing
        plain = Listing.neutral(self.used, len(weights), guessing)
        return self.panel.blend(self.source, weights, self.intercepts, plain)


def _shifted(silent: NDArray, answered: NDArray) -> NDArray:
    """Log-priors under the silent rows' own class shares (Saerens and others, 2002).

    Rules fire on some classes more than on others, so the rows that they miss are no fair sample.
    """
    known, logs = np.exp(answered).mean(axis=0) + TINY, silent
    for _ in range(SHIFT_ROUNDS):
        # The answered rows' shares count as much as √n silent rows.
        own = np.exp(logs).sum(axis=0) + np.sqrt(len(silent)) * known
        logs = log_softmax(silent + np.log(own / known), axis=1)
    return logs
