"""A fit from votes: first the annotators alone, then the features as far as they help."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from lalo.methods import checks, listing, scores
from lalo.methods.annotators import Crowd
from lalo.methods.ensemble import MANY_UNLABELLED, Ensemble, TrainingSet
from lalo.methods.geometry import fill
from lalo.methods.learners.blend import MIN_GAIN, MIN_GUESSING, Blend, fit_weights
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
# A model's scores come from the same text or picture as the features, which therefore predict them
# far better than the truth. Where they are most of the evidence, the learners' weights are capped.
# The kernel feeds the large classes, so it gets more only if balancing holds those back.
MOST_WEIGHTS, MOST_WEIGHTS_BALANCED = (0.25, 1.0, 0.0), (2.5, 1.5, 0.0)
# Timid scores and weak features look alike, so features that earn less than this count far less.
CLEAR_WEIGHT = 4.0


def fit(work: Workspace) -> Result:
    problem, support = work.problem, work.support
    sets = None
    if not problem.is_voted:  # there are no features then, so the sets can only rule out
        sets = np.log(problem.listed + (MIN_GUESSING if work.may_leave else TINY))
    first, last, logs, blend = _weigh(work, sets)
    logs = checks.recalibrated(np.where(problem.used, logs, np.log(TINY)), problem, work.unchecked)
    posterior = softmax(np.where(_possible(work), logs, -np.inf), axis=1)
    unlisted = np.where(problem.candidates, 0, posterior).sum(axis=1)
    result = work.result(last, first.values, posterior, blend)
    return replace(
        work.with_posterior(result, logs, blend),
        solver="annotators",  # each step has a closed form, so no quadratic program is solved
        false_listing_rates=listing.false_listing_rates(support, last.values, problem.candidates),
        outside_share=float((unlisted > 0.5).mean()),
        feature_weight=float(blend.weights.sum()) if problem.has_features else None,
    )


def beside_sets(
    work: Workspace, result: Result, logs: NDArray, blend: Blend
) -> tuple[Result, NDArray, Blend]:
    """Update a fit of candidate sets by any votes, for which its ``logs`` are the prior."""
    if not work.problem.has_votes:
        return result, logs, blend
    unseen = work.among(np.arange(len(logs)))
    first, last, logs, own = _weigh(unseen, log_softmax(logs, axis=1))
    notes = tuple(dict.fromkeys([*result.notes, *unseen.remarks.notes]))
    return replace(result, notes=notes), logs, blend if last is first else own


def _possible(work: Workspace) -> NDArray:
    return work.problem.possible(allow_outside=work.may_leave or work.problem.is_voted)


def _weigh(work: Workspace, sets: NDArray | None) -> tuple[Stage, Stage, NDArray, Blend]:
    """Both stages, the log-posterior without each row's own decision, and the model for new rows.

    ``sets`` is the log-posterior from the rows' own candidates, if they have such.
    """
    problem, votes = work.problem, work.problem.votes
    assert votes is not None
    people = scores.by_confidence(votes.without(votes.models), work.support.shape)
    crowd = Crowd.of(people, work.support.shape, problem.is_ordered)
    work.remarks.notes += crowd.notes
    shares, answers = crowd.shares(), crowd.counts.sum(axis=1)
    has_set = problem.has_set
    # A vote helps to make the posterior that judges it, so with few answers to a row, one of
    # several equal annotators would soon seem perfect. The fewer, the more the vote shares count.
    plain = (~has_set * np.maximum(answers, 1) ** -ANSWERS_POWER)[:, None]
    own_shares = plain * shares

    def by_annotators(posterior: NDArray) -> NDArray:
        targets = (1 - plain) * posterior + own_shares
        # How often a rule fires shows its breadth, not its class's size. A prior that was learned
        # from that would hand every conflict to the broadest rule.
        counted = targets[:0] if crowd.are_rules else targets
        return crowd.log_likelihood(targets) + (work.log_shares(counted) if sets is None else sets)

    work.recorder.begin(1, work.start, "Weighing the annotators")
    start = shares if sets is None else softmax(sets, axis=1)
    first, posterior, logs = _maximise(work, by_annotators, start)
    by_models = scores.of_models(work, votes, softmax(logs, axis=1))
    if by_models.any():
        first, posterior, logs = _maximise(work, lambda P: by_annotators(P) + by_models, posterior)
    last, blend = first, Blend.constant(posterior.mean(axis=0))
    labelled = (answers > 0) | by_models.any(axis=1) | problem.labelled()
    known = 0.0 if sets is None else sets
    correlation = 1 + ERROR_CORRELATION * np.maximum(answers - 1, 0)[:, None]
    # The sets' own fit has used the features, unless the votes reach many rows that have none.
    may_learn = sets is None or (labelled & ~has_set).mean() >= MANY_UNLABELLED
    if problem.has_features and may_learn:
        training = TrainingSet.among(work, labelled)
        if len(training.rows) > 1:
            step = _WithFeatures(work, crowd, training, logs, by_models + has_set[:, None] * known)
            if step.calibration.gain * len(training.rows) >= MIN_GAIN:
                work.recorder.begin(2, first.values, "Weighing the features")
                last, _, logs = _maximise(work, step, step.first)
                blend = step.ensemble.blend(step.source, step.calibration)
                correlation *= 1 + step.echoes * blend.weights.sum() / 2
                known = has_set[:, None] * known
    return first, last, known + (logs - known) / correlation, blend


def _maximise(
    work: Workspace, log_joint: Callable[[NDArray], NDArray], posterior: NDArray
) -> tuple[Stage, NDArray, NDArray]:
    """Expectation–maximisation. The posterior has every class, and P is its part on the support.

    The tables do not learn from decisions, which must stay an honest test of them. So the last
    result, the log-joint, is what each row would get without its own.
    """
    possible, undecided = _possible(work), posterior
    for _ in range(work.settings.max_iter):
        joint = log_joint(undecided)
        logs, previous = joint if possible.all() else np.where(possible, joint, -np.inf), posterior
        posterior = _softmax(logs)
        undecided = posterior if logs is joint else _softmax(joint)
        totals = logs.max(axis=1) - np.log(posterior.max(axis=1))
        is_whole = work.may_leave and work.rules is None
        values = work.support.gather(posterior) if is_whole else work.posterior(logs)
        change = work.recorder.record(values, -totals.sum())
        # With one candidate to a row, P cannot move while the posterior still does.
        if converged := max(change, float(np.linalg.norm(posterior - previous))) < work.tolerance:
            break
    target = TARGET_SCALE * work.support.gather(logs - totals[:, None])
    return Stage(values, target, converged), posterior, joint


def _softmax(logs: NDArray) -> NDArray:
    return fill(np.empty(logs.shape), lambda rows: softmax(logs[rows], axis=1))


class _WithFeatures:
    """The second stage's step: the votes' likelihood times what the other rows suggest.

    ``logs`` are the first stage's, and ``other`` is the log-likelihood of any further evidence.
    """

    def __init__(
        self, work: Workspace, crowd: Crowd, training: TrainingSet, logs: NDArray, other: NDArray
    ) -> None:
        first, self.other = softmax(logs, axis=1), other
        self.work, self.crowd, self.rows, self.first = work, crowd, training.rows, first
        self.shares, self.lone, self.unlabelled = crowd.shares(), crowd.lone(), training.of_row < 0
        self.possible, self.used = _possible(work), work.problem.used
        is_scored = other.any(axis=1) & ~self.shares.any(axis=1) & ~work.problem.has_set
        self.echoes = is_scored.mean() > 0.5
        self.source, self.rounds = self._decided(first), 0
        self.ensemble = Ensemble(work, training, self.source)
        self._update_prior(first, self._likelihood(first))

    def _decided(self, posterior: NDArray) -> NDArray:
        kept = (posterior + TINY) * self.possible
        return kept / kept.sum(axis=1, keepdims=True)

    def _likelihood(self, posterior: NDArray) -> NDArray:
        # Where the features contradict a lone answer, the tables would learn the features' errors.
        targets = np.where(self.lone[:, None], self.first, posterior)
        logs = self.crowd.log_likelihood(targets + ANCHOR * (self.shares - targets)) + self.other
        return softmax(np.where(self.used, logs, -np.inf), axis=1)

    def _update_prior(self, posterior: NDArray, likelihood: NDArray) -> None:
        # Damped by half, since neighbours that all move at once can swap their labels for ever.
        anchored = self._decided(posterior + ANCHOR * (self.first - posterior))
        self.source = (self.source + anchored) / 2
        logits, rows = self.ensemble.logits(self.source), self.rows
        intercepts, lone = self.work.log_shares(self.source[rows]), self.lone[rows]
        self.calibration = fit_weights(likelihood[rows], intercepts, logits[:, rows], lone)
        if self.echoes:
            is_even = scores.offsets(self.work, self.other, rows).any()
            most = np.array(MOST_WEIGHTS_BALANCED if is_even else MOST_WEIGHTS)[: len(logits)]
            weights = most * min(self.calibration.weights.sum() / CLEAR_WEIGHT, 1) ** 3
            # The classes' sizes are partly the model's bias, so they count half.
            self.calibration = replace(self.calibration, weights=weights, intercepts=intercepts / 2)
        if self.crowd.are_rules and self.unlabelled.any():
            # The learners know a class partly by what sets its rules off, which these rows lack.
            offset = logits[:, self.unlabelled].mean(axis=1) - logits[:, rows].mean(axis=1)
            logits[:, self.unlabelled] -= offset[:, None]
        self.prior = self.calibration.log_prior(logits)
        if self.echoes:
            self.prior += scores.offsets(self.work, self.prior + self.other, rows)

    def __call__(self, posterior: NDArray) -> NDArray:
        likelihood = self._likelihood(posterior)
        self.rounds += 1
        if 1 < self.rounds <= PRIOR_ROUNDS:
            self._update_prior(posterior, likelihood)
        guessing = self.lone * self.calibration.listing.guessing
        return self.prior + np.log(with_guessing(likelihood, guessing, self.used) + TINY)
