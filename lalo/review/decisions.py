"""A reviewer's decisions, as a list of actions that can be undone and redone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import cycle
from typing import Literal, NamedTuple

from lalo.methods.problem import Pins
from lalo.review.audit import Audit

Kind = Literal["label", "rule out", "skip"]


class Verdict(NamedTuple):
    """One reviewer's label for a row. Name and time are empty where they are not known."""

    label: str
    by: str = ""
    at: str = ""


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def in_words(verdicts: Iterable[Verdict]) -> str:
    return "; ".join(f"{verdict.by or 'unnamed'}: {verdict.label}" for verdict in verdicts)


@dataclass(frozen=True)
class Action:
    """One step of the reviewer's.

    A skip has no labels. The step that ends an audit has ``ends_audit``, and while it is done it
    keeps that ``audit`` for an undo to bring back.
    A step that labels rows rules the label out for those of them that are ``wrong``.

    ``by`` and ``at`` say who decided and when, once for all rows or for each. In the rows that it
    ``settles``, the reviewer saw what others had said, and overrules that.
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

    def signed(self, reviewer: str) -> "Action":
        return replace(self, by=(reviewer.strip(),), at=(now(),))

    def verdicts(self) -> Iterator[tuple[int, Verdict]]:
        by, at = cycle(self.by or [""]), cycle(self.at or [""])
        return zip(self.rows, map(Verdict, self.labels, by, at), strict=False)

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
        )


@dataclass(frozen=True)
class Decisions:
    done: tuple[Action, ...] = ()
    undone: tuple[Action, ...] = ()

    def then(self, action: Action) -> "Decisions":
        return Decisions((*self.done, action))

    def ending(self, audit: Audit | None, reviewer: str = "") -> "Decisions":
        """With an audit's answers as one more step. A row's own decision outranks its answer."""
        if audit is None or not audit.answers:
            return self
        answered, pinned = audit.answered, self.pins.labels
        new = {row: label for row, label in answered.items() if row not in pinned}
        # Even an audit that adds no label needs a step, or nothing could bring it back.
        if labels := new or {row: pinned[row] for row in answered}:
            step = Action("label", tuple(labels), tuple(labels.values()))
        else:
            step = Action("skip", tuple(audit.rows[: len(audit.answers)].tolist()))
        return self.then(replace(step.signed(reviewer), ends_audit=True, audit=audit))

    def undo(self) -> "Decisions":
        last = tuple(replace(step, audit=None) for step in self.done[-1:])
        return Decisions(self.done[:-1], self.undone + last)

    def redo(self) -> "Decisions":
        return Decisions(self.done + self.undone[-1:], self.undone[:-1])

    def redo_ending(self, audit: Audit | None, reviewer: str = "") -> "Decisions":
        """Redo the end of an audit, which may have gained answers since it came back."""
        return Decisions(self.ending(audit, reviewer).done, self.undone[:-1])

    @cached_property
    def _replayed(self) -> tuple[dict[int, tuple[Verdict, ...]], dict[int, frozenset[str]]]:
        verdicts: dict[int, tuple[Verdict, ...]] = {}
        ruled_out: dict[int, frozenset[str]] = {}
        for action in self.done:
            for row, new in action.verdicts():
                earlier = () if row in action.settles else verdicts.get(row, ())
                if action.kind == "label" and row not in action.wrong:
                    verdicts[row] = (*(old for old in earlier if not _same(old.by, new.by)), new)
                else:
                    ruled_out[row] = ruled_out.get(row, frozenset()) | {new.label}
                    verdicts[row] = tuple(old for old in earlier if old.label != new.label)
        return {row: own for row, own in verdicts.items() if own}, ruled_out

    @property
    def verdicts(self) -> dict[int, tuple[Verdict, ...]]:
        """By row, each reviewer's latest label, unless it was overruled."""
        return self._replayed[0]

    @cached_property
    def disputes(self) -> dict[int, tuple[Verdict, ...]]:
        """The rows on which reviewers disagree. They count as undecided."""
        return {
            row: own
            for row, own in self.verdicts.items()
            if any(verdict.label != own[0].label for verdict in own)
        }

    @cached_property
    def pins(self) -> Pins:
        agreed = {
            row: own[0].label for row, own in self.verdicts.items() if row not in self.disputes
        }
        return Pins(agreed, self._replayed[1])

    def last_said(self) -> dict[tuple[int, str], str]:
        """By row and folded name, each reviewer's latest label, also if it was overruled."""
        said = {}
        for action in self.done:
            for row, verdict in action.verdicts():
                key = row, verdict.by.casefold()
                if action.kind == "label" and row not in action.wrong:
                    said[key] = verdict.label
                elif said.get(key) == verdict.label:
                    del said[key]
        return said

    @cached_property
    def skipped(self) -> list[int]:
        """In the order of their latest skips. A label since then ends a skip."""
        rows: dict[int, None] = {}
        for action in self.done:
            for row in action.rows if action.kind != "rule out" else ():
                rows.pop(row, None)
                if action.kind == "skip":
                    rows[row] = None
        return list(rows)


def _same(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()
