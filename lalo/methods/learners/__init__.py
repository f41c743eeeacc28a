"""Learners: models from the features to the classes, which can judge a row by the other rows."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray
from scipy import sparse

Matrix: TypeAlias = sparse.csr_array | NDArray


class Predictor(Protocol):
    """A fitted learner. Its state is plain numbers and arrays, so it is stored without pickle."""

    def predict(self, X: NDArray) -> NDArray:
        """Class scores for new rows."""

    def state(self) -> dict[str, Any]: ...


class Learner(Protocol):
    """It is made for the training rows' features, and can then be given any distributions P."""

    def held_out(self, P: Matrix) -> NDArray:
        """Each row's class scores from a model that was fitted without that row."""

    def fit(self, P: Matrix) -> Predictor: ...
