"""The one fit, for the estimator, the dashboard, the command line, tuning and comparisons."""

import time
from dataclasses import replace

from lalo.messages import LaloError, listing
from lalo.methods import crowd, paper, posterior, recipe
from lalo.methods.cache import Cache
from lalo.methods.problem import CROWD, PAPER, RECIPE, Pins, Problem, choose_method
from lalo.methods.result import Result
from lalo.methods.workspace import Workspace
from lalo.progress import Callback, report
from lalo.settings import Settings
from lalo.votes import Votes

UNLIMITED_BYTES = 2**40  # for a cache that lives only as long as one fit
FITS = {PAPER: paper.fit, RECIPE: recipe.fit, CROWD: crowd.fit}


def fit(
    problem: Problem,
    settings: Settings,
    pins: Pins | None = None,
    previous: Result | None = None,
    cache: Cache | None = None,
    callback: Callback | None = None,
    seed: int = 0,
    calibrate: bool = True,
) -> Result:
    """Find each row's distribution.

    A fit with pins goes on from the first stage without them, which ``previous`` supplies if its
    settings are the same. So the answer does not depend on the order in which pins were made, and
    the trace always runs from the uniform start. A search for settings need not ``calibrate``.
    """
    began = time.perf_counter()
    problem = replace(problem, votes=counted_votes(problem, settings.left_out))
    pins, undecided = pins or Pins(), None
    if pins.key:
        cache = cache or Cache(UNLIMITED_BYTES)  # the two parts share their graph and kernel
        undecided = previous if previous and previous.settings == settings else None
        if undecided and (steps := undecided.trace.before_decisions().steps):
            for step in steps:
                report(callback, "Iterating", step.iteration, settings.max_iter, step)
        else:
            first = Workspace(*_first_stage(problem, settings), cache, callback, seed)
            undecided = _run(first, calibrate=False)
        problem = pins.apply(problem)
    work = Workspace(problem, settings, cache or Cache(0), callback, seed, undecided)
    return replace(_run(work, calibrate), pins_key=pins.key, seconds=time.perf_counter() - began)


def _run(work: Workspace, calibrate: bool) -> Result:
    result = FITS[choose_method(work.problem, work.settings)](work)
    if calibrate and result.method is RECIPE and work.settings.evidence == "weighed":
        return posterior.calibrated(work, result)
    if work.problem.has_votes and not work.problem.is_voted and result.method is not CROWD:
        idle = "These settings use the candidates alone. The recommended ones weigh the votes too."
        return replace(result, warnings=(*result.warnings, idle))
    return result


def _first_stage(problem: Problem, settings: Settings) -> tuple[Problem, Settings]:
    """A fit that is the same in its first stage, and has no second."""
    if choose_method(problem, settings) is CROWD:
        return replace(problem, X=problem.X[:, :0]), settings
    if settings.distractor_penalty or settings.balance or problem.is_ordered:
        plain = replace(settings, distractor_penalty=0, balance=0, sharpness=0, contrast=0)
        return replace(problem, ordered=False), replace(plain, verify=False)
    return problem, settings


def counted_votes(problem: Problem, left_out: tuple[str, ...]) -> Votes | None:
    votes = problem.votes
    names = sorted(() if votes is None else votes.names)
    if unknown := [name for name in left_out if name not in names]:
        known = f"The annotators are {listing(names)}." if names else "This data names none."
        raise LaloError(f"There is no annotator {listing(unknown)} to leave out. {known}")
    if votes is None or not left_out:
        return votes
    counted = votes.without(left_out)
    if not len(counted.rows) and (problem.is_voted or not problem.has_features):
        raise LaloError("With these annotators left out, no vote remains. Bring one of them back.")
    return counted
