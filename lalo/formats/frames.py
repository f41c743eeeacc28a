"""DataFrames, and what a typed column becomes: numbers, text, a matrix, several columns or none."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lalo.formats import limits
from lalo.formats.names import suggests
from lalo.formats.table import LABEL_KEYS, Table, annotators_of, cells_text, header_names
from lalo.messages import Remarks, quote

LONGEST_LABEL_LIST = 15  # rows that all list more whole numbers than this are embeddings
LABEL_HINTS = ("candidates", "maybe candidates", "label", "truth", "annotator")
LISTS = (list, tuple, np.ndarray)


def read_frame(frame: pd.DataFrame, remarks: Remarks | None = None) -> Table:
    limits.check_shape(*frame.shape)
    remarks = remarks or Remarks()
    index = frame.index
    if any(index.names) or (index.dtype.kind not in "iu" and index.is_unique):
        is_copy = set(index.names) <= set(frame.columns)
        frame = frame.reset_index(drop=is_copy, allow_duplicates=True)
    fields = [
        field
        for at, name in enumerate(header_names(frame.columns))
        for field in _fields(name, frame.iloc[:, at].reset_index(drop=True))
    ]
    columns, blobs = {}, {}
    for name, (_, values) in zip(header_names(name for name, _ in fields), fields, strict=True):
        if values.dtype != object:
            columns[name] = _plain(values)
        elif (matrix := _matrix(name, values)) is not None:
            columns[name] = matrix
        elif any(map(_is_binary, values)):
            if all(isinstance(cell, bytes) for cell in values.dropna()):
                blobs[name] = values.where(values.notna(), None)
            else:
                remarks.warn(f"Left out {quote(name)}, whose binary data is not one file to a row.")
        elif any(map(_is_nested, values)) and not suggests(name, *LABEL_HINTS):
            remarks.warn(f"Left out {quote(name)}, whose nested lists do not form a vector.")
        else:
            columns[name] = _plain(values)
    return replace(Table.of(columns, len(frame)), blobs=blobs)


def is_reindexed(source: object, n_rows: int) -> bool:
    """Whether pandas would misalign this frame with a table of its rows, indexed 0, 1, 2 and on."""
    if not isinstance(source, pd.DataFrame) or len(source) != n_rows:
        return False
    return not source.index.equals(pd.RangeIndex(n_rows))


def _fields(name: str, values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    """A column, or the fields of its records. {"cat": 2, "dog": 1} may be votes, and stays."""
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind in "OS":
        values = pd.Series(values.tolist(), dtype=object)
    if values.dtype == object and not suggests(name, *LABEL_HINTS):
        records = values.dropna().tolist()
        keys = records[0].keys() if records and isinstance(records[0], dict) else None
        if keys and all(isinstance(record, dict) and record.keys() == keys for record in records):
            for key in keys:
                cells = [cell[key] if isinstance(cell, dict) else None for cell in values]
                yield from _fields(f"{name}.{key}", pd.Series(cells, dtype=object))
            return
    yield name, values
    if values.dtype == object and any(map(annotators_of, values)):
        for key, cells in pd.DataFrame(map(annotators_of, values), dtype="str").items():
            yield f"{name}.{key}", cells


def _plain(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if pd.api.types.infer_dtype(values) in ("timedelta", "timedelta64") or values.dtype.kind == "m":
        return pd.to_timedelta(values).dt.total_seconds().astype(float)
    if values.dtype.kind == "f":
        return values if isinstance(values.dtype, np.dtype) else values.astype(float)
    if values.dtype.kind in "iu" and not values.hasnans:
        return pd.Series(values.to_numpy())
    if isinstance(values.dtype, pd.StringDtype):
        return values.astype("str").fillna("").str.strip()
    return cells_text(values.astype(object))


def _matrix(name: str, values: pd.Series) -> np.ndarray | None:
    """Cells that hold numbers in one and the same shape, as rows. An empty cell is all NaN."""
    cells = values.dropna()
    if cells.empty or not all(isinstance(cell, LISTS) for cell in cells):
        return None
    first = _array(cells.iloc[0])
    if first is None or not first.size:
        return None
    arrays = [_array(cell) for cell in cells]
    rows = [array.ravel() for array in arrays if array is not None and array.shape == first.shape]
    if len(rows) < len(cells):
        return None
    limits.check("values", len(values) * first.size)
    matrix = np.stack(rows)
    if first.ndim == 1 and _may_be_labels(name, matrix):
        return None
    matrix = matrix if matrix.dtype.kind == "f" else matrix.astype(float)
    if len(cells) < len(values):
        return pd.DataFrame(matrix, index=cells.index).reindex(values.index).to_numpy()
    return matrix


def _array(cell: Any) -> np.ndarray | None:
    """A regular list of numbers, however deep, as an array."""
    try:
        array = np.asarray(cell)
    except ValueError:
        return None
    if array.dtype == object and array.size and isinstance(array.flat[0], LISTS):
        return _array([_array(inner) for inner in array])  # Arrow's arrays of arrays
    return array if array.dtype.kind in "iuf" else None


def _may_be_labels(name: str, matrix: np.ndarray) -> bool:
    if matrix.dtype.kind == "f":
        return False
    is_short = matrix.shape[1] <= LONGEST_LABEL_LIST and matrix.min() >= -1  # -1 pads
    rows_are_sorted_sets = matrix.shape[1] > 1 and (matrix[:, 1:] > matrix[:, :-1]).all()
    return bool(suggests(name, *LABEL_HINTS) or is_short or rows_are_sorted_sets)


def _is_binary(value: Any) -> bool:
    """Whether a cell holds bytes, at any depth, that are not text. Some writers store text so."""
    if isinstance(value, bytes | bytearray):
        text = value.decode("utf-8", "surrogateescape")
        return not "".join(text.split()).isprintable()
    if isinstance(value, dict):
        return any(map(_is_binary, value.values()))
    return isinstance(value, LISTS) and any(map(_is_binary, value))


def _is_nested(value: Any) -> bool:
    """Whether a cell lists lists or records. {"label": "cat", "score": 0.5} is only a label."""
    if not isinstance(value, LISTS) or not len(value):
        return False
    if isinstance(value[0], dict):
        return not value[0].keys() & LABEL_KEYS
    return isinstance(value[0], LISTS)
