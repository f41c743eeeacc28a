"""The state of one labelling job, and what follows from it.

``Project`` adds the public methods. The functions here serve it, its tables, its storage and the
two front ends, and are not public.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lalo.data.origin import Origin
from lalo.dataset import Dataset
from lalo.formats.inputs import Input
from lalo.methods.cache import Cache
from lalo.methods.fitting import fit
from lalo.methods.problem import Pins, Problem
from lalo.methods.result import Result
from lalo.progress import Callback
from lalo.review.audit import Audit
from lalo.review.decision_files import read_decisions
from lalo.review.decisions import Action, Decisions, Verdict, in_words
from lalo.review.queue import queue_order
from lalo.settings import Settings
from lalo.wording import Remarks, count, listing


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
    reviewer: str = ""  # who is deciding now; only their decisions are stored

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
    """The queue. Rows on which reviewers disagree come first, until they are skipped again."""
    settled, skipped = checked(work).labels, work.decisions.skipped
    disputed = [] if suspects else [row for row in work.decisions.disputes if row not in settled]
    rows = queue_order(latest(work), work.data.votes, [*settled, *disputed], skipped, suspects)
    first = [row for row in disputed if row not in skipped]
    last = [row for row in skipped if row in disputed]
    return np.concatenate([first, rows, last]).astype(int)


def outside_audit(work: Work) -> int:
    """How many unchecked rows the audit never drew from, such as those that were added later."""
    drawn = [] if work.audit is None else work.audit.rows.tolist()
    return len(work.data) - len({*drawn, *checked(work).labels})


def open_candidates(work: Work, row: int) -> list[str]:
    ruled_out = work.decisions.pins.ruled_out.get(row, frozenset())
    return [name for name in work.data.classes[work.data.candidates[row]] if name not in ruled_out]


def imported(work: Work, source: Input, reviewer: str | None = None) -> Remarks:
    """Apply a table of decisions as one step, and say what that did."""
    remarks, before, earlier = Remarks(), checked(work).labels, work.decisions
    name = work.reviewer if reviewer is None else reviewer
    lines, said = read_decisions(source, work.data, remarks, name), earlier.last_said()
    # Who was shown the very disagreement that a row has now settles it.
    settles = frozenset(
        line.row
        for line in lines
        if line.saw and line.saw == in_words(earlier.disputes.get(line.row, ()))
    )

    def is_new(row: int, verdict: Verdict) -> bool:
        is_standing = not verdict.by and earlier.pins.labels.get(row) == verdict.label
        is_repeat = said.get((row, verdict.by.casefold())) == verdict.label
        return row in settles or not (is_standing or is_repeat)

    if new := [line for line in lines if is_new(line.row, line.verdict)]:
        labels, by, at = zip(*(line.verdict for line in new), strict=True)
        rows = tuple(line.row for line in new)
        work.decisions = earlier.then(Action("label", rows, labels, by=by, at=at, settles=settles))
    after = work.decisions.pins.labels
    replaced = sum(
        before.get(row, after[row]) != after[row] for row in {n.row for n in new} & after.keys()
    )
    summary = f"Applied {count(len(new), 'decision')}, of which {replaced:,} replaced earlier ones."
    if len(new) < len(lines):
        summary += f" The project already had the other {len(lines) - len(new):,}."
    if replaced:
        remarks.warn(summary)
    else:
        remarks.note(summary)
    if disputed := sorted(work.decisions.disputes.keys() - earlier.disputes.keys()):
        remarks.warn(
            f"Reviewers now disagree on {count(len(disputed), 'row')}: "
            f"{listing(work.data.ids[disputed], 3)}. Both answers are kept, and such rows come "
            "first in the queue."
        )
    return remarks


def take_step(work: Work, step: Action) -> None:
    work.decisions = work.decisions.then(step.signed(work.reviewer))


def sort_out(work: Work, label: str, rows: list[int], wrong: list[int]) -> list[int]:
    """Give ``rows`` the label, except the ``wrong`` ones, as one step.

    Those have it ruled out. Returns those that would then have no candidate, and so stay open.
    """
    stuck = [row for row in wrong if not set(open_candidates(work, row)) - {label}]
    if settled := tuple(row for row in rows if row not in stuck):
        ruled_out = frozenset(wrong).difference(stuck)
        step = Action("label", settled, (label,) * len(settled), wrong=ruled_out)
        take_step(work, step)
    return stuck
