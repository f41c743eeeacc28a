"""Mechanical Turk's batch results: a line per assignment, with Input.* and Answer.* columns."""

from itertools import compress

import pandas as pd

from lalo.errors import LaloError
from lalo.formats.table import Table, texts
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import Columns, answer_cell, classes_of, is_true, mapped, parsed

NAME = "Mechanical Turk"
ANSWER = "Answer."
WHOLE_FORM = "Answer.taskAnswers"


def wrote(names: set[str]) -> bool:
    is_batch = bool(names & {"WorkerId", "HITId", "AssignmentId"})
    return is_batch and any(name.startswith(ANSWER) for name in names)


def read(table: Table) -> Export:
    fields = {name: table.text(name) for name in table.columns if name.startswith(ANSWER)}
    if WHOLE_FORM in fields:
        del fields[WHOLE_FORM]
        fields |= _form_fields(table)
    rejected = pd.Series(False, range(len(table)))
    if "AssignmentStatus" in table.columns:
        rejected |= table.text("AssignmentStatus").str.lower() == "rejected"
    if "Reject" in table.columns:  # where the requester writes a reason, before uploading the file
        rejected |= table.text("Reject") != ""
    data = [name for name in table.columns if name.startswith("Input.")]
    reasons = rejected.map({True: "rejected", False: ""})
    return Export(NAME, table, _questions(fields), "HITId", "WorkerId", data, reasons=reasons)


def _form_fields(table: Table) -> dict[str, pd.Series]:
    """The form's JSON as the columns that other batches have."""
    columns = Columns()
    for row, cell in enumerate(table.text(WHOLE_FORM)):
        form = parsed(cell or "[]")
        parts = form if isinstance(form, list) else [form]
        if not all(isinstance(part, dict) for part in parts):
            raise LaloError(
                f"“{WHOLE_FORM}” on {table.place(row)} is not a form's JSON. Download the "
                "results again, and leave them unedited."
            )
        columns.add(row, {k: v for part in parts for k, v in _fields(part, ANSWER).items()})
    return columns.series()


def _fields(form: dict, prefix: str) -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in form.items():
        if isinstance(value, dict):
            cells |= _fields(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = answer_cell(classes_of(value))
    return cells


def _questions(fields: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Radio buttons and checkboxes come as a true or false column for each option."""
    questions = {}
    groups: dict[str, dict[str, pd.Series]] = {}
    for name, cells in fields.items():
        group, _, option = name.removeprefix(ANSWER).partition(".")
        values = {cell.lower() for cell in cells.unique()} - {""}
        if option and values and values <= {"true", "false"}:
            groups.setdefault(group, {})[option] = is_true(cells)
        else:
            questions[name] = mapped(cells, _answer)
    # Boxes that each have a name of their own, such as "cat.on" and "dog.on", form one question.
    boxes = {name: group for name, group in groups.items() if len(group) == 1}
    if len(boxes) > 1:
        groups = {name: group for name, group in groups.items() if name not in boxes}
        groups["checkboxes"] = {
            name: ticks for name, box in boxes.items() for ticks in box.values()
        }
    for name, options in groups.items():
        if len(options) == 1:
            questions[ANSWER + name] = next(iter(options.values())).astype("str").str.lower()
        else:
            rows = zip(*options.values(), strict=True)
            questions[ANSWER + name] = texts(answer_cell(compress(options, row)) for row in rows)
    return questions


def _answer(cell: str) -> str:
    """Older forms join ticked boxes with a bar, and write {} for a field left empty."""
    value = parsed(cell)
    return answer_cell(cell.split("|") if value is None else classes_of(value))
