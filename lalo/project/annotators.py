"""The tables about a project's annotators and their votes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.methods.annotator_accuracy import Judgement, judge
from lalo.project.tables import DIGITS, add_column, with_id
from lalo.review.queue import evidence_columns, queue_order
from lalo.votes import Votes

if TYPE_CHECKING:
    from lalo.project.project import Project


def has_annotators(data: Dataset) -> bool:
    return data.votes is not None and bool(data.votes.names)


def _votes(data: Dataset) -> Votes:
    if data.votes is None or not data.votes.names:
        raise LaloError("This data names no annotators. Load votes that say who gave each answer.")
    return data.votes


def judgement(project: Project) -> Judgement:
    data = project.data
    return judge(_votes(data), project.latest_result(), project.checked.labels, data.truth)


def annotators_table(project: Project, found: Judgement) -> pd.DataFrame:
    table = found.table()
    return table.assign(left_out=table["annotator"].isin(project.settings.left_out))


def wanted_table(project: Project, size: int | None = None) -> pd.DataFrame:
    """The unchecked rows that most need another answer, and who has answered them already."""
    data, result = project.data, project.latest_result()
    counted = _votes(data).without(result.settings.left_out)
    rows = queue_order(result, data.candidates, counted, project.checked.labels, ())[:size]
    votes = _votes(data).take(rows)
    who: list[dict[str, None]] = [{} for _ in rows]
    for row, annotator in zip(votes.rows, votes.annotators, strict=True):
        if annotator >= 0:
            who[row][votes.names[annotator]] = None
    answers = np.bincount(counted.rows, counted.weights, len(data))
    columns: dict[str, object] = {
        "suggested": result.classes[result.labels[rows]],
        "confidence": result.confidence[rows].round(DIGITS),
        "answers": answers[rows].round().astype(int),
        "answered_by": ["|".join(names) for names in who],
    }
    table = data.table.take(rows)
    for name in evidence_columns(data):
        add_column(columns, name, table.text(name))
    return with_id(data.id_name, data.ids[rows], columns)
