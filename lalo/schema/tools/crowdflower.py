"""The full report of CrowdFlower, later Figure Eight and Appen: a line per judgment."""

from collections.abc import Collection

import pandas as pd

from lalo.formats.table import Table
from lalo.schema.tools.columns import cells_of, letters, spelled, split_columns
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import answer_cell, is_true, mapped

NAME = "CrowdFlower"
# The tool starts its own names with an underscore, which some published reports have lost.
PLACES = ("country", "region", "city", "ip")
BARE_NAMES = {
    *("unitid", "createdat", "golden", "id", "missed", "startedat", "tainted", "channel"),
    *("trust", "workerid", *PLACES),
}


def wrote(names: Collection[str]) -> bool:
    """The aggregated report has no workers, and is a plain table."""
    found = set(map(letters, names))
    is_marked = "_unitid" in found and bool(found & {"_workerid", "workerid"})
    signs = found & {"trust", "channel", "tainted", "golden"}
    return is_marked or (found >= {"unitid", "workerid"} and len(signs) > 1)


def personal(names: Collection[str]) -> list[str | None]:
    return [spelled(names, _mark(names) + place) for place in PLACES]


def _mark(names: Collection[str]) -> str:
    return "_" if spelled(names, "_worker_id") else ""


def read_table(table: Table) -> Export:
    item, mark = spelled(table.columns, "_unit_id") or "unit_id", _mark(table.columns)
    names = [
        name
        for name in table.plain_names()
        if not name.startswith(("_", "orig__"))
        and not name.endswith("_gold_reason")
        and (mark or letters(name) not in BARE_NAMES)
    ]
    golds = {name: _ticked(table, f"{name}_gold") for name in names if f"{name}_gold" in names}
    names = [name for name in names if name in golds or name.removesuffix("_gold") not in golds]
    # An input with the name of a question is renamed to orig_….
    known = [*golds, *(name for name in names if f"orig_{name}" in names)]
    asked, data = split_columns(table, names, item, known)
    questions = {name: _ticked(table, name) for name in asked}
    reasons = is_true(cells_of(table, f"{mark}tainted")).map({True: "tainted", False: ""})
    return Export(NAME, table, item, f"{mark}worker_id", data, questions, reasons, golds)


def _ticked(table: Table, name: str) -> pd.Series:
    return mapped(table.text(name), lambda cell: answer_cell(cell.splitlines())).rename(name)
