"""Prodigy's db-out: a line per task and session, with choices or with accept and reject."""

from typing import Any

from lalo.formats.table import cell_text
from lalo.schema.tools.export import Collector, Export
from lalo.schema.tools.records import Records, answer_cell, flat

NAME = "Prodigy"
HOUSEKEEPING = {
    *("answer", "accept", "options", "label", "config", "flagged", "score", "priority"),
    *("tokens", "spans", "relations", "versions", "sessions", "view_id", "user_input"),
}
MODEL_META = {"data.meta.score", "data.meta.pattern"}


def wrote(first: dict[str, Any]) -> bool:
    return "answer" in first and bool(first.keys() & {"_input_hash", "_task_hash", "_view_id"})


def read(records: Records) -> Export:
    work = Collector(records)
    for task in records:
        data = {k: v for k, v in task.items() if k not in HOUSEKEEPING and not k.startswith("_")}
        own = {name: cell for name, cell in flat(data, "data.").items() if name not in MODEL_META}
        if "_input_hash" in task:
            own["_input_hash"] = cell_text(task["_input_hash"])
        own["annotator"] = cell_text(task.get("_annotator_id") or task.get("_session_id"))
        verdict, label = task["answer"], cell_text(task.get("label"))
        if verdict == "ignore":
            work.add(own, {}, "skipped")
        elif task.get("options") or isinstance(task.get("accept"), list):
            work.add(own, {"accept": _chosen(task)}, "rejected" if verdict == "reject" else "")
        elif task.get("spans") and not label:
            work.add(own, {})
        else:  # each proposed label is a question of its own, and "reject" is an answer to it
            work.add(own, {label or "answer": cell_text(verdict)})
    return work.export(NAME, "_input_hash", "annotator")


def _chosen(task: dict[str, Any]) -> str:
    """The options' ids, or their texts where the ids are only numbers."""
    shown = {cell_text(o.get("id")): cell_text(o.get("text")) for o in task.get("options") or ()}
    ids = map(cell_text, task.get("accept") or ())
    if all(key.isdigit() and text for key, text in shown.items()):
        return answer_cell(shown.get(key, key) for key in ids)
    return answer_cell(ids)
