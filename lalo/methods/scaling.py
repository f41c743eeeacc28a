"""Feature scaling: none, standard, or the recommended recipe."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.messages import LaloError
from lalo.methods.geometry import fill
from lalo.settings import SCALINGS

LIFT = 4.0


@dataclass(frozen=True, eq=False)
class Scaling:
    """A fitted scaling.

    The recommended one standardises each column, softens its tails, adds a constant column and
    gives each row length 1. With many columns that is the usual unit-length scaling. With two or
    three, the constant dominates the length, so no dimension is lost.
    """

    kind: str
    centre: NDArray
    spread: NDArray

    @classmethod
    def fit(cls, X: NDArray, kind: str) -> "Scaling":
        if kind not in SCALINGS:
            raise LaloError(f"scaling must be one of {', '.join(SCALINGS)}, not {kind!r}.")
        if kind == "none":
            return cls(kind, np.zeros(X.shape[1]), np.ones(X.shape[1]))
        sample = X[:: max(1, len(X) // 100_000)]
        if kind == "recommended":
            sample = _without_wild_values(sample)
        unit = np.ldexp(0.5, np.frexp(np.abs(sample).max(axis=0))[1])  # keeps squares finite
        centre, spread = (sample / unit).mean(axis=0) * unit, (sample / unit).std(axis=0) * unit
        spread[spread <= 1e-13 * unit] = np.inf  # a constant column says nothing
        if kind == "recommended":
            # Standardised, each rare category would weigh as much as a whole numeric column.
            spread[((sample == 0) | (sample == 1)).all(axis=0) & np.isfinite(spread)] = 0.5
        return cls(kind, centre, spread)

    def apply(self, X: NDArray) -> NDArray:
        if self.kind == "none":
            return X
        width = X.shape[1] + (self.kind == "recommended")
        return fill(np.empty((len(X), width)), lambda block: self._scaled(X[block]))

    def _scaled(self, X: NDArray) -> NDArray:
        with np.errstate(over="ignore"):
            Z = np.clip((X / 2 - self.centre / 2) / self.spread, -1e100, 1e100)
        if self.kind == "standard":
            return 2 * Z
        lifted = np.column_stack([2 * np.arcsinh(Z), np.full(len(Z), LIFT)])
        lifted /= np.sqrt(np.einsum("ij,ij->i", lifted, lifted))[:, None]
        return lifted


def _without_wild_values(X: NDArray) -> NDArray:
    """Clip values that lie far beyond the bulk, so that one typo cannot flatten its column."""
    if len(X) < 8:
        return X
    cut = max(1, len(X) // 200)
    low, high = np.partition(X, [cut, len(X) - 1 - cut], axis=0)[[cut, len(X) - 1 - cut]]
    with np.errstate(over="ignore"):
        slack = np.where(high > low, 3 * (high - low), np.inf)
        return np.clip(X, low - slack, high + slack)
