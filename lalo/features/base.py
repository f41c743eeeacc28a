"""What an encoder is given, and what it learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lalo.formats.table import Table
from lalo.messages import Remarks
from lalo.options import ReadOptions

# What an encoder learned. It is stored as it is, so it holds only JSON values and arrays, and its
# keys are part of the stored format.
State = dict[str, Any]
JOINT = "joint"  # the pooling by which an image–text model puts both kinds into one space


@dataclass(frozen=True, eq=False)
class FittedColumn:
    """One column, and what its encoder learned."""

    column: str
    kind: str
    state: State


@dataclass(frozen=True)
class Feature:
    """One column to encode. ``decimal`` is the mark that the table's numbers prove, if any."""

    table: Table
    name: str
    options: ReadOptions
    remarks: Remarks
    decimal: str | None = None

    @property
    def cells(self) -> pd.Series:
        return self.table.text(self.name)


@dataclass(frozen=True)
class Recipe:
    """All that decides a pretrained model's vectors, beside the model and a row's own content.

    It is stored, so that later rows are encoded like the first. Each default is the way of the
    projects that do not store that field.
    """

    backgrounds: Sequence[int] = (255,)  # behind transparent pictures
    levels: Sequence[float] | None = None  # black and white in 16-bit pictures
    rate: int = 0  # the clips' highest sample rate
    pooling: str | None = None  # of a text's tokens, or JOINT
