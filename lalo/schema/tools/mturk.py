"""Mechanical Turk's batch results: a line per assignment, with Input.* and Answer.* columns."""

from collections.abc import Collection
from itertools import compress

import pandas as pd

from lalo.formats.table import Table, texts
from lalo.messages import LaloError
from lalo.schema.tools.columns import cells_of, prefixed, short_name, spelled
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import answer_cell, columns_of, flat, is_true, mapped, parsed

NAME = "Mechanical Turk"
ANSWER = "Answer."


def wrote(names: Collection[str]) -> bool:
    return bool(prefixed(names, ANSWER) and spelled(names, "WorkerId", "HITId", "AssignmentId"))


def read_table(table: Table) -> Export:
    fields = {name: table.text(name) for name in prefixed(table.columns, ANSWER)}
    if whole_form := spelled(fields, "Answer.taskAnswers"):
        del fields[whole_form]
        fields |= _form_fields(table, whole_form)
    rejected = cells_of(table, "AssignmentStatus").str.lower() == "rejected"
    rejected |= cells_of(table, "Reject") != ""  # the requester's reason, still to be uploaded
    reasons = rejected.map({True: "rejected", False: ""})
    data = prefixed(table.columns, "Input.")
    return Export(NAME, table, "HITId", "WorkerId", data, _questions(fields), reasons)


def _form_fields(table: Table, name: str) -> dict[str, pd.Series]:
    """The form's JSON as the columns that other batches have."""
    rows = []
    for row, cell in enumerate(table.text(name)):
        form = parsed(cell or "[]")
        parts = form if isinstance(form, list) else [form]
        if not all(isinstance(part, dict) for part in parts):
            raise LaloError(
                f"“{name}” on {table.place(row)} is not a form's JSON. Download the results again, "
                "and leave them unedited."
            )
        rows.append({k: v for part in parts for k, v in flat(part, ANSWER, answer_cell).items()})
    return columns_of(rows)


def _questions(fields: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Radio buttons and checkboxes come as a true or false column for each option."""
    questions = {}
    groups: dict[str, dict[str, pd.Series]] = {}
    for name, cells in fields.items():
        group, _, option = short_name(name).partition(".")
        values = {cell.lower() for cell in cells.unique()} - {""}
        if option and values and values <= {"true", "false"}:
            groups.setdefault(group, {})[option] = is_true(cells)
        else:
            questions[name] = mapped(cells, _answer)
    # Boxes that each have a name of their own, such as "cat.on" and "dog.on", form one question.
    boxes = {name: group for name, group in groups.items() if len(group) == 1}
    if len(boxes) > 1:
        groups = {name: group for name, group in groups.items() if name not in boxes}
        groups["checkboxes"] = {name: next(iter(box.values())) for name, box in boxes.items()}
    for name, options in groups.items():
        if len(options) == 1:
            questions[ANSWER + name] = next(iter(options.values())).astype("str").str.lower()
        else:
            rows = zip(*options.values(), strict=True)
            questions[ANSWER + name] = texts(answer_cell([*compress(options, r)]) for r in rows)
    return questions


def _answer(cell: str) -> str:
    """Older forms join ticked boxes with a bar, and write {} for a field left empty."""
    value = parsed(cell)
    return answer_cell(cell.split("|") if value is None else value)
