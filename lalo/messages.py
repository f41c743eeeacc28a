"""What users are told: errors, questions and remarks. No code decides anything by their words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import SupportsIndex


class LaloError(ValueError):
    """Input or settings that cannot be used. The message names the cause and the remedy."""


class Question(LaloError):
    """A file that can be read in several ways. The message names the option that settles it.

    A front end can instead ask ``prompt``, and set the reading option ``option`` to the chosen key
    of ``choices``. The values of ``choices`` are short previews of each reading.
    """

    def __init__(self, message: str, prompt: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.prompt, self.option, self.choices = prompt, option, choices


class Cancelled(Exception):
    """A progress callback asked for the work to stop."""


class LaloWarning(UserWarning):
    """The work finished, but something about the data or the settings deserves a look."""


@dataclass
class Remarks:
    """A log of what the user should hear. ``warnings`` need a look; ``notes`` only inform."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, message: str) -> None:
        self.notes.append(message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def include(self, other: "Remarks", file_name: str) -> None:
        self.notes += [f"{file_name}: {note}" for note in other.notes]
        self.warnings += [f"{file_name}: {warning}" for warning in other.warnings]


def quote(value: object) -> str:
    """A user's value inside a message: one line, no control characters, not too long."""
    text = str(value)
    text = text if len(text) <= 60 else text[:57] + "…"
    return "“" + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + "”"


def listing(values: Iterable[object], most: int = 6) -> str:
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def count(n: SupportsIndex, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
