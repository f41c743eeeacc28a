"""The one fit, for the estimator, the dashboard, the command line, tuning and comparisons."""

import time
from dataclasses import replace

from scipy import sparse

from lalo.models.problem import Pins, Problem
from lalo.models.result import Result, Run
from lalo.models.scaling import Scaling
from lalo.models.scorer import Scorer
from lalo.models.settings import Settings
from lalo.models.trace import Frame, Trace
from lalo.progress import Callback
from lalo.solver.cache import Cache
from lalo.solver.history import History
from lalo.solver.plan import Plan, Size, make_plan
from lalo.solver.solve import feasible, solve

UNLIMITED_BYTES = 2**40  # for a cache that lives only as long as one fit


def estimate(problem: Problem, settings: Settings, cache: Cache | None = None) -> Plan:
    """The time and memory that a fit will need. Raises if it cannot fit in memory."""
    size = Size.of(problem.X, feasible(problem.candidates, settings.allow_outside))
    return make_plan(size, settings, 0 if cache is None else cache.nbytes)


def fit(
    problem: Problem,
    settings: Settings,
    pins: Pins | None = None,
    previous: Result | None = None,
    cache: Cache | None = None,
    callback: Callback | None = None,
    seed: int = 0,
) -> Result:
    """Find each row's distribution.

    A fit with pins always starts from the fit without them, which ``previous`` supplies if its
    settings are the same. So the answer does not depend on the order in which pins were made.
    """
    began, pins = time.perf_counter(), pins or Pins()
    classes, candidates, allowed, start = problem.classes, problem.candidates, None, None
    unpinned = None
    if pins.key:
        cache = cache or Cache(UNLIMITED_BYTES)  # the two fits share their graph and kernel
        if previous is None or previous.settings != settings:
            previous = fit(problem, settings, cache=cache, callback=_silent(callback), seed=seed)
        classes, candidates, allowed = pins.apply(problem)
        unpinned = previous.unpinned
        start = sparse.csr_array((unpinned.data, unpinned.indices, unpinned.indptr), allowed.shape)
    scaling = Scaling.fit(problem.X, settings.scaling)
    solution = solve(
        scaling.apply(problem.X),
        candidates,
        settings,
        votes=problem.votes,
        allowed=allowed,
        listed=problem.candidates,
        start=start,
        seed=seed,
        cache=cache,
        callback=callback,
    )
    run = Run(
        solver=solution.solver,
        rank=solution.rank,
        converged=solution.converged,
        seconds=time.perf_counter() - began,
        gap=solution.gap,
        notes=solution.notes,
        warnings=solution.warnings,
    )
    return Result(
        P=solution.support.sparse(solution.values),
        targets=solution.targets,
        settings=settings,
        pins_key=pins.key,
        classes=classes,
        scorer=Scorer(scaling, solution.predictor),
        unpinned=solution.support.sparse(solution.first_stage) if unpinned is None else unpinned,
        rival=solution.rival,
        rival_lead=solution.rival_lead,
        false_listing_rates=solution.false_listing_rates,
        run=run,
        trace=_trace(solution.history),
        neighbours=solution.neighbours,
    )


def _silent(callback: Callback | None) -> Callback | None:
    """Progress without the steps, which are not those of the fit that was asked for."""
    return callback and (lambda progress: callback(replace(progress, step=None)))


def _trace(history: History) -> Trace:
    pattern = history.support.sparse(history.frames[0].values)  # all frames share its indices
    frames = [
        Frame(
            f.stage,
            f.iteration,
            sparse.csr_array((f.values, pattern.indices, pattern.indptr), pattern.shape),
        )
        for f in history.frames
    ]
    return Trace(tuple(history.steps), tuple(frames), history.stride)
