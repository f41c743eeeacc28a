"""What every partial-label estimator here shares: input checks, prediction and scoring."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from lalo.errors import LaloError
from lalo.methods.memory import free_memory
from lalo.methods.targets import as_candidates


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
