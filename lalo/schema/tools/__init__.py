"""The exports of labelling tools, each turned into a table with one line per answer.

An adapter is a module with ``wrote``, which knows the tool by a file's column names or first
record, and ``read_table`` or ``read_records``, which says what the columns mean. ``export.py`` does
what all have in common.
"""

from typing import Any

import pandas as pd

from lalo.formats.inputs import read_content
from lalo.formats.source import Source
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks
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
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import first_record, read_records

TABLE_TOOLS = (mturk, toloka, crowdflower, zooniverse, label_studio_flat)
RECORD_TOOLS = (label_studio, argilla, prodigy, label_studio_flat)
# Exports that would be misread as a plain table, by the keys in their first record.
NOT_READ = {
    "'answerContent':": "SageMaker Ground Truth",
    "'annotationData':": "SageMaker Ground Truth",
    "'annotation_agent':": "Argilla's legacy datasets",
}


def read_export(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> tuple[Export | Table | dict[str, Any], Layout]:
    """A tool's export. Any other file comes as ``read_content`` gives it."""
    first = first_record(source)
    if key := next((key for key in NOT_READ if key in str(first)), None):
        raise LaloError(
            f"This is an export of {NOT_READ[key]}, which is not read. Load a table with a line "
            "for each answer: its item, its annotator and its label."
        )
    for tool in RECORD_TOOLS:
        if tool.wrote(first):
            records, layout = read_records(source, options, remarks)
            return tool.read_records(records), layout
    content, layout = read_content(source, options, remarks)
    for tool in TABLE_TOOLS:
        if isinstance(content, Table) and tool.wrote(content.columns):
            return tool.read_table(content), layout
    return content, layout
