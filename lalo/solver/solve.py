"""A whole fit: arrays in, ``Solution`` out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.progress import Callback, report
from lalo.solver import evidence
from lalo.solver.alternation import Objective, Stage, alternate
from lalo.solver.cache import Cache
from lalo.solver.geometry import sample_rows
from lalo.solver.history import History
from lalo.solver.kernel import Model, Smoother, held_out
from lalo.solver.label_step import SOLVERS, choose_solver
from lalo.solver.params import Params
from lalo.solver.parts import Parts
from lalo.solver.plan import Size, make_plan
from lalo.solver.solution import Solution
from lalo.solver.support import Support
from lalo.solver.weighing import TINY, weigh
from lalo.votes import Votes

# Where the sets say less than this in all (in nats), or classes have fewer rows than this, even
# good features often fail to prove themselves. They then get the benefit of the doubt.
MIN_INFORMATION, MIN_ROWS_PER_CLASS = 200, 20
MIN_GAIN_FOR_SETS = 3.0  # half of that for votes, since sets have nothing to fall back on
SAMPLE_ROWS = 20_000


def solve(
    X: NDArray,
    candidates: NDArray,
    params: Params,
    *,
    votes: Votes | None = None,
    allowed: NDArray | None = None,
    listed: NDArray | None = None,
    start: sparse.csr_array | None = None,
    seed: int = 0,
    cache: Cache | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Fit LALO. ``start`` warms up the first stage; ``allowed`` rules classes out of rows.

    ``listed`` holds the candidates before any decision, so that decisions keep the cached kernel.
    """
    cache = cache or Cache(0)
    mask = evidence.feasible(candidates, params.allow_outside, allowed)
    plan = make_plan(Size.of(X, mask), params, cache.nbytes)
    support = Support.from_mask(mask)
    parts = Parts(X, cache, callback)
    graph, affinity = parts.graph(params.k, support)
    model, rank = parts.model(params, plan, candidates if listed is None else listed, seed)

    votes = votes if votes is not None and len(votes.rows) else None
    feature_weight = None
    if params.evidence == "weighed":
        feature_weight = _feature_weight(model, candidates if listed is None else listed)
    if feature_weight == 0:
        params, smooth = replace(params, mu=0.0), _class_means(support)
    else:
        smooth = model.smoother(support)
    eta, solver = params.eta(votes is not None), choose_solver(params.solver, support.n_entries)
    label_step = SOLVERS[solver](support, affinity, params.mu / (1 + eta))
    history = History(support)
    uniform = support.normalised(support.gather(candidates).astype(float), support.uniform())
    shares = (
        uniform
        if votes is None
        else support.normalised(support.gather(votes.counts(support.shape)), uniform)
    )

    def run(
        stage: int, begin: NDArray, shares: NDArray, sharpness: float, bonus: NDArray | float
    ) -> Stage:
        objective = Objective(smooth, affinity, params.mu, eta, shares, sharpness, bonus)
        return alternate(
            objective,
            label_step,
            begin,
            max_iter=params.max_iter,
            tol=params.tolerance(len(X)),
            stage=stage,
            history=history,
            callback=callback,
        )

    begin = (
        uniform if start is None else support.normalised(start[support.rows, support.cols], uniform)
    )
    first = last = run(
        1, begin, shares, 0.0 if params.distractor_penalty else params.sharpness, 0.0
    )
    rates = evidence.false_listing_rates(support, first.values, candidates)
    if params.distractor_penalty:
        P = support.sparse(first.values)
        scores = held_out(model, P)
        if votes is None:
            outside = evidence.outside_share(evidence.rivals(scores, candidates)[1])
            likelihood = evidence.set_evidence(support, candidates, rates, outside)
        else:
            likelihood = support.gather(evidence.vote_evidence(votes, P.toarray(), scores))
            shares = support.normalised(np.exp(likelihood), uniform)
        last = run(2, uniform, shares, params.sharpness, params.distractor_penalty * likelihood)

    gap = None
    if params.verify:
        report(callback, "Checking the last step with cvxpy")
        checked = SOLVERS["cvxpy"](support, affinity, params.mu / (1 + eta))(
            last.last_target, uniform
        )
        gap = float(np.abs(checked - last.values).max())
    P = support.sparse(last.values)
    scores = held_out(model, P)
    missed = evidence.sure_misses(scores, candidates)
    rival, rival_lead = evidence.rivals(scores, candidates)
    return Solution(
        values=last.values,
        targets=last.last_target,
        first_stage=first.values,
        history=history,
        converged=last.converged,
        predictor=model.predictor(P, parts.axes),
        neighbours=graph.neighbours,
        false_listing_rates=rates,
        rival=rival,
        rival_lead=rival_lead,
        solver=solver,
        rank=rank,
        gap=gap,
        notes=tuple(parts.notes),
        warnings=tuple(parts.warnings),
        outside_share=missed,
        feature_weight=feature_weight,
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
