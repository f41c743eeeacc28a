"""A comparison's cells, kept in a JSON Lines file so that a stopped comparison can go on."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path

from lalo.dataset import Dataset
from lalo.formats.outputs import atomic_write
from lalo.messages import LaloError
from lalo.methods.cache import digest
from lalo.project.migrations.checkpoint import RELEASES, upgraded

FORMAT, VERSION = "lalo-comparison", 3


@dataclass(frozen=True)
class Cell:
    """One fit. ``value`` is the study's ε, p, k, λ or μ. ``own`` uses the file's split."""

    study: str
    value: float
    method: str
    repeat: int
    own: bool = False
    test_size: float = 0.5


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

    def within(self, most: float) -> float:
        return sum(share for distance, share in self.misses if distance <= most)


def fingerprint(data: Dataset) -> str:
    parts = [data.X, data.candidates, data.truth, *(data.holdout or ())]
    parts += [*chain.from_iterable(data.folds), data.groups]
    if data.votes is not None:
        parts += [data.votes.rows, data.votes.classes, data.votes.annotators]
    return digest(*(part for part in parts if part is not None))


def wanted(done: dict[Cell, Outcome], cells: list[Cell]) -> dict[Cell, Outcome]:
    """The finished ones of ``cells``, and then the same cells as earlier releases ran them."""
    earlier = [
        replace(cell, method=f"{cell.method} in {release}")
        for release in RELEASES.values()
        for cell in cells
    ]
    return {cell: done[cell] for cell in (*cells, *earlier) if cell in done}


class Checkpoint:
    def __init__(self, path: Path, data: Dataset, group_rule: str = "cover") -> None:
        self.path = path
        self.header = {
            "format": FORMAT,
            "version": VERSION,
            "data": fingerprint(data),
            "ordered": data.ordered,
            "group_rule": None if data.groups is None else group_rule,
        }

    def read(self) -> dict[Cell, Outcome]:
        """A missing file is started, and one of an earlier version is converted."""
        if not self.path.exists() or not self.path.stat().st_size:
            self._append(self.header, "")
            return {}
        first, *lines = self.path.read_bytes().splitlines()
        entries = []
        for line in lines:
            with suppress(ValueError):  # a line cut short by a crash: its cell is run again
                entries.append(json.loads(line))
        try:
            header = json.loads(first)
            if is_old := header["version"] in RELEASES:
                header, entries = upgraded(header, entries, bool(self.header["ordered"]))
            done = {Cell(**entry["cell"]): Outcome(**entry["outcome"]) for entry in entries}
        except (ValueError, KeyError, TypeError):
            header = None
        if header != self.header:
            raise LaloError(
                f"{self.path.name} is not a checkpoint of this data. Name another file."
            )
        if is_old:
            with atomic_write(self.path) as stream:
                stream.write("\n".join(map(json.dumps, [self.header, *entries])).encode())
        return done

    def add(self, cell: Cell, outcome: Outcome) -> None:
        self._append({"cell": asdict(cell), "outcome": asdict(outcome)}, "\n")

    def _append(self, entry: dict, before: str) -> None:
        try:
            self.path.parent.mkdir(exist_ok=True)
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write(before + json.dumps(entry))
        except OSError as error:
            raise LaloError(
                f"Cannot write {self.path}: {error.strerror}. Check the folder."
            ) from error
