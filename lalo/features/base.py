"""What an encoder is given, and what it must provide."""

from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd
from numpy.typing import NDArray

from lalo.features.media.columns import MediaColumn
from lalo.formats.table import Table
from lalo.options import ReadOptions
from lalo.wording import Remarks

# What an encoder learned. It is stored as it is, so it holds only JSON values and arrays, and its
# keys are part of the stored format.
State = dict[str, Any]


@dataclass(frozen=True)
class Feature:
    """One column to encode. ``decimal`` is the mark that the table's numbers prove, if any."""

    table: Table
    name: str
    options: ReadOptions
    remarks: Remarks
    decimal: str | None = None
    media: MediaColumn | None = None

    @property
    def cells(self) -> pd.Series:
        return self.table.text(self.name)


class Encoder(Protocol):
    """Turns one kind of column into finite numbers, rows × width."""

    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        """Learn from a column, and encode it."""

    def transform(self, feature: Feature, state: State) -> NDArray:
        """Encode new rows in the same way."""
