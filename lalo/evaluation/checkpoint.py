"""Finished cells in a JSON Lines file, so that a stopped comparison can go on."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.evaluation.comparison import Cell, Outcome
from lalo.methods.cache import digest
from lalo.settings import FIRST_RECIPE

FORMAT, VERSION = "lalo-comparison", 2
ON_FIRST_RECIPE = (
    "This comparison began with release 0.1.0, so “LALO recommended” goes on with that release's "
    "recipe."
)


def fingerprint(data: Dataset) -> str:
    parts = [
        data.X,
        data.candidates,
        data.truth,
        *(data.holdout or ()),
        *(p for fold in data.folds for p in fold),
        data.groups,
    ]
    if data.votes is not None:
        parts += [data.votes.rows, data.votes.classes, data.votes.annotators]
    return digest(*(part for part in parts if part is not None))


def is_version_1(path: Path) -> bool:
    start = json.dumps({"format": FORMAT, "version": 1}).removesuffix("}").encode() + b","
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(start)) == start


class Checkpoint:
    """A file of version 1 stays one, since the cells of two recipes must not be mixed."""

    def __init__(self, path: Path, data: Dataset, group_rule: str = "cover") -> None:
        self.path = path
        self.header: dict[str, Any] = {"format": FORMAT, "version": 1, "data": fingerprint(data)}
        self.recipe = FIRST_RECIPE if is_version_1(path) and not data.ordered else {}
        if not self.recipe:
            rule = None if data.groups is None else group_rule
            self.header |= {"version": VERSION, "ordered": data.ordered, "group_rule": rule}

    def read(self) -> dict[Cell, Outcome]:
        if not self.path.exists() or not self.path.stat().st_size:
            self._append(self.header, "")
            return {}
        header, *lines = self.path.read_bytes().splitlines()
        if header.decode("utf-8", "replace") != json.dumps(self.header):
            raise LaloError(
                f"{self.path.name} is not a checkpoint of this data. Name another file."
            )
        done = {}
        for line in lines:
            try:
                entry = json.loads(line)
                done[Cell(**entry["cell"])] = Outcome(**entry["outcome"])
            except (ValueError, KeyError, TypeError):
                continue  # a line cut short by a crash: its cell is run again
        return done

    def add(self, cell: Cell, outcome: Outcome) -> None:
        self._append({"cell": asdict(cell), "outcome": asdict(outcome)}, "\n")

    def _append(self, entry: dict, before: str) -> None:
        try:
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write(before + json.dumps(entry))
        except OSError as error:
            raise LaloError(
                f"Cannot write {self.path}: {error.strerror}. Check the folder."
            ) from error
