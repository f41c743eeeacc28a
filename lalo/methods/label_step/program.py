"""The label step's quadratic program."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.label_step.rules import Rules
from lalo.methods.support import Support

# Takes the target T and the previous P, and gives the new P, all as flat vectors on the support.
LabelStep = Callable[[NDArray, NDArray], NDArray]
ACCURACY = 1e-7


@dataclass(frozen=True, eq=False)
class Program:
    """All of a label step but its target. The paper's has a ``stiffness`` D of 1, and no rules."""

    support: Support
    affinity: sparse.csr_array
    mu: float
    stiffness: NDArray | float = 1.0
    rules: Rules | None = None
