"""What the reader decided, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lalo.errors import LaloError


@dataclass
class Column:
    """A column, or a variable of a MATLAB or NumPy file."""

    name: str
    role: str
    kind: str = ""
    reason: str = ""


@dataclass
class Report:
    """``warnings`` need a look; ``notes`` are for information."""

    decided: dict[str, str] = field(default_factory=dict)
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]


class ReadError(LaloError):
    """A file that could not be read, with what had been decided by then."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report or Report()


def quote(value: object) -> str:
    """A user's value inside a message: one line, no control characters, not too long."""
    text = str(value)
    text = text if len(text) <= 60 else text[:57] + "…"
    return "“" + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + "”"


def listing(values: Iterable[object], most: int = 6) -> str:
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")
