"""The exports of labelling tools, each turned into a table with one line per answer.

An adapter is a module with ``wrote``, which knows the tool by a file's column names or first
record, and ``read``, which says what the columns mean. ``export.py`` does what all have in common.
"""

import pandas as pd

from lalo.errors import LaloError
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
from lalo.schema.tools.export import answers_from
from lalo.schema.tools.reading import first_record, read_records, read_table
from lalo.wording import Remarks

TABLE_TOOLS = (mturk, toloka, crowdflower, zooniverse, label_studio_flat)
RECORD_TOOLS = (label_studio, argilla, prodigy)
# Exports that would be misread as a plain table, by the keys in their first record.
NOT_READ = {
    "'answerContent':": "SageMaker Ground Truth",
    "'annotationData':": "SageMaker Ground Truth",
    "'annotation_agent':": "Argilla's legacy datasets",
}


def answers_of(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Answers, Layout] | None:
    """The answers in a tool's export. Any other file gives None, after a look at its start."""
    first = first_record(source, options)
    if isinstance(source, pd.DataFrame) or source.format() not in ("CSV", "xlsx"):
        if key := next((key for key in NOT_READ if key in str(first)), None):
            raise LaloError(
                f"This is an export of {NOT_READ[key]}, which is not read. Load a table with a "
                "line for each answer: its item, its annotator and its label."
            )
        readers = [tool.read for tool in RECORD_TOOLS if tool.wrote(first)]
        if label_studio_flat.wrote(set(first)):  # the plain reader would take its cells apart
            readers.append(label_studio_flat.read_json)
        if readers:
            records = read_records(source, options, remarks)
            return answers_from(readers[0](records), options, remarks), records.layout
    if not any(tool.wrote(set(first)) for tool in TABLE_TOOLS):
        return None
    table, layout = read_table(source, options, remarks)
    answers = answers_in(table, options, remarks)
    return None if answers is None else (answers, layout)


def answers_in(table: Table, options: ReadOptions, remarks: Remarks) -> Answers | None:
    """The same for a table that is already read."""
    for tool in TABLE_TOOLS:
        if tool.wrote(set(table.columns)):
            return answers_from(tool.read(table), options, remarks)
    return None
