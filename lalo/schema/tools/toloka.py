"""Toloka's results: a line per task and worker, with the kind of each column in its name."""

from collections.abc import Collection

from lalo.formats.table import Table
from lalo.schema.tools.columns import cells_of, prefixed, short_name
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import mapped, plain_answer

NAME = "Toloka"
WORKER, STATUS, TASK = "ASSIGNMENT:worker_id", "ASSIGNMENT:status", "ASSIGNMENT:task_id"
LEFT_OUT = {
    "REJECTED": "rejected",
    "SKIPPED": "skipped",
    "EXPIRED": "expired",
    "ACTIVE": "unfinished",
}


def wrote(names: Collection[str]) -> bool:
    """Aggregated results have no assignments, and are a plain table."""
    return bool(prefixed(names, "OUTPUT:") and prefixed(names, "ASSIGNMENT:"))


def read_table(table: Table) -> Export:
    questions, golds = {}, {}
    for name in prefixed(table.columns, "OUTPUT:"):
        questions[name] = mapped(table.text(name), plain_answer)
        gold = f"GOLDEN:{short_name(name)}"
        golds[name] = mapped(cells_of(table, gold), plain_answer).rename(gold)
    reasons = mapped(cells_of(table, STATUS), lambda status: LEFT_OUT.get(status.upper(), ""))
    data = prefixed(table.columns, "INPUT:")
    return Export(NAME, table, TASK, WORKER, data, questions, reasons, golds)
