"""Label new rows with a project's model, which can also leave its data behind."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.growth.growing import Batch, Growth
from lalo.data.growth.labels import known_positions
from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks, listing
from lalo.methods.result import Result
from lalo.project.adding import options_used
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.decisions import Decisions
from lalo.schema.classes import Classes, strings
from lalo.schema.ids import row_ids

if TYPE_CHECKING:
    from lalo.project.project import Project

MODEL_HOLDS = (
    "The model holds no ids, texts, files, votes or decisions. It does hold the training rows' "
    "features as numbers, from which their values and labels can be worked out (in a large file, "
    "cluster centres), and the names of columns, classes, categories and recurring words."
)


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


def predict(project: Project, batch: Batch, export: ExportOptions, watcher: Watcher) -> Prediction:
    """The export's columns for the batch's rows, each inside its candidates if it has any."""
    result = (
        project if project.is_current else project.fit(callback=watcher.callback)
    ).latest_result()
    parts = batch.read(project.data, options_used(project))
    name, incoming = parts[0]
    votes = incoming.candidates and incoming.candidates.votes
    is_voted = votes and (votes.models or result.method.transductive)
    if batch.votes is not None or is_voted:
        return _fitted_together(project, parts, export, watcher)
    if not project.data.X.shape[1]:
        raise LaloError(f"{name}: This project has no features, so new rows need votes.")
    draft, n_fitted = incoming.draft, project.data.withheld or len(project.data)
    with draft.explaining(name):
        data = _prepared(incoming, project.data, result.classes, watcher)
    result = result.label_new(data.X, data.candidates, data.classes, data.groups, n_fitted)
    new = replace(project, data=data, result=result, decisions=Decisions(), audit=None)
    return Prediction(labels_table(new, export), draft.layout, draft.remarks)


def _prepared(new: Rows, data: Dataset, trained: NDArray, watcher: Watcher) -> Dataset:
    """The new rows, with the ``trained`` classes first. A row may list no candidates."""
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
    ids, names = row_ids(new.table, draft), strings(classes.names)
    schema = replace(data.schema, columns=draft.schema().columns)
    return Dataset(X, candidates, names, ids, None, new.table, data.preparation, schema=schema)


def _fitted_together(
    project: Project, parts: list[tuple[str, Rows]], export: ExportOptions, watcher: Watcher
) -> Prediction:
    """Votes are weighed by a fit of all rows, old and new, which is then thrown away."""
    project.data.require_rows()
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


def without_data(project: Project) -> Project:
    """Each part is built anew from what ``predict`` needs, so that nothing else slips in."""
    data, result = project.data, project.latest_result()
    if not data.X.shape[1]:
        raise LaloError("Without features there is no model for new rows. Keep the project.")
    listed = np.isin(np.arange(len(result.classes)), result.P.indices)[None]
    P, settings = sparse.csr_array(listed / listed.sum()), replace(result.settings, left_out=())
    X, table = np.zeros((1, data.X.shape[1])), Table.of({}, 1)
    blank = Dataset(X, listed, result.classes, strings([""]), None, table, data.preparation)
    blank = replace(blank, name=data.name, schema=data.schema, withheld=len(data))
    kept = ("method", "classes", "scaling", "predictor", "false_listing_rates", "solver")
    parts = {name: getattr(result, name) for name in (*kept, "converged", "may_leave")}
    parts |= dict.fromkeys(("rival", "rival_lead"), np.zeros(1, dtype=int))
    model = Result(P, P.data, settings=settings, unpinned=P, **parts)
    return type(project)(blank, settings, result=model)
