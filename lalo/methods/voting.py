"""A whole fit from votes: first the annotators alone, then the features as far as they help."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp, softmax

from lalo.methods import evidence
from lalo.methods.annotators import Crowd
from lalo.methods.cache import Cache
from lalo.methods.groups import Rules
from lalo.methods.history import History
from lalo.methods.kernel import Model, Predictor, held_out
from lalo.methods.params import MAX_LAM, Params
from lalo.methods.parts import Parts
from lalo.methods.plan import Size, make_plan
from lalo.methods.ruled_projection import tilted
from lalo.methods.solution import Solution
from lalo.methods.support import Support
from lalo.methods.task import Task
from lalo.methods.weighing import TINY, Weighing, weigh, with_guessing
from lalo.progress import Callback, Step, report

SOLVER = "annotators"  # each step has a closed form, so no quadratic program is solved
SMOOTHER = 4.5  # times λ: held-out scores must be right, while LALO's only nudge P
# In the second stage the features could come to teach only what they said themselves. So the
# votes keep this share in what the tables learn from, and the first stage in what the kernel does.
ANCHOR = 0.25
ANSWERS_POWER = 1.5  # the plain shares then teach all for one answer, a fifth for three
WEIGHING_ROUNDS = 5  # β has settled by then, and holding it lets P converge
TARGET_SCALE = 0.1  # brings log-odds to the scale of shares, where they rank the surest rows


@dataclass(eq=False)
class _Path:
    """Beliefs range over all classes. P is their part on the support, and is what is recorded."""

    support: Support
    rules: Rules | None
    ruled_out: NDArray
    params: Params
    history: History
    callback: Callback | None
    values: NDArray
    belief: NDArray
    converged: bool = False

    def run(self, stage: int, log_joint: Callable[[NDArray], NDArray]) -> NDArray:
        """Iterate until P and the beliefs rest. Returns the last log-beliefs."""
        steps, tolerance = self.history.steps, self.params.tolerance(len(self.belief))
        self.history.record(stage, self.values)
        for done in range(1, self.params.max_iter + 1):
            logs = log_joint(self.belief)
            logs[self.ruled_out] = -np.inf
            totals = logsumexp(logs, axis=1, keepdims=True)
            logs -= totals
            belief, values = np.exp(logs), self.support.softmax(self.support.gather(logs))
            if self.rules is not None:
                values = tilted(self.rules, values)
            change = float(np.linalg.norm(values - self.values))
            # With one candidate to a row, P cannot move while the beliefs still do.
            self.converged = max(change, float(np.linalg.norm(belief - self.belief))) < tolerance
            self.belief, self.values = belief, values
            steps.append(Step(stage, len(steps) + 1, change, float(-totals.sum())))
            self.history.record(stage, values)
            phase = "Weighing the annotators" if stage == 1 else "Weighing the features"
            report(self.callback, phase, done, self.params.max_iter, steps[-1])
            if self.converged:
                break
        return logs


class _WithFeatures:
    """The second stage's step: the votes' likelihood times what the other rows suggest."""

    def __init__(
        self, crowd: Crowd, first: NDArray, model: Model, near: sparse.csr_array, mu: float
    ) -> None:
        self.crowd, self.first, self.model, self.near, self.mu = crowd, first, model, near, mu
        self.shares, self.log_prior = crowd.shares(), crowd.log_prior()
        self.lone = crowd.lone()
        self.source, self.rounds = first, 0
        self.weighing: Weighing = self._weigh(*self._evidence(first))

    def _evidence(self, belief: NDArray) -> tuple[NDArray, NDArray]:
        # Where the features contradict a lone answer, the tables would learn the features' errors.
        taught = np.where(self.lone[:, None], self.first, belief)
        taught += ANCHOR * (self.shares - taught)
        # Half steps, since neighbours that all move at once can swap their labels for ever.
        source = self.source = (self.source + belief + ANCHOR * (self.first - belief)) / 2
        scores = (held_out(self.model, source) + self.mu * (self.near @ source)) / (1 + self.mu)
        return softmax(self.crowd.log_likelihood(taught), axis=1), scores - source.mean(axis=0)

    def _weigh(self, likelihood: NDArray, scores: NDArray) -> Weighing:
        return weigh(likelihood, self.log_prior, scores, self.lone)

    def __call__(self, belief: NDArray) -> NDArray:
        likelihood, scores = self._evidence(belief)
        self.rounds += 1
        if 1 < self.rounds <= WEIGHING_ROUNDS:
            self.weighing = self._weigh(likelihood, scores)
        prior = self.log_prior + self.weighing.weight * scores
        prior -= logsumexp(prior, axis=1, keepdims=True)
        return prior + np.log(with_guessing(likelihood, self.lone, self.weighing.guessing) + TINY)


def solve_votes(task: Task, params: Params, cache: Cache, callback: Callback | None) -> Solution:
    """X may have no columns."""
    X, candidates, votes = task.X, task.candidates, task.votes
    allowed, start = task.allowed, task.start
    assert votes is not None
    mask = evidence.feasible(candidates, params.allow_outside, allowed)
    plan = make_plan(Size.of(X, mask, by_votes=True), params, cache.nbytes)
    support, crowd = Support.from_mask(mask), Crowd.of(votes, mask.shape, task.ordered)
    values = support.normalised(support.gather(candidates).astype(float), support.uniform())
    belief = shares = crowd.shares()
    if start is not None:
        values = support.normalised(start[support.rows, support.cols], values)
        belief = support.dense(values)
    possible = evidence.feasible(candidates, allow_outside=True, allowed=allowed)
    rules = task.rules(support, params.group_rule)
    path = _Path(support, rules, ~possible, params, History(support), callback, values, belief)
    log_prior = crowd.log_prior()
    # A vote helps to make the belief that judges it, so with few answers to a row, one of several
    # equal annotators would soon seem perfect. The fewer they are, the more the plain shares teach.
    undecided = possible.sum(axis=1) > 1
    plain = (undecided / np.maximum(crowd.counts.sum(axis=1), 1) ** ANSWERS_POWER)[:, None]

    def by_annotators(belief: NDArray) -> NDArray:
        return crowd.log_likelihood(belief + plain * (shares - belief)) + log_prior

    logs = path.run(1, by_annotators)
    first = path.values

    predictor, neighbours, rank, weight = (
        Predictor.constant(path.belief.mean(axis=0)),
        None,
        None,
        None,
    )
    notes, warnings = [], []
    if X.shape[1]:
        parts = Parts(X, cache, callback)
        graph, smoother = parts.neighbours(params.k), replace(params, lam=_smoother(params.lam))
        model, rank = parts.model(smoother, plan, task.listed, task.seed)
        step = _WithFeatures(crowd, path.belief, model, graph.averaging(), params.mu)
        weight = 0.0
        if step.weighing.features_help:
            logs, weight = path.run(2, step), step.weighing.weight
        predictor = model.predictor(support.sparse(path.values), parts.axes)
        neighbours, notes, warnings = graph.neighbours, parts.notes, parts.warnings

    unlisted = np.where(candidates, 0, path.belief).sum(axis=1)
    rival, rival_lead = evidence.rivals(path.belief, candidates)
    return Solution(
        values=path.values,
        targets=TARGET_SCALE * support.gather(logs),
        first_stage=first,
        history=path.history,
        converged=path.converged,
        predictor=predictor,
        neighbours=neighbours,
        false_listing_rates=evidence.false_listing_rates(support, path.values, candidates),
        rival=rival,
        rival_lead=rival_lead,
        solver=SOLVER,
        last_solver=SOLVER,
        rank=rank,
        gap=None,
        notes=tuple(notes),
        warnings=tuple(warnings),
        outside_share=float((unlisted > 0.5).mean()),
        feature_weight=weight,
        rules=rules,
    )


def _smoother(lam: float) -> float:
    return min(SMOOTHER * lam, MAX_LAM)
