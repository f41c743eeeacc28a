"""Toloka's results: a line per task and worker, with the kind of each column in its name."""

from dataclasses import replace

from lalo.formats.table import Table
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


def wrote(names: set[str]) -> bool:
    """Aggregated results have no assignments, and are a plain table."""
    kinds = {name.partition(":")[0] for name in names if ":" in name}
    return kinds >= {"OUTPUT", "ASSIGNMENT"}


def read(table: Table) -> Export:
    data = [name for name in table.columns if name.startswith("INPUT:")]
    outputs = [name for name in table.columns if name.startswith("OUTPUT:")]
    questions = {name: mapped(table.text(name), plain_answer) for name in outputs}
    golds = {name: name.replace("OUTPUT:", "GOLDEN:", 1) for name in outputs}
    golds = {name: gold for name, gold in golds.items() if gold in table.columns}
    golds = {name: gold for name, gold in golds.items() if (table.text(gold) != "").any()}
    truths = {gold: mapped(table.text(gold), _one_class) for gold in golds.values()}
    reasons = None
    if STATUS in table.columns:
        reasons = mapped(table.text(STATUS), lambda status: LEFT_OUT.get(status.upper(), ""))
    table = replace(table, columns=table.columns | truths)
    return Export(NAME, table, questions, TASK, WORKER, data, reasons, golds)


def _one_class(cell: str) -> str:
    answer = plain_answer(cell)
    return "" if answer.startswith('["') else answer
