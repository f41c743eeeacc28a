"""A whole fit: arrays in, ``Solution`` out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.progress import Callback, report
from lalo.solver import evidence
from lalo.solver.alternation import Objective, Stage, alternate
from lalo.solver.cache import Cache
from lalo.solver.geometry import blocks
from lalo.solver.history import History
from lalo.solver.kernel import Model, Predictor
from lalo.solver.label_step import SOLVERS, choose_solver
from lalo.solver.params import Params
from lalo.solver.parts import Parts
from lalo.solver.plan import Size, make_plan
from lalo.solver.support import Support
from lalo.votes import Votes


@dataclass(frozen=True, eq=False)
class Solution:
    """P is ``values`` on ``history.support``, and ``targets`` is what its last step aimed at.

    ``rival`` is each row's best class outside its candidates according to the other rows, and
    ``rival_lead`` is how far its score lies above the best candidate's.
    """

    values: NDArray
    targets: NDArray
    first_stage: NDArray
    history: History
    converged: bool
    predictor: Predictor
    neighbours: NDArray
    false_listing_rates: NDArray
    rival: NDArray
    rival_lead: NDArray
    solver: str
    rank: int | None
    gap: float | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def support(self) -> Support:
        return self.history.support


def feasible(candidates: NDArray, allow_outside: bool, allowed: NDArray | None = None) -> NDArray:
    """Where P may be non-zero. A class that no row lists is never feasible."""
    mask = (
        np.broadcast_to(candidates.any(axis=0), candidates.shape) if allow_outside else candidates
    )
    return mask if allowed is None else mask & allowed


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
    mask = feasible(candidates, params.allow_outside, allowed)
    plan = make_plan(Size.of(X, mask), params, cache.nbytes)
    support = Support.from_mask(mask)
    parts = Parts(X, cache, callback)
    graph, affinity = parts.graph(params.k, support)
    model, rank = parts.model(params, plan, candidates if listed is None else listed, seed)

    votes = votes if votes is not None and len(votes.rows) else None
    eta, solver = params.eta(votes is not None), choose_solver(params.solver, support.n_entries)
    label_step = SOLVERS[solver](support, affinity, params.mu / (1 + eta))
    smooth, history = model.smoother(support), History(support)
    uniform = _normalised(support, support.gather(candidates).astype(float), support.uniform())
    shares = (
        uniform
        if votes is None
        else _normalised(support, support.gather(votes.counts(support.shape)), uniform)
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
        uniform
        if start is None
        else _normalised(support, start[support.rows, support.cols], uniform)
    )
    first = last = run(
        1, begin, shares, 0.0 if params.distractor_penalty else params.sharpness, 0.0
    )
    rates = evidence.false_listing_rates(support, first.values, candidates)
    if params.distractor_penalty:
        P = support.sparse(first.values)
        held_out = _held_out(model, P)
        if votes is None:
            outside = evidence.outside_share(_rivals(held_out, candidates)[1])
            likelihood = evidence.set_evidence(support, candidates, rates, outside)
        else:
            likelihood = support.gather(evidence.vote_evidence(votes, P.toarray(), held_out))
            shares = _normalised(support, np.exp(likelihood), uniform)
        last = run(2, uniform, shares, params.sharpness, params.distractor_penalty * likelihood)

    gap = None
    if params.verify:
        report(callback, "Checking the last step with cvxpy")
        checked = SOLVERS["cvxpy"](support, affinity, params.mu / (1 + eta))(
            last.last_target, uniform
        )
        gap = float(np.abs(checked - last.values).max())
    P = support.sparse(last.values)
    rival, rival_lead = _rivals(_held_out(model, P), candidates)
    return Solution(
        last.values,
        last.last_target,
        first.values,
        history,
        last.converged,
        model.predictor(P, parts.axes),
        graph.neighbours,
        rates,
        rival,
        rival_lead,
        solver,
        rank,
        gap,
        tuple(parts.notes),
        tuple(parts.warnings),
    )


def _normalised(support: Support, weights: NDArray, otherwise: NDArray) -> NDArray:
    """Rows scaled to sum to 1. A row with no weight takes its values from ``otherwise``."""
    totals = support.row_sums(weights)[support.rows]
    return np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)


def _held_out(model: Model, P: sparse.csr_array) -> NDArray:
    """Each row's class scores from a model fitted without that row: (Q − hP) / (1 − h)."""
    scores, leverage = model.fitted(P), np.minimum(model.leverage(), 1 - 1e-9)[:, None]
    for block in blocks(*P.shape):
        scores[block] = (scores[block] - leverage[block] * P[block].toarray()) / (
            1 - leverage[block]
        )
    return scores


def _rivals(scores: NDArray, candidates: NDArray) -> tuple[NDArray, NDArray]:
    best = scores.max(axis=1, where=candidates, initial=-np.inf)
    scores[candidates | ~candidates.any(axis=0)] = -np.inf
    return scores.argmax(axis=1), np.maximum(scores.max(axis=1) - best, -1)
