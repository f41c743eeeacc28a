"""Which row of a table each vote belongs to. That is never a guess."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.names import plain, suggests, unprefixed
from lalo.formats.parsing import is_fractional
from lalo.formats.table import Table, unmasked
from lalo.messages import LaloError, count, listing, quote
from lalo.options import ask, how_to_set
from lalo.schema.lines import only, preview

SHORT_NUMBER = r"-?[0-9]{1,6}"  # such values meet by chance, so the names must agree too
NEARLY_BEST = 0.9  # a pair of columns that matches this well, beside the best, is a rival
MIN_MATCHED = 0.5  # of the votes or of the rows, where only the values tie two columns
SAMPLE_ROWS = 200  # enough to tell measurements from keys


@dataclass(frozen=True, eq=False)
class Link:
    """``rows`` holds each vote's row, or −1. ``column`` is None for the rows' numbers."""

    column: str | None
    votes_column: str
    rows: NDArray

    @property
    def rows_reached(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows[self.rows >= 0])))

    def matched(self, table: Table) -> tuple[float, float]:
        """The shares of the votes and of the rows."""
        return float((self.rows >= 0).mean()), self.rows_reached / len(table)


def link(table: Table, id_name: str | None, votes: Table, keys: list[str], asked: bool) -> Link:
    """Join on one of the votes' columns ``keys``. If ``asked``, the user named that column."""
    columns = _key_columns(table, id_name, keys)
    is_item = asked or len(keys) == 1
    links = [tie for key in keys if (tie := _best(table, columns, id_name, votes, key, is_item))]
    if not links:
        return _by_row_number(table, id_name, votes, keys, asked)
    best = max(links, key=lambda found: (sum(found.matched(table)), found.column == id_name))
    rivals = [
        found.votes_column
        for found in links
        if sum(found.matched(table)) >= NEARLY_BEST * sum(best.matched(table))
        and ((found.rows != best.rows) & (found.rows >= 0) & (best.rows >= 0)).any()
    ]
    only(votes, [best.votes_column, *rivals], "id")
    return best


def _same_name(first: str, second: str) -> bool:
    return plain(unprefixed(first)) == plain(unprefixed(second))


def _names_items(name: str) -> bool:
    return suggests(unprefixed(name), "id", "item", "maybe id", "id if unique")


def _key_columns(table: Table, id_name: str | None, keys: list[str]) -> list[str]:
    """The columns in which every row has a value of its own, and which are no measurements."""
    start = table.head(SAMPLE_ROWS)
    return [
        name
        for name in table.plain_names()
        if name == id_name
        or (
            start.text(name).is_unique
            and not suggests(name, "truth", "label")
            and (keys == [name] or not is_fractional(start.text(name)))
            and table.text(name).is_unique
        )
    ]


def _best(
    table: Table, columns: list[str], id_name: str | None, votes: Table, key: str, is_item: bool
) -> Link | None:
    """A shared name ties two columns. So do names for an item, or values that cannot coincide."""
    for name in columns:
        if _same_name(name, key) and (found := _tied(table, name, votes, key)).rows_reached:
            return found
    is_item = is_item or _names_items(key)
    distinctive = not votes.sample().text(key).str.fullmatch(f"({SHORT_NUMBER})?").all()
    for name in sorted(columns, key=lambda name: name != id_name):
        both_named = is_item and (name == id_name or suggests(name, "item"))
        if both_named or distinctive:
            found = _tied(table, name, votes, key)
            if found.rows_reached and (both_named or max(found.matched(table)) >= MIN_MATCHED):
                return found
    return None


def _tied(table: Table, name: str, votes: Table, key: str) -> Link:
    """A workbook's cells match as they are shown, or by their value."""
    rows = np.full(len(votes), -1)
    for cells in (votes.text(key), unmasked(votes.text(key))):
        codes, values = pd.factorize(cells)
        for ids in (table.text(name), unmasked(table.text(name))):
            if ids.is_unique:
                found = np.where(values == "", -1, pd.Index(ids).get_indexer(values))
                rows = np.where(rows < 0, found[codes], rows)
    return Link(name, key, rows)


def _by_row_number(
    table: Table, id_name: str | None, votes: Table, keys: list[str], asked: bool
) -> Link:
    items = keys if len(keys) == 1 else [key for key in keys if _names_items(key)]
    for key in items:
        for name in table.plain_names():
            if _same_name(name, key) and not table.text(name).is_unique:
                again = table.text(name).duplicated().argmax()
                raise LaloError(
                    f"Both files have the column {quote(name)}, but the table repeats "
                    f"{quote(table.text(name)[again])} on {table.place(again)}. Give each row its "
                    "own value there."
                )
    numbered = [key for key in items if votes.text(key).str.fullmatch(r"[0-9]{1,9}").all()]
    if id_name is not None or not numbered:
        ours = "no id" if id_name is None else f"ids such as {preview(table, id_name)}"
        theirs = f", and {quote(items[0])} holds {preview(votes, items[0])}" if items else ""
        raise LaloError(
            f"There is nothing to join the votes on: the table has {ours}{theirs}. Give both "
            f"files a column that names the item, or name the two columns with {how_to_set('id')} "
            f"and {how_to_set('votes_id')}."
        )
    key = only(votes, numbered, "id")
    numbers = votes.text(key).astype("int64").to_numpy()
    problem = (
        f"The table has no id, and its rows count from 1 to {len(table):,}, but {quote(key)} runs "
        f"from {numbers.min():,} to {numbers.max():,}"
    )
    remedy = f"Add a column {quote(key)} to the table"
    if numbers.min() < 1 or numbers.max() > len(table):
        raise LaloError(f"{problem}. {remedy}, so that each row names its item.")
    if asked:
        return Link(None, key, numbers - 1)
    columns = _key_columns(table, None, [key])
    if fitting := [name for name in columns if (_tied(table, name, votes, key).rows >= 0).all()]:
        doubt = f"If {quote(key)} holds row numbers, name it with {how_to_set('votes_id')}."
        choices = {name: preview(table, name) for name in fitting}
        raise ask("id", f"Which column of the table does {quote(key)} refer to?", choices, doubt)
    # Only numbers that reach the last row cannot have been counted from 0.
    if numbers.max() < len(table) and plain(key) != "row":
        doubt = f"{problem}, so it may count from 0. {remedy} if it does."
        prompt = f"Does {quote(key)} number the table's rows, counting from 1?"
        raise ask("votes_id", prompt, {key: f"1 is the row on {table.place(0)}"}, doubt)
    return Link(None, key, numbers - 1)


def require_known(found: Link, votes: Table) -> None:
    if (unknown := found.rows < 0).any():
        key = found.votes_column
        raise LaloError(
            f"{count(unknown.sum(), 'vote')} in column {quote(key)} name an unknown id, first on "
            f"{votes.place(unknown.argmax())}: {listing(votes.text(key)[unknown].unique(), 3)}. "
            f"The other {(~unknown).sum():,} match column {quote(found.column)}. Add the rows, "
            f"remove those votes, or set {how_to_set('votes_id')}."
        )
