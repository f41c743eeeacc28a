"""Label Studio's CSV, TSV and JSON-MIN: a line per annotation, with data and answers unmarked."""

from lalo.formats.table import Table
from lalo.schema.tools.export import Export, split_columns
from lalo.schema.tools.label_studio import NAME
from lalo.schema.tools.records import is_true, mapped, parsed, plain_answer

IDS = {"id", "annotator", "annotation_id"}
HOUSEKEEPING = IDS | {
    *("created_at", "updated_at", "lead_time", "agreement", "was_cancelled"),
    *("history", "reviews", "comments", "state"),
}


def wrote(names: set[str]) -> bool:
    return names >= IDS


def read(table: Table) -> Export:
    names = [name for name in table.plain_names() if name not in HOUSEKEEPING]
    asked, data = split_columns(table, names, "id")
    questions = {name: mapped(table.text(name), plain_answer) for name in asked}
    data = [name for name in data if not _holds_regions(table, name)]
    data += [name for name in table.columns if table.is_matrix(name)]
    reasons = None
    if "was_cancelled" in table.columns:
        reasons = is_true(table.text("was_cancelled")).map({True: "skipped", False: ""})
    return Export(NAME, table, questions, "id", "annotator", data, reasons=reasons)


def _holds_regions(table: Table, name: str) -> bool:
    """Boxes and spans are answers too, though none that can be read."""
    regions = parsed(next(filter(None, table.text(name)), ""))
    if not isinstance(regions, list) or not regions or not isinstance(regions[0], dict):
        return False
    return any(key.endswith("labels") for key in regions[0])
