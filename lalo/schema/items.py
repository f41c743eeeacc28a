"""From one answer to a line to one item to a row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.names import given, suggests
from lalo.formats.table import Answers, Table
from lalo.options import SINGLE_ROLES, ReadOptions
from lalo.schema.lines import Lines
from lalo.schema.schema import Column, Why
from lalo.wording import Remarks, quote

# With fewer repeated items than this, being constant within an item says nothing of a column.
MIN_REPEATS = 0.1
LONG_NUMBER = r"[0-9]{7,}"  # where every item has its own, an id such as a tweet's
MIN_ITEMS = 20  # fewer items have different numbers by chance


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
