"""Recognise features, candidates and truth among named arrays, by shape and content.

Such files have no standard, so names only break ties. A tie that remains is a question.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.names import find, suggests
from lalo.formats.table import Table, cells_text
from lalo.options import ReadOptions, how_to_set
from lalo.schema.arrays.matrices import (
    as_mask,
    as_vector,
    find_folds,
    is_binary,
    is_matrix,
    shape_of,
    with_rows,
)
from lalo.schema.draft import Draft
from lalo.schema.report import kind_or_shape
from lalo.schema.schema import Column, Why
from lalo.wording import Remarks, count, listing, quote

# Of the way from the hits that chance gives to all hits. Crowds often miss the truth.
BEYOND_CHANCE = 0.35
MIN_LISTING = 0.5  # candidates list something in at least this share of the rows


class Signs(NamedTuple):
    """That a pair of variables is the features and the candidates, the weightiest first."""

    is_ambiguous: bool
    is_not_the_test_part: bool
    contains_a_truth: bool
    features_are_not_labels: bool
    named_as_candidates: bool
    not_named_as_features: bool
    named_as_features: bool
    n_rows: int
    is_not_square: bool


@dataclass(eq=False)
class Arrays:
    """``table`` holds the features and the ids. ``truth`` indexes ``classes``."""

    table: Table
    mask: NDArray
    classes: list[str]
    truth: NDArray | None = None
    holdout: tuple[Table, NDArray] | None = None
    folds: list[tuple[NDArray, NDArray]] = field(default_factory=list)


def _inside(inner: NDArray, outer: NDArray) -> bool:
    """Whether ``inner``'s labels are among ``outer``'s far more often than by chance."""
    chance = (inner.sum(axis=0) * outer.mean(axis=0)).sum() / max(inner.sum(), 1)
    return bool(
        (inner & outer).sum() / max(inner.sum(), 1) >= chance + BEYOND_CHANCE * (1 - chance) - 1e-9
    )


class Recogniser:
    def __init__(
        self, variables: dict[str, Any], roles: Draft, options: ReadOptions, remarks: Remarks
    ) -> None:
        self.variables, self.roles, self.remarks = variables, roles, remarks
        self.first_class = 1 if roles.layout.format == "MATLAB" else 0
        roles.begin((Column(name, shape=shape_of(v)) for name, v in variables.items()), options)
        self.flipped = find(options.transpose, variables) if options.transpose else []
        self.matrices = {name: value for name, value in variables.items() if is_matrix(value)}
        self.binary = [name for name, value in self.matrices.items() if is_binary(value)]

    def _options(self, role: str, possible: list[str]) -> list[str]:
        chosen = self.roles.named(role)
        return chosen or [name for name in possible if name in self.roles.free()]

    def _rows(self, name: str, n_rows: int) -> Any:
        return with_rows(self.matrices[name], n_rows, name in self.flipped)

    def _is_square(self, name: str) -> bool:
        return len(set(self.matrices[name].shape)) == 1

    def recognise(self) -> Arrays | None:
        """``None`` if no 0/1 matrix fits a matrix of features."""
        chosen = self._choose()
        if chosen is None or chosen[2].sum(axis=1).max() == 1:
            self._refuse_misfit(None if chosen is None else chosen[1])
        if chosen is None:
            return None
        features, name, mask = chosen
        n_rows, n_classes = mask.shape
        limits.check("classes", n_classes)
        self._claim(name, "candidates", Why.MASK)
        self._claim(features, "feature", Why.MATRIX)
        columns = {n: self._feature(n, n_rows) for n in self.roles.named("feature")}
        if self._is_square(features) or n_rows == n_classes:
            self.remarks.warn(
                "A square matrix does not show which way it lies. To turn one, set "
                f"{how_to_set('transpose')}."
            )
        columns |= {name: self._vector(name, n_rows) for name in self.roles.named("group")}
        found = Arrays(
            Table.of(columns | self._ids(n_rows), n_rows), mask, self._class_names(n_classes)
        )
        names = self._distinct_text(n_classes, ("class names",))  # for a truth given as text
        found.truth = self._truth(mask, found.classes if names is None else names[1].tolist())
        found.holdout = self._holdout(features, n_rows, n_classes)
        unused = {name: self.variables[name] for name in self.roles.free()}
        splits, found.folds = find_folds(unused, n_rows, self.first_class)
        self.roles.give(splits, "ignored", Why.SPLITS)
        self.roles.give(self.roles.free(), "ignored", Why.UNUSED)
        return found

    def _refuse_misfit(self, taken: str | None) -> None:
        """Ambiguous sets that fit no features must not give way to the truth, or to nothing."""
        named = [
            name
            for name in self._options("candidates", self.binary)
            if name in self.binary and suggests(name.rpartition(".")[2], "candidates")
        ]
        nothing_else = taken is None and len(self.matrices) == len(self.variables) and self.binary
        if nothing_else or (named and taken not in named):
            shapes = ", ".join(
                f"{quote(n)} {kind_or_shape(self.roles.columns[n])}" for n in self.matrices
            )
            raise LaloError(
                f"No matrix of features has as many rows as the candidates ({shapes}). Save both "
                "with one row, or one column, for each row of data."
            )

    def _is_answer(self, features: str, mask: NDArray) -> bool:
        """Whether a matrix is about the classes, and so cannot be the features."""
        same_shape = sorted(self.matrices[features].shape) == sorted(mask.shape)
        if mask.shape[1] > len(mask) and (same_shape or features in self.binary):
            return True  # two label matrices share their classes, which are not rows
        if not (same_shape and features in self.binary):
            return False
        other = self._oriented(features, len(mask))
        return any(
            inner.sum(axis=1).max() == 1 and _inside(inner, outer)
            for inner, outer in ((other, mask), (mask, other))
        )

    def _claim(self, name: str, role: str, why: Why) -> None:
        if name in self.roles.free():
            self.roles.give([name], role, why)

    def _feature(self, name: str, n_rows: int) -> Any:
        if name in self.matrices and n_rows in self.matrices[name].shape:
            return self._rows(name, n_rows)
        if (vector := as_vector(self.variables[name], n_rows)) is None:
            raise LaloError(
                f"The variable {quote(name)} does not have {n_rows:,} rows, so it cannot be a "
                "feature."
            )
        return cells_text(vector.tolist())

    def _choose(self) -> tuple[str, str, NDArray] | None:
        """The best pair of features and candidates, with the candidates as rows × classes."""
        scored = []
        for name in self._options("candidates", self.binary):
            if name not in self.binary:
                continue
            for features in self._options("feature", list(self.matrices)):
                if features == name or features not in self.matrices:
                    continue
                for n_rows in set(self.matrices[name].shape) & set(self.matrices[features].shape):
                    if (score := self._score(features, name, n_rows)) is not None:
                        scored.append((score, features, name, n_rows))
        if not scored:
            return None
        best = [entry for entry in scored if entry[0] == max(scored)[0]]
        for at, role, flag in (
            (2, "candidates", "--candidates NAME"),
            (1, "feature", "--role NAME=feature"),
        ):
            tied = sorted({str(entry[at]) for entry in best})
            if len(tied) > 1 and not self.roles.named(role):
                raise LaloError(
                    f"The variables {listing(tied)} fit equally well as the {role} matrix. Give "
                    f"one of them the role “{role}” ({flag})."
                )
        _, features, name, n_rows = best[0]
        return features, name, self._oriented(name, n_rows)

    def _oriented(self, name: str, n_rows: int) -> NDArray:
        return as_mask(self._rows(name, n_rows))

    def _score(self, features: str, name: str, n_rows: int) -> Signs | None:
        """How well a pair fits. ``None`` rules it out."""
        chosen = name in self.roles.named("candidates")
        width = sum(self.matrices[name].shape) - n_rows
        too_wide = width > limits.LIMITS["sparse columns"]
        if not chosen and (too_wide or n_rows * width > limits.LIMITS["values"]):
            return None
        mask = self._oriented(name, n_rows)
        if features not in self.roles.named("feature") and self._is_answer(features, mask):
            return None
        sizes = mask.sum(axis=1)
        others = [
            self._oriented(n, n_rows)
            for n in self.binary
            if n != name and sorted(self.matrices[n].shape) == sorted(mask.shape)
        ]
        is_fold = suggests(name, "fold") or any((other ^ mask).all() for other in others)
        if not chosen and (is_fold or (sizes > 0).mean() < MIN_LISTING):
            return None
        truths = [other for other in others if other.sum() < mask.sum()]
        truths += [t for n in self.variables if (t := self._one_hot(n, mask)) is not None]
        other_shape = sorted(self.matrices[features].shape) != sorted(mask.shape)
        return Signs(
            is_ambiguous=bool(sizes.max() > 1),
            is_not_the_test_part=not suggests(name, "test") and not suggests(features, "test"),
            contains_a_truth=any(_inside(truth, mask) for truth in truths),
            features_are_not_labels=features not in self.binary
            or (suggests(features, "features") and other_shape),
            named_as_candidates=suggests(name.rpartition(".")[2], "candidates"),
            not_named_as_features=not suggests(name, "features"),
            named_as_features=suggests(features, "features", "train"),
            n_rows=n_rows,
            is_not_square=not self._is_square(features),
        )

    def _one_hot(self, name: str, mask: NDArray) -> NDArray | None:
        """A vector of class numbers as a mask, counted from 0 or from 1, whichever fits better."""
        vector = as_vector(self.variables[name], len(mask))
        if vector is None or vector.dtype.kind not in "iuf":
            return None
        vector = np.nan_to_num(vector.astype(float), nan=-1)
        if (
            (vector != np.round(vector)).any()
            or vector.max() > mask.shape[1]
            or len(np.unique(vector)) < 2
        ):
            return None
        bases = [self.first_class, 1 - self.first_class]
        fitting = [
            vector[:, None] == np.arange(mask.shape[1]) + base
            for base in bases
            if vector.max() - base < mask.shape[1]
        ]
        return max(fitting, key=lambda truth: int((truth & mask).sum()), default=None)

    def _as_truth(self, name: str, mask: NDArray, classes: list[str]) -> NDArray | None:
        if name in self.binary and sorted(self.matrices[name].shape) == sorted(mask.shape):
            return self._oriented(name, len(mask))
        vector = as_vector(self.variables[name], len(mask))
        if vector is not None and vector.dtype.kind in "US":
            named = cells_text(vector.tolist()).to_numpy()[:, None] == np.array(
                classes, dtype=object
            )
            return named if named.any() else None
        return self._one_hot(name, mask)

    def _truth(self, mask: NDArray, classes: list[str]) -> NDArray | None:
        chosen = self.roles.named("truth")
        found = {}
        for name in self._options("truth", list(self.variables)):
            truth = self._as_truth(name, mask, classes)
            if chosen and truth is None:
                raise LaloError(
                    f"The variable {quote(name)} cannot be the truth: that needs one class for "
                    f"each of the {len(mask):,} rows. Choose another."
                )
            if truth is not None and (
                chosen
                or (
                    not suggests(name, "test", "fold")
                    and truth.sum() < mask.sum()
                    and _inside(truth, mask)
                )
            ):
                found[name] = truth
        names = [
            name for name in found if suggests(name.rpartition(".")[2], "truth", "label")
        ] or list(found)
        if not names:
            return None
        if any((found[name] != found[names[0]]).any() for name in names):
            raise LaloError(
                f"The variables {listing(names)} could each be the truth. Give one the role "
                "“truth” (--truth NAME)."
            )
        name, truth = names[0], found[names[0]]
        if several := int((truth.sum(axis=1) > 1).sum()):
            self.roles.give([name], "ignored", Why.MULTI_LABEL)
            self.remarks.warn(
                f"The truth in {quote(name)} is multi-label: {count(several, 'row')} have several "
                "true labels. LALO gives each row exactly one, so it does not suit this data, "
                "and no accuracy is shown."
            )
            return None
        self._claim(name, "truth", Why.INSIDE_CANDIDATES)
        return np.where(truth.any(axis=1), truth.argmax(axis=1), -1)

    def _distinct_text(
        self, length: int, meanings: tuple[str, ...]
    ) -> tuple[str, pd.Series] | None:
        for name in self.roles.free():
            vector = as_vector(self.variables[name], length)
            if vector is None or not (vector.dtype.kind in "US" or suggests(name, *meanings)):
                continue
            if (cells := cells_text(vector.tolist())).is_unique:
                return name, cells
        return None

    def _vector(self, name: str, n_rows: int) -> pd.Series:
        if (vector := as_vector(self.variables[name], n_rows)) is None:
            raise LaloError(
                f"The variable {quote(name)} cannot be the {self.roles.columns[name].role}: that "
                f"needs {n_rows:,} values."
            )
        return cells_text(vector.tolist())

    def _ids(self, n_rows: int) -> dict[str, pd.Series]:
        for name in self.roles.named("id"):
            return {name: self._vector(name, n_rows)}
        if (found := self._distinct_text(n_rows, ("id", "ids"))) is None:
            return {}
        self._claim(found[0], "id", Why.UNIQUE)
        return dict([found])

    def _class_names(self, n_classes: int) -> list[str]:
        """MATLAB's classes are always numbered. An npz file may name them."""
        if self.first_class == 0 and (found := self._distinct_text(n_classes, ("class names",))):
            self._claim(found[0], "ignored", Why.CLASS_NAMES)
            return found[1].tolist()
        return [str(at + self.first_class) for at in range(n_classes)]

    def _holdout(self, features: str, n_rows: int, n_classes: int) -> tuple[Table, NDArray] | None:
        """The test part of a file that comes already split."""
        width = self._rows(features, n_rows).shape[1]
        free = [name for name in self.roles.free() if name in self.matrices]
        for name in (
            n
            for n in free
            if width in self.matrices[n].shape and (n not in self.binary or features in self.binary)
        ):
            size = sum(self.matrices[name].shape) - width
            shape = np.ones((size, n_classes), dtype=bool)
            for other in (n for n in self.roles.free() if n != name):
                truth = self._as_truth(other, shape, [])
                if (
                    truth is not None
                    and (truth.sum(axis=1) == 1).all()
                    and len(self.roles.named("feature")) == 1
                ):
                    self.roles.give([name, other], "ignored", Why.TEST_PART)
                    self.remarks.note(
                        f"The file is already split. The {size:,} test rows in {quote(name)} are "
                        "used only to compare methods."
                    )
                    return Table.of({features: self._rows(name, size)}, size), truth.argmax(axis=1)
        return None
