"""The one fit, for the estimator, the dashboard, the command line, tuning and comparisons."""

import time
from dataclasses import replace

from scipy import sparse

from lalo.errors import LaloError
from lalo.methods.cache import Cache
from lalo.methods.evidence import feasible
from lalo.methods.history import History
from lalo.methods.labelling import assigned
from lalo.methods.plan import Plan, Size, choose_solvers, make_plan
from lalo.methods.problem import Pins, Problem
from lalo.methods.result import Result, Run
from lalo.methods.scaling import Scaling
from lalo.methods.scorer import Scorer
from lalo.methods.solve import solve
from lalo.methods.task import Task
from lalo.methods.trace import Frame, Trace
from lalo.methods.voting import solve_votes
from lalo.progress import Callback, Progress, report
from lalo.settings import Settings
from lalo.votes import Votes
from lalo.wording import listing

UNLIMITED_BYTES = 2**40  # for a cache that lives only as long as one fit


def estimate(problem: Problem, settings: Settings, cache: Cache | None = None) -> Plan:
    """The time and memory that a fit will need. Raises if it cannot fit in memory."""
    return make_plan(_size(problem, settings), settings, 0 if cache is None else cache.nbytes)


def _size(problem: Problem, settings: Settings) -> Size:
    mask = feasible(problem.candidates, settings.allow_outside)
    return Size.of(problem.X, mask, problem.goes_by_votes(settings), problem.groups is not None)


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

    A fit with pins goes on from the first stage without them, which ``previous`` supplies if its
    settings are the same. So the answer does not depend on the order in which pins were made, and
    the trace always runs from the uniform start.
    """
    if pins is None or not pins.key:
        return _solved(problem, settings, cache, callback, seed)
    began = time.perf_counter()
    cache = cache or Cache(UNLIMITED_BYTES)  # the two parts share their graph and kernel
    if (
        previous is not None
        and previous.settings == settings
        and previous.trace.before_decisions().steps
    ):
        for step in previous.trace.before_decisions().steps:
            report(callback, "Iterating", step.iteration, settings.max_iter, step)
    else:
        previous = _solved(*_first_stage(problem, settings), cache, callback, seed)
    path = previous.trace.before_decisions()

    def hear(progress: Progress) -> bool | None:
        step = progress.step and path.continued(progress.step)
        return None if callback is None else callback(replace(progress, step=step))

    result = _solved(problem, settings, cache, hear, seed, pins, previous.unpinned)
    return replace(
        result,
        pins_key=pins.key,
        unpinned=previous.unpinned,
        trace=path.then(result.trace),
        run=replace(result.run, seconds=time.perf_counter() - began),
    )


def _first_stage(problem: Problem, settings: Settings) -> tuple[Problem, Settings]:
    """A fit that is the same in its first stage, and has no second."""
    if problem.goes_by_votes(settings):
        return replace(problem, X=problem.X[:, :0]), settings
    if settings.has_second_stage or problem.is_ordered:
        usual = choose_solvers(_size(problem, settings), settings).usual
        plain = replace(settings, distractor_penalty=0, balance=0, sharpness=0, contrast=0)
        return replace(problem, ordered=False), replace(plain, solver=usual, verify=False)
    return problem, settings


def _solved(
    problem: Problem,
    settings: Settings,
    cache: Cache | None,
    callback: Callback | None,
    seed: int,
    pins: Pins | None = None,
    start: sparse.csr_array | None = None,
) -> Result:
    began = time.perf_counter()
    classes, candidates, allowed = problem.classes, problem.candidates, None
    if pins is not None and start is not None:
        classes, candidates, allowed = pins.apply(problem)
        start = sparse.csr_array((start.data, start.indices, start.indptr), allowed.shape)
    scaling = Scaling.fit(problem.X, settings.scaling if problem.has_features else "none")
    task = Task(
        scaling.apply(problem.X),
        candidates,
        listed=problem.candidates,
        votes=_counted(problem.votes, settings.left_out),
        allowed=allowed,
        start=start,
        groups=problem.groups,
        ordered=problem.is_ordered,
        seed=seed,
    )
    method = solve_votes if problem.goes_by_votes(settings) else solve
    solution = method(task, settings, cache or Cache(0), callback)
    rules = solution.rules
    run = Run(
        solver=solution.solver,
        rank=solution.rank,
        converged=solution.converged,
        seconds=time.perf_counter() - began,
        gap=solution.gap,
        notes=solution.notes,
        warnings=solution.warnings,
        outside_share=solution.outside_share,
        feature_weight=solution.feature_weight,
        last_solver=solution.last_solver,
        relaxed=() if rules is None else tuple(rules.relaxed.tolist()),
    )
    return Result(
        P=solution.support.sparse(solution.values),
        targets=solution.targets,
        assigned=assigned(rules, solution.values, solution.targets),
        settings=settings,
        pins_key="",
        classes=classes,
        scorer=Scorer(scaling, solution.predictor),
        unpinned=solution.support.sparse(solution.first_stage),
        rival=solution.rival,
        rival_lead=solution.rival_lead,
        false_listing_rates=solution.false_listing_rates,
        run=run,
        trace=_trace(solution.history),
        neighbours=solution.neighbours,
    )


def _counted(votes: Votes | None, left_out: tuple[str, ...]) -> Votes | None:
    names = set(() if votes is None else votes.names)
    if unknown := [name for name in left_out if name not in names]:
        known = (
            f"The annotators are {listing(sorted(names))}." if names else "This data names none."
        )
        raise LaloError(f"There is no annotator {listing(unknown)} to leave out. {known}")
    if votes is None or not left_out:
        return votes
    counted = votes.without(left_out)
    if not len(counted.rows):
        raise LaloError("With these annotators left out, no vote remains. Bring one of them back.")
    return counted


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
