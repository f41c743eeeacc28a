"""A reviewer's decisions, as a list of actions that can be undone and redone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from typing import Literal

from lalo.methods.problem import Pins
from lalo.review.audit import CANNOT_TELL, Audit
from lalo.review.verdicts import Verdict, contested, now, same_person

Kind = Literal["label", "rule out", "skip"]
Said = dict[int, tuple[Verdict, ...]]
RuledOut = dict[int, frozenset[str]]


@dataclass(frozen=True)
class Action:
    """One step of the reviewer's.

    A skip has no labels. The step that ends an audit has ``ends_audit``, and while it is done it
    keeps that ``audit`` for an undo to bring back.
    A step that labels rows rules the label out for those of them that are ``wrong``.

    ``by`` and ``at`` say who decided and when, once for all rows or for each. In the rows that it
    ``settles``, the reviewer saw what others had said, and overrules that. ``beside`` are the
    audit's answers that it contradicts. A step from a ``file`` is the ``importer``'s to undo.
    """

    kind: Kind
    rows: tuple[int, ...]
    labels: tuple[str, ...] = ()
    ends_audit: bool = False
    audit: Audit | None = field(default=None, compare=False)
    wrong: frozenset[int] = frozenset()
    by: tuple[str, ...] = ()
    at: tuple[str, ...] = field(default=(), compare=False)
    settles: frozenset[int] = frozenset()
    beside: tuple[tuple[int, Verdict], ...] = ()
    file: str = ""
    importer: str | None = None

    def is_by(self, reviewer: str) -> bool:
        signature = self.by[0] if len(self.by) == 1 else ""
        return same_person(reviewer, signature if self.importer is None else self.importer)

    def signed(self, reviewer: str) -> "Action":
        return replace(self, by=(reviewer.strip(),), at=(now(),))

    def verdicts(self) -> Iterator[tuple[int, Verdict]]:
        by, at = cycle(self.by or [""]), cycle(self.at or [""])
        for row, label, name, time in zip(self.rows, self.labels, by, at, strict=False):
            against = self.kind == "rule out" or row in self.wrong
            yield row, Verdict(label, name, time, self.file, against)

    def moved(self, rows: dict[int, int]) -> "Action":
        """Only the entries at these positions, each for the row given there."""

        def kept(values: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(values[at] for at in rows) if len(values) > 1 else values

        def among(some: frozenset[int]) -> frozenset[int]:
            return frozenset(row for at, row in rows.items() if self.rows[at] in some)

        return Action(
            self.kind,
            tuple(rows.values()),
            kept(self.labels),
            wrong=among(self.wrong),
            by=kept(self.by),
            at=kept(self.at),
            settles=among(self.settles),
            file=self.file,
            importer=self.importer,
        )


@dataclass(frozen=True)
class Decisions:
    done: tuple[Action, ...] = ()
    undone: tuple[Action, ...] = ()

    def then(self, action: Action) -> "Decisions":
        """A new step ends what its author could have redone."""
        author = action.by[0] if action.importer is None and action.by else action.importer or ""
        undone = tuple(step for step in self.undone if not step.is_by(author))
        after = Decisions((*self.done, action), undone)
        # Replaying the whole log at every step would take quadratic time.
        said, ruled_out = self._replayed
        state = vars(after)["_replayed"] = said.copy(), ruled_out.copy()
        _replay(action, *state)
        return after

    def ending(self, audit: Audit | None, reviewer: str = "") -> "Decisions":
        """With an audit's answers as one more step. A person's decision outranks their answer."""
        if audit is None or not audit.said:
            return self
        logged = {(row, own.person) for step in self.done for row, own in step.beside}
        logged |= {(row, own.person) for row, said in self.verdicts.items() for own in said}
        answers = [(row, own) for row, own in audit.verdicts() if own.label != CANNOT_TELL]
        if new := [(row, own) for row, own in answers if (row, own.person) not in logged]:
            rows, verdicts = zip(*new, strict=True)
            labels, by, at, *_ = zip(*verdicts, strict=True)
            step = Action("label", rows, labels, by=by, at=tuple(time or now() for time in at))
        else:  # even an audit that adds no label needs a step, or nothing could bring it back
            step = Action("skip", tuple(row for row, _ in audit.verdicts()))
        return self.then(replace(step, ends_audit=True, audit=audit, importer=reviewer))

    def last_done(self, reviewer: str) -> Action | None:
        return next((step for step in reversed(self.done) if step.is_by(reviewer)), None)

    def last_undone(self, reviewer: str) -> Action | None:
        return next((step for step in reversed(self.undone) if step.is_by(reviewer)), None)

    def undo(self, step: Action) -> "Decisions":
        done = tuple(other for other in self.done if other is not step)
        return Decisions(done, (*self.undone, replace(step, audit=None)))

    def redo(self, step: Action, audit: Audit | None, reviewer: str) -> "Decisions":
        """The end of an ``audit`` is made anew, as it may have gained answers meanwhile."""
        done = self.ending(audit, reviewer).done if step.ends_audit else (*self.done, step)
        return Decisions(done, tuple(other for other in self.undone if other is not step))

    @cached_property
    def _replayed(self) -> tuple[Said, RuledOut]:
        state: tuple[Said, RuledOut] = {}, {}
        for action in self.done:
            _replay(action, *state)
        return state

    def said_of(self, row: int) -> tuple[Verdict, ...]:
        """What stands of each reviewer's word on a row, for a label or against one."""
        return self._replayed[0].get(row, ())

    @cached_property
    def verdicts(self) -> Said:
        """By row, each reviewer's latest label, unless it was overruled."""
        said, ruled_out = self._replayed
        labels = said | {row: tuple(v for v in said[row] if not v.against) for row in ruled_out}
        return {row: own for row, own in labels.items() if own}

    @cached_property
    def disputes(self) -> Said:
        """The rows on which reviewers disagree. They count as undecided."""
        several = {row: contested(own) for row, own in self._replayed[0].items() if len(own) > 1}
        return {row: own for row, own in several.items() if own}

    @cached_property
    def pins(self) -> Pins:
        agreed = {
            row: own[0].label for row, own in self.verdicts.items() if row not in self.disputes
        }
        ruled_out = dict(self._replayed[1])
        for row in self.disputes.keys() & ruled_out.keys():
            ruled_out[row] -= {verdict.label for verdict in self.disputes[row]}
        return Pins(agreed, {row: names for row, names in ruled_out.items() if names})

    def last_said(self) -> dict[tuple[int, str], str]:
        """By row and person, each one's latest label, also if it was overruled."""
        said = {}
        for action in self.done:
            for row, verdict in action.verdicts():
                if not verdict.against:
                    said[row, verdict.person] = verdict.label
                elif said.get((row, verdict.person)) == verdict.label:
                    del said[row, verdict.person]
        return said

    @cached_property
    def skipped(self) -> list[int]:
        """In the order of their latest skips. A label since then ends a skip."""
        rows: dict[int, None] = {}
        for action in self.done:
            for row in action.rows if action.kind != "rule out" else ():
                rows.pop(row, None)
                if action.kind == "skip" and not action.ends_audit:
                    rows[row] = None
        return list(rows)


def _replay(action: Action, said: Said, ruled_out: RuledOut) -> None:
    """A person's new word replaces only those of their own that it repeats or contradicts."""
    for row, new in (*action.beside, *action.verdicts()):
        earlier = () if row in action.settles else said.get(row, ())
        kept = [
            old
            for old in earlier
            if old.person != new.person or (old.label != new.label and (old.against or new.against))
        ]
        said[row] = (*kept, new)
        if new.against:
            ruled_out[row] = ruled_out.get(row, frozenset()) | {new.label}
