"""Argilla's records. Each version, nested or flattened, has its own place for the responses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lalo.formats.table import cell_text
from lalo.schema.tools.export import Collector, Export
from lalo.schema.tools.records import Records, answer_cell, classes_of, flat, parsed

NAME = "Argilla"
FLATTENED = ".responses"
SUGGESTED = "-suggestion-metadata"  # version 1 writes such a column for every question
MARKS = (FLATTENED, ".suggestion", "-suggestion")
HOUSEKEEPING = {
    *("id", "external_id", "_server_id", "status", "inserted_at", "updated_at", "vectors"),
    *("responses", "suggestions", "fields", "metadata"),
}
OLD_HOUSEKEEPING = {
    *("annotation", "annotation_agent", "prediction", "prediction_agent", "multi_label"),
    *("explanation", "event_timestamp", "metrics", "search_keywords", "inputs"),
}
LEFT_OUT = {"discarded": "discarded", "draft": "unfinished"}


class Response(NamedTuple):
    question: str
    user: Any
    value: Any
    status: Any


def wrote(first: dict[str, Any]) -> bool:
    nested = {key for key, value in first.items() if isinstance(value, dict | list | None)}
    return (
        (nested >= {"fields", "responses"} and not isinstance(first["fields"], list))
        or first.keys() >= {"annotation", "annotation_agent", "multi_label"}
        or any(key.endswith((FLATTENED, SUGGESTED)) for key in nested)
    )


def read(records: Records) -> Export:
    work = Collector(records)
    for record in records:
        name = cell_text(record.get("external_id")) or cell_text(record.get("id"))
        own = {"id": name or f"record {records.number}"} | _data(record)
        answers: dict[tuple[str, int], dict[str, str]] = {}
        reasons = {}
        unnamed: dict[str, int] = {}
        for question, user, value, status in _responses(record):
            # Responses without a user are told apart by their place in the question's list.
            who = "" if user == "None" else cell_text(user)
            unnamed[question] = unnamed.get(question, 0) + 1
            key = who, 0 if who else unnamed[question]
            answers.setdefault(key, {})[question] = answer_cell(classes_of(value))
            reasons[key] = LEFT_OUT.get(cell_text(status).lower(), "")
        if not answers:
            work.add(own, {})
        for key, chosen in answers.items():
            work.add(own | {"user_id": key[0]}, chosen, reasons[key])
    return work.export(NAME, "id", "user_id")


def _data(record: dict[str, Any]) -> dict[str, str]:
    """The fields and the metadata. A model's suggestions are neither votes nor features."""
    dropped = HOUSEKEEPING | {key.removesuffix(SUGGESTED) for key in record if SUGGESTED in key}
    data: dict[str, Any] = {}
    if "annotation_agent" in record:
        dropped |= OLD_HOUSEKEEPING
        if record.get("inputs"):  # "text" only repeats them
            dropped.add("text")
            data |= record["inputs"]
    for key, value in record.items():
        if key not in dropped and not any(mark in key for mark in MARKS):
            data[key] = value
    metadata = record.get("metadata")
    metadata = parsed(metadata) if isinstance(metadata, str) else metadata
    return flat((metadata or {}) | data | (record.get("fields") or {}), "fields.")


def _responses(record: dict[str, Any]) -> Iterator[Response]:
    nested = record.get("responses") or []
    if isinstance(nested, dict):  # version 2
        for question, responses in nested.items():
            yield from _listed(question, responses)
    else:  # version 1, and the server's own form
        for response in nested:
            user, status = response.get("user_id"), response.get("status")
            for question, answer in (response.get("values") or {"": {}}).items():
                yield Response(question, user, (answer or {}).get("value"), status)
    for key, values in record.items():
        if key.endswith(FLATTENED) and values:
            columns = {"user_id": record.get(f"{key}.users"), "status": record.get(f"{key}.status")}
            yield from _listed(key.removesuffix(FLATTENED), columns | {"value": values})
        elif key.endswith(SUGGESTED):
            question = key.removesuffix(SUGGESTED)
            yield from _listed(question, record.get(question))
    if record.get("annotation") is not None and "annotation_agent" in record:
        yield Response(
            "annotation", record["annotation_agent"], record["annotation"], record.get("status")
        )


def _listed(question: str, responses: Any) -> Iterator[Response]:
    """A list of responses, or the same as one list for each of their keys."""
    if isinstance(responses, dict):
        lists = {key: values for key, values in responses.items() if values}
        lengths = {len(values) if isinstance(values, list) else -1 for values in lists.values()}
        if len(lengths) > 1 or -1 in lengths:
            raise TypeError("values and users do not pair up")
        responses = [dict(zip(lists, r, strict=True)) for r in zip(*lists.values(), strict=True)]
    for response in responses or ():
        yield Response(question, response.get("user_id"), response["value"], response.get("status"))
