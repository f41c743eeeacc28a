"""The data as the solver needs it, together with where it came from."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lalo.features.media.columns import Media
from lalo.features.preparation import Preparation
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, listing
from lalo.options import ReadOptions
from lalo.schema.classes import UNKNOWN, places
from lalo.schema.ids import group_numbers
from lalo.schema.report import Report, worded
from lalo.schema.schema import Schema
from lalo.votes import Votes


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows with candidate labels.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        The prepared features: finite, and not scaled.
    candidates : bool ndarray of shape (rows, classes)
        The classes that each row lists. Data that has only votes lists the voted classes.
    classes, ids : ndarray of str
        The names of the classes and of the rows, as typed.
    truth : int ndarray of shape (rows,), or None
        Class indices, −1 where unknown. For scoring only.
    votes : Votes or None
        Crowd answers, to pass to ``LALO.fit``.
    groups : int ndarray of shape (rows,), or None
        Each row's group, −1 for none, to pass to ``LALO.fit``.
    ordered : bool
        Whether ``classes`` stand in an order that means something.
    report : Report
        What the reader decided.
    preparation : Preparation
        ``preparation.transform(frame)`` gives X for new rows.
    media : Media or None
        The rows' pictures and clips, in ``media.columns``.
    """

    X: NDArray
    candidates: NDArray
    classes: NDArray
    ids: NDArray
    truth: NDArray | None
    table: Table
    preparation: Preparation
    votes: Votes | None = None
    name: str = "data"
    images: NDArray | None = None
    folds: tuple[tuple[NDArray, NDArray], ...] = ()
    holdout: tuple[NDArray, NDArray] | None = None
    schema: Schema = Schema()
    remarks: Remarks = field(default_factory=Remarks)
    media: Media | None = None
    is_reindexed: bool = False  # it came from a DataFrame whose index is not 0, 1, 2 and so on
    withheld: int = 0  # in a model, the rows that it was fitted on; one blank row stands for them

    def __post_init__(self) -> None:
        if self.votes is not None:
            object.__setattr__(self, "votes", replace(self.votes, n_rows=len(self.candidates)))

    @property
    def ordered(self) -> bool:
        return self.schema.ordered

    @property
    def id_name(self) -> str:
        return self.schema.id_name

    @cached_property
    def report(self) -> Report:
        return worded(self.schema, _with_remarks_on_candidates(self))

    @cached_property
    def groups(self) -> NDArray | None:
        return group_numbers(self.table, self.schema)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each id's row."""
        return {id: row for row, id in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.summary()}>"

    def require_rows(self) -> None:
        if self.withheld:
            raise LaloError(
                "This is a model without its data. It only labels new rows by their features "
                "(lalo predict). For anything else, such as weighing votes, open the project."
            )

    def summary(self) -> str:
        if self.withheld:
            return f"a model from {self.withheld:,} rows, without them"
        return (
            f"{len(self):,} rows, {self.X.shape[1]:,} features, {len(self.classes):,} classes, "
            f"{self.candidates.sum() / len(self):.2f} candidates a row"
        )

    def accuracy(self, labels: NDArray) -> float | None:
        """The share of right labels among the rows whose truth is known."""
        if self.truth is None or not (known := self.truth != UNKNOWN).any():
            return None
        return float((labels == self.truth)[known].mean())

    def mean_error(self, labels: NDArray) -> float | None:
        """For ordered classes, how far the labels lie from the truth, on average."""
        if not self.ordered or self.truth is None:
            return None
        known = (self.truth != UNKNOWN) & (labels < len(self.classes))  # a decision can add one
        at = places(self.classes)
        errors = np.abs(at[labels[known]] - at[self.truth[known]])
        return float(errors.mean()) if known.any() else None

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
            media=None if self.media is None else self.media.take(rows),
            folds=(),
            holdout=None,
        )

    def split(self, train: NDArray, test: NDArray) -> tuple["Dataset", "Dataset"]:
        """Two parts whose features are prepared from the training part alone."""
        first, second = self.take(train), self.take(test)
        options = ReadOptions(decimal=self.schema.decimal, date_order=self.schema.date_order)
        kinds = {step.column: step.kind for step in self.preparation.steps}
        plain, X = Preparation.fit_transform(first.table, kinds, options, Remarks())
        # A pretrained model learns nothing from the rows, so its vectors stay.
        fitted = replace(self.preparation, steps=plain.steps)
        first_blocks = [X, *fitted.embedded_in(first.X)]
        second_blocks = [plain.transform(second.table, options), *fitted.embedded_in(second.X)]
        return (
            replace(first, X=fitted.joined(first_blocks), preparation=fitted),
            replace(second, X=fitted.joined(second_blocks), preparation=fitted),
        )


def _with_remarks_on_candidates(data: Dataset) -> Remarks:
    """These follow the candidates, which can be generated after the file is read."""
    remarks = deepcopy(data.remarks)
    if (gaps := data.schema.gaps) is not None and not (data.votes and data.votes.beside_sets):
        remarks.warn(
            f"Empty candidates in {count(gaps.rows, 'row')} (first on {gaps.first}): any class is "
            "possible there."
        )
    is_settled = data.schema.generated is None and data.candidates.sum() == len(data)
    if is_settled and data.votes is not None and not data.votes.beside_sets:
        remarks.warn("No row's votes disagree, so only features can show a wrong label.")
    elif is_settled and data.votes is None:
        remarks.warn(
            "Every row has a single label, so the recommended mode looks for wrong ones. If there "
            "are candidates in another column, give it that role (--candidates). If they are in "
            "another file, add it as crowd votes (--votes). To experiment, generate false "
            "candidates (--generate)."
        )
    if data.ordered:
        remarks.note(f"The classes are ordered, from the lowest: {listing(data.classes, 12)}.")
    if (groups := data.groups) is not None:
        sizes = np.bincount(groups[groups >= 0], minlength=1)
        remarks.note(f"There are {count(int((sizes > 0).sum()), 'group')} of rows.")
        if sizes.max() < 2:
            remarks.warn("No two rows are in the same group. Check which column has that role.")
    if data.truth is not None:
        known = np.flatnonzero(data.truth != UNKNOWN)
        if len(known) < len(data):
            remarks.note(f"The truth is known for {len(known):,} of {len(data):,} rows.")
        if outside := int((~data.candidates[known, data.truth[known]]).sum()):
            remarks.note(
                f"The truth is outside the candidates in {count(outside, 'row')} "
                f"({outside / len(known):.0%})."
            )
    return remarks
