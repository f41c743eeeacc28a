"""Label Studio's full JSON: a list of tasks, each with its data and its annotations."""

from collections.abc import Iterator
from typing import Any

from lalo.formats.table import cell_text
from lalo.schema.tools.export import Export, Work, from_records
from lalo.schema.tools.records import Records, answer_cell, classes_of, flat

NAME = "Label Studio"


def wrote(first: dict[str, Any]) -> bool:
    annotations = first.get("annotations", first.get("completions"))
    if not isinstance(first.get("data"), dict) or not isinstance(annotations, list):
        return False
    return all(isinstance(one, dict) and "result" in one for one in annotations)


def read_records(records: Records) -> Export:
    return from_records(NAME, records, _work, "id", "annotator")


def _work(task: dict[str, Any], number: int) -> Iterator[Work]:
    cells = {"id": cell_text(task.get("id")) or f"task {number}"} | flat(task["data"], "data.")
    for annotation in task.get("annotations") or task.get("completions") or [{"result": []}]:
        who = annotation.get("completed_by")
        if isinstance(who, dict):
            who = who.get("email") or who.get("id")
        chosen: dict[str, list[str]] = {}
        for result in annotation["result"] or ():
            if classes := classes_of(result.get("value")):
                chosen.setdefault(result["from_name"], []).extend(classes)
        answers = {question: answer_cell(classes) for question, classes in chosen.items()}
        yield Work(cells | {"annotator": cell_text(who)}, answers, _reason(annotation))


def _reason(annotation: dict[str, Any]) -> str:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "skipped"
    return "rejected" if annotation.get("last_action") == "rejected" else ""
