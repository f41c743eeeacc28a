"""Which columns of a plain table of answers hold the annotator, the label and any count."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lalo.errors import LaloError, Question
from lalo.formats.names import find, find_one, matching, suggests
from lalo.formats.table import Table, texts
from lalo.options import ReadOptions, how_to_set
from lalo.schema.find_candidates import is_fractional
from lalo.schema.lines import Lines, preview
from lalo.wording import listing

# Where more than this share of the lines have a value of their own, it is an id or a remark.
MAX_DISTINCT = 0.5
MIN_LINES = 50  # in fewer lines, answers are all different, or unanimous, by chance


def only(table: Table, found: list[str], what: str) -> str:
    """The one column that holds the id, label or annotator, or else a question."""
    if len(found) == 1:
        return found[0]
    names, option = found or table.plain_names(), f"votes_{what}"
    meaning = {"id": "item", "label": "answers"}.get(what, what)
    raise Question(
        f"It is not clear which of {listing(names)} holds the {meaning}. Set {how_to_set(option)}.",
        f"Which column holds the {meaning}?",
        option,
        {name: preview(table, name) for name in names},
    )


def named(table: Table, wanted: str | None) -> str | None:
    return None if wanted is None else find_one(wanted, table.plain_names())


def annotator_column(table: Table, options: ReadOptions) -> str | None:
    if options.votes_annotator is not None:
        return named(table, options.votes_annotator)
    taken = (named(table, options.votes_id), named(table, options.votes_label))
    names = [name for name in table.plain_names() if name not in taken]
    found = (
        [name for name in names if suggests(name, "crowd member")]
        or [name for name in names if suggests(name, "person")]
        or [
            name
            for name in names
            if suggests(name, "voter") and not suggests(name, "vote", "housekeeping")
        ]
    )
    ids = [name for name in found if suggests(name, "maybe id")]
    return only(table, ids or found, "annotator") if found else None


def possible_labels(lines: Lines, item: str, annotator: str | None) -> list[str]:
    """The columns with the best claim to hold the answers."""
    table, sample = lines.table, lines.table.sample()
    free = [
        name
        for name in table.plain_names()
        if name not in (item, annotator)
        and not suggests(name, "truth", "about truth", "housekeeping")
        and not may_count(table, name)
    ]
    if len(free) < 2:
        return free

    def is_own_id(name: str) -> bool:
        is_id = suggests(name, "id", "maybe id")
        return is_id and lines.distinct(name) > MAX_DISTINCT * len(table)

    def is_opinion(name: str) -> bool:
        given = sample.text(name)[sample.text(name) != ""]
        recurs = len(table) < MIN_LINES or given.nunique() <= MAX_DISTINCT * len(given)
        return (
            recurs
            and not is_fractional(given)
            and lines.varies(name, item)
            and not lines.describes(name, annotator)
        )

    free = [name for name in free if not is_own_id(name)]
    hinted = [name for name in free if suggests(name, "vote", "candidates", "maybe candidates")]
    opinions = [name for name in free if is_opinion(name)]
    if both := [name for name in hinted if name in opinions]:
        return both + [
            n for n in opinions if n not in both and _is_another_answer(lines, n, item, both[0])
        ]
    if hinted and (len(table) < MIN_LINES or not opinions):
        return hinted
    return hinted + opinions or [name for name in free if not suggests(name, "id", "maybe id")]


def _is_another_answer(lines: Lines, name: str, item: str, label: str) -> bool:
    """Unlike a batch or a code for the same answer."""
    return (
        lines.is_judgement(name, item)
        and lines.varies(name, label)
        and lines.varies(label, name)
        and lines.divider(item, label, None) != name
    )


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
    voters = [name for name in table.plain_names() if suggests(name, "annotator")]
    rest = [name for name in table.columns if name not in voters]
    if len(voters) < 2 or any(suggests(name, "vote", "crowd member") for name in rest):
        return table
    answers = pd.concat([table.text(name) for name in voters], ignore_index=True)
    given = np.flatnonzero(answers != "")
    rows = without(table, voters).take(given % len(table))
    added = {
        "annotator": texts(voters[at] for at in given // len(table)),
        "label": answers[given].reset_index(drop=True),
    }
    return replace(rows, columns=rows.columns | added)


def without(table: Table, names: list[str]) -> Table:
    return replace(
        table,
        columns={name: cells for name, cells in table.columns.items() if name not in names},
    )
