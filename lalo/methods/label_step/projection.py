"""The label step without a general solver, for any size."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lalo.methods.label_step.program import ACCURACY, Program
from lalo.methods.label_step.ruled_projection import RuledProjection


class ProjectionStep:
    """Projected gradient with Nesterov's momentum for strongly convex problems.

    The Hessian lies between D and D + 2μ, which fixes the step, the momentum and the error bound
    that ends the loop.
    """

    def __init__(self, program: Program) -> None:
        self.affinity, self.mu = program.affinity, program.mu / program.stiffness
        self.project: Callable[[NDArray], NDArray] = program.support.project
        if program.rules is not None:
            self.project = RuledProjection(program.rules, program.stiffness + 2 * program.mu)

    def __call__(self, target: NDArray, previous: NDArray) -> NDArray:
        mu, most = self.mu, np.max(self.mu)
        root = np.sqrt(1 + 2 * most)
        momentum = (root - 1) / (root + 1)
        ahead = previous
        for _ in range(int(50 * root)):
            pulled = (target + mu * (ahead + self.affinity @ ahead)) / (1 + 2 * mu)
            current = self.project(pulled)
            if 2 * most * np.abs(current - ahead).max() <= ACCURACY:
                break
            ahead, previous = current + momentum * (current - previous), current
        return current
