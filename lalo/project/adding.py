"""A project takes in a further batch, and keeps its decisions and its audit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lalo.data.growth.growing import Batch, Growth
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.formats.source import Source
from lalo.messages import count
from lalo.methods.cache import Cache
from lalo.methods.result import Result
from lalo.options import ReadOptions
from lalo.project.tables import with_id

if TYPE_CHECKING:
    from lalo.project.project import Project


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
