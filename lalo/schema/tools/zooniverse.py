"""Zooniverse's classification export: a line per classification, with its tasks as JSON."""

from dataclasses import replace

from lalo.errors import LaloError
from lalo.formats.table import Table, cell_text
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import Columns, answer_cell, classes_of, flat, parsed, tasks_in

NAME = "Zooniverse"


def wrote(names: set[str]) -> bool:
    return names >= {"classification_id", "annotations"} and bool(
        names & {"subject_ids", "subject_data"}
    )


def read(table: Table) -> Export:
    answers, titles = Columns(), {}
    for row, (cell, workflow) in enumerate(
        zip(table.text("annotations"), _workflows(table), strict=True)
    ):
        annotations = parsed(cell or "[]")
        if not isinstance(annotations, list) or not all(isinstance(a, dict) for a in annotations):
            raise LaloError(
                f"“annotations” on {table.place(row)} is not a JSON list of tasks. Request the "
                "export again, and leave it unedited."
            )
        chosen = {}
        for task in tasks_in(annotations):
            name = workflow + cell_text(task.get("task"))
            chosen[name] = answer_cell(classes_of(task.get("value")))
            titles[name] = cell_text(task.get("task_label"))
        answers.add(row, chosen)
    subjects = _subjects(table)
    data = [name for name in subjects if name != "subject_ids"]
    table = replace(table, columns=subjects | table.columns)
    return Export(NAME, table, answers.series(), "subject_ids", "user_name", data, titles=titles)


def _workflows(table: Table) -> list[str]:
    """What sets a task's name apart. Every workflow numbers its tasks from T0."""
    if "workflow_id" in table.columns and table.text("workflow_id").nunique() > 1:
        return [f"workflow {number} " for number in table.text("workflow_id")]
    return [""] * len(table)


def _subjects(table: Table) -> dict:
    """The columns of the user's manifest. Early exports name the subject only there."""
    columns = Columns()
    for row, cell in enumerate(
        table.text("subject_data") if "subject_data" in table.columns else ()
    ):
        subjects = parsed(cell)
        subjects = subjects if isinstance(subjects, dict) else {}
        cells = {"subject_ids": ";".join(subjects)}
        for about in subjects.values():
            if isinstance(about, dict):
                cells |= flat({k: v for k, v in about.items() if k != "retired"}, "data.")
        columns.add(row, cells)
    return columns.series()
