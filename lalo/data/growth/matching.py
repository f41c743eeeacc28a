"""Which of a further file's rows a dataset already has."""

from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.formats.names import matching
from lalo.schema.classes import strings
from lalo.schema.ids import row_ids, unpadded
from lalo.schema.tools.export import OUR_ID
from lalo.wording import count, quote

UNKNOWN = -1
MANY_REPLACED = 10  # annotators do correct a few answers
TELLING_SHARE = 0.9  # where this many rows have features of their own, those identify a row


class OtherRows(LaloError):
    """Most rows that match by id have other features, or other answers from the same people."""


def by_id(data: Dataset, new: Rows, first: int) -> tuple[NDArray, NDArray] | None:
    """Each of the file's rows among the dataset's from ``first`` on, or −1, and its id.

    None if the dataset has no ids, and the file has no votes that go by its row numbers.
    """
    schema, named = data.schema, new.draft.named("id")
    if not schema.named("id") and not new.is_answers:
        return None
    if not named:
        raise LaloError(
            f"Rows are matched by the column {quote(schema.id_name)}, which this file lacks. Add "
            "it, or give another column the role “id” (--id COLUMN)."
        )
    ids, ours = row_ids(new.table, new.draft), data.ids
    if new.is_answers and named != [OUR_ID]:
        joined = [schema.join.column] if schema.join and schema.join.column else []
        keys = [*joined, *matching(named[0], data.table.plain_names())]
        key = next((name for name in keys if name in data.table.columns), schema.id_name)
        ours = ours if key == schema.id_name else strings(data.table.text(key).tolist())
    # The same text in another Unicode form names the same row, unless a row has exactly that id.
    known = list(enumerate(ours[first:], first))
    position = {normalize("NFC", name): row for row, name in known} | {n: row for row, n in known}
    rows = np.array([position.get(n, position.get(normalize("NFC", n), UNKNOWN)) for n in ids])
    padded = {unpadded(name): name for name in position if name.startswith("0")}
    if lost := next((name for name in ids[rows == UNKNOWN] if name in padded), None):
        raise LaloError(
            f"The id {quote(lost)} looks like the project's {quote(padded[lost])} without its "
            "leading zeros. Write the ids in full, as text."
        )
    return rows, ids


def by_content(
    features: list[NDArray], others: list[NDArray], n_old: int, first: int, new: Rows
) -> NDArray:
    """As ``by_id``, from the codes of the dataset's cells followed by the file's.

    A row that the dataset has twice matches twice.
    """
    rows = np.full(len(new.table), UNKNOWN)
    if not features or first >= n_old:
        return rows
    cells = pd.DataFrame(dict(enumerate(features)))
    if 1 - cells[:n_old].duplicated().mean() < TELLING_SHARE:
        cells = pd.DataFrame(dict(enumerate(features + others)))
    kinds = cells.groupby(list(cells.columns), sort=False).ngroup()
    ours, theirs = (
        pd.MultiIndex.from_arrays([part, part.groupby(part).cumcount()])
        for part in (kinds[:n_old], kinds[n_old:])
    )
    rows = ours.get_indexer(theirs)
    if same := int((rows != UNKNOWN).sum()):
        new.draft.remarks.note(
            f"There are no ids, so {count(same, 'row')} with the same cells as a row of the "
            "project counted as that row."
        )
    return rows


def refuse_other_rows(differences: list[NDArray], is_old: NDArray, ids: NDArray) -> None:
    """Ids that start again in every file would silently replace the rows of the first."""
    if not differences or not is_old.any():
        return
    is_other = np.mean(differences, axis=0) >= 0.5
    if is_other.sum() > is_old.sum() / 2:
        raise OtherRows(
            f"{count(int(is_other.sum()), 'row')}, such as {quote(ids[is_other.argmax()])}, have "
            "the id of a row of the project but other features. If they are new rows, give them "
            "ids of their own. If they are corrections, allow that (--force)."
        )


def refuse_other_answers(replaced: int, repeated: int) -> None:
    """Without features, only the answers can show that the same ids now name other items."""
    if replaced >= MANY_REPLACED and replaced > repeated / 2:
        raise OtherRows(
            f"The file would replace {replaced:,} answers that the same annotators gave for the "
            "same ids. If it is about other items, give them ids of their own. If these are "
            "corrections, allow that (--force)."
        )
