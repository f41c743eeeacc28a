"""Columns that hold a row of numbers in each cell, such as embeddings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.features.tabular import filled, medians
from lalo.formats import limits
from lalo.formats.table import Table
from lalo.formats.vectors import parse_vectors
from lalo.wording import count, quote

MAX_DENSE_WIDTH = 2_000  # a wider sparse matrix would be mostly zeros in memory
SPARSE_COMPONENTS = 256
MAX_FIT_ROWS = 50_000  # more rows hardly move the leading directions
# Few rows support few directions: the rest would be noise, which scaling then blows up.
ROWS_PER_COMPONENT, MIN_COMPONENTS = 15, 8


def encode_vectors(feature: Feature, state: State) -> tuple[State, NDArray]:
    values, name = matrix_in(feature.table, feature.name), quote(feature.name)
    width = values.shape[1]
    if state and width != state["width"]:
        raise LaloError(
            f"{name} has {width} numbers to a row, but the model was fitted on {state['width']}. "
            "Use the same features."
        )
    if not state and sparse.issparse(values) and width > MAX_DENSE_WIDTH:
        limits.check("sparse columns", width)
        feature.remarks.note(f"The {width:,} sparse columns of {name} were reduced by SVD.")
        state = {"width": width, "components": components(_finite(values), SPARSE_COMPONENTS)}
    if "components" in state:
        return state, _finite(values) @ state["components"].T
    if sparse.issparse(values):
        limits.check_shape(*values.shape)
        values = values.toarray()
    if gaps := (~np.isfinite(values)).sum():
        feature.remarks.note(
            f"{name}: {count(gaps, 'missing or infinite value')}, imputed with the medians."
        )
    state = state or {"width": width, "fill": medians(values)}
    return state, filled(values, state)


def matrix_in(table: Table, name: str) -> Any:
    return table.columns[name] if table.is_matrix(name) else parse_vectors(table, name)


def components(matrix: sparse.csr_array, most: int) -> NDArray:
    """The leading right singular vectors, one to a row."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, matrix.shape[0] // MAX_FIT_ROWS)]
    supported = max(MIN_COMPONENTS, sample.shape[0] // ROWS_PER_COMPONENT)
    rank = min(most, supported, *sample.shape)
    _, sizes, directions = randomized_svd(sample, rank, n_iter=5, random_state=0)
    return directions[sizes > 1e-6 * sizes[0]].astype(np.float32)


def _finite(values: Any) -> sparse.csr_array:
    matrix = sparse.csr_array(values, dtype=float, copy=True)
    matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix
