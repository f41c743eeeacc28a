"""A further file, perhaps with a file of votes, and how it is to be read."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lalo.data.growth.growing import Growth
from lalo.data.incoming import Incoming, read_incoming
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.formats.inputs import Input, name_of, opened
from lalo.formats.source import Source
from lalo.options import ReadOptions, how_to_set

ABOUT_VOTES = ("votes_id", "votes_label", "votes_annotator")
ABOUT_LABELS = ("no_answer", "label_separator", "merge_case")


@dataclass(frozen=True, eq=False)
class Batch:
    """``options`` are the fields of ``ReadOptions`` that the user gave."""

    source: Source | pd.DataFrame
    votes: Source | pd.DataFrame | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Input, votes: Input | None, options: dict[str, Any]) -> "Batch":
        return cls(opened(source), None if votes is None else opened(votes), options)

    def read(self, data: Dataset, used: ReadOptions) -> list[tuple[str, Incoming]]:
        """Each file with its name, a table of rows before the answers about them."""
        if self.votes is None:
            return [(name_of(self.source), read_incoming(self.source, data, used, self.options))]
        own = {name: value for name, value in self.options.items() if name not in ABOUT_VOTES}
        theirs = {n: v for n, v in self.options.items() if n in (*ABOUT_VOTES, *ABOUT_LABELS)}
        parts = [
            (name_of(self.source), read_incoming(self.source, data, used, own)),
            (name_of(self.votes), read_incoming(self.votes, data, used, theirs)),
        ]
        if all(new.candidates is None or new.candidates.votes is None for _, new in parts):
            raise LaloError(
                f"{name_of(self.votes)}: No votes were found. Set {how_to_set('votes_id')} and "
                f"{how_to_set('votes_label')}."
            )
        return sorted(parts, key=lambda part: part[1].is_answers)

    def growth(self, data: Dataset, used: ReadOptions, force: bool = False) -> Growth:
        """``used`` are the options that ``data`` was read with."""
        order = self.options.get("ordered") or used.ordered or True
        growth = Growth(data, data, order=order)
        for name, new in self.read(data, used):
            growth = growth.taking(new, name, force)
        return growth
