"""Recognise features, candidates and truth among named arrays, by shape and content.

Such files have no standard, so names only break ties. A tie that remains is a question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.formats import limits
from lalo.formats.names import find
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, listing, quote
from lalo.options import ReadOptions, how_to_set
from lalo.schema.arrays import matrices
from lalo.schema.arrays.matrices import as_column, as_mask, by_rows, is_named
from lalo.schema.draft import Draft
from lalo.schema.report import kind_or_shape
from lalo.schema.schema import Column, Why

# Of the way from the hits that chance gives to all hits. Crowds often miss the truth.
BEYOND_CHANCE = 0.35
MIN_LISTING = 0.5  # candidates list something in at least this share of the rows


@dataclass(frozen=True, eq=False)
class Arrays:
    """``table`` holds the features and the ids. ``truth`` indexes ``classes``."""

    table: Table
    mask: NDArray
    classes: list[str]
    truth: NDArray | None
    holdout: tuple[Table, NDArray] | None
    folds: list[tuple[NDArray, NDArray]]


def _inside(inner: NDArray, outer: NDArray) -> bool:
    """Whether ``inner``'s labels are among ``outer``'s far more often than by chance."""
    n_labels = max(inner.sum(), 1)
    chance = (inner.sum(axis=0) * outer.mean(axis=0)).sum() / n_labels
    hits = (inner & outer).sum() / n_labels
    return bool(hits >= chance + BEYOND_CHANCE * (1 - chance) - 1e-9)


class Recogniser:
    def __init__(
        self, variables: dict[str, Any], roles: Draft, options: ReadOptions, remarks: Remarks
    ) -> None:
        self.variables, self.roles, self.remarks = variables, roles, remarks
        self.first_class = 1 if roles.layout.format == "MATLAB" else 0
        columns = (Column(name, shape=matrices.shape_of(v)) for name, v in variables.items())
        roles.begin(columns, options)
        self.turned = find(options.transpose, variables) if options.transpose else []
        self.matrices = [name for name, value in variables.items() if matrices.is_matrix(value)]
        self.binary = [name for name in self.matrices if matrices.is_binary(variables[name])]

    def recognise(self) -> Arrays | None:
        """``None`` if no 0/1 matrix fits a matrix of features."""
        if (pair := self._best_pair()) is None:
            self._refuse_misfit(None)
            return None
        features, candidates, n_rows = pair
        columns = by_rows(self.variables, n_rows, self.turned)
        mask, width = as_mask(columns[candidates]), columns[features].shape[1]
        if mask.sum(axis=1).max() < 2:
            self._refuse_misfit(candidates)
        limits.check("classes", mask.shape[1])
        self.roles.settle([Column(candidates, "candidates", Why.MASK)])
        self.roles.settle([Column(features, "feature", Why.MATRIX)])
        if n_rows in (width, mask.shape[1]):
            self.remarks.warn(
                "A square matrix does not show which way it lies. To turn one, set "
                f"{how_to_set('transpose')}."
            )
        table = self._table(columns, n_rows)
        # MATLAB's classes are always numbered, but its truth may be given by their names.
        classes = names = [str(at + self.first_class) for at in range(mask.shape[1])]
        by_class = by_rows(self.variables, mask.shape[1])
        if named := self._distinct(by_class, "class names"):
            names = as_column(by_class[named]).tolist()
            if self.first_class == 0:
                classes = names
                self.roles.give([named], "ignored", Why.CLASS_NAMES)
        truth = self._truth(columns, mask, names)
        holdout = self._holdout(features, width, mask.shape[1])
        unused = {name: self.variables[name] for name in self.roles.free()}
        splits, folds = matrices.find_folds(unused, n_rows, self.first_class)
        self.roles.give(splits, "ignored", Why.SPLITS)
        self.roles.give(self.roles.free(), "ignored", Why.UNUSED)
        return Arrays(table, mask, classes, truth, holdout, folds)

    def _options(self, role: str, possible: list[str]) -> list[str]:
        """Those of ``possible`` that the user gave this role, or else those without a role."""
        return [name for name in self.roles.named(role) or self.roles.free() if name in possible]

    def _best_pair(self) -> tuple[str, str, int] | None:
        """The features, the candidates, and their number of rows."""
        options = self._options("candidates", self.binary)
        pairs = {}
        for n_rows in {size for name in options for size in self.variables[name].shape}:
            columns = by_rows(self.variables, n_rows, self.turned)
            for features, name in product(self._options("feature", self.matrices), options):
                fits = features != name and features in columns and name in columns
                if fits and (signs := self._signs(features, name, columns)):
                    pairs[features, name, n_rows] = signs
        strongest = max(pairs.values(), default=None)
        best = [pair for pair, signs in pairs.items() if signs == strongest]
        for role, flag, names in (
            ("candidates", "--candidates NAME", {name for _, name, _ in best}),
            ("feature", "--role NAME=feature", {name for name, _, _ in best}),
        ):
            if len(names) > 1 and not self.roles.named(role):
                raise LaloError(
                    f"The variables {listing(sorted(names))} fit equally well as the {role} "
                    f"matrix. Give one of them the role “{role}” ({flag})."
                )
        return max(best, default=None)

    def _refuse_misfit(self, taken: str | None) -> None:
        """Ambiguous sets that fit no features must not give way to the truth, or to nothing."""
        named = [n for n in self._options("candidates", self.binary) if is_named(n, "candidates")]
        nothing_else = taken is None and len(self.matrices) == len(self.variables) and self.binary
        if nothing_else or (named and taken not in named):
            shapes = (f"{quote(n)} {kind_or_shape(self.roles.columns[n])}" for n in self.matrices)
            raise LaloError(
                f"No matrix of features has as many rows as the candidates ({', '.join(shapes)}). "
                "Save both with one row, or one column, for each row of data."
            )

    def _signs(self, features: str, name: str, columns: dict[str, Any]) -> tuple | None:
        """The signs that a pair fits, the weightiest first. ``None`` rules it out."""
        n_rows, width = columns[name].shape
        chosen = name in self.roles.named("candidates")
        too_wide = width > limits.LIMITS["sparse columns"]
        if not chosen and (too_wide or n_rows * width > limits.LIMITS["values"]):
            return None
        mask = as_mask(columns[name])
        labels = {n: self._labels(n, value, mask) for n, value in columns.items() if n != name}
        others = [other for other in labels.values() if other is not None]
        sizes = mask.sum(axis=1)
        is_fold = is_named(name, "fold") or any((other ^ mask).all() for other in others)
        if not chosen and (is_fold or (sizes > 0).mean() < MIN_LISTING):
            return None
        same_shape = columns[features].shape == mask.shape
        if features not in self.roles.named("feature"):
            if width > n_rows and (same_shape or features in self.binary):
                return None  # two label matrices share their classes, which are not rows
            if (other := labels[features]) is not None:
                inner, outer = sorted((other, mask), key=np.count_nonzero)
                if inner.sum(axis=1).max() == 1 and _inside(inner, outer):
                    return None  # the one is the truth of the other
        return (
            sizes.max() > 1,  # the candidates are ambiguous
            not is_named(name, "test") and not is_named(features, "test"),
            any(truth.sum() < mask.sum() and _inside(truth, mask) for truth in others),
            features not in self.binary or (is_named(features, "features") and not same_shape),
            is_named(name, "candidates"),
            not is_named(name, "features"),
            is_named(features, "features", "train"),
            n_rows,
            columns[features].shape[1] != n_rows,  # a square may hold distances between the rows
        )

    def _labels(
        self, name: str, value: Any, mask: NDArray, classes: Sequence[str] = ()
    ) -> NDArray | None:
        """A variable in the form of ``mask``, if it can be labels of the same classes."""
        if value.ndim == 2:
            return as_mask(value) if name in self.binary and value.shape == mask.shape else None
        if value.dtype.kind in "US":
            named = as_column(value).to_numpy()[:, None] == np.array(classes, dtype=object)
            return named if named.any() else None
        if value.dtype.kind not in "iuf":
            return None
        numbers = np.nan_to_num(value.astype(float), nan=-1)
        if (numbers != np.round(numbers)).any() or len(np.unique(numbers)) < 2:
            return None
        readings = [  # counted from 0 or from 1
            numbers[:, None] == np.arange(mask.shape[1]) + first
            for first in (self.first_class, 1 - self.first_class)
            if numbers.max() - first < mask.shape[1]
        ]
        return max(readings, key=lambda labels: int((labels & mask).sum()), default=None)

    def _truth(self, columns: dict[str, Any], mask: NDArray, classes: list[str]) -> NDArray | None:
        chosen = self.roles.named("truth")
        found = {}
        for name in self._options("truth", list(columns)):
            if (labels := self._labels(name, columns[name], mask, classes)) is None:
                continue
            is_inside = labels.sum() < mask.sum() and _inside(labels, mask)
            if chosen or (is_inside and not is_named(name, "test", "fold")):
                found[name] = labels
        if chosen and not found:
            raise LaloError(
                f"The variable {quote(chosen[0])} cannot be the truth: that needs one class for "
                f"each of the {len(mask):,} rows. Choose another."
            )
        if not found:
            return None
        names = [name for name in found if is_named(name, "truth", "label")] or list(found)
        name, truth = names[0], found[names[0]]
        if any((found[other] != truth).any() for other in names):
            raise LaloError(
                f"The variables {listing(names)} could each be the truth. Give one the role "
                "“truth” (--truth NAME)."
            )
        if several := int((truth.sum(axis=1) > 1).sum()):
            self.roles.give([name], "ignored", Why.MULTI_LABEL)
            self.remarks.warn(
                f"The truth in {quote(name)} is multi-label: {count(several, 'row')} have several "
                "true labels. LALO gives each row exactly one, so it does not suit this data, "
                "and no accuracy is shown."
            )
            return None
        self.roles.settle([Column(name, "truth", Why.INSIDE_CANDIDATES)])
        return np.where(truth.any(axis=1), truth.argmax(axis=1), -1)

    def _distinct(self, columns: dict[str, Any], *meanings: str) -> str | None:
        """A free vector without repeats, which is text or has a name with one of these meanings."""
        for name in self.roles.free():
            if name in columns and columns[name].ndim == 1:
                is_likely = columns[name].dtype.kind in "US" or is_named(name, *meanings)
                if is_likely and as_column(columns[name]).is_unique:
                    return name
        return None

    def _table(self, columns: dict[str, Any], n_rows: int) -> Table:
        if not self.roles.named("id") and (ids := self._distinct(columns, "id", "ids")):
            self.roles.give([ids], "id", Why.UNIQUE)
        names = self.roles.named("feature", "group", "id")
        for name in names:
            role = self.roles.columns[name].role
            if name not in columns or (role != "feature" and name in self.matrices):
                raise LaloError(
                    f"The variable {quote(name)} cannot have the role “{role}”: that needs a "
                    f"value for each of the {n_rows:,} rows."
                )
        return Table.of({name: as_column(columns[name]) for name in names}, n_rows)

    def _holdout(self, features: str, width: int, n_classes: int) -> tuple[Table, NDArray] | None:
        """The test part of a file that comes already split."""
        free = {name: self.variables[name] for name in self.roles.free()}
        for name, value in free.items() if len(self.roles.named("feature")) == 1 else ():
            is_alike = name not in self.binary or features in self.binary
            if not (name in self.matrices and width in value.shape and is_alike):
                continue
            size = sum(value.shape) - width
            columns = by_rows(free, size, self.turned)
            table = Table.of({features: as_column(columns.pop(name))}, size)
            for other, labels in columns.items():
                truth = self._labels(other, labels, np.ones((size, n_classes), dtype=bool))
                if truth is not None and (truth.sum(axis=1) == 1).all():
                    self.roles.give([name, other], "ignored", Why.TEST_PART)
                    return table, truth.argmax(axis=1)
        return None
