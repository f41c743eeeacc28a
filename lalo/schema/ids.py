"""The columns that say something of a whole row: its id, its group and its truth."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from lalo.features.media.columns import DATA_URI, name_by_content
from lalo.formats.parsing import MISSING
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.schema.classes import UNKNOWN, Classes, strings
from lalo.schema.draft import Draft
from lalo.schema.fillers import MINUS_ONE, spellings
from lalo.schema.label_lists import guess_lists
from lalo.schema.schema import Schema


def unpadded(name: str) -> str:
    """What a spreadsheet makes of 007."""
    return (name.lstrip("0") or "0") if name.isascii() and name.isdigit() else name


def row_ids(table: Table, roles: Draft) -> NDArray:
    if not (named := roles.named("id")):
        return strings([str(row) for row in range(1, len(table) + 1)])
    remedy = "or give the column the role “ignored” (--role COLUMN=ignored)."
    ids = table.filled(named[0], f"Fill in its id, remove the row, {remedy}")
    if (again := ids.duplicated().to_numpy()).any():
        value = ids[again.argmax()]
        raise LaloError(
            f"Duplicate id {quote(value)} in column {quote(named[0])}, on "
            f"{table.place((ids == value).argmax())} and {table.place(again.argmax())}. Give each "
            f"row its own id, {remedy} If rows with the same value belong together, give it the "
            "role “group” (--group COLUMN)."
        )
    return as_ids(ids)


def as_ids(cells: pd.Series) -> NDArray:
    """A picture that a cell holds whole, as a data URI, goes by a short name."""
    names = cells.tolist()
    return strings([name_by_content(n.encode()) if DATA_URI.match(n) else n for n in names])


def numbered(names: ArrayLike) -> NDArray:
    """Groups count from 0 in order of appearance. A missing or empty name, or −1, is no group."""
    cells = pd.Series(names, dtype=object)
    return pd.factorize(cells.mask(cells.isin(["", -1, "-1"])))[0]


def group_numbers(table: Table, schema: Schema) -> NDArray | None:
    named = schema.named("group")
    return numbered(table.text(named[0])) if named else None


def group_names(table: Table, schema: Schema, rows: NDArray) -> list[str]:
    return table.text(schema.named("group")[0]).iloc[rows].tolist()


def read_truth(table: Table, schema: Schema, classes: Classes, remarks: Remarks) -> NDArray | None:
    """Class indices. A true class that no row lists is added after the others."""
    if not (named := [name for name in schema.named("truth") if name in table.columns]):
        return None
    codes, index = pd.factorize(table.text(named[0]))
    cells = index.tolist()
    lists, _ = guess_lists(["" if cell in classes else cell for cell in cells], "|;")
    for at, found in enumerate(lists):
        if len(found) > 1 and all(label in classes for label in found):
            remarks.warn(
                f"The truth in {quote(named[0])} is multi-label "
                f"({table.place((codes == at).argmax())}: {quote(cells[at])}). LALO gives each "
                "row exactly one label, so no accuracy is shown."
            )
            return None
        cells[at] = classes.lookalike(found[0] if len(found) == 1 else cells[at])
    unknown = MISSING | MINUS_ONE | {cell.lower() for cell in spellings(schema.no_answer)}
    labels = [cell for cell in cells if cell in classes or cell.lower() not in unknown]
    if labels and not any(label in classes for label in labels):
        remarks.warn(
            f"No value in the truth column {quote(named[0])} ({listing(labels, 3)}) is a "
            "candidate anywhere, so no accuracy is shown. Write it with the candidates' names or, "
            "if it is not the truth, give it the role “feature” (--role COLUMN=feature)."
        )
        return None
    classes.extend(labels)
    positions = [classes.position(cell) if cell in classes else UNKNOWN for cell in cells]
    return np.array(positions)[codes]
