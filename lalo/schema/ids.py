"""The rows' ids."""

from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.table import Table
from lalo.schema.classes import strings
from lalo.schema.draft import Draft
from lalo.wording import quote


def unpadded(name: str) -> str:
    """What a spreadsheet makes of 007."""
    return (name.lstrip("0") or "0") if name.isascii() and name.isdigit() else name


def row_ids(table: Table, roles: Draft) -> NDArray:
    if not (named := roles.named("id")):
        return strings([str(row) for row in range(1, len(table) + 1)])
    ids = table.text(named[0])
    remedy = "or give the column the role “ignored” (--role COLUMN=ignored)."
    if (empty := (ids == "").to_numpy()).any():
        raise LaloError(
            f"The id in column {quote(named[0])} is empty on {table.place(empty.argmax())}. Fill "
            f"it in, remove the row, {remedy}"
        )
    if (again := ids.duplicated().to_numpy()).any():
        value = ids[again.argmax()]
        raise LaloError(
            f"Duplicate id {quote(value)} in column {quote(named[0])}, on "
            f"{table.place((ids == value).argmax())} and {table.place(again.argmax())}. Give each "
            f"row its own id, {remedy} If rows with the same value belong together, give it the "
            "role “group” (--group COLUMN)."
        )
    return strings(ids.tolist())
