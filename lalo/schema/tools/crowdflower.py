"""The full report of CrowdFlower, later Figure Eight and Appen: a line per judgment."""

from dataclasses import replace

from lalo.formats.table import Table
from lalo.schema.tools.export import Export, split_columns
from lalo.schema.tools.records import answer_cell, is_true, mapped

NAME = "CrowdFlower"
# The tool starts its own names with an underscore, which some published reports have lost.
BARE_NAMES = {
    *("unit_id", "created_at", "golden", "id", "missed", "started_at", "tainted", "channel"),
    *("trust", "worker_id", "country", "region", "city", "ip"),
}


def wrote(names: set[str]) -> bool:
    """The aggregated report has no workers, and is a plain table."""
    is_marked = names & {"_unit_id", "_unit_id_"} and names & {"_worker_id", "worker_id"}
    return bool(is_marked) or names >= {"unit_id", "worker_id", "trust", "channel"}


def read(table: Table) -> Export:
    item = next(name for name in ("_unit_id", "_unit_id_", "unit_id") if name in table.columns)
    mark = "_" if "_worker_id" in table.columns else ""
    names = [
        name
        for name in table.plain_names()
        if not name.startswith(("_", "orig__"))
        and not name.endswith("_gold_reason")
        and (mark or name not in BARE_NAMES)
    ]
    golds = {name: f"{name}_gold" for name in names if f"{name}_gold" in names}
    names = [name for name in names if name not in golds.values()]
    # An input with the name of a question is renamed to orig_….
    known = [*golds, *(name for name in names if f"orig_{name}" in names)]
    asked, data = split_columns(table, names, item, known)
    questions = {name: mapped(table.text(name), _ticked) for name in asked}
    truths = {gold: mapped(table.text(gold), _only_line) for gold in golds.values()}
    reasons = None
    if f"{mark}tainted" in table.columns:
        reasons = is_true(table.text(f"{mark}tainted")).map({True: "tainted", False: ""})
    table = replace(table, columns=table.columns | truths)
    return Export(NAME, table, questions, item, f"{mark}worker_id", data, reasons, golds)


def _ticked(cell: str) -> str:
    return answer_cell(cell.splitlines())


def _only_line(cell: str) -> str:
    """A test question that accepts several answers has no one truth."""
    return cell if len(cell.splitlines()) == 1 else ""
