"""The alternation between the model step and the label step."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.methods.history import History
from lalo.methods.label_step import LabelStep
from lalo.methods.objective import Objective
from lalo.progress import Callback, Step, report

# With a contrast, rows drift toward their labels for long. Momentum halves the iterations, and a
# step that it makes overshoot is taken again without it.
MOMENTUM = 0.7
MOST_HALVINGS = 10
ROUNDING = 1e-9  # for each row: an objective that rises by less has not risen


@dataclass(frozen=True, eq=False)
class Stage:
    """``last_answer`` is the label step's to ``last_target``, and mostly ``values`` itself."""

    values: NDArray
    last_target: NDArray
    last_answer: NDArray
    converged: bool


@dataclass(frozen=True, eq=False)
class _Point:
    p: NDArray
    q: NDArray
    value: float

    def beyond(self, previous: "_Point", share: float) -> tuple[NDArray, NDArray]:
        """P and Q, carried on by a share of the step from ``previous``."""
        if not share:
            return self.p, self.q
        return self.p + share * (self.p - previous.p), self.q + share * (self.q - previous.q)


def alternate(
    objective: Objective,
    label_step: LabelStep,
    start: NDArray,
    *,
    last_step: LabelStep | None,
    max_iter: int,
    tol: float,
    stage: int,
    history: History,
    callback: Callback | None,
) -> Stage:
    """Iterate from ``start`` until P moves by less than ``tol``, and record it in ``history``.

    The step that turns out to be the last is solved again by ``last_step``, whose answer stands.
    """

    def at(p: NDArray, q: NDArray | None = None) -> _Point:
        q = objective.smooth(p) if q is None else q
        return _Point(p, q, objective.value(p, q))

    # The start may break the groups' rules, so its value is no yardstick.
    point = previous = _Point(start, objective.smooth(start), np.inf)
    history.record(stage, start)
    for done in range(1, max_iter + 1):
        limit = point.value + ROUNDING * objective.support.shape[0]
        # The leap from the start shows no direction that is worth following.
        may_run_on = np.any(objective.leverage) and previous.value < np.inf
        for momentum in (MOMENTUM, 0.0) if may_run_on else (0.0,):
            target = objective.target(*point.beyond(previous, momentum))
            new = at(label_step(target, point.p))
            if new.value <= limit:
                break
        converged = bool(np.linalg.norm(new.p - point.p) < tol)
        if last_step is not None and (converged or done == max_iter):
            new = at(last_step(target, new.p))
        answer = new.p
        for _ in range(MOST_HALVINGS if objective.balance else 0):  # which can make it overshoot
            if new.value <= limit:
                break
            new = at((new.p + point.p) / 2, (new.q + point.q) / 2)
        previous, point = point, new
        change = float(np.linalg.norm(point.p - previous.p))
        history.steps.append(Step(stage, len(history.steps) + 1, change, point.value))
        history.record(stage, point.p)
        phase = "Iterating" if stage == 1 else "Iterating, second stage"
        report(callback, phase, done, max_iter, history.steps[-1])
        if converged:
            break
    return Stage(point.p, target, answer, converged)
