"""The label step: minimise ‖P − T‖² + μ tr(Pᵀ(I − N)P) over the rows' simplices.

Both solvers take the target T and the previous P as flat vectors on the support.
"""

import signal
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.errors import LaloError
from lalo.solver.support import Support

LabelStep = Callable[[NDArray, NDArray], NDArray]

CVXPY_MAX_ENTRIES = 10_000
ACCURACY = 1e-7
OSQP_OPTIONS = {
    "eps_rel": 0.0,
    "alpha": 1.4,
    "max_iter": 50_000,
    "check_termination": 2,
    "check_dualgap": False,
    "polishing": False,
}
# While it solves, OSQP replaces the process's handler for Ctrl-C and keeps the old one in a single
# global. Two solves at once would leave its own handler in place for ever.
OSQP_LOCK = threading.Lock()
OSQP_INTERRUPTED = 10


class ProjectionStep:
    """Projected gradient with Nesterov's momentum for strongly convex problems.

    The Hessian's spectrum lies in [1, 1 + 2μ], which fixes the step, the momentum and the
    error bound that ends the loop.
    """

    def __init__(self, support: Support, affinity: sparse.csr_array, mu: float) -> None:
        self.support, self.affinity, self.mu = support, affinity, mu

    def __call__(self, target: NDArray, previous: NDArray) -> NDArray:
        mu, root = self.mu, np.sqrt(1 + 2 * self.mu)
        momentum = (root - 1) / (root + 1)
        ahead = previous
        for _ in range(int(50 * root)):
            pulled = (target + mu * (ahead + self.affinity @ ahead)) / (1 + 2 * mu)
            current = self.support.project(pulled)
            if 2 * mu * np.abs(current - ahead).max() <= ACCURACY:
                break
            ahead, previous = current + momentum * (current - previous), current
        return current


class CvxpyStep:
    """The same quadratic program in cvxpy, with one variable per entry, solved by OSQP.

    Only the linear term changes between iterations. So the problem is compiled once and that
    term is replaced in the compiled data: a Parameter needs memory quadratic in its length.
    """

    def __init__(self, support: Support, affinity: sparse.csr_array, mu: float) -> None:
        import cvxpy as cp

        n = support.n_entries
        # Dividing by 1 + μ keeps the problem well scaled for any μ.
        self.support, self.scale = support, 1 / (1 + mu)
        hessian = sparse.csc_array(sparse.eye_array(n) - mu * self.scale * affinity)
        row_sums = sparse.csr_array((np.ones(n), np.arange(n), support.indptr))
        self.last_target: NDArray | None = None
        self.p = cp.Variable(n)
        # N's spectrum lies in [−1, 1], so the Hessian is positive definite by construction.
        objective = cp.Minimize(cp.quad_form(self.p, hessian, assume_PSD=True))
        self.problem = cp.Problem(objective, [row_sums @ self.p == 1, self.p >= 0])
        self.data, self.chain, self.inverse = self.problem.get_problem_data(cp.OSQP)
        if self.data["q"].shape != (n,):
            raise LaloError("This version of cvxpy is not supported. Use the projection solver.")

    def __call__(self, target: NDArray, previous: NDArray) -> NDArray:
        import cvxpy as cp

        data = {**self.data, "q": -2 * self.scale * target}
        # A warm start is off by about as much as the target moved. Asking for a fixed number of
        # digits beyond that keeps early steps cheap and late steps exact.
        moved = 0.0 if self.last_target is None else np.abs(target - self.last_target).max()
        accuracy = max(self.scale * np.clip(3e-4 * moved, ACCURACY / 100, 1e-5), 1e-11)
        options = OSQP_OPTIONS | {"eps_abs": accuracy}
        if self.last_target is None:  # setting rho again would repeat the factorisation
            options |= {"rho": 2.0, "scaling": 0, "adaptive_rho": self.scale < 0.5}
        self.last_target = target
        raw = self._solve(data, options)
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

    def _solve(self, data: dict, options: dict) -> Any:
        while True:
            with OSQP_LOCK:
                raw = self.chain.solve_via_data(
                    self.problem, data, warm_start=True, solver_opts=options
                )
                if raw.info.status_val != OSQP_INTERRUPTED:
                    return raw
                # OSQP caught a Ctrl-C that was meant for the program. If that goes on, so do we.
                signal.raise_signal(signal.SIGINT)


SOLVERS: dict[str, Callable[[Support, sparse.csr_array, float], LabelStep]] = {
    "cvxpy": CvxpyStep,
    "projection": ProjectionStep,
}


def choose_solver(solver: str, n_entries: int) -> str:
    if solver != "auto":
        return solver
    return "cvxpy" if n_entries <= CVXPY_MAX_ENTRIES else "projection"
