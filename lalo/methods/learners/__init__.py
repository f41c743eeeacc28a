"""Learners: models from the features to the classes, which can judge a row by the other rows."""

from typing import Protocol, TypeAlias

from numpy.typing import NDArray
from scipy import sparse

Matrix: TypeAlias = sparse.csr_array | NDArray


class Predictor(Protocol):
    """A fitted learner. It is a dataclass whose fields' names are part of the stored format."""

    def predict(self, X: NDArray) -> NDArray:
        """Class scores for new rows."""
