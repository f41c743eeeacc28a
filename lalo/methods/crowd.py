"""A fit from votes: first the annotators alone, then the features as far as they help."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from lalo.methods import checks, listing
from lalo.methods.annotators import Crowd
from lalo.methods.ensemble import Ensemble, TrainingSet
from lalo.methods.learners.blend import MIN_GAIN, Blend, fit_weights
from lalo.methods.listing import TINY, with_guessing
from lalo.methods.result import Result
from lalo.methods.trace import Stage
from lalo.methods.workspace import TARGET_SCALE, Workspace

# In the second stage the features could end up learning their own predictions. So the
# votes keep this share in what the tables learn from, and the first stage in what the learners do.
ANCHOR = 0.25
ANSWERS_POWER = 1.5  # the vote shares then count fully for one answer, and a fifth for three
PRIOR_ROUNDS = 6  # the features' prior has settled by then, and holding it lets P converge
# Annotators err on the same rows, so n answers are worth n / (1 + (n − 1)·ρ). The votes cannot show
# ρ, since a shared error looks like agreement. Checked rows can, and then correct it.
ERROR_CORRELATION = 0.35


def fit(work: Workspace) -> Result:
    problem, support, votes = work.problem, work.support, work.problem.votes
    assert votes is not None
    crowd = Crowd.of(votes, support.shape, problem.is_ordered)
    shares, answers = crowd.shares(), crowd.counts.sum(axis=1)
    # A vote helps to make the posterior that judges it, so with few answers to a row, one of
    # several equal annotators would soon seem perfect. The fewer, the more the vote shares count.
    plain = np.maximum(answers, 1)[:, None] ** -ANSWERS_POWER

    def by_annotators(posterior: NDArray) -> NDArray:
        targets = posterior + plain * (shares - posterior)
        # How often a rule fires shows its breadth, not its class's size. A prior that was learned
        # from that would hand every conflict to the broadest rule.
        return crowd.log_likelihood(targets) + work.log_shares(targets * (not crowd.are_rules))

    work.recorder.begin(1, work.start, "Weighing the annotators")
    first, posterior, logs = _maximise(work, by_annotators, shares)
    last, blend = first, Blend.constant(posterior.mean(axis=0))
    weight, labelled = 0.0 if problem.has_features else None, (answers > 0) | problem.labelled()
    if problem.has_features and len((training := TrainingSet.among(work, labelled)).rows) > 1:
        step = _WithFeatures(work, crowd, training, softmax(logs, axis=1))
        if step.calibration.gain * len(training.rows) >= MIN_GAIN:
            work.recorder.begin(2, first.values, "Weighing the features")
            last, posterior, logs = _maximise(work, step, step.first)
            blend = step.ensemble.blend(step.source, step.calibration)
            weight = float(step.calibration.weights.sum())

    logs /= 1 + ERROR_CORRELATION * np.maximum(answers - 1, 0)[:, None]
    logs = checks.recalibrated(np.where(problem.used, logs, np.log(TINY)), problem, work.unchecked)
    posterior = softmax(np.where(problem.possible(allow_outside=True), logs, -np.inf), axis=1)
    unlisted = np.where(problem.candidates, 0, posterior).sum(axis=1)
    result = work.result(last, first.values, posterior, blend)
    return replace(
        work.with_posterior(result, logs, blend),
        solver="annotators",  # each step has a closed form, so no quadratic program is solved
        false_listing_rates=listing.false_listing_rates(support, last.values, problem.candidates),
        outside_share=float((unlisted > 0.5).mean()),
        feature_weight=weight,
        notes=(*result.notes, *crowd.notes),
    )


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
        previous, posterior, values = posterior, np.exp(logs), work.posterior(logs)
        change = work.recorder.record(values, -totals.sum())
        # With one candidate to a row, P cannot move while the posterior still does.
        if converged := max(change, float(np.linalg.norm(posterior - previous))) < work.tolerance:
            break
    return Stage(values, TARGET_SCALE * work.support.gather(logs), converged), posterior, joint


class _WithFeatures:
    """The second stage's step: the votes' likelihood times what the other rows suggest."""

    def __init__(
        self, work: Workspace, crowd: Crowd, training: TrainingSet, first: NDArray
    ) -> None:
        self.work, self.crowd, self.rows, self.first = work, crowd, training.rows, first
        self.shares, self.lone, self.unlabelled = crowd.shares(), crowd.lone(), training.of_row < 0
        self.possible, self.used = work.problem.possible(allow_outside=True), work.problem.used
        self.source, self.rounds = self._decided(first), 0
        self.ensemble = Ensemble(work, training, self.source)
        self._update_prior(first, self._likelihood(first))

    def _decided(self, posterior: NDArray) -> NDArray:
        kept = (posterior + TINY) * self.possible
        return kept / kept.sum(axis=1, keepdims=True)

    def _likelihood(self, posterior: NDArray) -> NDArray:
        # Where the features contradict a lone answer, the tables would learn the features' errors.
        targets = np.where(self.lone[:, None], self.first, posterior)
        logs = self.crowd.log_likelihood(targets + ANCHOR * (self.shares - targets))
        return softmax(np.where(self.used, logs, -np.inf), axis=1)

    def _update_prior(self, posterior: NDArray, likelihood: NDArray) -> None:
        # Damped by half, since neighbours that all move at once can swap their labels for ever.
        anchored = self._decided(posterior + ANCHOR * (self.first - posterior))
        self.source = (self.source + anchored) / 2
        logits, rows = self.ensemble.logits(self.source), self.rows
        intercepts = self.work.log_shares(self.source[rows])
        self.calibration = fit_weights(
            likelihood[rows], intercepts, logits[:, rows], self.lone[rows]
        )
        if self.crowd.are_rules and self.unlabelled.any():
            # The learners know a class partly by what sets its rules off, which these rows lack.
            offset = logits[:, self.unlabelled].mean(axis=1) - logits[:, rows].mean(axis=1)
            logits[:, self.unlabelled] -= offset[:, None]
        self.prior = self.calibration.log_prior(logits)

    def __call__(self, posterior: NDArray) -> NDArray:
        likelihood = self._likelihood(posterior)
        self.rounds += 1
        if 1 < self.rounds <= PRIOR_ROUNDS:
            self._update_prior(posterior, likelihood)
        guessing = self.lone * self.calibration.listing.guessing
        return self.prior + np.log(with_guessing(likelihood, guessing, self.used) + TINY)
