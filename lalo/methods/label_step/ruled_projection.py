"""The nearest distributions that obey the groups' rules."""

import numpy as np
from numpy.typing import NDArray

from lalo.methods.label_step.rules import Rules
from lalo.methods.support import Support

ACCURACY = 1e-7  # of a cell's total
ROUND, MOST_ROUNDS = 25, 400  # after each round of steps, the groups that are done drop out
TILT_SWEEPS = 30


class RuledProjection:
    """Accelerated ascent on one price for each cell, around the projection of each row.

    Distances count ``stiffness`` in each entry. The prices stay for the next call, since
    successive targets differ little.
    """

    def __init__(self, rules: Rules, stiffness: NDArray | float = 1.0) -> None:
        self.rules, self.prices = rules, np.zeros(len(rules.low))
        self.give = np.broadcast_to(1 / stiffness, rules.cell.shape)

    def __call__(self, target: NDArray) -> NDArray:
        rules, support = self.rules, self.rules.support
        values, rows = np.empty_like(target), np.ones(support.shape[0], dtype=bool)
        for done in range(MOST_ROUNDS):
            entries = np.flatnonzero(rows[support.rows])
            starts = np.concatenate([[0], np.cumsum(support.sizes[rows])])
            part = Support(starts, support.cols[entries], support.n_classes)
            # The first round is only a look, since most groups need nothing.
            values[entries], unmet = self._ascend(part, entries, target, 1 + done * ROUND)
            if not unmet.any():
                break
            rows = np.isin(rules.groups, rules.groups[support.rows[entries[unmet]]])
        return values

    def _ascend(
        self, part: Support, entries: NDArray, target: NDArray, steps: int
    ) -> tuple[NDArray, NDArray]:
        """These entries' values, and which of them lie in a cell whose price is still moving."""
        cells, cell = np.unique(self.rules.cell[entries], return_inverse=True)
        low, high = self.rules.low[cells], self.rules.high[cells]
        aim, give = target[entries], self.give[entries]
        slope = np.bincount(cell, give)  # the most that a price can move its cell's total
        prices = ahead = self.prices[cells]
        streak = np.zeros(len(cells))
        for _ in range(steps):
            values = part.project(aim + give * ahead[cell])
            unpriced = np.bincount(cell, values) - slope * ahead
            new = (np.clip(unpriced, low, high) - unpriced) / slope
            unmet = slope * np.abs(new - ahead) > ACCURACY
            if not unmet.any():
                break
            # A price gains momentum for as long as it is pushed the way that it moves.
            streak = np.where((new - ahead) * (new - prices) > 0, streak + 1, 0)
            ahead, prices = new + streak / (streak + 3) * (new - prices), new
        self.prices[cells] = new
        return values, unmet[cell]


def tilted(rules: Rules, values: NDArray) -> NDArray:
    """For probabilities: scale each cell by one factor, which keeps the odds of the other classes.

    That comes near the rules, and a projection meets them.
    """
    support, factors = rules.support, np.ones(len(rules.low))
    values = np.maximum(values, ACCURACY)
    for _ in range(TILT_SWEEPS):
        scaled = support.normalised(values * factors[rules.cell], values)
        unscaled = rules.totals(scaled) / factors
        factors = np.clip(unscaled, rules.low, rules.high) / unscaled
    return RuledProjection(rules)(scaled)
