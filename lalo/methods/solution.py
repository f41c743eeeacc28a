"""What a fit hands back."""

from dataclasses import dataclass

from numpy.typing import NDArray

from lalo.methods.groups import Rules
from lalo.methods.history import History
from lalo.methods.kernel import Predictor
from lalo.methods.support import Support


@dataclass(frozen=True, eq=False)
class Solution:
    """P is ``values`` on ``history.support``, and ``targets`` is what its last step aimed at.

    ``rival`` is each row's best class outside its candidates according to the other rows, and
    ``rival_lead`` is how far its score lies above the best candidate's. ``outside_share``
    estimates how often the truth is no candidate. ``feature_weight`` is β, where it was weighed.
    """

    values: NDArray
    targets: NDArray
    first_stage: NDArray
    history: History
    converged: bool
    predictor: Predictor
    neighbours: NDArray | None
    false_listing_rates: NDArray
    rival: NDArray
    rival_lead: NDArray
    solver: str
    last_solver: str
    rank: int | None
    gap: float | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    outside_share: float
    feature_weight: float | None
    rules: Rules | None

    @property
    def support(self) -> Support:
        return self.history.support
