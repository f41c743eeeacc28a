"""The paper's two steps with additions, for candidate sets: first a plain fit, then a sharp one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from lalo.methods import listing
from lalo.methods.annotators import Crowd
from lalo.methods.learners.kernel import Kernel, ModelStep
from lalo.methods.order import Scatter, best_blur
from lalo.methods.problem import outside_pull
from lalo.methods.result import Result
from lalo.methods.support import Support
from lalo.methods.trace import Stage
from lalo.methods.workspace import Workspace

# With a contrast, drop this share of H's diagonal from both sides of the step, which lengthens it.
# Up to a half, a step cannot overshoot so far that the quadratic terms rise.
DIAGONAL_DROPPED = 0.5
SHARE_FLOOR = 0.05  # of an average class's share, so that an empty class is not pulled without end
MAX_LEVERAGE = 0.99  # a row that is unlike all others must still feel its own candidates
# Where no row is held by its set, a class can swallow the whole of a look-alike unless this much
# of the balance resists.
MIN_BALANCE_OUTSIDE = 0.5
# Votes say more about a row than a bare list does, so one κ serves both only with this factor.
VOTE_SCALE = 1.8
# With a contrast, rows drift toward their labels for long. Momentum halves the iterations, and a
# step that it makes overshoot is taken again without it.
MOMENTUM = 0.7
MOST_HALVINGS = 10
ROUNDING = 1e-9  # for each row: an objective that rises by less has not risen


@dataclass(frozen=True, eq=False)
class Objective:
    """Σ wᵢ‖Pᵢ‖² − (1 + s)·tr(PᵀHP) + μ·tr(PᵀLP) − 2⟨bonus, P⟩ + η‖P − V‖² − 2t·entropy.

    Everything is on the support. The paper has only the first three terms, with w = 1 and s = 0.
    A ``contrast`` g sets wᵢ = hᵢ + (1 − hᵢ)/g, for the row's ``leverage`` hᵢ. That cancels the
    row's own part of HP, so that it comes to rest at g times its scores from the other rows alone.
    The last three terms then count 1 − hᵢ in each row, as those scores do.
    """

    support: Support
    model_step: ModelStep
    affinity: sparse.csr_array
    mu: float
    eta: float
    shares: NDArray
    sharpness: float = 0.0
    bonus: NDArray | float = 0.0
    balance: float = 0.0
    contrast: float = 1.0
    leverage: NDArray | float = 0.0

    @cached_property
    def _reach(self) -> NDArray | float:
        return 1 - self.leverage

    @cached_property
    def _weights(self) -> NDArray | float:
        return self.leverage + self._reach / self.contrast

    @cached_property
    def _steady_pull(self) -> NDArray:
        return self._reach * (self.bonus + self.eta * self.shares)

    @cached_property
    def stiffness(self) -> NDArray | float:
        """D in the label step's D·(P − T)² + μ·tr(PᵀLP). It is the same along a row."""
        return self._weights + self.eta * self._reach - DIAGONAL_DROPPED * self.leverage

    def _masses(self, p: NDArray) -> tuple[NDArray, NDArray]:
        """Each class's mass, and the logarithm of its share."""
        shares = np.maximum(p, 0)  # momentum can carry one below 0
        masses = np.bincount(self.support.cols, self._reach * shares, self.support.n_classes)
        masses += SHARE_FLOOR * masses.sum() / len(self.support.by_class)
        return masses, np.log(masses / masses.sum())

    def value(self, p: NDArray, q: NDArray) -> float:
        pull = (1 + self.sharpness) * q + self.mu * (self.affinity @ p)
        total = p @ ((self._weights + self.mu) * p - pull - 2 * self._reach * self.bonus)
        if self.eta:
            total += self.eta * (self._reach * (p - self.shares) ** 2).sum()
        if self.balance:
            total += 2 * self.balance * np.dot(*self._masses(p))
        return float(total)

    def target(self, p: NDArray, q: NDArray) -> NDArray:
        """T, which gives the label step the objective's own gradient at ``p``."""
        pull = (1 + self.sharpness) * q + self._steady_pull - DIAGONAL_DROPPED * self.leverage * p
        if self.balance:
            pull -= self.balance * self._reach * self._masses(p)[1][self.support.cols]
        return pull / self.stiffness


