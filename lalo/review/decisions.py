"""A reviewer's decisions, as a list of actions that can be undone and redone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from lalo.models.problem import Pins
from lalo.review.audit import Audit


@dataclass(frozen=True)
class Action:
    """One step of the reviewer's.

    ``kind`` is "label", "rule out" or "skip"; skips have no labels. The step that ends an audit
    has ``ends_audit``, and while it is done it keeps that ``audit`` for an undo to bring back.
    A step that labels rows rules the label out for those of them that are ``wrong``.
    """

    kind: str
    rows: tuple[int, ...]
    labels: tuple[str, ...] = ()
    ends_audit: bool = False
    audit: Audit | None = field(default=None, compare=False)
    wrong: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Decisions:
    done: tuple[Action, ...] = ()
    undone: tuple[Action, ...] = ()

    def then(self, action: Action) -> "Decisions":
        return Decisions((*self.done, action))

    def ending(self, audit: Audit | None) -> "Decisions":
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
        return self.then(replace(step, ends_audit=True, audit=audit))

    def undo(self) -> "Decisions":
        last = tuple(replace(step, audit=None) for step in self.done[-1:])
        return Decisions(self.done[:-1], self.undone + last)

    def redo(self) -> "Decisions":
        return Decisions(self.done + self.undone[-1:], self.undone[:-1])

    def redo_ending(self, audit: Audit | None) -> "Decisions":
        """Redo the end of an audit, which may have gained answers since it came back."""
        return Decisions(self.ending(audit).done, self.undone[:-1])

    @cached_property
    def pins(self) -> Pins:
        labels: dict[int, str] = {}
        ruled_out: dict[int, frozenset[str]] = {}
        for action in self.done:
            for row, label in zip(action.rows, action.labels, strict=False):
                if action.kind == "label" and row not in action.wrong:
                    labels[row] = label
                else:
                    ruled_out[row] = ruled_out.get(row, frozenset()) | {label}
                    if labels.get(row) == label:
                        del labels[row]
        return Pins(labels, ruled_out)

    @cached_property
    def skipped(self) -> list[int]:
        """In the order of their latest skips."""
        rows = [row for action in self.done if action.kind == "skip" for row in action.rows]
        return list(dict.fromkeys(reversed(rows)))[::-1]
