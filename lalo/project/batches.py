"""A further batch: a project takes it in, or its model labels it and leaves it out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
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
from lalo.formats.source import Source
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks, count, listing
from lalo.methods.cache import Cache
from lalo.methods.result import Result
from lalo.options import ReadOptions
from lalo.project.tables import ExportOptions, labels_table, with_id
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


@dataclass(frozen=True, eq=False, repr=False)
class Addition:
    """What a batch brings, in words.

    Once it is added, ``changed`` lists the old rows that have another label: their id, and the
    label ``before`` and ``after``.
    """

    summary: list[str]
    warnings: list[str]
    outcome: list[str] = field(default_factory=list)
    changed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return "\n".join([*self.summary, *self.outcome, *self.warnings])


def options_used(project: Project) -> ReadOptions:
    if project.origin is not None:
        return project.origin.options
    schema = project.data.schema
    return ReadOptions(no_answer=schema.no_answer, merge_case=schema.merge_case)


def planned(project: Project, batch: Batch, force: bool = False) -> Growth:
    project.data.require_rows()
    return batch.growth(project.data, options_used(project), force)


def preview(growth: Growth) -> Addition:
    unchanged = pd.DataFrame(columns=[growth.data.id_name, "before", "after"])
    remarks = growth.remarks
    return Addition(growth.summary() + remarks.notes, list(remarks.warnings), changed=unchanged)


def refitted(
    project: Project, growth: Growth, watcher: Watcher, cache: Cache | None = None
) -> tuple[Dataset, Result, Result]:
    """The slow part, which changes nothing: the grown data, and the result before and after."""
    before = replace(project).update_result(cache, watcher.callback)
    grown = replace(project, data=growth.finish(watcher), result=None)
    return grown.data, before, grown.update_result(cache, watcher.callback)


def take_in(
    project: Project, batch: Batch, growth: Growth, data: Dataset, before: Result, after: Result
) -> Addition:
    was_live = project.audit is not None and not replace(project, result=before).audit_is_stale
    checked = project.checked.labels
    project.data, project.result = data, after
    if project.audit is not None and was_live:
        project.audit = project.audit.of_refit(after, data.votes)
    if project.origin is not None:
        # A DataFrame cannot be kept, so the data can no longer be read again from its files.
        is_kept = isinstance(batch.source, Source) and isinstance(batch.votes, Source | None)
        batches = (*project.origin.batches, batch)
        project.origin = replace(project.origin, batches=batches) if is_kept else None

    n_old = len(growth.before)
    old, new = before.classes[before.labels], after.classes[after.labels][:n_old]
    rows = np.setdiff1d(np.flatnonzero(old != new), list(project.checked.labels))
    changed = with_id(data.id_name, data.ids[rows], {"before": old[rows], "after": new[rows]})
    outcome = [f"The label changed in {len(rows):,} of the {count(n_old, 'old row')}."]
    if reopened := checked.keys() - project.checked.labels.keys():
        rest = count(len(reopened), "row")
        outcome.append(f"New candidates reopen {rest} that had been checked by ruling out.")
    if project.audit is not None and was_live:
        covered, beyond = count(len(project.audit.rows), "row"), project.n_outside_audit
        outcome.append(
            f"The audit goes on, and judges the new labels of the {covered} that it drew from."
            + (f" It says nothing of the other {beyond:,}." if beyond else "")
        )
    elif project.audit is not None:
        outcome.append("The audit was stale, and still is. Its answers are kept.")
    project.last_addition = replace(preview(growth), outcome=outcome, changed=changed)
    return project.last_addition


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


def predict(project: Project, batch: Batch, export: ExportOptions, watcher: Watcher) -> Prediction:
    """The export's columns for the batch's rows, each inside its candidates if it has any."""
    if not project.is_current:  # a model without its data is current, and cannot be fitted
        project.update_result(callback=watcher.callback)
    result = project.latest_result()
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
        raise LaloError("Without features there is no model for new rows. Leave it out.")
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
