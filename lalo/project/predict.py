"""Label new rows with a project's model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.growth.batch import Batch
from lalo.data.growth.growing import Growth
from lalo.data.growth.labels import known_positions
from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.features.embedding import Watcher
from lalo.formats.table import Layout
from lalo.methods.method import choose_method
from lalo.methods.problem import Problem
from lalo.methods.result import STRONG_RIVAL, Result
from lalo.project.adding import options_used
from lalo.project.tables import (
    SHARE_DIGITS,
    ExportOptions,
    exported,
    keep_columns,
    label_columns,
    labels_table,
    withhold,
)
from lalo.schema.classes import Classes, names_of, strings
from lalo.schema.ids import group_numbers, row_ids
from lalo.wording import Remarks, listing

if TYPE_CHECKING:
    from lalo.project.project import Project


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


@dataclass(frozen=True, eq=False)
class NewRows:
    """``classes`` begins with the model's. A row of ``candidates`` is empty if it lists none."""

    X: NDArray
    ids: NDArray
    candidates: NDArray
    classes: NDArray


def predict(
    project: Project,
    batch: Batch,
    export: ExportOptions | None = None,
    watcher: Watcher | None = None,
) -> Prediction:
    """The export's columns for the batch's rows, each inside its candidates if it has any."""
    export, parts = export or ExportOptions(), batch.read(project.data, options_used(project))
    name, incoming = parts[0]
    has_votes = incoming.candidates is not None and incoming.candidates.votes is not None
    if batch.votes is not None or (
        has_votes and choose_method(Problem.of(project.data), project.settings).transductive
    ):
        return _fitted_together(project, parts, export, watcher or Watcher())
    if not project.data.X.shape[1]:
        raise LaloError(f"{name}: This project has no features, so new rows need votes.")
    result, schema, table = project.update_result(), incoming.draft.schema(), incoming.table
    with incoming.draft.explaining(name):
        new = _prepared(incoming, project.data, result.classes, watcher)
    labelling = result.label_new(new.X, new.candidates, group_numbers(table, schema))
    rows = np.arange(len(new.X))
    columns = label_columns(labelling, new.classes, new.candidates, rows)
    withhold(columns, export.min_confidence, project, labelling, rows)
    if not result.may_leave:
        del columns["outside"]
    if export.details:
        columns["tied"] = labelling.tied & (columns["source"] == "model")
        columns["model_prefers"] = names_of(new.classes, _preferred(result, new, labelling.labels))
    if export.distributions:
        P = labelling.P.toarray().round(SHARE_DIGITS)
        columns |= {f"p_{name}": P[:, column] for column, name in enumerate(new.classes)}
    if export.keep_columns:
        keep_columns(columns, table, schema)
    return Prediction(
        exported(schema.id_name, new.ids, columns), schema.layout, incoming.draft.remarks
    )


def _prepared(new: Rows, data: Dataset, trained: NDArray, watcher: Watcher | None) -> NewRows:
    draft, classes = new.draft, Classes.in_order(trained)
    files = draft.files
    if files is None and draft.layout.format == "DataFrame" and data.media is not None:
        files = data.media.files  # it has no place of its own
    X = data.preparation.transform(new.table, draft.options, draft.remarks, files, watcher)
    positions = known_positions(classes, new)
    if unknown := classes.names[len(trained) :]:
        draft.remarks.warn(
            f"The model has never seen the candidates {listing(unknown)}, so it scores them 0."
        )
    candidates = np.zeros((len(X), len(classes.names)), dtype=bool)
    if new.candidates is not None:
        rows, columns = np.nonzero(new.candidates.mask)
        candidates[rows, positions[columns]] = True
    return NewRows(X, row_ids(new.table, draft), candidates, strings(classes.names))


def _preferred(result: Result, new: NewRows, labels: NDArray) -> NDArray:
    """As ``Result.preferred``. A row that lists no candidates has no class outside them."""
    scores = np.pad(result.scores(new.X), ((0, 0), (0, len(new.classes) - len(result.classes))))
    best = scores.max(axis=1, where=new.candidates, initial=-np.inf)
    trained = np.isin(np.arange(len(new.classes)), result.P.indices)
    outside = np.where(trained & ~new.candidates, scores, -np.inf)
    rival = outside.argmax(axis=1)
    strong = new.candidates.any(axis=1) & (outside.max(axis=1) > best + STRONG_RIVAL)
    return np.where(strong & (rival != labels), rival, -1)


def _fitted_together(
    project: Project, parts: list[tuple[str, Rows]], export: ExportOptions, watcher: Watcher
) -> Prediction:
    """Votes are weighed by a fit of all rows, old and new, which is then thrown away."""
    n_old, order = len(project.data), options_used(project).ordered or True
    growth = Growth(project.data, project.data, first=n_old, order=order)
    for name, incoming in parts:
        growth = growth.taking(incoming, name)
    grown = replace(project, data=growth.finish(watcher), result=None, audit=None)
    grown.update_result(callback=watcher.callback)
    new = np.arange(n_old, len(grown.data))
    if not project.data.schema.named("id"):  # the new file's rows count from 1
        grown.data = replace(grown.data, ids=np.roll(grown.data.ids, n_old))
    table = labels_table(grown, export, new)
    return Prediction(table, parts[0][1].draft.layout, growth.remarks)
