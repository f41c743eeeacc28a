"""A sheet with a row for each annotator and a column for each item, as a form gives it."""

from collections import Counter

import numpy as np
import pandas as pd

from lalo.errors import LaloError
from lalo.formats.names import suggests
from lalo.formats.table import Answers, Table, texts
from lalo.options import ReadOptions, how_to_set
from lalo.schema import voters
from lalo.schema.answer_columns import melted, named

MIN_ITEMS = 10  # fewer columns are more likely annotators, or features
SAMPLE_ROWS = 200
LABEL_NAMES = ("candidates", "maybe candidates", "label", "truth", "guess", "annotator", "vote")


def turned(table: Table, options: ReadOptions) -> Answers | None:
    """Its answers, if the user says that the table is such a sheet, or the answers show it."""
    said = options.annotators_in_rows
    if not (_agrees_down_the_columns(table, options) if said is None else said):
        return None
    who = named(table, options.votes_annotator)
    items = [name for name in _item_columns(table) if name != who]
    if not items:
        raise LaloError(
            f"No columns share their answers, as the items' would. Clear "
            f"{how_to_set('annotators_in_rows')}, or check the header."
        )
    others = [name for name in table.plain_names() if name not in items]
    others = [name for name in others if not suggests(name, "housekeeping")]
    unique = [name for name in others if table.text(name).is_unique]
    who = who or next(iter([name for name in others if suggests(name, "person")] + unique), None)
    people = table.text(who) if who else texts(map(table.place, range(len(table))))
    rest = Table({"annotator": people}, table.lines, table.unit)
    long = melted(rest, {name: table.text(name) for name in items}, "item")
    return Answers(long, "item", "label", "annotator")


def _item_columns(table: Table) -> list[str]:
    """Those whose cells mostly occur in many other columns too, unlike a name or an age."""
    names = [name for name in table.plain_names() if not suggests(name, "person", "id")]
    cells = {name: [*filter(None, table.text(name).tolist())] for name in names}
    columns_with = Counter(cell for own in cells.values() for cell in set(own))
    return [
        name
        for name, own in cells.items()
        if sum(columns_with[cell] > 1 for cell in own) > len(own) / 2
    ]


def _agrees_down_the_columns(table: Table, options: ReadOptions) -> bool:
    """Numbers are left alone, since a column of measurements also agrees with itself."""
    is_chosen = options.candidates or options.annotators or options.votes_label or options.roles
    if is_chosen or len(table.columns) < MIN_ITEMS or len(table) < 2:
        return False
    if any(suggests(name, *LABEL_NAMES) for name in table.columns):
        return False
    sample = table.sample(SAMPLE_ROWS)
    items = _item_columns(sample)
    if len(items) < max(MIN_ITEMS, len(table.columns) / 2):
        return False
    cells = np.array([sample.text(name).tolist() for name in items], dtype=object)
    if not all(any(map(str.isalpha, cell)) for cell in pd.unique(cells.ravel()) if cell):
        return False
    down, across = voters.agreement(cells), voters.agreement(cells.T)
    return down > max(2 * across, 0)
