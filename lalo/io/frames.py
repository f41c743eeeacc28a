"""Formats whose columns already have types: DataFrames, Parquet and ARFF."""

import io
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lalo.io import limits
from lalo.io.layout import Layout
from lalo.io.options import ReadOptions
from lalo.io.table import Table, cells_text, header_names
from lalo.wording import Remarks


def read_frame(frame: pd.DataFrame) -> Table:
    limits.check_shape(*frame.shape)
    index = frame.index
    if any(index.names) or (index.dtype.kind not in "iu" and index.is_unique):
        frame = frame.reset_index(
            drop=set(index.names) <= set(frame.columns), allow_duplicates=True
        )
    names = header_names(frame.columns)
    return Table.of({name: _column(frame.iloc[:, at]) for at, name in enumerate(names)}, len(frame))


def _column(values: pd.Series) -> Any:
    values = values.reset_index(drop=True)
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if values.dtype.kind == "f":
        return values if isinstance(values.dtype, np.dtype) else values.astype(float)
    if values.dtype.kind in "iu" and not values.hasnans:
        return pd.Series(values.to_numpy())
    if isinstance(values.dtype, pd.StringDtype):
        return values.astype("str").fillna("").str.strip()
    vectors = all(isinstance(v, np.ndarray) and v.dtype.kind == "f" and v.ndim == 1 for v in values)
    if vectors and len({len(v) for v in values}) == 1:
        return np.stack(values.to_list())
    return cells_text(values.astype(object))


def read_parquet(data: bytes, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    limits.check("bytes", sum(group.total_byte_size for group in groups))
    limits.check(
        "values", sum(g.column(c).num_values for g in groups for c in range(g.num_columns))
    )
    # Dictionary pages expand without limit, so the size is checked again while they do.
    batches, size = [], 0
    for batch in file.iter_batches(batch_size=4096):
        batch.validate(full=True)
        limits.check("bytes", size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow).flatten()
    names = header_names(table.column_names)
    columns = dict(zip(names, map(_arrow_column, table.columns), strict=True))
    return Table.of(columns, len(table)), Layout("Parquet")


def _arrow_column(values: pa.ChunkedArray) -> Any:
    kind = values.type
    if hasattr(kind, "value_field") and pa.types.is_floating(kind.value_type):
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) == 1 and lengths[0]:
            return pc.list_flatten(values).to_numpy().reshape(len(values), lengths[0])
    if pa.types.is_nested(kind) or (pa.types.is_integer(kind) and values.null_count):
        return cells_text(values.to_pylist())
    return _column(values.to_pandas())
