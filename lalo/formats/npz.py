"""NumPy's npy and npz: named arrays, and sparse matrices stored as their parts."""

import io
from typing import Any

import numpy as np
from scipy import sparse

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.source import NPY, open_zip


def read(data: bytes) -> dict[str, Any]:
    if data.startswith(NPY):
        return {"array": np.load(io.BytesIO(data), allow_pickle=False)}
    open_zip(data)  # checks the size
    try:
        variables = dict(np.load(io.BytesIO(data), allow_pickle=False))
    except ValueError as error:
        raise LaloError(
            "An array is damaged, or holds pickled objects, which can run code and are never "
            "opened. Save it as numbers or strings, such as a 0/1 matrix."
        ) from error
    # A sparse matrix is stored as its parts: X_data, X_indices, X_indptr and X_shape.
    for stem in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        if all(stem + part in variables for part in ("data", "indices", "shape")):
            *parts, shape = (
                variables.pop(stem + p) for p in ("data", "indices", "indptr", "shape")
            )
            by_column = "csc" in str(variables.pop(stem + "format", ""))
            build = sparse.csc_array if by_column else sparse.csr_array
            variables[stem.rstrip("_.") or "matrix"] = sound(build(tuple(parts), tuple(shape)))
    return variables


def sound(matrix: Any) -> sparse.csr_array:
    """A sparse matrix from a file. SciPy trusts its indices, and crashes on wrong ones."""
    height, width = matrix.shape
    limits.check("rows", height)
    if width > limits.LIMITS["rows"]:  # otherwise it may be rows, in a matrix that lies sideways
        limits.check("sparse columns", width)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # not checked above if it ends in 0
            raise ValueError("the parts of a sparse matrix do not fit")
    return sparse.csr_array(matrix)
