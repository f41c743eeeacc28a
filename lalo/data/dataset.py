"""The data as the solver needs it, together with where it came from."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from lalo.encoders.preparation import Preparation
from lalo.io.options import ReadOptions
from lalo.io.table import Table
from lalo.schema.report import Report
from lalo.votes import Votes

UNKNOWN = -1


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows with candidate labels.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        The prepared features: finite, and not scaled.
    candidates : bool ndarray of shape (rows, classes)
    classes, ids : ndarray of str
        The names of the classes and of the rows, as typed.
    truth : int ndarray of shape (rows,), or None
        Class indices, −1 where unknown. For scoring only.
    votes : Votes or None
        Crowd answers, to pass to ``LALO.fit``.
    report : Report
        What the reader decided.
    preparation : Preparation
        ``preparation.transform(frame)`` gives X for new rows.
    """

    X: NDArray
    candidates: NDArray
    classes: NDArray
    ids: NDArray
    truth: NDArray | None
    table: Table
    preparation: Preparation
    votes: Votes | None = None
    report: Report = field(default_factory=Report)
    name: str = "data"
    id_name: str = "row"
    images: NDArray | None = None
    folds: tuple[tuple[NDArray, NDArray], ...] = ()
    holdout: tuple[NDArray, NDArray] | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.summary()}>"

    def summary(self) -> str:
        return (
            f"{len(self):,} rows, {self.X.shape[1]:,} features, {len(self.classes):,} classes, "
            f"{self.candidates.sum() / len(self):.2f} candidates a row"
        )

    def accuracy(self, labels: NDArray) -> float | None:
        """The share of right labels among the rows whose truth is known."""
        if self.truth is None or not (known := self.truth != UNKNOWN).any():
            return None
        return float((labels == self.truth)[known].mean())

    def random_pick_accuracy(self) -> float | None:
        """The accuracy expected from picking one of each row's candidates at random."""
        if self.truth is None or not (known := np.flatnonzero(self.truth != UNKNOWN)).size:
            return None
        listed = self.candidates[known, self.truth[known]]
        return float((listed / self.candidates.sum(axis=1)[known]).mean())

    def take(self, rows: NDArray) -> "Dataset":
        return replace(
            self,
            X=self.X[rows],
            candidates=self.candidates[rows],
            ids=self.ids[rows],
            truth=None if self.truth is None else self.truth[rows],
            table=self.table.take(rows),
            votes=None if self.votes is None else self.votes.take(rows),
            images=None if self.images is None else self.images[rows],
            folds=(),
            holdout=None,
        )

    def split(self, train: NDArray, test: NDArray) -> tuple["Dataset", "Dataset"]:
        """Two parts whose features are prepared from the training part alone."""
        first, second = self.take(train), self.take(test)
        decided = {
            key: value
            for step in self.preparation.steps
            for key, value in step.state.items()
            if isinstance(value, str)
        }
        options = ReadOptions(decimal=decided.get("decimal"), date_order=decided.get("order"))
        fitted, X = Preparation.fit_transform(
            first.table, self.preparation.kinds, options, Report()
        )
        return (
            replace(first, X=X, preparation=fitted),
            replace(second, X=fitted.transform(second.table, options), preparation=fitted),
        )


def strings(values: object) -> NDArray:
    """An array of Python strings. NumPy's fixed-width text would pad, and drop trailing NULs."""
    return np.array(values, dtype=object)
