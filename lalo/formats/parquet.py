"""Parquet, with what pandas and Hugging Face keep only in its metadata."""

import io
import json
from itertools import accumulate
from typing import Any

import pandas as pd
import pyarrow as pa

from lalo.formats import limits
from lalo.formats.frames import read_frame
from lalo.formats.source import Source
from lalo.formats.table import Layout, Table
from lalo.messages import Remarks
from lalo.options import ReadOptions

BATCH_ROWS = 256


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    table = read_arrow(source.unpacked())
    schema = table.schema
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in (about.get("info", {}).get("features") or {}).items():
        if name in schema.names and '"ClassLabel"' in json.dumps(feature):
            cells = [_named(cell, feature) for cell in table[name].to_pylist()]
            table = table.set_column(schema.names.index(name), name, pa.array(cells))
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    frame = table.to_pandas(
        ignore_metadata=True, integer_object_nulls=True, maps_as_pydicts="lossy"
    )
    return read_frame(_indexed(frame, schema), remarks), Layout("Parquet")


def read_arrow(data: bytes) -> pa.Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        limits.check("bytes", group.total_byte_size)
        limits.check("values", sum(group.column(at).num_values for at in range(group.num_columns)))
    # Repeated text is stored once, and shows its size only as it is decoded. None is kept yet.
    for size in accumulate(batch.nbytes for batch in file.iter_batches(BATCH_ROWS)):
        limits.check("bytes", size)
    table = file.read()
    table.validate(full=True)
    return table


def _indexed(frame: pd.DataFrame, schema: pa.Schema) -> pd.DataFrame:
    """The frame with its named index. Of evenly spaced numbers, pandas stores only the ends."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            numbers = pd.RangeIndex(index["start"], index["stop"], index["step"])
            if len(numbers) == len(frame):  # other programs drop rows and keep the metadata
                return frame.set_axis(numbers.rename(index["name"]))
        elif isinstance(index, str) and index in frame and not index.startswith("__index_level_"):
            frame = frame.set_index(index, append=any(frame.index.names))
    return frame


def _item(feature: Any) -> dict[str, Any]:
    """What a feature holds inside any lists, which are written [item] or {"feature": item}."""
    if isinstance(feature, list):
        return _item(feature[0])
    return _item(feature["feature"]) if "_type" in feature and "feature" in feature else feature


def _named(value: Any, feature: Any) -> Any:
    """A cell with names in place of its class numbers. -1 stands for no label."""
    feature = _item(feature)
    if isinstance(value, list):
        items = (_named(item, feature) for item in value)
        return [item for item in items if item is not None]
    if isinstance(value, dict):
        return {key: _named(item, feature.get(key, {})) for key, item in value.items()}
    if feature.get("_type") != "ClassLabel" or not isinstance(value, int):
        return value
    names = feature.get("names") or []
    if value < 0:
        return None
    return names[value] if value < len(names) else str(value)
