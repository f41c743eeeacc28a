"""What the reader decided, and why."""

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
