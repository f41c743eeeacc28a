"""Where a source's media may be looked for."""

import posixpath

import pandas as pd

from lalo.formats.bundle import table_in
from lalo.formats.options import ReadOptions
from lalo.formats.source import Source
from lalo.media.files import Archive, Files, Folder, files_at


def table_and_files(
    source: Source | pd.DataFrame, options: ReadOptions, known: Files | None = None
) -> tuple[Source | pd.DataFrame, Files | None]:
    """Only a source from a local path looks beside itself. An upload has only what it holds."""
    files = known if options.media is None else files_at(options.media)
    if not isinstance(source, Source):
        return source, files
    if (table := table_in(source, options.table)) is not None:
        base = posixpath.dirname(table.name)
        return table, files or Archive(source.path, source.data, base).checked()
    if files is None and source.path is not None:
        files = Folder(source.path.parent, named=False)
    return source, files
