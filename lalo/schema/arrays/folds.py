"""A file's own train and test splits, among its named arrays."""

from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.formats.names import suggests
from lalo.schema.arrays.matrices import as_mask, is_binary, is_matrix, with_rows

MAX_FOLDS = 100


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
        return [np.flatnonzero(mask) for mask in as_mask(with_rows(value, n_rows)).T[:MAX_FOLDS]]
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
