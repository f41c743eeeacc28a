"""What a named array can stand for: a matrix, a 0/1 mask, a vector, or a table's column."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats import limits
from lalo.formats.names import given, suggests
from lalo.formats.table import Table, cell_text, cells_text
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.options import ReadOptions

MOSTLY_FILLED = 0.9  # lists of class numbers begin in the first column, bar some empty rows
MAX_FOLDS = 100


def is_matrix(value: Any) -> bool:
    shape = shape_of(value)
    return len(shape) == 2 and min(shape) > 1 and value.dtype.kind in "biuf"


def is_binary(value: Any) -> bool:
    entries = value.data if sparse.issparse(value) else value
    ones = entries == 1
    return bool(ones.any() and ((ones | (entries == 0)).all() or (ones | (entries == -1)).all()))


def is_named(name: str, *meanings: str) -> bool:
    """Whether a variable's name suggests one of these, with or without its struct's name."""
    return suggests(name, *meanings) or suggests(name.rpartition(".")[2], *meanings)


def by_rows(variables: dict[str, Any], n_rows: int, turned: Sequence[str] = ()) -> dict[str, Any]:
    """The variables that have so many rows: matrices with their rows first, and flat vectors."""
    columns = {}
    for name, value in variables.items():
        if n_rows not in (shape := shape_of(value)):
            continue
        if is_matrix(value):
            is_sideways = name in turned if shape[0] == shape[1] else shape[0] != n_rows
            columns[name] = value.T if is_sideways else value
        elif isinstance(value, list) and all(cell.size == 1 for cell in value):
            columns[name] = np.array([cell.item() for cell in value])
        elif isinstance(value, list):
            columns[name] = np.array([cell_text(cell.ravel()) for cell in value], dtype=object)
        elif math.prod(shape) == n_rows and value.dtype.kind in "biufUS":
            columns[name] = (value.toarray() if sparse.issparse(value) else value).ravel()
    return columns


def as_column(value: Any) -> Any:
    """One of the values from ``by_rows``, as a table holds it."""
    if value.ndim == 1:
        return cells_text(value.tolist())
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
    lengths = [math.prod(shape_of(value)) for value in variables.values()]
    n_rows = sum(shape) - width if width else max(shape, key=lengths.count)
    columns = by_rows(variables, n_rows)
    return Table.of({name: as_column(value) for name, value in columns.items()}, n_rows)


def normalised(variables: dict[str, Any], options: ReadOptions, remarks: Remarks) -> dict[str, Any]:
    chosen = given(options, "candidates", variables)
    result = dict(variables)
    for name, value in variables.items():
        named = name in chosen if chosen else is_named(name, "candidates")
        if named and is_matrix(value) and not is_binary(value):
            result[name] = _as_mask(name, value, remarks)
        elif _is_stack(value):
            others = [other for other in variables.values() if other is not value]
            result[name] = _flattened(value, others)
    return result


def _is_stack(value: Any) -> bool:
    is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size
    return bool(is_numeric and value.ndim > 2 and not is_binary(value))


def _flattened(stack: NDArray, others: list[Any]) -> NDArray:
    """One row per image. Python stacks them along the first axis, and MATLAB along the last."""
    sizes = {n for v in others for n in shape_of(v)}
    axis = max((0, -1), key=lambda at: (stack.shape[at] in sizes, stack.shape[at]))
    return np.moveaxis(stack, axis, 0).reshape(stack.shape[axis], -1)


def _as_mask(name: str, value: Any, remarks: Remarks) -> Any:
    """Candidates given as class numbers with padding, or as shares or counts per class."""
    limits.check("values", value.shape[0] * value.shape[1])
    dense = value.toarray() if sparse.issparse(value) else value
    rows = np.nan_to_num(dense if len(dense) >= dense.shape[1] else dense.T, nan=-1)
    # 0 is a class if something else pads, or if rows begin with it. Otherwise 0 pads.
    first = int(not (rows[:, 0] == 0).any() and (rows.min() == 0 or not (rows == 0).any()))
    filled, ordered = rows >= first, np.sort(rows, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= first)
    packed = filled[:, 0].mean() > MOSTLY_FILLED and not (filled[:, 1:] & ~filled[:, :-1]).any()
    if packed and not repeats.any() and (rows == np.round(rows)).all():
        limits.check("classes", rows.max())
        limits.check("values", len(rows) * rows.max())
        mask = np.zeros((len(rows), int(rows.max()) + 1 - first), dtype=bool)
        mask[np.nonzero(filled)[0], rows[filled].astype(int) - first] = True
        remarks.note(f"{quote(name)} was read as lists of class numbers, from {first}.")
        return mask
    remarks.note(f"In {quote(name)}, every value above 0 was read as a candidate.")
    return dense > 0


def find_folds(
    variables: dict[str, Any], n_rows: int, first_row: int
) -> tuple[list[str], list[tuple[NDArray, NDArray]]]:
    """Two variables of masks, or of row numbers, that divide the rows, and their splits."""
    parts = {name: _row_sets(value, n_rows, first_row) for name, value in variables.items()}
    for train, test in permutations(filter(parts.get, parts), 2):
        first, second = parts[train], parts[test]
        larger = sum(map(len, first)) > sum(map(len, second)) and not suggests(train, "test")
        if len(first) == len(second) and (suggests(train, "train") or larger):
            folds = list(zip(first, second, strict=True))
            if all(len(a) and len(b) and not np.intersect1d(a, b).size for a, b in folds):
                return [train, test], folds
    return [], []


def _row_sets(value: Any, n_rows: int, first_row: int) -> list[NDArray]:
    if is_matrix(value) and n_rows in value.shape and is_binary(value):
        masks = as_mask(value.T if value.shape[0] == n_rows else value)
        return [np.flatnonzero(mask) for mask in masks[:MAX_FOLDS]]
    sets = []
    for cell in value[:MAX_FOLDS] if isinstance(value, list) else []:
        flat = cell.ravel()
        if flat.dtype.kind not in "biuf" or flat.size < 2:
            return []
        if flat.size == n_rows and is_binary(flat):
            sets.append(np.flatnonzero(flat > 0))
        elif flat.min() >= first_row and flat.max() < n_rows + first_row:
            sets.append(flat.astype(int) - first_row)
        else:
            return []
    return sets
