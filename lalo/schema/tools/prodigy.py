"""Prodigy's db-out: a line per task and session, with choices or with accept and reject."""

from dataclasses import replace
from typing import Any

from lalo.formats.table import cell_text
from lalo.schema.classes import NOT
from lalo.schema.tools.export import Export, Work, from_records
from lalo.schema.tools.records import Records, answer_cell, flat

NAME = "Prodigy"
EVERY_LABEL = "proposed"
HOUSEKEEPING = {
    *("answer", "accept", "options", "label", "config", "flagged", "score", "priority"),
    *("tokens", "spans", "relations", "versions", "sessions", "view_id", "user_input"),
}
MODEL_META = {"data.meta.score", "data.meta.pattern"}


def wrote(first: dict[str, Any]) -> bool:
    return "answer" in first and bool(first.keys() & {"_input_hash", "_task_hash", "_view_id"})


def read_records(records: Records) -> Export:
    export = from_records(NAME, records, _work, "_input_hash", "annotator")
    verdicts = export.questions.get(EVERY_LABEL)
    if verdicts is not None and verdicts.str.removeprefix(NOT).replace("", None).nunique() > 1:
        return replace(export, usual=EVERY_LABEL)
    export.questions.pop(EVERY_LABEL, None)  # with one label, its classes are accept and reject
    return export


def _work(task: dict[str, Any], number: int) -> list[Work]:
    data = {k: v for k, v in task.items() if k not in HOUSEKEEPING and not k.startswith("_")}
    cells = {name: cell for name, cell in flat(data, "data.").items() if name not in MODEL_META}
    if "_input_hash" in task:
        cells["_input_hash"] = cell_text(task["_input_hash"])
    cells["annotator"] = cell_text(task.get("_annotator_id") or task.get("_session_id"))
    verdict, label = task["answer"], cell_text(task.get("label"))
    if verdict == "ignore":
        return [Work(cells, {}, "skipped")]
    if task.get("options") or isinstance(task.get("accept"), list):
        return [Work(cells, {"accept": _chosen(task)}, "rejected" if verdict == "reject" else "")]
    if task.get("spans") and not label:
        return [Work(cells, {})]
    # A proposed label is also a question of its own, for data that can have several labels.
    vote = label and (NOT + label if verdict == "reject" else label)
    return [Work(cells, {label or "answer": cell_text(verdict), EVERY_LABEL: vote})]


def _chosen(task: dict[str, Any]) -> str:
    """The options' ids, or their texts where the ids are only numbers."""
    shown = {cell_text(o.get("id")): cell_text(o.get("text")) for o in task.get("options") or ()}
    ids = [cell_text(key) for key in task.get("accept") or ()]
    if all(key.isdigit() and text for key, text in shown.items()):
        return answer_cell([shown.get(key, key) for key in ids])
    return answer_cell(ids)
