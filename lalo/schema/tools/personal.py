"""An export without what it tells about its workers, for a project to store."""

import re
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from lalo.formats.inputs import read_content
from lalo.formats.source import Source, open_zip
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks
from lalo.options import NOT_GROUPED, ReadOptions
from lalo.schema.tools import crowdflower, label_studio, zooniverse
from lalo.schema.tools.columns import find_name
from lalo.schema.tools.records import ascii_of, first_record

HEADER_BYTES = 100_000  # holds the tool's own names even before thousands of questions
WORDS = re.compile(r'[^\s",;|<>][^\t\r\n",;|<>]*')
# Label Studio may describe a user in full, but LALO takes only the address or the number.
USER = re.compile(rb'"(?:completed|created|updated)_by"\s*:\s*\{[^{}]*\}')
OWN_NAME = re.compile(rb'("(?:first_name|last_name|username|phone)"\s*:\s*)"(?:[^"\\]|\\.)+"')


def without_personal(source: Source, options: ReadOptions) -> Source:
    """A file that reads as ``source`` does. It is ``source`` itself if there is nothing to drop."""
    if options.votes_id == NOT_GROUPED:  # every column is then the user's own
        return source
    with suppress(LaloError):
        first = first_record(source)
        if label_studio.wrote(first):
            whole = source.unpacked()
            data = USER.sub(lambda user: OWN_NAME.sub(rb'\1""', user[0]), whole)
            return source if data == whole else Source(source.name, data, source.path)
        if not _unused({*first, *_first_words(source)}, options):
            return source
    # A file of votes, or a batch, need not be written as the file that the options are for.
    for how in (ReadOptions(sheet=options.sheet), options, ReadOptions()):
        with suppress(LaloError):
            table, layout = read_content(source, how, Remarks())
            if isinstance(table, Table) and (unused := _unused(table.columns, options)):
                return _as_csv(table, layout, unused, source)
    return source


def _first_words(source: Source) -> list[str]:
    """They hold the header, so most files need not be read whole each time that they are stored."""
    starts = [source.start()[:HEADER_BYTES]]
    if source.format() == "xlsx":
        with suppress(Exception):  # the reader of the format names any damage
            book = open_zip(source.unpacked())
            starts += (book.open(part).read(HEADER_BYTES) for part in book.namelist())
    return WORDS.findall(ascii_of(b"\n".join(starts)))


def _unused(names: Collection[str], options: ReadOptions) -> set[str]:
    named = (options.votes_id, options.votes_annotator, options.votes_label)
    used = {find_name(name, names) for name in named if name}
    tools = [tool for tool in (crowdflower, zooniverse) if tool.wrote(names)]
    return {name for tool in tools for name in tool.personal(names) if name and name not in used}


def _as_csv(table: Table, layout: Layout, unused: set[str], source: Source) -> Source:
    """With the file's own separator, encoding and header row, so that the options still hold."""
    kept = pd.DataFrame({name: table.text(name) for name in table.columns if name not in unused})
    text = "\n" * ((layout.header_row or 1) - 1)
    text += kept.to_csv(index=False, sep=layout.separator or ",", lineterminator="\r\n")
    name = source.name if layout.format == "CSV" else f"{source.name}.csv"
    return Source(name, text.encode(layout.encoding or "utf-8"), source.path)
