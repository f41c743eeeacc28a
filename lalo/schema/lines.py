"""How the columns of a table with one answer to a line depend on each other."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.io.table import Table
from lalo.wording import listing

PREVIEW_LINES = 200  # enough to meet a few different values


class Lines:
    """Each column's values as numbers in order of first appearance, worked out once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._codes: dict[str, NDArray] = {}

    def codes(self, name: str) -> NDArray:
        if name not in self._codes:
            codes, _ = pd.factorize(self.table.columns[name], use_na_sentinel=False)
            self._codes[name] = codes.astype(np.int32)
        return self._codes[name]

    def distinct(self, name: str) -> int:
        return int(self.codes(name).max(initial=-1)) + 1

    def repeats(self, name: str) -> float:
        """The share of lines whose value came before."""
        return 1 - self.distinct(name) / len(self.table)

    def firsts(self, name: str) -> NDArray:
        """The first line of each value."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.codes(name)), prepend=-1))

    def departures(self, name: str, within: str) -> NDArray:
        """Which lines differ in ``name`` from the first line that has their ``within``."""
        first = self.firsts(within)[self.codes(within)]
        if not self.table.is_matrix(name):
            return self.codes(name) != self.codes(name)[first]
        values = self.table.columns[name]
        if sparse.issparse(values):
            return np.asarray((values != values[first]).sum(axis=1)).ravel() > 0
        return ~np.isclose(values, values[first], rtol=0, atol=0, equal_nan=True).all(axis=1)

    def varies(self, name: str, within: str) -> bool:
        return bool(self.departures(name, within).any())

    def describes(self, name: str, annotator: str | None) -> bool:
        """Whether a column stays the same over each annotator's several answers."""
        if annotator is None or self.repeats(annotator) < 0.5:
            return False
        return not self.varies(name, annotator)


def preview(table: Table, name: str) -> str:
    """A column's first few values, to show beside a question."""
    start = table.take(np.arange(min(len(table), PREVIEW_LINES))).text(name)
    return listing(start[start != ""].unique()[:3])
