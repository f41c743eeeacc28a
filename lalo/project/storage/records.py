"""Dataclasses as stored objects, with a key for each field.

So the fields' names are part of the format. docs/format.md lists them, and a test holds it to that.
"""

from dataclasses import fields
from typing import Any, TypeVar, get_origin, get_type_hints

import msgspec
import numpy as np
import pandas as pd
from scipy import sparse

Document = dict[str, Any]
Record = TypeVar("Record")


def fields_of(record: Any, *omitted: str) -> Document:
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in omitted}


def restored(kind: type[Record], stored: Document, **ready: Any) -> Record:
    """The record, with each field that is not ``ready`` checked against its annotation.

    An absent key keeps its default and an unknown one is passed over, so releases can add some.
    """
    values = {
        name: msgspec.convert(stored[name], annotation, strict=False, dec_hook=_as_annotated)
        for name, annotation in get_type_hints(kind).items()
        if name in stored and name not in ready
    }
    return kind(**values, **ready)


def _as_annotated(kind: type, value: Any) -> Any:
    if kind is sparse.csr_array:
        return as_matrix(value)
    if kind is pd.DataFrame:
        return pd.DataFrame(value)
    if get_origin(kind) is np.ndarray and isinstance(value, list | pd.Series):
        return np.array(pd.Series(value))  # which holds text as Python's strings
    return value


def as_matrix(stored: Document) -> sparse.csr_array:
    parts = stored["data"], stored["indices"], stored["indptr"]
    matrix = sparse.csr_array(parts, tuple(stored["shape"]))
    matrix.check_format(full_check=True)
    return matrix


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("the stored values do not belong together")
