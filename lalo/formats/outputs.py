"""A table as the bytes of a file, in the format that the file's name asks for."""

import codecs
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from lalo.formats.csv_writer import to_csv
from lalo.formats.source import EXTENSIONS
from lalo.formats.xlsx_writer import to_xlsx


def format_of(name: str | PurePath | None) -> str:
    form = EXTENSIONS.get(PurePath(name or "").suffix.lower())
    return form if form in ("xlsx", "Parquet") else "CSV"


def table_file(
    table: pd.DataFrame,
    name: str | PurePath | None,
    choices: Sequence[Sequence[str]] | None = None,
    for_spreadsheets: bool = False,
) -> bytes:
    """Without a byte order mark, Excel misreads the accents of a double-clicked CSV file."""
    form = format_of(name)
    if form == "xlsx":
        return to_xlsx(table, choices)
    if form == "Parquet":
        return table.to_parquet(index=False)
    return (codecs.BOM_UTF8 if for_spreadsheets else b"") + to_csv(table)
