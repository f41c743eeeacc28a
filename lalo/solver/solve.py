"""A whole fit: arrays in, ``Solution`` out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.progress import Callback, report
from lalo.solver import evidence
from lalo.solver.alternation import Objective, Stage, alternate
from lalo.solver.cache import Cache, digest
from lalo.solver.geometry import Axes, blocks, mean_distance, sample_rows
from lalo.solver.graph import Graph
from lalo.solver.history import History
from lalo.solver.kernel import ExactModel, Model, Predictor
from lalo.solver.label_step import SOLVERS, choose_solver
from lalo.solver.lowrank import Basis, LowRankModel, unexplained
from lalo.solver.neighbours import is_approximate
from lalo.solver.params import Params
from lalo.solver.plan import HIGH_RANK, Plan, Size, make_plan
from lalo.solver.support import Support
from lalo.votes import Votes

WIDTH_SAMPLE = 3_000
RAISE_RANK_ABOVE = 0.02
WARN_RANK_ABOVE = 0.15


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


@dataclass(frozen=True, eq=False)
class _Points:
    """The rows in the solver's own axes."""

    axes: Axes
    X: NDArray
    key: str

    @property
    def nbytes(self) -> int:
        return int(self.X.nbytes)


@dataclass(frozen=True)
class _Number:
    value: float
    nbytes: int = 256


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
    start: sparse.csr_array | None = None,
    seed: int = 0,
    cache: Cache | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Fit LALO. ``start`` warms up the first stage; ``allowed`` rules classes out of rows."""
    cache = cache or Cache(0)
    mask = feasible(candidates, params.allow_outside, allowed)
    plan = make_plan(Size.of(X, mask), params, cache.nbytes)
    support = Support.from_mask(mask)
    notes: list[str] = []
    warnings: list[str] = []

    key = digest(X) if cache.max_bytes else ""
    points = cache.get(("points", key), lambda: _Points(axes := Axes.of(X), axes.apply(X), key))
    graph = _graph(points, params.k, cache, callback, notes)
    model, rank = _model(points, params, plan, seed, cache, callback, notes, warnings)
    pattern = digest(support.indptr, support.cols)
    affinity = cache.get(
        ("entries", key, params.k, pattern), lambda: graph.on_entries(support)
    ).affinity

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
        model.predictor(P, points.axes),
        graph.neighbours,
        rates,
        rival,
        rival_lead,
        solver,
        rank,
        gap,
        tuple(notes),
        tuple(warnings),
    )


def _normalised(support: Support, weights: NDArray, otherwise: NDArray) -> NDArray:
    """Rows scaled to sum to 1. A row with no weight takes its values from ``otherwise``."""
    totals = support.row_sums(weights)[support.rows]
    return np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)


def _graph(
    points: _Points, k: int, cache: Cache, callback: Callback | None, notes: list[str]
) -> Graph:
    m, d = points.X.shape
    if k >= m:
        k = m - 1
        notes.append(f"There are only {m} rows, so each has {k} neighbours.")
    if is_approximate(m, d):
        notes.append("Neighbours are approximate.")
    report(callback, "Finding neighbours")
    return cache.get(("graph", points.key, k), lambda: Graph.build(points.X, k, callback))


def _model(
    points: _Points,
    params: Params,
    plan: Plan,
    seed: int,
    cache: Cache,
    callback: Callback | None,
    notes: list[str],
    warnings: list[str],
) -> tuple[Model, int | None]:
    report(callback, "Building the kernel")
    X, rank = points.X, plan.rank

    def sample() -> NDArray:
        return X if rank is None else X[sample_rows(len(X), WIDTH_SAMPLE, seed)]

    key = (points.key, None if rank is None else seed)
    spread = cache.get(("width", *key), lambda: _Number(mean_distance(sample()))).value
    width = spread * params.bandwidth
    typical = np.median(np.abs(X[:: max(1, len(X) // 500)]).sum(axis=1))
    if 0 < 100 * typical < spread:
        warnings.append(
            f"Row {np.einsum('ij,ij->i', X, X).argmax() + 1} lies so far from the others that it "
            "sets the kernel's width, and the model cannot tell the rest apart. Remove it, or "
            "use the recommended scaling."
        )
    if rank is None:
        return cache.get(
            ("exact", *key, width, params.lam), lambda: ExactModel(X, width, params.lam)
        ), None
    if plan.may_raise_rank:
        missed = cache.get(
            ("probe", *key, width), lambda: _Number(unexplained(X, width, 500, seed))
        )
        rank = HIGH_RANK if missed.value > RAISE_RANK_ABOVE else rank
    basis = cache.get(
        ("basis", *key, width, rank), lambda: Basis(X, width, int(rank or 0), seed, callback)
    )
    notes.append(
        f"The kernel is approximated at rank {rank:,}, which captures {1 - basis.unexplained:.1%} "
        "of it."
    )
    if basis.unexplained > min(WARN_RANK_ABOVE, max(0.03, 2 * params.lam)) or rank < min(
        len(X), 20
    ):
        warnings.append(
            f"The rank, {rank:,}, looks too low for this data, so labels may differ from the "
            "exact method's. Raise the rank or the bandwidth."
        )
    return LowRankModel(basis, params.lam), rank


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
