"""A table with one answer to a line: which column is what, and one row for each of its items."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats.names import find, find_one, given, hinted, matching, suggests
from lalo.formats.parsing import is_fractional
from lalo.formats.table import Answers, Table, texts
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.options import SINGLE_ROLES, ReadOptions, ask, how_to_set
from lalo.schema.schema import Column, Why

PREVIEW_LINES = 200  # enough to meet a few different values
SAMPLE_ITEMS = 5_000
MIN_PAIRS = 50  # fewer pairs of lines agree or differ by chance
# Agreement this far above chance is no accident, and less than this is none.
CLEARLY, UNRELATED = 0.2, 0.08
# With fewer repeated items than this, being constant within an item says nothing of a column.
MIN_REPEATS = 0.1
LONG_NUMBER = r"[0-9]{7,}"  # where every item has its own, an id such as a tweet's
MIN_ITEMS = 20  # fewer items have different numbers by chance
# Where more than this share of the lines have a value of their own, it is an id or a remark.
MAX_DISTINCT = 0.5
MIN_LINES = 50  # in fewer lines, answers are all different, or unanimous, by chance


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


def only(table: Table, found: list[str], what: str) -> str:
    """The one column that holds the id, label or annotator, or else a question."""
    if len(found) == 1:
        return found[0]
    meaning = {"id": "item", "label": "answers"}.get(what, what)
    choices = {name: preview(table, name) for name in found or table.plain_names()}
    raise ask(f"votes_{what}", f"Which column holds the {meaning}?", choices)


def named(table: Table, wanted: str | None) -> str | None:
    return None if wanted is None else find_one(wanted, table.plain_names())


def annotator_column(table: Table, options: ReadOptions) -> str | None:
    if options.votes_annotator is not None:
        return named(table, options.votes_annotator)
    taken = (named(table, options.votes_id), named(table, options.votes_label))
    names = [name for name in table.plain_names() if name not in taken]
    voters = [name for name in hinted(names, "voter") if not suggests(name, "vote", "housekeeping")]
    found = hinted(names, "crowd member") or hinted(names, "person") or voters
    return only(table, hinted(found, "maybe id") or found, "annotator") if found else None


def open_columns(table: Table, *taken: str | None) -> list[str]:
    """The other columns that could hold an item or an answer, for all that their names say."""
    return [
        name
        for name in table.plain_names()
        if name not in taken
        and not suggests(name, "truth", "about truth", "housekeeping")
        and not may_count(table, name)
    ]


def possible_labels(lines: Lines, item: str, annotator: str | None) -> list[str]:
    """The columns with the best claim to hold the answers."""
    table, sample = lines.table, lines.table.sample()
    free = open_columns(table, item, annotator)
    if len(free) < 2:
        return free

    def is_opinion(name: str) -> bool:
        given = sample.text(name)[sample.text(name) != ""]
        recurs = len(table) < MIN_LINES or given.nunique() <= MAX_DISTINCT * len(given)
        is_own = lines.varies(name, item) and not lines.describes(name, annotator)
        return recurs and is_own and not is_fractional(given)

    ids = hinted(free, "id", "maybe id")
    free = [n for n in free if n not in ids or lines.distinct(n) <= MAX_DISTINCT * len(table)]
    by_name = hinted(free, "vote", "candidates", "maybe candidates")
    opinions = [name for name in free if is_opinion(name)]
    if both := [name for name in by_name if name in opinions]:
        others = [name for name in opinions if name not in both]
        return both + [name for name in others if lines.is_another_answer(name, item, both[0])]
    if by_name and (len(table) < MIN_LINES or not opinions):
        return by_name
    return by_name + opinions or [name for name in free if name not in ids]


def with_joined_item(table: Table, wanted: str | None) -> tuple[Table, list[str]]:
    """If ``wanted`` is several columns, the table with their joined cells under that name."""
    if wanted is None or "," not in wanted or matching(wanted, table.columns):
        return table, []
    first, *rest = parts = find(wanted, table.plain_names())
    joined = table.text(first).str.cat([table.text(name) for name in rest], sep="/")
    return replace(table, columns={wanted: joined} | table.columns), parts


def label_column(lines: Lines, item: str, annotator: str | None, options: ReadOptions) -> str:
    label = named(lines.table, options.votes_label)
    label = label or only(lines.table, possible_labels(lines, item, annotator), "label")
    if len({item, label, annotator}) < 3:
        raise LaloError(
            "The item, the answer and the annotator must be different columns. Check "
            f"{how_to_set('votes_id')} and {how_to_set('votes_label')}."
        )
    return label


def may_count(table: Table, name: str) -> bool:
    """Beside an id alone, a column such as “votes” is the answer and not a count."""
    if not suggests(name, "count") or suggests(name, "voter"):
        return False
    others = [n for n in table.columns if n != name and not suggests(n, "voter", "truth")]
    return len(others) > 1 and bool(table.text(name).str.match("[0-9]").any())


def lengthened(table: Table) -> Table:
    """A file with one column per annotator, as one answer to a line."""
    voters = table.plain_names("annotator")
    rest = [name for name in table.columns if name not in voters]
    if len(voters) < 2 or hinted(rest, "vote", "crowd member"):
        return table
    return melted(table.without(voters), {name: table.text(name) for name in voters}, "annotator")


def melted(rest: Table, columns: dict[str, pd.Series], meaning: str) -> Table:
    """A line for each filled cell of ``columns``, whose names are each an item or an annotator."""
    cells = pd.concat(columns.values(), ignore_index=True)
    given = np.flatnonzero(cells != "")
    names = np.repeat(np.array([*columns], dtype=object), len(rest))
    added = {meaning: texts(names[given]), "label": texts(cells[given])}
    return rest.take(given % len(rest)).with_columns(added)
