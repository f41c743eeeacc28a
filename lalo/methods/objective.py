"""What a stage of the recipe minimises, and the target that it gives each label step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.learners.kernel import ModelStep
from lalo.methods.support import Support

# With a contrast, drop this share of H's diagonal from both sides of the step, which lengthens it.
# Up to a half, a step cannot overshoot so far that the quadratic terms rise.
DIAGONAL_DROPPED = 0.5
SHARE_FLOOR = 0.05  # of an average class's share, so that an empty class is not pulled without end


@dataclass(frozen=True, eq=False)
class Objective:
    """Σ wᵢ‖Pᵢ‖² − (1 + s)·tr(PᵀHP) + μ·tr(PᵀLP) − 2⟨bonus, P⟩ + η‖P − V‖² − 2t·entropy.

    Everything is on the support. The paper has only the first three terms, with w = 1 and s = 0.
    A ``contrast`` g sets wᵢ = hᵢ + (1 − hᵢ)/g, for the row's ``leverage`` hᵢ. That cancels the
    row's own part of HP, so that it comes to rest at g times its scores from the other rows alone.
    The last three terms then count 1 − hᵢ in each row, as those scores do.
    """

    support: Support
    model_step: ModelStep
    affinity: sparse.csr_array
    mu: float
    eta: float
    shares: NDArray
    sharpness: float = 0.0
    bonus: NDArray | float = 0.0
    balance: float = 0.0
    contrast: float = 1.0
    leverage: NDArray | float = 0.0

    @cached_property
    def _reach(self) -> NDArray | float:
        return 1 - self.leverage

    @cached_property
    def _weights(self) -> NDArray | float:
        return self.leverage + self._reach / self.contrast

    @cached_property
    def _steady_pull(self) -> NDArray:
        return self._reach * (self.bonus + self.eta * self.shares)

    @cached_property
    def stiffness(self) -> NDArray | float:
        """D in the label step's D·(P − T)² + μ·tr(PᵀLP). It is the same along a row."""
        return self._weights + self.eta * self._reach - DIAGONAL_DROPPED * self.leverage

    def _masses(self, p: NDArray) -> tuple[NDArray, NDArray]:
        """Each class's mass, and the logarithm of its share."""
        shares = np.maximum(p, 0)  # momentum can carry one below 0
        masses = np.bincount(self.support.cols, self._reach * shares, self.support.n_classes)
        masses += SHARE_FLOOR * masses.sum() / len(self.support.by_class)
        return masses, np.log(masses / masses.sum())

    def value(self, p: NDArray, q: NDArray) -> float:
        pull = (1 + self.sharpness) * q + self.mu * (self.affinity @ p)
        total = p @ ((self._weights + self.mu) * p - pull - 2 * self._reach * self.bonus)
        if self.eta:
            total += self.eta * (self._reach * (p - self.shares) ** 2).sum()
        if self.balance:
            total += 2 * self.balance * np.dot(*self._masses(p))
        return float(total)

    def target(self, p: NDArray, q: NDArray) -> NDArray:
        """T, which gives the label step the objective's own gradient at ``p``."""
        pull = (1 + self.sharpness) * q + self._steady_pull - DIAGONAL_DROPPED * self.leverage * p
        if self.balance:
            pull -= self.balance * self._reach * self._masses(p)[1][self.support.cols]
        return pull / self.stiffness
