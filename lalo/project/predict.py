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
from lalo.project.adding import options_used
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.decisions import Decisions
from lalo.schema.classes import Classes, strings
from lalo.schema.ids import row_ids
from lalo.wording import Remarks, listing

if TYPE_CHECKING:
    from lalo.project.project import Project


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


def predict(
    project: Project,
    batch: Batch,
    export: ExportOptions | None = None,
    watcher: Watcher | None = None,
) -> Prediction:
    """The export's columns for the batch's rows, each inside its candidates if it has any."""
    export, parts = export or ExportOptions(), batch.read(project.data, options_used(project))
    name, incoming = parts[0]
    votes = incoming.candidates and incoming.candidates.votes
    is_transductive = choose_method(Problem.of(project.data), project.settings).transductive
    if batch.votes is not None or (votes and (is_transductive or votes.models)):
        return _fitted_together(project, parts, export, watcher or Watcher())
    if not project.data.X.shape[1]:
        raise LaloError(f"{name}: This project has no features, so new rows need votes.")
    result, draft = project.update_result(), incoming.draft
    with draft.explaining(name):
        data = _prepared(incoming, project.data, result.classes, watcher)
    result = result.label_new(data.X, data.candidates, data.classes, data.groups)
    new = replace(project, data=data, result=result, decisions=Decisions(), audit=None)
    return Prediction(labels_table(new, export), draft.layout, draft.remarks)


def _prepared(new: Rows, data: Dataset, trained: NDArray, watcher: Watcher | None) -> Dataset:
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
    prepared = Dataset(X, candidates, names, ids, None, new.table, data.preparation)
    schema = replace(data.schema, columns=draft.schema().columns)
    return replace(prepared, schema=schema, id_name=schema.id_name)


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
