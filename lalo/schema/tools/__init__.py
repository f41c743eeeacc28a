"""The exports of labelling tools, each turned into a table with one line per answer.

An adapter is a module with ``wrote``, which knows the tool by a file's column names or first
record, and ``read``, which says what the columns mean. ``export.py`` does what all have in common.
"""

from dataclasses import replace

import pandas as pd

from lalo.errors import LaloError
from lalo.formats.inputs import read_content
from lalo.formats.source import Source
from lalo.formats.table import Answers, Layout, Table
from lalo.options import ReadOptions
from lalo.schema.tools import (
    argilla,
    crowdflower,
    label_studio,
    label_studio_flat,
    mturk,
    prodigy,
    toloka,
    zooniverse,
)
from lalo.schema.tools.export import Export, answers_from, find_name, short_name
from lalo.schema.tools.records import choices_in, read_records, table_of
from lalo.schema.tools.start import start_of
from lalo.wording import Remarks

__all__ = ["answers_in", "answers_of", "choices_in"]

TABLE_TOOLS = (mturk, toloka, crowdflower, zooniverse, label_studio_flat)
RECORD_TOOLS = (label_studio, argilla, prodigy)


def answers_of(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Answers, Layout] | None:
    """The answers in a tool's export. Any other file gives None, after a look at its start."""
    names, first, header_row = start_of(source, options)
    for tool in RECORD_TOOLS:
        if first and tool.wrote(first):
            records, layout = read_records(source, options, remarks)
            try:
                export = tool.read(records)
            except (AttributeError, KeyError, TypeError) as error:
                raise LaloError(
                    f"The file starts like an export of {tool.NAME}, but {records.place} has "
                    "another shape. Export it again, and leave it unedited."
                ) from error
            return _answers(export, options, remarks), layout
    if not any(tool.wrote(names) for tool in TABLE_TOOLS):
        return None
    if first and label_studio_flat.wrote(names):  # the plain reader would take its cells apart
        records, layout = read_records(source, options, remarks)
        table = table_of(records)
    else:
        # The header is known by now, and need not be guessed from the cells.
        content, layout = read_content(source, replace(options, header_row=header_row), remarks)
        assert isinstance(content, Table)  # files of arrays show no names at their start
        table = content
    answers = answers_in(table, options, remarks)
    return None if answers is None else (answers, layout)


def answers_in(table: Table, options: ReadOptions, remarks: Remarks) -> Answers | None:
    """The same for a table that is already read, such as an export saved as a spreadsheet."""
    for tool in TABLE_TOOLS:
        if tool.wrote(set(table.columns)):
            return _answers(tool.read(table), options, remarks)
    return None


def _answers(export: Export, options: ReadOptions, remarks: Remarks) -> Answers:
    """Tasks that LALO wrote come back by its own ids. What they showed describes no item."""
    ours = find_name(label_studio.OUR_ID, export.table.columns)
    if ours is None or options.votes_id is not None:
        return answers_from(export, options, remarks)
    kept = [name for name in export.data if short_name(name) == label_studio.OUR_DISAGREEMENT]
    asked = replace(options, votes_label=options.votes_label or label_studio.OUR_QUESTION)
    return answers_from(replace(export, item=ours, data=kept), asked, remarks)
