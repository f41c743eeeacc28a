"""The alternation between the model step and the label step."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.progress import Callback, Step, report
from lalo.solver.history import History
from lalo.solver.kernel import Smoother
from lalo.solver.label_step import LabelStep


@dataclass(frozen=True, eq=False)
class Objective:
    """‖P‖² − (1 + s)·tr(PᵀHP) + μ·tr(PᵀLP) − 2⟨bonus, P⟩ + η‖P − V‖², on the support.

    H is positive semidefinite, so replacing its term by the tangent at the current P gives an
    upper bound. The label step minimises that bound, which is why the objective never rises.
    """

    smooth: Smoother
    affinity: sparse.csr_array
    mu: float
    eta: float
    shares: NDArray
    sharpness: float = 0.0
    bonus: NDArray | float = 0.0

    def value(self, p: NDArray, q: NDArray) -> float:
        pull = (1 + self.sharpness) * q + self.mu * (self.affinity @ p) + 2 * self.bonus
        return float((p * ((1 + self.mu) * p - pull) + self.eta * (p - self.shares) ** 2).sum())

    def target(self, q: NDArray) -> NDArray:
        """T for a label step with μ/(1 + η): dividing by 1 + η folds the η term into ‖P − T‖²."""
        return ((1 + self.sharpness) * q + self.bonus + self.eta * self.shares) / (1 + self.eta)


@dataclass(frozen=True, eq=False)
class Stage:
    values: NDArray
    last_target: NDArray
    converged: bool


def alternate(
    objective: Objective,
    label_step: LabelStep,
    start: NDArray,
    *,
    max_iter: int,
    tol: float,
    stage: int,
    history: History,
    callback: Callback | None,
) -> Stage:
    """Iterate from ``start`` until P moves by less than ``tol``, and record it in ``history``."""
    p, q = start, objective.smooth(start)
    history.record(stage, p)
    for done in range(1, max_iter + 1):
        target = objective.target(q)
        previous, p = p, label_step(target, p)
        q = objective.smooth(p)
        change = float(np.sqrt(np.square(p - previous).sum()))
        history.steps.append(Step(stage, len(history.steps) + 1, change, objective.value(p, q)))
        history.record(stage, p)
        report(
            callback,
            "Iterating" if stage == 1 else "Iterating, second stage",
            done,
            max_iter,
            history.steps[-1],
        )
        if change < tol:
            break
    return Stage(p, target, converged=change < tol)
