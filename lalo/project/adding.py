"""A project takes in a further batch, and keeps its decisions and its audit."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lalo.data.growth.batch import Batch
from lalo.data.growth.growing import Growth
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.formats.options import ReadOptions
from lalo.formats.source import Source
from lalo.methods.cache import Cache
from lalo.methods.result import Result
from lalo.project.tables import with_id
from lalo.project.work import Work, checked, fitted, outside_audit
from lalo.wording import count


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


def options_used(work: Work) -> ReadOptions:
    if work.origin is not None:
        return work.origin.options
    schema = work.data.schema
    return ReadOptions(no_answer=schema.no_answer, merge_case=schema.merge_case)


def planned(work: Work, batch: Batch, force: bool = False) -> Growth:
    return batch.growth(work.data, options_used(work), force)


def preview(growth: Growth) -> Addition:
    unchanged = pd.DataFrame(columns=[growth.data.id_name, "before", "after"])
    remarks = growth.remarks
    return Addition(growth.summary() + remarks.notes, list(remarks.warnings), changed=unchanged)


def refitted(
    work: Work, growth: Growth, watcher: Watcher, cache: Cache | None = None
) -> tuple[Dataset, Result, Result]:
    """The slow part, which changes nothing: the grown data, and the result before and after."""
    before = fitted(replace(work), cache, watcher.callback)
    grown = replace(work, data=growth.finish(watcher), result=None)
    return grown.data, before, fitted(grown, cache, watcher.callback)


def take_in(
    work: Work, batch: Batch, growth: Growth, data: Dataset, before: Result, after: Result
) -> Addition:
    was_live = work.audit is not None and not replace(work, result=before).audit_is_stale
    work.data, work.result = data, after
    if work.audit is not None and was_live:
        work.audit = work.audit.of_refit(after, data.votes)
    if work.origin is not None:
        # A DataFrame cannot be kept, so the data can no longer be read again from its files.
        is_kept = isinstance(batch.source, Source) and isinstance(batch.votes, Source | None)
        batches = (*work.origin.batches, batch)
        work.origin = replace(work.origin, batches=batches) if is_kept else None

    n_old = len(growth.before)
    old, new = before.classes[before.labels], after.classes[after.labels][:n_old]
    rows = np.setdiff1d(np.flatnonzero(old != new), list(checked(work).labels))
    changed = with_id(data.id_name, data.ids[rows], {"before": old[rows], "after": new[rows]})
    outcome = [f"The label changed in {len(rows):,} of the {count(n_old, 'old row')}."]
    if work.audit is not None and was_live:
        covered, beyond = count(len(work.audit.rows), "row"), outside_audit(work)
        outcome.append(
            f"The audit goes on, and judges the new labels of the {covered} that it drew from."
            + (f" It says nothing of the other {beyond:,}." if beyond else "")
        )
    elif work.audit is not None:
        outcome.append("The audit was stale, and still is. Its answers are kept.")
    return replace(preview(growth), outcome=outcome, changed=changed)
