"""What the solver is asked to label."""

from dataclasses import dataclass

from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.groups import Rules
from lalo.methods.support import Support
from lalo.votes import Votes


@dataclass(frozen=True, eq=False)
class Task:
    """``listed`` holds the candidates before any decision, so that decisions keep the kernel.

    ``allowed`` rules classes out of rows, and ``start`` warms up the first stage. ``groups``
    numbers each row's group. With ``ordered``, the classes stand in their order.
    """

    X: NDArray
    candidates: NDArray
    listed: NDArray
    votes: Votes | None = None
    allowed: NDArray | None = None
    start: sparse.csr_array | None = None
    groups: NDArray | None = None
    ordered: bool = False
    seed: int = 0

    def rules(self, support: Support, rule: str) -> Rules | None:
        if self.groups is None:
            return None
        return Rules.of(support, self.groups, self.candidates, rule)