def fit(work: Workspace) -> Result:
    problem, settings, support = work.problem, work.settings, work.support
    affinity, kernel = work.affinity, work.kernel(settings.lam)
    model_step = kernel.model_step(support)
    plain = Objective(support, model_step, affinity, settings.mu, *_pull(work))
    sharp = replace(plain, sharpness=settings.sharpness)
    if settings.contrast:
        leverage = np.minimum(kernel.leverage(), MAX_LEVERAGE)[support.rows]
        sharp = replace(sharp, contrast=settings.contrast, leverage=leverage)

    if settings.distractor_penalty or settings.balance or problem.is_ordered:
        first = _descend(work, plain, 1, work.start)
        sharp = _informed(work, sharp, first.values, kernel)
        if problem.is_ordered:
            bonus = Scatter(support, problem.candidates, kernel).bonus(first.values)
            sharp = replace(sharp, bonus=sharp.bonus + bonus, balance=0.0)
        last = _descend(work, sharp, 2, work.uniform)
    else:
        first = last = _descend(work, sharp, 1, work.start)

    result = work.kernel_result(last, first.values, kernel, sharp.stiffness)
    if problem.is_ordered:
        blur = best_blur(result.P, kernel.held_out(result.P))
        return replace(result, predictor=kernel.fit(result.P @ blur))
    return result


def _pull(work: Workspace) -> tuple[float, NDArray]:
    """η, and the shares that it pulls toward. Inside the sets, it has no use without votes."""
    eta, shares, votes = 0.0, work.uniform, work.problem.votes
    if votes is not None and work.problem.is_voted:
        counts = work.support.gather(votes.counts(work.support.shape))
        eta, shares = work.settings.vote_weight, work.support.normalised(counts, shares)
    return outside_pull(work.settings) if work.may_leave else eta, shares


@dataclass(frozen=True, eq=False)
class _Iterate:
    P: NDArray
    Q: NDArray
    value: float

    def beyond(self, previous: "_Iterate", share: float) -> tuple[NDArray, NDArray]:
        """P and Q, carried on by a share of the step from ``previous``."""
        if not share:
            return self.P, self.Q
        return self.P + share * (self.P - previous.P), self.Q + share * (self.Q - previous.Q)


def _descend(work: Workspace, objective: Objective, stage: int, start: NDArray) -> Stage:
    """The paper's loop on another objective, with momentum, and with shorter steps if it rises."""

    def at(P: NDArray, Q: NDArray | None = None) -> _Iterate:
        Q = objective.model_step(P) if Q is None else Q
        return _Iterate(P, Q, objective.value(P, Q))

    label_step = work.label_step(objective.stiffness)
    # The start may break the groups' rules, so its value is no yardstick.
    now = previous = _Iterate(start, objective.model_step(start), np.inf)
    work.recorder.begin(stage, start, "Iterating" if stage == 1 else "Iterating, second stage")
    for _ in range(work.settings.max_iter):
        limit = now.value + ROUNDING * len(work.problem)
        # The leap from the start shows no direction that is worth following.
        may_run_on = np.any(objective.leverage) and previous.value < np.inf
        for momentum in (MOMENTUM, 0.0) if may_run_on else (0.0,):
            target = objective.target(*now.beyond(previous, momentum))
            new = at(label_step(target, now.P))
            if new.value <= limit:
                break
        converged = bool(np.linalg.norm(new.P - now.P) < work.tolerance)
        for _ in range(MOST_HALVINGS if objective.balance else 0):  # which can make it overshoot
            if new.value <= limit:
                break
            new = at((new.P + now.P) / 2, (new.Q + now.Q) / 2)
        previous, now = now, new
        work.recorder.record(now.P, now.value)
        if converged:
            break
    return Stage(now.P, target, converged)


def _informed(work: Workspace, objective: Objective, first: NDArray, learner: Kernel) -> Objective:
    """The second stage's objective, with what the ``first`` stage shows to mislead."""
    support, candidates, votes = work.support, work.problem.candidates, work.problem.votes
    P, shares = support.sparse(first), objective.shares
    rates = listing.false_listing_rates(support, first, candidates)
    if votes is not None and work.problem.is_voted:
        crowd = Crowd.of(votes, support.shape)
        # Starting from the votes too keeps useless features from making annotators look random.
        logs = crowd.log_likelihood((P.toarray() + crowd.shares()) / 2)
        likelihood = VOTE_SCALE * support.gather(logs - logs.max(axis=1, keepdims=True))
        shares = support.normalised(support.gather(softmax(VOTE_SCALE * logs, axis=1)), shares)
    else:
        outside = listing.outside_share(listing.rivals(learner.held_out(P), candidates)[1])
        likelihood = listing.set_evidence(support, candidates, rates, outside)
    # Rows that the features leave undecided drift to the larger classes, which then grow further.
    undecided = 1 - first[support.best(first)].mean()
    popularity = max(listing.popularity(support, first, rates), undecided)
    if work.may_leave:
        popularity = max(popularity, MIN_BALANCE_OUTSIDE)
    return replace(
        objective,
        shares=shares,
        bonus=work.settings.distractor_penalty * likelihood,
        balance=work.settings.balance * popularity,
    )
