"""Label Studio's full JSON: a list of tasks, each with its data and its annotations."""

from typing import Any

from lalo.formats.table import cell_text
from lalo.schema.tools.export import Collector, Export
from lalo.schema.tools.records import Records, answer_cell, classes_of, flat

NAME = "Label Studio"
# In the tasks that LALO writes: the row's id, what reviewers said, and the name of the question.
OUR_ID, OUR_DISAGREEMENT, OUR_QUESTION = "lalo_id", "disagreement", "label"


def wrote(first: dict[str, Any]) -> bool:
    annotations = first.get("annotations", first.get("completions"))
    if not isinstance(first.get("data"), dict) or not isinstance(annotations, list):
        return False
    return all(isinstance(one, dict) and "result" in one for one in annotations)


def read(records: Records) -> Export:
    work = Collector(records)
    for task in records:
        own = {"id": cell_text(task.get("id")) or f"task {records.number}"}
        own |= flat(task["data"], "data.")
        annotations = task.get("annotations") or task.get("completions")
        if not annotations:
            work.add(own, {})
        for annotation in annotations or ():
            who = annotation.get("completed_by")
            if isinstance(who, dict):
                who = who.get("email") or who.get("id")
            work.add(own | {"annotator": cell_text(who)}, _answers(annotation), _reason(annotation))
    return work.export(NAME, "id", "annotator")


def _answers(annotation: dict[str, Any]) -> dict[str, str]:
    chosen: dict[str, list[str]] = {}
    for result in annotation["result"] or ():
        classes = classes_of(result.get("value"))
        if classes:
            chosen.setdefault(result["from_name"], []).extend(classes)
    return {question: answer_cell(classes) for question, classes in chosen.items()}


def _reason(annotation: dict[str, Any]) -> str:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "skipped"
    return "rejected" if annotation.get("last_action") == "rejected" else ""
