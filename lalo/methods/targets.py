"""The three ways to give ``y`` to an estimator, brought to one form."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from lalo.errors import LaloError


def as_candidates(y: Any, n_rows: int, classes: NDArray | None = None) -> tuple[NDArray, NDArray]:
    """A boolean rows × classes matrix, and the classes.

    ``y`` is a candidate matrix, a sequence of label collections, or ordinary labels. With
    ``classes``, as when scoring, labels that are not among them match nothing.
    """
    if y is None:
        raise LaloError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, list | tuple):
        y = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if isinstance(y, np.ndarray) and y.ndim == 0:
        raise LaloError("y must hold one entry for each row of X.")
    if len(y) != n_rows:
        turned = getattr(y, "ndim", 1) == 2 and y.shape[1] == n_rows
        raise LaloError(
            f"X has {n_rows} rows, but y has {len(y)}."
            + " Transpose y: it must be rows × classes." * turned
        )
    if (matrix := _matrix(y)) is not None:
        if classes is not None and matrix.shape[1] != len(classes):
            raise LaloError(
                f"y has {matrix.shape[1]} columns, but the model has {len(classes)} classes."
            )
        mask, classes = matrix, np.arange(matrix.shape[1]) if classes is None else classes
    else:
        rows, labels = _entries(y)
        if classes is None:
            classes = np.unique(labels)
        position = {label: at for at, label in enumerate(classes.tolist())}
        cols = np.array([position.get(label, len(classes)) for label in labels.tolist()], dtype=int)
        mask = np.zeros((n_rows, len(classes) + 1), dtype=bool)
        mask[rows, cols] = True
        mask[~mask.any(axis=1)] = True
        return np.ascontiguousarray(mask[:, :-1]), classes
    if not mask.any():
        raise LaloError("y lists no candidate for any row.")
    mask[~mask.any(axis=1)] = True  # listing nothing rules nothing out
    return mask, classes


def _is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _matrix(y: Any) -> NDArray | None:
    """Equally long rows of 0/1 or ±1 are a matrix. Other nested lists are lists of labels."""
    if not isinstance(y, np.ndarray):
        if not all(
            isinstance(row, list | tuple | np.ndarray) and len(row) == len(y[0]) for row in y
        ):
            return None
        array, strict = np.array(y), False
    else:
        array, strict = y, y.dtype.kind in "biuf"
    if array.ndim != 2 or (array.shape[1] == 1 and array.dtype != bool) or array.dtype.kind in "US":
        return None
    ones = array == 1
    if (ones | (array == 0)).all() or (ones | (array == -1)).all():
        return ones
    if strict:
        raise LaloError(
            "A candidate matrix must hold only 0 and 1 (or −1 and 1). For lists of labels, pass "
            "a list of sets."
        )
    return None


def _entries(y: Any) -> tuple[NDArray, NDArray]:
    is_column = isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1
    if is_column or not any(map(_is_collection, y)):
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        return np.arange(len(labels)), labels
    sets = [list(row) if _is_collection(row) else [row] for row in y]
    flat = [label for row in sets for label in row]
    if not flat:
        raise LaloError("y lists no candidate for any row.")
    if len({isinstance(label, str) for label in flat}) > 1 or any(
        x is None or x != x for x in flat
    ):
        raise LaloError("The labels in y must be all text or all numbers, with none missing.")
    return np.repeat(np.arange(len(sets)), [len(row) for row in sets]), np.array(flat)
