"""Zooniverse's classification export: a line per classification, with its tasks as JSON."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd

from lalo.formats.table import Table, cell_text
from lalo.messages import LaloError
from lalo.schema.tools.columns import cells_of, letters, spelled
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import answer_cell, columns_of, flat, parsed

NAME = "Zooniverse"


def wrote(names: Collection[str]) -> bool:
    found = set(map(letters, names))
    has_subjects = bool(found & {"subjectids", "subjectdata"})
    return has_subjects and found >= {"classificationid", "annotations"}


def personal(names: Collection[str]) -> list[str | None]:
    """``metadata`` holds the volunteer's browser, language and time zone."""
    return [spelled(names, "user_ip"), spelled(names, "metadata")]


def read_table(table: Table) -> Export:
    workflows = cells_of(table, "workflow_id")
    has_several = workflows.nunique() > 1  # each numbers its tasks from T0
    answers = []
    wordings: dict[str, dict[str, str]] = defaultdict(dict)
    for row, cell in enumerate(cells_of(table, "annotations")):
        annotations = parsed(cell or "[]")
        if not isinstance(annotations, list) or not all(isinstance(a, dict) for a in annotations):
            raise LaloError(
                f"“annotations” on {table.place(row)} is not a JSON list of tasks. Request the "
                "export again, and leave it unedited."
            )
        chosen = {}
        for task in _tasks(annotations):
            name = f"workflow {workflows[row]} " * has_several + cell_text(task.get("task"))
            if answer := answer_cell(task.get("value")):
                wording = " ".join(cell_text(task.get("task_label")).split())
                # Numbered by the words, so that the name means the same in a later export.
                key = f"{name} wording {zlib.crc32(ascii(wording).encode()) % 100_000}"
                chosen[key], wordings[name][key] = answer, wording
        answers.append(chosen)

    # An edit of the workflow may only mend a task's words, or put another question in its place.
    worded = columns_of(answers)
    questions: dict[str, pd.Series] = {}
    titles: dict[str, str] = {}
    for name, texts in wordings.items():
        first, *others = (worded[key] for key in texts)
        if others:
            questions |= {key: worded[key] for key in texts}
            questions[f"{name} in any wording"] = sum(others, first)
            titles |= texts
        else:
            questions[name], titles[name] = first, "".join(texts.values())

    subjects = columns_of([_subject(cell) for cell in cells_of(table, "subject_data")])
    data = [name for name in subjects if name != "subject_ids"]
    item = spelled(table.columns, "subject_ids") or "subject_ids"
    table = replace(table, columns=subjects | table.columns)
    return Export(NAME, table, item, "user_name", data, questions, titles=titles)


def _tasks(annotations: list[dict]) -> Iterator[dict]:
    """With those inside a combined task taken out."""
    for task in annotations:
        parts = task["value"] if isinstance(task.get("value"), list) else []
        inner = [part for part in parts if isinstance(part, dict) and "task" in part]
        yield from _tasks(inner) if inner else [task]


def _subject(cell: str) -> dict[str, str]:
    """The columns of the user's manifest. Early exports name the subject only there."""
    subjects = parsed(cell)
    subjects = subjects if isinstance(subjects, dict) else {}
    cells = {"subject_ids": ";".join(subjects)}
    for about in subjects.values():
        if isinstance(about, dict):
            cells |= flat({k: v for k, v in about.items() if k != "retired"}, "data.")
    return cells
