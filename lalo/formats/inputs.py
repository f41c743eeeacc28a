"""From a path, an upload or a DataFrame to its content, by the reader for its format."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from lalo.formats import arff, arrays, delimited, excel, frames, jsonl, parquet
from lalo.formats.source import Source, bundled, likely_tables
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks, quote
from lalo.options import ReadOptions

Input: TypeAlias = str | os.PathLike | pd.DataFrame | Source | Sequence[str | os.PathLike | Source]

TABLE_READERS = {
    "CSV": delimited.read,
    "xlsx": excel.read,
    "JSON Lines": jsonl.read,
    "Parquet": parquet.read,
    "ARFF": arff.read,
}


def opened(source: Input) -> Source | pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    return together(source if isinstance(source, list | tuple) and source else [source])


def together(places: Sequence[object]) -> Source:
    """Several files, or the tables in a folder, become one archive."""
    files: list[object] = []
    for place in places:
        if isinstance(place, str | os.PathLike) and (folder := Path(place)).is_dir():
            names = likely_tables(sorted(path.name for path in folder.glob("[!.]*")))
            if not names:
                raise LaloError(f"The folder {folder} holds no table. Name the file to read.")
            files += [folder / name for name in names]
        else:
            files.append(place)
    return bundled([file_of(file) for file in files])


def file_of(source: object) -> Source:
    if not isinstance(source, Source | str | os.PathLike):
        raise LaloError(f"Give a path or a DataFrame, not a {type(source).__name__}.")
    return source if isinstance(source, Source) else Source.from_path(source)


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
                return arrays.read_matlab(source.unpacked()), Layout(kind)
            if kind == "npz":
                return arrays.read_npz(source.unpacked()), Layout(kind)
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
