"""The label step: the distributions that are nearest to a target T, and smooth on the graph.

In the textbook form, for the candidate matrix Y and the graph's Laplacian L = I − N::

    P = cp.Variable(Y.shape)
    smoothness = sum(cp.quad_form(P[:, c], L) for c in range(Y.shape[1]))
    objective = cp.Minimize(cp.sum_squares(P - T) + mu * smoothness)
    cp.Problem(objective, [cp.sum(P, axis=1) == 1, P >= 0, P <= Y]).solve()

Both solvers have one variable for each candidate, since the others are fixed at 0. The recipe
also weighs each row's distance to T, and groups add bounds on sums of P.
"""

import signal
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.messages import LaloError
from lalo.methods.groups import ACCURACY, Rules, projection
from lalo.methods.support import Support

# Takes the target T and the previous P, and gives the new P, all as flat vectors on the support.
LabelStep = Callable[[NDArray, NDArray], NDArray]

# Up to these numbers of candidates in all, a fit by cvxpy takes about a second or less.
MOST_FOR_OSQP, MOST_FOR_SCS = 3_000, 500
OSQP_OPTIONS = {
    "eps_rel": 0.0,
    "alpha": 1.4,
    "max_iter": 50_000,
    "check_termination": 2,
    "check_dualgap": False,
    "polishing": False,
}
SCS_OPTIONS = {
    "use_indirect": True,
    "eps_rel": 0.0,
    "max_iters": 20_000,
    "scale": 3.0,
    "normalize": False,
}
# SCS weighs an equality 1,000 times more than a bound, which slows its inner iteration. Writing
# each row's sum at this length takes that back.
SCS_SUM_LENGTH = 0.04
FINEST = 1e-11  # rounding keeps a solver from getting closer
OSQP_MAX_WIDTH = 10  # its factor fills in between the entries of a row, and along the graph
# While it solves, OSQP or SCS replaces the process's handler for Ctrl-C and keeps the old one in a
# single global. Two solves at once would leave its own handler in place for ever.
SOLVER_LOCK = threading.Lock()
OSQP_INTERRUPTED, SCS_INTERRUPTED = 10, -5


@dataclass(frozen=True, eq=False)
class Program:
    """All of a label step but its target. The paper's has a ``stiffness`` D of 1, and no rules."""

    support: Support
    affinity: sparse.csr_array
    mu: float
    stiffness: NDArray | float = 1.0
    rules: Rules | None = None
    accuracy: float = ACCURACY  # of the projection solver


class ProjectionStep:
    """Projected gradient with Nesterov's momentum for strongly convex problems.

    The Hessian lies between D and D + 2μ, which fixes the step, the momentum and the error bound
    that ends the loop.
    """

    def __init__(self, program: Program) -> None:
        self.affinity, self.mu = program.affinity, program.mu / program.stiffness
        self.accuracy, curvature = program.accuracy, program.stiffness + 2 * program.mu
        self.project = projection(program.support, program.rules, curvature, self.accuracy)

    def __call__(self, target: NDArray, previous: NDArray) -> NDArray:
        mu, most = self.mu, np.max(self.mu)
        root = np.sqrt(1 + 2 * most)
        momentum = (root - 1) / (root + 1)
        ahead = previous
        for _ in range(int(50 * root)):
            pulled = (target + mu * (ahead + self.affinity @ ahead)) / (1 + 2 * mu)
            current = self.project(pulled, previous)
            if 2 * most * np.abs(current - ahead).max() <= self.accuracy:
                break
            ahead, previous = current + momentum * (current - previous), current
        return current


