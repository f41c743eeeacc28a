"""From a path, an upload or a DataFrame to its content, by the reader for its format."""

import os
from typing import Any, TypeAlias

import pandas as pd

from lalo.errors import LaloError
from lalo.formats import arff, delimited, excel, frames, jsonl, matlab, npz, parquet
from lalo.formats.source import Source
from lalo.formats.table import Layout, Table
from lalo.options import ReadOptions
from lalo.wording import Remarks, quote

Input: TypeAlias = str | os.PathLike | pd.DataFrame | Source

TABLE_READERS = {
    "CSV": delimited.read,
    "xlsx": excel.read,
    "JSON Lines": jsonl.read,
    "Parquet": parquet.read,
    "ARFF": arff.read,
}


def opened(source: Input) -> Source | pd.DataFrame:
    if isinstance(source, Source | pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise LaloError(f"Give a path or a DataFrame, not a {type(source).__name__}.")
    return Source.from_path(source)


def name_of(source: Source | pd.DataFrame) -> str:
    return source.name if isinstance(source, Source) else "DataFrame"


def read_content(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Table | dict[str, Any], Layout]:
    """A table, or the named arrays of a MATLAB or npz file."""
    if isinstance(source, pd.DataFrame):
        table, layout = frames.read_frame(source, remarks), Layout("DataFrame")
    else:
        kind = source.format()
        try:
            if kind == "MATLAB":
                return matlab.read(source.unpacked(), remarks), Layout(kind)
            if kind == "npz":
                return npz.read(source.unpacked()), Layout(kind)
            table, layout = TABLE_READERS[kind](source, options, remarks)
        except LaloError:
            raise
        except Exception as error:  # the formats' libraries fail on some valid files too
            raise LaloError(
                f"The {kind} file could not be read: {quote(str(error) or type(error).__name__)}. "
                "It may be cut short or altered, or hold something that LALO cannot read. "
                "Download it again, or save it with only the data."
            ) from error
    if not len(table) or not (table.columns or table.blobs):
        raise LaloError("There are no data rows. Export the file again with its rows.")
    return table, layout


def read_table(source: Source | pd.DataFrame, remarks: Remarks) -> Table:
    """A side file, such as votes or decisions. Its warnings join ``remarks`` under its name."""
    own = Remarks()
    content, _ = read_content(source, ReadOptions(), own)
    if isinstance(content, dict):
        raise LaloError("This must be a table with named columns. Save it as CSV.")
    for warning in own.warnings:
        remarks.warn(f"{name_of(source)}: {warning}")
    return content
