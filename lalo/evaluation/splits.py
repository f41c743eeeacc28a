"""Seeded samples, splits and folds of the rows, which keep each group whole."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.messages import LaloError


def _units(groups: NDArray) -> NDArray:
    """Numbers in order of appearance. A row without a group is a unit of its own."""
    return pd.factorize(np.where(groups < 0, -1 - np.arange(len(groups)), groups))[0]


def divided(n_rows: int, size: int, seed: int, groups: NDArray | None) -> tuple[NDArray, NDArray]:
    """About ``size`` rows in random order, and the others."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if groups is not None and size < n_rows:
        units = _units(groups[order])
        order, cuts = order[np.argsort(units, kind="stable")], np.cumsum(np.bincount(units))[:-1]
        if not cuts.size:
            raise LaloError("All rows are in one group, so none can be held out. Remove that role.")
        size = int(cuts[np.abs(cuts - size).argmin()])
    return order[:size], order[size:]


def folds(n_rows: int, n_folds: int, groups: NDArray | None) -> NDArray:
    """Each row's fold, dealt in turn."""
    units = np.arange(n_rows) if groups is None else _units(groups)
    if units.max() + 1 < n_folds:
        raise LaloError(f"Holding rows out needs at least {n_folds} groups. Remove that role.")
    return units % n_folds
