"""The state of one labelling job, and what follows from it.

``Project`` adds the public methods. The functions here serve it, its tables, its storage and the
two front ends, and are not public.
"""

from dataclasses import dataclass, field

from numpy.typing import NDArray

from lalo.data.dataset import Dataset
from lalo.data.origin import Origin
from lalo.io.inputs import Input
from lalo.models.fitting import fit
from lalo.models.problem import Pins, Problem
from lalo.models.result import Result
from lalo.models.settings import Settings
from lalo.progress import Callback
from lalo.review.audit import Audit
from lalo.review.decision_files import read_decisions
from lalo.review.decisions import Action, Decisions
from lalo.review.queue import queue_order
from lalo.solver.cache import Cache
from lalo.wording import Remarks, count


@dataclass(eq=False, repr=False)
class Work:
    """Every field holds a value that never changes, so ``copy.copy`` takes a safe snapshot."""

    data: Dataset
    settings: Settings = field(default_factory=Settings.of)
    origin: Origin | None = None
    result: Result | None = None
    decisions: Decisions = field(default_factory=Decisions)
    audit: Audit | None = None
    target: float = 0.95

    @property
    def is_current(self) -> bool:
        """Whether ``result`` was made with the present settings and decisions."""
        return (
            self.result is not None
            and self.result.settings == self.settings
            and self.result.pins_key == self.decisions.pins.key
        )

    @property
    def audit_is_stale(self) -> bool:
        """Whether settings or decisions have changed the model since the audit began."""
        return self.audit is not None and not (
            self.is_current and self.result is not None and self.audit.describes(self.result)
        )


def fitted(work: Work, cache: Cache | None = None, callback: Callback | None = None) -> Result:
    """The result for the present settings and decisions, after a refit if that takes one."""
    if work.result is None or not work.is_current:
        problem, pins = Problem.of(work.data), work.decisions.pins
        work.result = fit(problem, work.settings, pins, work.result, cache, callback)
    return work.result


def latest(work: Work) -> Result:
    """The result in hand, even if it lacks the newest decisions."""
    return work.result or fitted(work)


def checked(work: Work) -> Pins:
    """The one definition of a checked row: its ``labels`` are all that a person has settled.

    Those are the decisions, the audit's answers, which are exported but not fitted, and the rows
    that were ruled down to one possible class.
    """
    pins = work.decisions.pins
    answered = {} if work.audit is None else work.audit.answered
    return Pins({**_ruled_down(work), **answered, **pins.labels}, pins.ruled_out)


def _ruled_down(work: Work) -> dict[int, str]:
    """Where labels may lie outside the candidates, the last candidate is not yet the label."""
    data, pins = work.data, work.decisions.pins
    if not pins.ruled_out:
        return {}
    if work.settings.allow_outside:
        anywhere = {*data.classes[data.candidates.any(axis=0)], *pins.labels.values()}
        left = {row: list(anywhere - names) for row, names in pins.ruled_out.items()}
    else:
        left = {row: open_candidates(work, row) for row in pins.ruled_out}
    return {row: names[0] for row, names in left.items() if len(names) == 1}


def open_rows(work: Work, suspects: bool = False) -> NDArray:
    """The queue."""
    settled, skipped = checked(work).labels, work.decisions.skipped
    return queue_order(latest(work), work.data.votes, settled, skipped, suspects)


def outside_audit(work: Work) -> int:
    """How many unchecked rows the audit never drew from. Early audits left some out."""
    drawn = [] if work.audit is None else work.audit.rows.tolist()
    return len(work.data) - len({*drawn, *checked(work).labels})


def open_candidates(work: Work, row: int) -> list[str]:
    ruled_out = work.decisions.pins.ruled_out.get(row, frozenset())
    return [name for name in work.data.classes[work.data.candidates[row]] if name not in ruled_out]


def imported(work: Work, source: Input) -> Remarks:
    """Apply a table of decisions as one step, and say what that did."""
    remarks, before = Remarks(), checked(work).labels
    labels = read_decisions(source, work.data, remarks)
    decided = work.decisions.pins.labels
    new = {row: label for row, label in labels.items() if decided.get(row) != label}
    if new:
        work.decisions = work.decisions.then(Action("label", tuple(new), tuple(new.values())))
    replaced = sum(before.get(row, label) != label for row, label in new.items())
    summary = f"Applied {count(len(new), 'decision')}, of which {replaced:,} replaced earlier ones."
    if len(new) < len(labels):
        summary += f" The project already had the other {len(labels) - len(new):,}."
    if replaced:
        remarks.warn(summary)
    else:
        remarks.note(summary)
    return remarks


def sort_out(work: Work, label: str, rows: list[int], wrong: list[int]) -> list[int]:
    """Give ``rows`` the label, except the ``wrong`` ones, as one step.

    Those have it ruled out. Returns those that would then have no candidate, and so stay open.
    """
    stuck = [row for row in wrong if not set(open_candidates(work, row)) - {label}]
    if settled := tuple(row for row in rows if row not in stuck):
        ruled_out = frozenset(wrong).difference(stuck)
        step = Action("label", settled, (label,) * len(settled), wrong=ruled_out)
        work.decisions = work.decisions.then(step)
    return stuck
