"""A reviewer's decisions, as a list of actions that can be undone and redone."""

from dataclasses import dataclass
from functools import cached_property

from lalo.models.problem import Pins


@dataclass(frozen=True)
class Action:
    """One step of the reviewer's.

    ``kind`` is "label", "rule out" or "skip"; skips have no labels.
    """

    kind: str
    rows: tuple[int, ...]
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decisions:
    done: tuple[Action, ...] = ()
    undone: tuple[Action, ...] = ()

    def then(self, action: Action) -> "Decisions":
        return Decisions((*self.done, action))

    def undo(self) -> "Decisions":
        return Decisions(self.done[:-1], self.undone + self.done[-1:])

    def redo(self) -> "Decisions":
        return Decisions(self.done + self.undone[-1:], self.undone[:-1])

    @cached_property
    def pins(self) -> Pins:
        labels: dict[int, str] = {}
        ruled_out: dict[int, frozenset[str]] = {}
        for action in self.done:
            for row, label in zip(action.rows, action.labels, strict=False):
                if action.kind == "label":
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
