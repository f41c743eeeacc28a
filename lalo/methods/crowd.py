"""A fit from votes: first the annotators alone, then the features as far as they help."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp, softmax

from lalo.methods import listing
from lalo.methods.annotators import Crowd
from lalo.methods.feature_weight import TINY, Weighing, weigh, with_guessing
from lalo.methods.label_step.ruled_projection import tilted
from lalo.methods.learners import Learner
from lalo.methods.learners.kernel import KernelPredictor
from lalo.methods.result import Result
from lalo.methods.trace import Stage
from lalo.methods.workspace import Workspace
from lalo.settings import MAX_LAM

SMOOTHER = 4.5  # times λ: held-out scores must be right, while LALO's only nudge P
# In the second stage the features could come to teach only what they said themselves. So the
# votes keep this share in what the tables learn from, and the first stage in what the kernel does.
ANCHOR = 0.25
ANSWERS_POWER = 1.5  # the plain shares then teach all for one answer, a fifth for three
WEIGHING_ROUNDS = 5  # β has settled by then, and holding it lets P converge
TARGET_SCALE = 0.1  # brings log-odds to the scale of shares, where they rank the surest rows


def fit(work: Workspace) -> Result:
    problem, support, votes = work.problem, work.support, work.problem.votes
    assert votes is not None
    crowd = Crowd.of(votes, support.shape, problem.is_ordered)
    shares, log_prior = crowd.shares(), crowd.log_prior()
    # A vote helps to make the posterior that judges it, so with few answers to a row, one of
    # several equal annotators would soon seem perfect. The fewer, the more the plain shares teach.
    undecided = problem.possible(allow_outside=True).sum(axis=1) > 1
    plain = (undecided / np.maximum(crowd.counts.sum(axis=1), 1) ** ANSWERS_POWER)[:, None]

    def by_annotators(posterior: NDArray) -> NDArray:
        return crowd.log_likelihood(posterior + plain * (shares - posterior)) + log_prior

    work.recorder.begin(1, work.start, "Weighing the annotators")
    start = shares if work.earlier is None else support.dense(work.start)
    first, posterior = _maximise(work, by_annotators, start)
    last, weight = first, None
    predictor = KernelPredictor.constant(posterior.mean(axis=0))
    if problem.has_features:
        near, settings = work.graph.averaging(), work.settings
        kernel = work.kernel(min(SMOOTHER * settings.lam, MAX_LAM))
        step, weight = _WithFeatures(crowd, posterior, kernel, near, settings.mu), 0.0
        if step.weighing.features_help:
            work.recorder.begin(2, first.values, "Weighing the features")
            last, posterior = _maximise(work, step, posterior)
            weight = step.weighing.weight
        predictor = kernel.fit(support.sparse(last.values))
    unlisted = np.where(problem.candidates, 0, posterior).sum(axis=1)
    return work.finish(
        last,
        first.values,
        posterior,
        predictor=predictor,
        solver="annotators",  # each step has a closed form, so no quadratic program is solved
        false_listing_rates=listing.false_listing_rates(support, last.values, problem.candidates),
        outside_share=float((unlisted > 0.5).mean()),
        feature_weight=weight,
    )


def _maximise(
    work: Workspace, log_joint: Callable[[NDArray], NDArray], posterior: NDArray
) -> tuple[Stage, NDArray]:
    """Expectation–maximisation. The posterior has every class, and P is its part on the support."""
    support, ruled_out = work.support, ~work.problem.possible(allow_outside=True)
    for _ in range(work.settings.max_iter):
        logs = log_joint(posterior)
        logs[ruled_out] = -np.inf
        totals = logsumexp(logs, axis=1, keepdims=True)
        logs -= totals
        previous, posterior = posterior, np.exp(logs)
        values = support.softmax(support.gather(logs))
        if work.rules is not None:
            values = tilted(work.rules, values)
        change = work.recorder.record(values, -totals.sum())
        # With one candidate to a row, P cannot move while the posterior still does.
        if converged := max(change, float(np.linalg.norm(posterior - previous))) < work.tolerance:
            break
    return Stage(values, TARGET_SCALE * support.gather(logs), converged), posterior


class _WithFeatures:
    """The second stage's step: the votes' likelihood times what the other rows suggest."""

    def __init__(
        self, crowd: Crowd, first: NDArray, learner: Learner, near: sparse.csr_array, mu: float
    ) -> None:
        self.crowd, self.first, self.learner = crowd, first, learner
        self.near, self.mu = near, mu
        self.shares, self.log_prior = crowd.shares(), crowd.log_prior()
        self.lone = crowd.lone()
        self.source, self.rounds = first, 0
        self.weighing: Weighing = self._weigh(*self._evidence(first))

    def _evidence(self, posterior: NDArray) -> tuple[NDArray, NDArray]:
        # Where the features contradict a lone answer, the tables would learn the features' errors.
        taught = np.where(self.lone[:, None], self.first, posterior)
        taught += ANCHOR * (self.shares - taught)
        # Half steps, since neighbours that all move at once can swap their labels for ever.
        source = self.source = (self.source + posterior + ANCHOR * (self.first - posterior)) / 2
        scores = (self.learner.held_out(source) + self.mu * (self.near @ source)) / (1 + self.mu)
        return softmax(self.crowd.log_likelihood(taught), axis=1), scores - source.mean(axis=0)

    def _weigh(self, likelihood: NDArray, scores: NDArray) -> Weighing:
        return weigh(likelihood, self.log_prior, scores, self.lone)

    def __call__(self, posterior: NDArray) -> NDArray:
        likelihood, scores = self._evidence(posterior)
        self.rounds += 1
        if 1 < self.rounds <= WEIGHING_ROUNDS:
            self.weighing = self._weigh(likelihood, scores)
        prior = self.log_prior + self.weighing.weight * scores
        prior -= logsumexp(prior, axis=1, keepdims=True)
        return prior + np.log(with_guessing(likelihood, self.lone, self.weighing.guessing) + TINY)
