"""How the columns of a table with one answer to a line depend on each other."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats.table import Table
from lalo.wording import listing

PREVIEW_LINES = 200  # enough to meet a few different values
SAMPLE_ITEMS = 5_000
MIN_PAIRS = 50  # fewer pairs of lines agree or differ by chance
# Agreement this far above chance is no accident, and less than this is none.
CLEARLY, UNRELATED = 0.2, 0.08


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

    def repeats(self, name: str, *more: str) -> float:
        """The share of lines whose values in these columns came before."""
        if more:
            return pd.DataFrame({n: self.codes(n) for n in (name, *more)}).duplicated().mean()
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

    def _pairs(self, item: str, *names: str) -> float:
        """How many pairs of one item's lines are alike in these columns, among the first items."""
        sample = self.codes(item) < SAMPLE_ITEMS
        alike = pd.DataFrame({n: self.codes(n)[sample] for n in (item, *names)}).value_counts()
        return float((alike * (alike - 1)).sum() / 2)

    def _chance(self, name: str) -> float:
        shares = np.bincount(self.codes(name)) / len(self.table)
        return float(shares @ shares)

    def is_another_answer(self, name: str, item: str, label: str) -> bool:
        """Whether an item's lines agree in this column clearly more often than by chance.

        So do a code for the same answer and a batch, which are none.
        """
        pairs = self._pairs(item)
        if pairs < MIN_PAIRS or self._pairs(item, name) / pairs <= self._chance(name) + CLEARLY:
            return False
        is_code = not (self.varies(name, label) and self.varies(label, name))
        return not is_code and self.divider(item, label, None) != name

    def divider(self, item: str, label: str, annotator: str | None) -> str | None:
        """A column, such as a batch or a question, across which an item's answers are unrelated."""
        for name in self.table.plain_names():
            if name in (item, label, annotator) or not self.varies(name, item):
                continue
            # A code for the answer, or an annotator's town, divides answers and not items.
            if not self.varies(label, name) or self.describes(name, annotator):
                continue
            within = self._pairs(item, name)
            across = self._pairs(item) - within
            if min(within, across) < MIN_PAIRS:
                continue
            agree = self._pairs(item, name, label)
            agree_across = (self._pairs(item, label) - agree) / across
            if agree_across < min(self._chance(label) + UNRELATED, agree / within - CLEARLY):
                return name
        return None


def preview(table: Table, name: str) -> str:
    """A column's first few values, to show beside a question."""
    start = table.head(PREVIEW_LINES).text(name)
    return listing(start[start != ""].unique()[:3])
