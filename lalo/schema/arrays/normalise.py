"""Bring less usual arrays into the two forms that are recognised: matrices and 0/1 masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats import limits
from lalo.formats.names import matching, suggests
from lalo.options import ReadOptions
from lalo.schema.arrays.matrices import is_binary, is_matrix, shape_of
from lalo.wording import Remarks, quote

MOSTLY_FILLED = 0.9  # lists of class numbers begin in the first column, bar some empty rows


def normalised(variables: dict[str, Any], options: ReadOptions, remarks: Remarks) -> dict[str, Any]:
    wanted = [name for name, role in options.roles.items() if role == "candidates"]
    chosen = [n for w in (*wanted, options.candidates) if w for n in matching(w, variables)]
    result = dict(variables)
    for name, value in variables.items():
        named = name in chosen if chosen else suggests(name.rpartition(".")[2], "candidates")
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
