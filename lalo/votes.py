"""Crowd answers, one entry per label that somebody gave to a row."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Votes:
    """Parallel arrays of row index, class index, weight and annotator index (−1 if unnamed).

    An answer that names n classes is n entries of weight 1/n. ``names`` names the annotators.
    ``shape`` and indexing go by the data's ``n_rows``, so that scikit-learn can split the votes.
    """

    rows: NDArray
    classes: NDArray
    weights: NDArray
    annotators: NDArray
    names: tuple[str, ...] = ()
    n_rows: int = 0

    @property
    def shape(self) -> tuple[int]:
        return (max(self.n_rows, int(self.rows.max(initial=-1)) + 1),)

    def __getitem__(self, rows: Any) -> "Votes":
        return self.take(np.arange(self.shape[0])[rows])

    def counts(self, shape: tuple[int, int]) -> NDArray:
        """The votes for each class, rows × classes."""
        cells = self.rows.astype(np.int64) * shape[1] + self.classes
        return np.bincount(cells, self.weights, shape[0] * shape[1]).reshape(shape)

    def without(self, names: Collection[str]) -> "Votes":
        """The votes of all other annotators, who keep their indices."""
        if not names:
            return self
        keep = ~np.isin(self.annotators, [at for at, n in enumerate(self.names) if n in names])
        return Votes(
            self.rows[keep],
            self.classes[keep],
            self.weights[keep],
            self.annotators[keep],
            self.names,
            self.n_rows,
        )

    def take(self, rows: NDArray) -> "Votes":
        """The votes on these rows, renumbered in their order."""
        position = np.full(max(self.rows.max(initial=0), rows.max(initial=0)) + 1, -1)
        position[rows] = np.arange(len(rows))
        keep = position[self.rows] >= 0
        return replace(
            self,
            rows=position[self.rows[keep]],
            classes=self.classes[keep],
            weights=self.weights[keep],
            annotators=self.annotators[keep],
            n_rows=len(rows),
        )
