"""A whole fit: arrays in, ``Solution`` out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods import evidence
from lalo.methods.alternation import Stage, alternate
from lalo.methods.cache import Cache
from lalo.methods.geometry import sample_rows
from lalo.methods.history import History
from lalo.methods.kernel import Model, Smoother, held_out
from lalo.methods.label_step import SOLVERS, CvxpyStep, Program, ProjectionStep
from lalo.methods.objective import Objective
from lalo.methods.order import blurred, order_bonus
from lalo.methods.params import Params
from lalo.methods.parts import Parts
from lalo.methods.plan import Size, choose_solvers, make_plan
from lalo.methods.solution import Solution
from lalo.methods.support import Support
from lalo.methods.task import Task
from lalo.methods.weighing import TINY, weigh
from lalo.progress import Callback, report
from lalo.votes import Votes

# Where the sets say less than this in all (in nats), or classes have fewer rows than this, even
# good features often fail to prove themselves. They then get the benefit of the doubt.
MIN_INFORMATION, MIN_ROWS_PER_CLASS = 200, 20
MIN_GAIN_FOR_SETS = 3.0  # half of that for votes, since sets have nothing to fall back on
SAMPLE_ROWS = 20_000
MAX_LEVERAGE = 0.99  # a row that is unlike all others must still feel its own candidates
# Where no row is held by its set, a class can swallow the whole of a look-alike unless this much
# of the balance resists.
MIN_BALANCE_OUTSIDE = 0.5


def solve(task: Task, params: Params, cache: Cache, callback: Callback | None) -> Solution:
    candidates = task.candidates
    mask = evidence.feasible(candidates, params.allow_outside, task.allowed)
    size = Size.of(task.X, mask, has_groups=task.groups is not None)
    plan, solvers = make_plan(size, params, cache.nbytes), choose_solvers(size, params)
    support = Support.from_mask(mask)
    rules = task.rules(support, params.group_rule)
    parts = Parts(task.X, cache, callback)
    graph, affinity = parts.graph(params.k, support)
    model, rank = parts.model(params, plan, task.listed, task.seed)

    votes = task.votes if task.votes is not None and len(task.votes.rows) else None
    feature_weight = _feature_weight(model, task.listed) if params.evidence == "weighed" else None
    if feature_weight == 0:
        params = replace(params, mu=0.0, contrast=0.0, balance=0.0)
    smooth = _class_means(support) if feature_weight == 0 else model.smoother(support)
    history = History(support)
    uniform = support.normalised(support.gather(candidates).astype(float), support.uniform())
    shares = uniform
    if votes is not None:
        shares = support.normalised(support.gather(votes.counts(support.shape)), uniform)
    plain = Objective(support, smooth, affinity, params.mu, params.eta(votes is not None), shares)
    sharp = replace(plain, sharpness=params.sharpness)
    if params.contrast:
        leverage = np.minimum(model.leverage(), MAX_LEVERAGE)[support.rows]
        sharp = replace(sharp, contrast=params.contrast, leverage=leverage)

    def program(objective: Objective) -> Program:
        return Program(support, affinity, objective.mu, objective.stiffness, rules)

    def run(stage: int, objective: Objective, begin: NDArray, is_last: bool) -> Stage:
        hands_over = is_last and solvers.last != solvers.usual
        return alternate(
            objective,
            SOLVERS[solvers.usual](program(objective)),
            begin,
            last_step=CvxpyStep(program(objective), once=True) if hands_over else None,
            max_iter=params.max_iter,
            tol=params.tolerance(len(candidates)),
            stage=stage,
            history=history,
            callback=callback,
        )

    begin = uniform
    if task.start is not None:
        begin = support.normalised(task.start[support.rows, support.cols], uniform)
    two_stages = params.has_second_stage or task.ordered
    first = last = run(1, plain if two_stages else sharp, begin, is_last=not two_stages)
    rates = evidence.false_listing_rates(support, first.values, candidates)
    if two_stages:
        sharp = _informed(sharp, first.values, rates, model, candidates, votes, params)
        if task.ordered:
            useful = None if feature_weight == 0 else model
            bonus = order_bonus(support, candidates, first.values, useful)
            sharp = replace(sharp, bonus=sharp.bonus + bonus, balance=0.0)
        last = run(2, sharp, uniform, is_last=True)

    gap = None
    if params.verify:
        report(callback, "Checking the last step with cvxpy")
        # Where cvxpy has just taken that step over, its answer is set against the projection's.
        handed_over = solvers.last != solvers.usual
        other = ProjectionStep(program(sharp)) if handed_over else CvxpyStep(program(sharp), True)
        gap = float(np.abs(other(last.last_target, uniform) - last.last_answer).max())
    P = support.sparse(last.values)
    scores, predictor = held_out(model, P), model.predictor(P, parts.axes)
    if task.ordered:
        predictor = blurred(predictor, P, scores)
    missed = evidence.sure_misses(scores, candidates)
    rival, rival_lead = evidence.rivals(scores, candidates)
    return Solution(
        values=last.values,
        targets=last.last_target,
        first_stage=first.values,
        history=history,
        converged=last.converged,
        predictor=predictor,
        neighbours=graph.neighbours,
        false_listing_rates=rates,
        rival=rival,
        rival_lead=rival_lead,
        solver=solvers.usual,
        last_solver=solvers.last,
        rank=rank,
        gap=gap,
        notes=tuple(parts.notes),
        warnings=tuple(parts.warnings),
        outside_share=missed,
        feature_weight=feature_weight,
        rules=rules,
    )


def _informed(
    objective: Objective,
    values: NDArray,
    rates: NDArray,
    model: Model,
    candidates: NDArray,
    votes: Votes | None,
    params: Params,
) -> Objective:
    """The second stage's objective, with what the first stage's ``values`` show to mislead."""
    support, shares = objective.support, objective.shares
    P = support.sparse(values)
    scores = held_out(model, P)
    if votes is None:
        outside = evidence.outside_share(evidence.rivals(scores, candidates)[1])
        likelihood = evidence.set_evidence(support, candidates, rates, outside)
    else:
        likelihood = support.gather(evidence.vote_evidence(votes, P.toarray(), scores))
        shares = support.normalised(np.exp(likelihood), shares)
    popularity = evidence.popularity(support, values, rates)
    if params.allow_outside:
        popularity = max(popularity, MIN_BALANCE_OUTSIDE)
    return replace(
        objective,
        shares=shares,
        bonus=params.distractor_penalty * likelihood,
        balance=params.balance * popularity,
    )


def _feature_weight(model: Model, candidates: NDArray) -> float | None:
    """β for plain sets, 0 if the features foretell nothing, and None if the sets cannot show it."""
    sizes, n_classes = candidates.sum(axis=1), candidates.any(axis=0).sum()
    telling = sizes < n_classes
    if (
        np.log(n_classes / sizes).sum() < MIN_INFORMATION
        or telling.sum() < MIN_ROWS_PER_CLASS * n_classes
    ):
        return None
    uniform = sparse.csr_array(candidates, dtype=float) / sizes[:, None]
    means = uniform.mean(axis=0)
    rows = np.flatnonzero(telling)[sample_rows(int(telling.sum()), SAMPLE_ROWS, seed=0)]
    scores = held_out(model, sparse.csr_array(uniform))[rows] - means
    weighing = weigh(candidates[rows] / sizes[rows, None], np.log(means + TINY), scores)
    return weighing.weight if weighing.gain >= MIN_GAIN_FOR_SETS else 0.0


def _class_means(support: Support) -> Smoother:
    """The model without features: every row gets the mean distribution."""
    n_rows, n_classes = support.shape
    return lambda values: (np.bincount(support.cols, values, n_classes) / n_rows)[support.cols]