class CvxpyStep:
    """The same quadratic program in cvxpy, with one variable per entry.

    Only the linear term changes between iterations. So the problem is compiled once and that
    term is replaced in the compiled data: a Parameter needs memory quadratic in its length.

    OSQP factorises the program, which pays off over many steps. SCS does not, so it takes a step
    that is solved ``once``, and programs whose factor would fill in.
    """

    def __init__(self, program: Program, once: bool = False) -> None:
        import cvxpy as cp

        support, mu, rules = program.support, program.mu, program.rules
        n = support.n_entries
        # This unit keeps the problem well scaled for any μ.
        unit = np.mean(program.stiffness) + mu
        self.support, self.weights = support, np.full(n, program.stiffness / unit)
        self.scale = self.weights.mean()
        diagonal = sparse.diags_array(self.weights + mu / unit)
        hessian = sparse.csc_array(diagonal - mu / unit * program.affinity)
        self.last_target: NDArray | None = None
        self.p = cp.Variable(n)
        # N's spectrum lies in [−1, 1], so the Hessian is positive definite by construction.
        objective = cp.Minimize(cp.quad_form(self.p, hessian, assume_PSD=True))
        self.by_osqp = not once and _suits_osqp(support, rules)
        weight = np.ones(support.shape[0]) if self.by_osqp else SCS_SUM_LENGTH / support.sizes**0.5
        constraints = [sparse.diags_array(weight) @ support.adding @ self.p == weight, self.p >= 0]
        if rules is not None:
            totals = sparse.csr_array((np.ones(n), (rules.cell, np.arange(n))))
            if (due := rules.low > 0).any():
                constraints.append(totals[due] @ self.p >= 1)
            if (capped := np.isfinite(rules.high)).any():
                constraints.append(totals[capped] @ self.p <= 1)
        self.problem = cp.Problem(objective, constraints)
        solver, self.linear = (cp.OSQP, "q") if self.by_osqp else (cp.SCS, "c")
        self.data, self.chain, self.inverse = self.problem.get_problem_data(solver)
        if self.data[self.linear].shape != (n,):
            raise LaloError("This version of cvxpy is not supported. Use the projection solver.")

    def __call__(self, target: NDArray, previous: NDArray) -> NDArray:
        import cvxpy as cp

        raw = self._solve({**self.data, self.linear: -2 * self.weights * target}, target)
        self.last_target = target
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self.problem.unpack_results(raw, self.chain, self.inverse)
            status = self.problem.status
        except cp.SolverError:
            status = "solver error"
        if status != cp.OPTIMAL or self.p.value is None:
            raise LaloError(
                f"cvxpy could not solve the label step ({status}). "
                "Lower μ, or use the projection solver."
            )
        values = np.clip(self.p.value, 0, 1)
        return values / self.support.row_sums(values)[self.support.rows]

    def _options(self, target: NDArray) -> dict:
        if not self.by_osqp:
            return SCS_OPTIONS | {"eps_abs": max(self.scale * ACCURACY, FINEST)}
        # A warm start is off by about as much as the target moved. Asking for a fixed number of
        # digits beyond that keeps early steps cheap and late steps exact.
        moved = 0.0 if self.last_target is None else np.abs(target - self.last_target).max()
        accuracy = max(self.scale * np.clip(3e-4 * moved, ACCURACY / 100, 1e-5), FINEST)
        options = OSQP_OPTIONS | {"eps_abs": accuracy}
        if self.last_target is None:  # setting rho again would repeat the factorisation
            options |= {"rho": 2.0, "scaling": 0, "adaptive_rho": self.scale < 0.5}
        return options

    def _solve(self, data: dict, target: NDArray) -> Any:
        while True:
            with SOLVER_LOCK:
                raw = self.chain.solve_via_data(
                    self.problem, data, warm_start=True, solver_opts=self._options(target)
                )
                status = raw.info.status_val if self.by_osqp else raw["info"]["status_val"]
                if status != (OSQP_INTERRUPTED if self.by_osqp else SCS_INTERRUPTED):
                    return raw
                # The solver caught a Ctrl-C meant for the program. If that goes on, so do we.
                signal.raise_signal(signal.SIGINT)


SOLVERS: dict[str, Callable[[Program], LabelStep]] = {
    "cvxpy": CvxpyStep,
    "projection": ProjectionStep,
}


def choose_solver(wanted: str, support: Support, rules: Rules | None) -> str:
    if wanted != "auto":
        return wanted
    most = MOST_FOR_OSQP if _suits_osqp(support, rules) else MOST_FOR_SCS
    return "cvxpy" if support.n_entries <= most else "projection"


def solver_gap(program: Program, target: NDArray, start: NDArray) -> float:
    """The largest difference between the two solvers' answers."""
    by_cvxpy = CvxpyStep(program, once=True)(target, start)
    return float(np.abs(by_cvxpy - ProjectionStep(program)(target, start)).max())


def _suits_osqp(support: Support, rules: Rules | None) -> bool:
    width = support.sizes @ support.sizes / support.n_entries  # of an average entry's row
    return bool(width <= OSQP_MAX_WIDTH) and rules is None
