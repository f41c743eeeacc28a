"""One person's word on one row."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple


class Verdict(NamedTuple):
    """For a label or ``against`` it. Name and time are empty where they are not known."""

    label: str
    by: str = ""
    at: str = ""
    file: str = ""
    against: bool = False

    @property
    def person(self) -> str:
        """A file that names nobody may be anybody's, so it is a person of its own."""
        return self.by.casefold() or (self.file and f"/{self.file}")

    @property
    def name(self) -> str:
        return self.by or self.file or "unnamed"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def same_person(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()


def contested(said: Sequence[Verdict]) -> tuple[Verdict, ...]:
    """The verdicts on one row that are at odds, or none if all can be true."""
    labels = {verdict.label for verdict in said if not verdict.against}
    involved = tuple(verdict for verdict in said if verdict.label in labels)
    return involved if len(labels) > 1 or any(verdict.against for verdict in involved) else ()


def in_words(verdicts: Iterable[Verdict]) -> str:
    return "; ".join(f"{v.name}: {'not ' if v.against else ''}{v.label}" for v in verdicts)
