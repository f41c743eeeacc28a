"""Columns that hold a row of numbers in each cell, such as embeddings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.features.tabular import filled, medians
from lalo.formats import limits
from lalo.formats.vectors import parse_vectors
from lalo.wording import count, quote

MAX_DENSE_WIDTH = 2_000  # a wider sparse matrix would be mostly zeros in memory
SPARSE_COMPONENTS = 256
MAX_FIT_ROWS = 50_000  # more rows hardly move the leading directions
# Few rows support few directions: the rest would be noise, which scaling then blows up.
ROWS_PER_COMPONENT, MIN_COMPONENTS = 15, 8


class VectorEncoder:
    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        values = self._parse(feature)
        state: State = {"width": values.shape[1]}
        if sparse.issparse(values) and values.shape[1] > MAX_DENSE_WIDTH:
            limits.check("sparse columns", values.shape[1])
            feature.remarks.note(
                f"The {values.shape[1]:,} sparse columns of {quote(feature.name)} were reduced "
                "by SVD."
            )
            values = _finite(values)
            state["components"] = components(values, SPARSE_COMPONENTS)
            return state, values @ state["components"].T
        values = _dense(values)
        if gaps := (~np.isfinite(values)).sum():
            feature.remarks.note(
                f"{quote(feature.name)}: {count(gaps, 'missing or infinite value')}, imputed with "
                "the medians."
            )
        state["fill"] = medians(values)
        return state, filled(values, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        values = self._parse(feature)
        if values.shape[1] != state["width"]:
            raise LaloError(
                f"{quote(feature.name)} has {values.shape[1]} numbers to a row, but the model was "
                f"fitted on {state['width']}. Use the same features."
            )
        if "components" in state:
            return _finite(values) @ state["components"].T
        return filled(_dense(values), state)

    def _parse(self, feature: Feature) -> Any:
        if feature.table.is_matrix(feature.name):
            return feature.table.columns[feature.name]
        return parse_vectors(feature.table, feature.name)


def components(matrix: sparse.csr_array, most: int) -> NDArray:
    """The leading right singular vectors, one to a row."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, matrix.shape[0] // MAX_FIT_ROWS)]
    supported = max(MIN_COMPONENTS, sample.shape[0] // ROWS_PER_COMPONENT)
    rank = min(most, supported, *sample.shape)
    _, sizes, directions = randomized_svd(sample, rank, n_iter=5, random_state=0)
    return directions[sizes > 1e-6 * sizes[0]].astype(np.float32)


def _dense(values: Any) -> NDArray:
    if not sparse.issparse(values):
        return values
    limits.check_shape(*values.shape)
    return values.toarray()


def _finite(values: Any) -> sparse.csr_array:
    matrix = sparse.csr_array(values, dtype=float, copy=True)
    matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix
