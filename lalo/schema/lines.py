"""A table with one answer to a line: how its columns depend on each other, and its items."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.errors import LaloError
from lalo.formats.names import given, suggests
from lalo.formats.table import Answers, Table
from lalo.options import SINGLE_ROLES, ReadOptions
from lalo.schema.schema import Column, Why
from lalo.wording import Remarks, listing, quote

PREVIEW_LINES = 200  # enough to meet a few different values
SAMPLE_ITEMS = 5_000
MIN_PAIRS = 50  # fewer pairs of lines agree or differ by chance
# Agreement this far above chance is no accident, and less than this is none.
CLEARLY, UNRELATED = 0.2, 0.08
# With fewer repeated items than this, being constant within an item says nothing of a column.
MIN_REPEATS = 0.1
LONG_NUMBER = r"[0-9]{7,}"  # where every item has its own, an id such as a tweet's
MIN_ITEMS = 20  # fewer items have different numbers by chance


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


@dataclass(frozen=True, eq=False)
class Items:
    """``rows`` holds each answer's row of ``table``.

    ``settled`` are the columns whose role is known. Those that belong to an answer, and not to its
    item, are not in ``table``.
    """

    table: Table
    rows: NDArray
    settled: list[Column]


def grouped(answers: Answers, count: str | None, options: ReadOptions, remarks: Remarks) -> Items:
    """One row for each item, in order of first appearance."""
    table, item = answers.table, answers.item
    table.filled(item, "Fill in its item, or remove that answer.")
    roles = ("feature", *SINGLE_ROLES)
    wanted = {name: role for role in roles for name in given(options, role, table.columns)}
    table = _with_gaps_filled(table, item, wanted)
    lines = Lines(table)
    own = [Column(answers.label, "candidates", Why.ANSWERS)]
    if answers.annotator is not None:
        own.append(Column(answers.annotator, "annotator", Why.WHO_ANSWERED))
    if count is not None:
        own.append(Column(count, "ignored", Why.VOTE_COUNTS))
    taken = {item, *(column.name for column in own)}
    others = [name for name in table.columns if name not in taken]
    varying = [name for name in others if lines.varies(name, item)]
    own += [Column(name, "ignored", Why.VARIES) for name in varying]
    for name in (column.name for column in own):
        problem = f"Column {quote(name)} belongs to the answers"
        if name in varying:
            place = table.place(lines.departures(name, item).argmax())
            problem = f"Column {quote(name)} differs between one item's answers, first on {place}"
        if name in wanted:
            raise LaloError(
                f"{problem}, so it cannot have the role {quote(wanted[name])}. Mend it, or choose "
                "another column."
            )
        if name in varying and suggests(name, "truth"):
            remarks.warn(f"{problem}, so it is not used as the truth.")
    items = table.without([column.name for column in own]).take(lines.firsts(item))
    settled = [Column(item, "id", Why.ITEM), *own]
    for name in others:
        if name not in varying and (why := _no_feature(name, answers, lines, items)):
            settled.append(Column(name, "ignored", why))
    return Items(items, lines.codes(item).astype(np.intp), settled)


def _with_gaps_filled(table: Table, item: str, wanted: dict[str, str]) -> Table:
    """A truth may be written beside only one of an item's answers."""
    filled = {}
    for name in table.plain_names():
        if name != item and (name in wanted or suggests(name, "truth")):
            cells = table.text(name).replace("", None)
            if cells.hasnans:
                filled[name] = cells.fillna(cells.groupby(table.text(item)).transform("first"))
    return table.with_columns({name: cells.fillna("") for name, cells in filled.items()})


def _no_feature(name: str, answers: Answers, lines: Lines, items: Table) -> Why | None:
    """Why a column that is constant within each item still does not describe it."""
    if name in answers.keys:
        return Why.TOOL_KEY
    if items.is_matrix(name) or suggests(name, "truth", "label"):
        return None
    if lines.distinct(name) == 1:
        return Why.CONSTANT
    annotator, item = answers.annotator, answers.item
    shared = lines.repeats(item) if annotator is None else lines.departures(annotator, item).mean()
    if shared < MIN_REPEATS and (
        suggests(name, "housekeeping", "voter") or lines.describes(name, annotator)
    ):
        return Why.ABOUT_ANSWER
    all_differ = lines.distinct(name) == len(items) >= MIN_ITEMS
    return Why.UNIQUE if all_differ and items.text(name).str.fullmatch(LONG_NUMBER).all() else None
