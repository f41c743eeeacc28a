"""Argilla's records. Each version, nested or flattened, has its own place for the responses."""

from dataclasses import replace
from typing import Any

import pandas as pd

from lalo.formats.table import cell_text
from lalo.schema.tools.export import Export, Work, from_records
from lalo.schema.tools.records import Records, answer_cell, flat, parsed

NAME = "Argilla"
FLATTENED = ".responses"
SUGGESTED = "-suggestion-metadata"  # version 1 writes such a column for every question
MARKS = (FLATTENED, ".suggestion", "-suggestion")
HOUSEKEEPING = {
    *("id", "external_id", "_server_id", "status", "inserted_at", "updated_at", "vectors"),
    *("responses", "suggestions", "fields", "metadata"),
}
# By a response's status, and last by its record's, for ``read_records`` to settle.
REASONS = {"discarded": "discarded", "draft": "unfinished"}
REASONS |= {"pending": "pending", "completed": "completed"}
UNMARKED = (
    "This Argilla export does not mark drafts and discarded responses, so some may count as votes. "
    "Export it with records.to_datasets(), which marks them."
)


def wrote(first: dict[str, Any]) -> bool:
    nested = {key for key, value in first.items() if isinstance(value, dict | list | None)}
    if nested >= {"fields", "responses"} and not isinstance(first["fields"], list):
        return True
    return any(key.endswith((FLATTENED, SUGGESTED)) for key in nested)


def read_records(records: Records) -> Export:
    """``to_json`` gives only the record's status, from which some drafts can be told."""
    export = from_records(NAME, records, _work, "id", "user_id")
    status = pd.Series(export.reasons)
    unmarked = status.isin(("pending", "completed"))
    responses = unmarked.groupby(export.table.lines).transform("sum")
    # As many submitted responses as a completed record has would have completed this one too.
    enough = responses[status == "completed"].min()
    drafts = (status == "pending") & (responses >= enough)
    is_unclear = (unmarked & ~drafts & (responses != enough)).any()
    reasons = status.mask(unmarked, "").mask(drafts, "unfinished")
    return replace(export, reasons=reasons, warning=UNMARKED if is_unclear else "")


def _work(record: dict[str, Any], number: int) -> list[Work]:
    name = cell_text(record.get("external_id")) or cell_text(record.get("id"))
    cells = {"id": name or f"record {number}"} | _data(record)
    by_user: dict[str | int, Work] = {}
    for question, responses in _responses(record).items():
        # Responses without a user are told apart by their place in the question's list.
        for place, response in enumerate(_listed(responses)):
            user = "" if response.get("user_id") == "None" else cell_text(response.get("user_id"))
            status = cell_text(response.get("status") or record.get("status")).lower()
            line = Work(cells | {"user_id": user}, {}, REASONS.get(status, ""))
            answers = by_user.setdefault(user or place, line).answers
            answers[question] = answer_cell(response["value"])
    return list(by_user.values()) or [Work(cells, {})]


def _data(record: dict[str, Any]) -> dict[str, str]:
    """The fields and the metadata. A model's suggestions are neither votes nor features."""
    dropped = HOUSEKEEPING | {key.removesuffix(SUGGESTED) for key in record if SUGGESTED in key}
    dropped |= {key for key in record if any(mark in key for mark in MARKS)}
    data = {key: value for key, value in record.items() if key not in dropped}
    metadata = record.get("metadata")
    metadata = parsed(metadata) if isinstance(metadata, str) else metadata
    return flat((metadata or {}) | data | (record.get("fields") or {}), "fields.")


def _responses(record: dict[str, Any]) -> dict[str, Any]:
    """Each question's responses."""
    found = record.get("responses") or {}  # version 2 has them so
    if isinstance(found, list):  # version 1, and the server's own form
        by_user, found = found, {}
        for response in by_user:
            for question, answer in (response.get("values") or {"": None}).items():
                value = (answer or {}).get("value")
                found.setdefault(question, []).append(response | {"value": value})
    for key, values in record.items():
        if key.endswith(FLATTENED) and values:
            columns = {"user_id": record.get(f"{key}.users"), "status": record.get(f"{key}.status")}
            found[key.removesuffix(FLATTENED)] = columns | {"value": values}
        elif key.endswith(SUGGESTED):
            question = key.removesuffix(SUGGESTED)
            found[question] = record.get(question)
    return found


def _listed(responses: Any) -> list[dict[str, Any]]:
    """A list of responses, which may be written as one list for each of their keys."""
    if not isinstance(responses, dict):
        return responses or []
    lists = {key: values for key, values in responses.items() if values}
    if not all(isinstance(values, list) for values in lists.values()):
        raise TypeError("values and users do not pair up")
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
