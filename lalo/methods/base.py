"""What every partial-label estimator here shares: input checks, prediction and scoring."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from lalo.messages import LaloError
from lalo.methods.memory import free_memory


def dense_features(estimator: BaseEstimator, X: Any, reset: bool) -> NDArray:
    X = validate_data(estimator, X, accept_sparse="csr", dtype=np.float64, reset=reset)
    if not sparse.issparse(X):
        return X
    if 32 * X.shape[0] * X.shape[1] > free_memory():
        raise LaloError(
            "This sparse matrix is too large to use as it is. Reduce it with TruncatedSVD."
        )
    return X.toarray()


class PartialLabelClassifier(ClassifierMixin, BaseEstimator):
    """A subclass provides ``fit`` and ``_scores``."""

    classes_: NDArray
    transduction_: NDArray

    def _scores(self, X: NDArray) -> NDArray:
        raise NotImplementedError

    def _fit_input(self, X: ArrayLike, y: Any) -> tuple[NDArray, NDArray]:
        features = dense_features(self, X, reset=True)
        candidates, self.classes_ = as_candidates(y, len(features))
        return features, candidates

    def _new_rows(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self, "transduction_")
        return dense_features(self, X, reset=False)

    def _class_scores(self, X: ArrayLike) -> NDArray:
        return self._scores(self._new_rows(X))

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Scores of shape (rows, classes). With two classes, the second's minus the first's."""
        scores = self._class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray:
        """The best class for each new row, among all classes."""
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of predictions among their rows' candidates: accuracy, for plain labels."""
        best = self._class_scores(X).argmax(axis=1)
        candidates, _ = as_candidates(y, len(best), self.classes_)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        return float(np.average(candidates[np.arange(len(best)), best], weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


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
        lists = list | tuple | np.ndarray
        if not all(isinstance(row, lists) and len(row) == len(y[0]) for row in y):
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
    is_mixed = len({isinstance(label, str) for label in flat}) > 1
    if is_mixed or any(label is None or label != label for label in flat):
        raise LaloError("The labels in y must be all text or all numbers, with none missing.")
    return np.repeat(np.arange(len(sets)), [len(row) for row in sets]), np.array(flat)
