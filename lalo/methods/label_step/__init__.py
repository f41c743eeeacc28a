"""The label step: the distributions that are nearest to a target T, and smooth on the graph.

In the textbook form, for the candidate matrix Y and the graph's Laplacian L = I − N::

    P = cp.Variable(Y.shape)
    smoothness = sum(cp.quad_form(P[:, c], L) for c in range(Y.shape[1]))
    objective = cp.Minimize(cp.sum_squares(P - T) + mu * smoothness)
    cp.Problem(objective, [cp.sum(P, axis=1) == 1, P >= 0, P <= Y]).solve()

Both solvers have one variable for each candidate, since the others are fixed at 0. The recipe
also weighs each row's distance to T, and groups add bounds on sums of P.
"""

from collections.abc import Callable

from lalo.methods.label_step.cvxpy_step import CvxpyStep, suits_osqp
from lalo.methods.label_step.program import LabelStep, Program
from lalo.methods.label_step.projection import ProjectionStep
from lalo.methods.support import Support

__all__ = ["SOLVERS", "LabelStep", "Program", "choose_solver"]

SOLVERS: dict[str, Callable[[Program], LabelStep]] = {
    "cvxpy": CvxpyStep,
    "projection": ProjectionStep,
}
# Up to these numbers of candidates in all, a fit by cvxpy takes about a second or less.
MOST_FOR_OSQP, MOST_FOR_SCS = 3_000, 500


def choose_solver(wanted: str, support: Support, has_groups: bool) -> str:
    if wanted != "auto":
        return wanted
    most = MOST_FOR_OSQP if suits_osqp(support, has_groups) else MOST_FOR_SCS
    return "cvxpy" if support.n_entries <= most else "projection"
