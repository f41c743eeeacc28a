"""One fit of a comparison, and what it measured."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    """One fit. ``value`` is the study's ε, p, k, λ or μ. ``own`` uses the file's split."""

    study: str
    value: float
    method: str
    repeat: int
    own: bool = False


@dataclass(frozen=True)
class Outcome:
    """A cell's measurements by name, or why it failed.

    ``guesses`` are its first test predictions or, without features, its first labels. ``misses``
    holds, for ordered classes, each distance from the truth with its share of those predictions.
    """

    scores: dict[str, float] = field(default_factory=dict)
    guesses: list[int] = field(default_factory=list)
    error: str = ""
    misses: list[list[float]] = field(default_factory=list)
