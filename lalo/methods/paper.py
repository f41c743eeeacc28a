"""The method of Feng and An (IJCAI 2018), as published.

Each row has a distribution over its candidates. These form P, and two steps alternate:

1. The model step fits kernel ridge regression to P. Its output is Q = HP.
2. The label step finds the P that is nearest to Q and smooth on the graph of neighbours.

Both lower the convex objective tr(Pᵀ(I − H)P) + μ·tr(Pᵀ(I − N)P), where N is the graph's
normalised affinity. Every matrix is held as a flat vector, with a value for each candidate.
"""

from lalo.methods.result import Result
from lalo.methods.trace import Stage
from lalo.methods.workspace import Workspace


def fit(work: Workspace) -> Result:
    """Iterate until ‖P(t) − P(t−1)‖_F is below the tolerance."""
    N, kernel, mu = work.affinity, work.kernel(work.settings.lam), work.settings.mu
    model_step, label_step = kernel.model_step(work.support), work.label_step()
    P = work.start
    Q = model_step(P)
    work.recorder.begin(1, P)
    for _ in range(work.settings.max_iter):
        target = Q
        P = label_step(target, P)
        Q = model_step(P)
        objective = P @ (P - Q) + mu * P @ (P - N @ P)
        if converged := work.recorder.record(P, objective) < work.tolerance:
            break
    return work.kernel_result(Stage(P, target, converged), P, kernel)
