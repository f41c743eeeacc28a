"""What a named array can stand for: a matrix, a 0/1 mask, a vector, or a table's column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.table import Table, cell_text, cells_text
from lalo.wording import listing


def is_matrix(value: Any) -> bool:
    return (
        not isinstance(value, list)
        and value.ndim == 2
        and min(value.shape) > 1
        and value.dtype.kind in "biuf"
    )


def is_binary(value: Any) -> bool:
    entries = value.data if sparse.issparse(value) else value
    ones = entries == 1
    return bool(ones.any() and ((ones | (entries == 0)).all() or (ones | (entries == -1)).all()))


def as_vector(value: Any, length: int | None = None) -> NDArray | None:
    """A variable as a flat array, if it is a vector (of that length) or a cell array of scalars."""
    if isinstance(value, list):
        if not value or any(cell.size != 1 for cell in value):
            return None
        value = np.array([cell.item() for cell in value])
    sizes = [size for size in value.shape if size != 1]
    if len(sizes) != 1 or not sizes[0] or length not in (None, sizes[0]):
        return None
    flat = (value.toarray() if sparse.issparse(value) else value).ravel()
    return flat if flat.dtype.kind in "biufUS" else None


def with_rows(value: Any, n_rows: int, flip: bool = False) -> Any:
    flipped = flip if value.shape[0] == value.shape[1] else value.shape[0] != n_rows
    value = value.T if flipped else value
    return sparse.csr_array(value) if sparse.issparse(value) else value


def as_mask(value: Any) -> NDArray:
    limits.check("values", value.shape[0] * value.shape[1])
    return (value > 0).toarray() if sparse.issparse(value) else np.ascontiguousarray(value > 0)


def shape_of(value: Any) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, list) else tuple(map(int, value.shape))


def as_table(variables: dict[str, Any], width: int | None = None) -> Table:
    """Variables that share their number of rows, as columns. ``width`` picks the features' side."""
    matrices = [value for value in variables.values() if is_matrix(value)]
    fitting = [value for value in matrices if width in value.shape] if width else matrices
    if not fitting:
        wanted = f" with {width} columns" if width else ""
        raise LaloError(
            f"None of the variables ({listing(variables)}) is a matrix of features{wanted}. Save "
            "one with a row for each row of data."
        )
    shape = max(fitting, key=lambda value: value.shape[0] * value.shape[1]).shape
    lengths = [
        len(v) if isinstance(v, list) else v.shape[0] * v.shape[-1] if v.ndim == 2 else v.size
        for v in variables.values()
    ]
    n_rows = sum(shape) - width if width else max(shape, key=lengths.count)
    columns: dict[str, Any] = {}
    for name, value in variables.items():
        if is_matrix(value):
            if n_rows in value.shape:
                columns[name] = with_rows(value, n_rows)
        elif (vector := as_vector(value, n_rows)) is not None:
            columns[name] = cells_text(vector.tolist())
        elif isinstance(value, list) and len(value) == n_rows:
            columns[name] = cells_text(cell_text(cell.ravel()) for cell in value)
    return Table.of(columns, n_rows)
