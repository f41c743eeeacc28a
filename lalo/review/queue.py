"""Which rows to check first, and the queue as a file that can be filled in elsewhere."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.io.inputs import Input, explained, opened, read_table
from lalo.io.names import matching
from lalo.models.fitting import Result
from lalo.project.tables import add_column, as_typed, candidate_cells, names_of
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.schema.report import Report
from lalo.wording import listing, quote


def queue_order(
    result: Result, settled: Iterable[int], skipped: Sequence[int], suspects: bool = False
) -> NDArray:
    """Open rows with the smallest lead first, and skipped rows last.

    With ``suspects``, the rows whose model prefers a class outside their candidates instead.
    """
    is_open = result.preferred >= 0 if suspects else result.runner_up >= 0
    is_open[list(settled)] = False
    later = np.array([row for row in skipped if is_open[row]], dtype=int)
    is_open[later] = False
    rows = np.flatnonzero(is_open)
    urgency = -result.solution.rival_lead if suspects else result.lead
    return np.concatenate([rows[np.argsort(urgency[rows], kind="stable")], later])


def evidence_columns(data: Dataset, most: int = 8) -> list[str]:
    """The user's columns that help a person to judge a row: text first, and never the truth."""
    rank = {"text": 0, "category": 2, "date": 3, "boolean": 4, "number": 5}
    harmless = ("your choice", "every row has its own value", "its values hardly ever repeat")
    shown = {
        column.name: rank.get(column.kind, 1)
        for column in data.report.columns
        if column.name in data.table.plain_names()
        and column.kind != "vector"
        and (column.role == "feature" or (column.role == "ignored" and column.reason in harmless))
    }
    if sum(place == rank["number"] for place in shown.values()) > 20:  # pixels or an embedding
        shown = {name: place for name, place in shown.items() if place != rank["number"]}
    return sorted(shown, key=shown.__getitem__)[:most]


def queue_table(data: Dataset, result: Result, rows: NDArray) -> pd.DataFrame:
    """The rows with an empty ``label`` column, which ``read_decisions`` reads back."""
    columns: dict[str, object] = {
        "id": data.ids[rows],
        "label": "",
        "candidates": candidate_cells(data.candidates[rows], data.classes),
        "suggested": names_of(result.classes, result.labels[rows]),
        "confidence": result.confidence[rows].round(4),
    }
    table = data.table.take(rows)
    for name in evidence_columns(data):
        add_column(columns, name, table.text(name))
    return pd.DataFrame(columns)


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for spelling in (label, as_typed(label), classes.twin(label)):
        if spelling in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


def read_decisions(source: Input, data: Dataset, report: Report) -> Action:
    """Checked labels from a table with the columns ``id`` and ``label``.

    Empty labels are passed over.
    """
    source = opened(source)
    with explained(source, report):
        table = read_table(source, report)
        id_names = matching("id", table.columns) or matching(data.id_name, table.columns)
        label_names = matching("label", table.columns)
        if not id_names or not label_names:
            raise LaloError(
                "Decisions need the columns “id” and “label”, but these are "
                f"{listing(table.columns)}."
            )
        position = {name: row for row, name in enumerate(data.ids)}
        classes, folded = Classes(data.classes), {name.casefold(): name for name in data.classes}
        chosen: dict[int, str] = {}
        for at, (name, typed) in enumerate(
            zip(table.text(id_names[0]), table.text(label_names[0]), strict=True)
        ):
            if not typed:
                continue
            if (row := position.get(name, position.get(as_typed(name)))) is None:
                raise LaloError(
                    f"Unknown id {quote(name)} on {table.place(at)}. Use the ids of {data.name}, "
                    "or remove that line."
                )
            label = class_name(typed, classes)
            if label not in classes and label.casefold() in folded:
                raise LaloError(
                    f"The label {quote(label)} on {table.place(at)} differs only in case from the "
                    f"class {quote(folded[label.casefold()])}. Write it that way."
                )
            if chosen.setdefault(row, label) != label:
                raise LaloError(
                    f"The id {quote(name)} has two labels, {quote(chosen[row])} and, on "
                    f"{table.place(at)}, {quote(label)}. Keep one."
                )
    if new := sorted({label for label in chosen.values() if label not in classes}):
        report.warnings.append(
            f"The decisions add new classes: {listing(new)}. Check that they are not typing errors."
        )
    if not chosen:
        report.warnings.append("The decisions file has no filled-in label.")
    return Action("label", tuple(chosen), tuple(chosen.values()))
