"""Which columns of a plain table of answers hold the annotator, the label and any count."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lalo.errors import LaloError
from lalo.formats.names import find, find_one, hinted, matching, suggests
from lalo.formats.numbers import is_fractional
from lalo.formats.table import Table, texts
from lalo.options import ReadOptions, ask, how_to_set
from lalo.schema.lines import Lines, preview

# Where more than this share of the lines have a value of their own, it is an id or a remark.
MAX_DISTINCT = 0.5
MIN_LINES = 50  # in fewer lines, answers are all different, or unanimous, by chance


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
