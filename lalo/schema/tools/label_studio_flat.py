"""Label Studio's CSV, TSV and JSON-MIN: a line per annotation, with data and answers unmarked."""

import json
from collections.abc import Collection
from typing import Any

import pandas as pd

from lalo.formats.table import Table, cell_text
from lalo.messages import LaloError, quote
from lalo.schema.tools.columns import cells_of, is_choice, letters, split_columns
from lalo.schema.tools.export import Export, Work, from_records
from lalo.schema.tools.label_studio import NAME
from lalo.schema.tools.records import Records, is_true, mapped, parsed, plain_answer

IDS = {"id", "annotator", "annotationid"}
HOUSEKEEPING = IDS | {
    *("createdat", "updatedat", "leadtime", "agreement", "wascancelled"),
    *("history", "reviews", "comments", "state"),
}
OVERWRITTEN = (
    "Label Studio's CSV can hold a task's data field in place of an answer of the same name, and "
    "nothing in this one shows which it holds. If your tasks had such a field, export them as JSON."
)


def wrote(names: Collection[str]) -> bool:
    is_respelled = set(map(letters, names)) >= IDS | {"leadtime"}
    return is_respelled or set(names) >= {"id", "annotator", "annotation_id"}


def read_records(records: Records) -> Export:
    """JSON-MIN, whose cells the plain reader would take apart."""
    return read_table(from_records(NAME, records, _work, "id", "annotator").table)


def _work(record: dict[str, Any], number: int) -> list[Work]:
    nested = {
        k: json.dumps(v, default=str) for k, v in record.items() if isinstance(v, dict | list)
    }
    return [Work({key: cell_text(value) for key, value in (record | nested).items()}, {})]


def read_table(table: Table) -> Export:
    names = [name for name in table.plain_names() if letters(name) not in HOUSEKEEPING]
    _check_ids(table, names)
    # Recent versions rename a data field that has the name of a question.
    known = [name for name in names if f"_data_{name}" in names]
    asked, data = split_columns(table, names, "id", known)
    annotated = (cells_of(table, "annotation_id") != "") | (cells_of(table, "annotator") != "")
    questions = {n: mapped(table.text(n).where(annotated, ""), plain_answer) for n in asked}
    # In JSON-MIN it is the answer that overwrites.
    is_unproven = table.unit != "record" and bool(set(asked) & set(data))
    data = [name for name in data if not _holds_regions(table, name)]
    data += [name for name in table.columns if table.is_matrix(name)]
    reasons = is_true(cells_of(table, "was_cancelled")).map({True: "skipped", False: ""})
    doubt = OVERWRITTEN if is_unproven else ""
    return Export(NAME, table, "id", "annotator", data, questions, reasons, doubt=doubt)


def _check_ids(table: Table, names: list[str]) -> None:
    """A data field “id” overwrites the task's own, and then several tasks may share one."""
    work = pd.DataFrame({key: cells_of(table, key) for key in ("id", "annotator")})
    again = work.duplicated()
    for name in names if again.any() else ():
        cells = table.text(name)
        differs = again & ~work.assign(cells=cells).duplicated()
        if differs.any() and (cells != "").all() and not is_choice(name, cells):
            raise LaloError(
                f"One annotator has the same id with another {quote(name)} on "
                f"{table.place(differs.argmax())}. Label Studio's CSV can hold a task's data field "
                "“id” in place of its own, so export the project as JSON."
            )


def _holds_regions(table: Table, name: str) -> bool:
    """Boxes and spans are answers too, though none that can be read."""
    regions = parsed(next(filter(None, table.text(name)), ""))
    if not isinstance(regions, list) or not regions or not isinstance(regions[0], dict):
        return False
    return any(key.endswith("labels") for key in regions[0])
