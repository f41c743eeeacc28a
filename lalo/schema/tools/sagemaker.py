"""SageMaker Ground Truth's consolidation request: a record per object, with workers' forms."""

import json
from collections.abc import Iterator
from typing import Any

from lalo.errors import LaloError
from lalo.formats.table import cell_text
from lalo.schema.tools.export import Export, Work, from_records
from lalo.schema.tools.reading import Records
from lalo.schema.tools.records import answer_cell, flat

NAME, ITEM, WORKER = "SageMaker Ground Truth", "datasetObjectId", "workerId"


def wrote(first: dict[str, Any]) -> bool:
    if isinstance(first.get("answers"), list) and "'answerContent':" in str(first["answers"][:1]):
        raise LaloError(
            f"This is a worker response of {NAME}, which holds one object's answers and is not "
            "read. Load the job's consolidation request, or a table with a line for each answer."
        )
    return first.keys() >= {ITEM, "annotations"}


def read(records: Records) -> Export:
    return from_records(NAME, records, _work, ITEM, WORKER)


def _work(record: dict[str, Any], number: int) -> Iterator[Work]:
    cells = {ITEM: cell_text(record[ITEM])} | flat(record.get("dataObject") or {}, "data.")
    if not record["annotations"]:
        yield Work(cells, {})
    for annotation in record["annotations"] or ():
        form = json.loads(annotation["annotationData"]["content"], parse_float=str)
        yield Work(cells | {WORKER: cell_text(annotation[WORKER])}, flat(form, "", answer_cell))
