"""Find the rows in a JSON document: the orients of pandas' ``to_json``, and objects keyed by id."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from lalo.errors import LaloError
from lalo.formats.names import suggests
from lalo.formats.numbers import NUMBER
from lalo.formats.table import header_names
from lalo.wording import Remarks, listing

ANSWER_NAMES = ("candidates", "maybe candidates", "truth", "label")


def records_of(document: Any, remarks: Remarks) -> list:
    """One object per row. An object of no known shape is itself the only row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    data = document.get("data")
    if isinstance(data, list) and _all_are(list, data) and "columns" in document:
        records = _zipped(header_names(document["columns"]), data)
        return _with_ids(document["index"], records) if "index" in document else records
    if isinstance(data, list) and _all_are(dict, data) and not _names_answers(document):
        return data
    if _all_are(dict, document.values()) and _share_keys(document):
        rows = _transposed(document) if _holds_columns(document, remarks) else document
        return _with_ids(list(rows), list(rows.values()))
    if _all_are(list, document.values()) and len(document) > 1:
        lengths = {len(values) for values in document.values()}
        if not _names_answers(document):
            return _with_ids(list(document), [{"labels": labels} for labels in document.values()])
        if len(lengths) == 1 and lengths != {1}:
            return _zipped(list(document), list(zip(*document.values(), strict=True)))
    return [document]


def _all_are(kind: type, values: Iterable) -> bool:
    return {type(value) for value in values} == {kind}


def _names_answers(keys: Iterable[str]) -> bool:
    return any(suggests(key, *ANSWER_NAMES) for key in keys)


def _share_keys(groups: dict[str, dict]) -> bool:
    """Unlike the nested objects of a single row. One column alone is known by its row numbers."""
    keys = list(chain.from_iterable(groups.values()))
    return len(set(keys)) < len(keys) or all(map(str.isdigit, keys))


def _transposed(groups: dict[str, dict]) -> dict[str, dict]:
    turned: dict[str, dict] = {}
    for outer, group in groups.items():
        for inner, value in group.items():
            turned.setdefault(inner, {})[outer] = value
    return turned


def _holds_columns(groups: dict[str, dict], remarks: Remarks) -> bool:
    """Whether the outer keys name columns, and not rows. The first sign that differs decides."""
    turned = _transposed(groups)
    for sign_of_columns in (_are_named, _names_answers, _each_has_one_type):
        if (outer := sign_of_columns(groups)) != sign_of_columns(turned):
            return outer
    outer = len(groups) < len(turned)
    remarks.warn(
        f"The keys {listing(groups if outer else turned, 3)} were read as columns, and the keys "
        f"{listing(turned if outer else groups, 3)} as rows. If that is the wrong way round, "
        "write one object per line."
    )
    return outer


def _are_named(groups: dict[str, dict]) -> bool:
    return not all(map(str.isdigit, groups))


def _each_has_one_type(groups: dict[str, dict]) -> bool:
    def type_of(value: Any) -> type:
        return float if isinstance(value, str) and NUMBER.fullmatch(value) else type(value)

    return all(len(set(map(type_of, g.values())) - {type(None)}) < 2 for g in groups.values())


def _zipped(names: list[str], rows: list) -> list[dict]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise LaloError(f"Record {number} does not have one value per column. Export again.")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _with_ids(keys: list, records: list[dict]) -> list[dict]:
    """The keys become a column, unless they only count rows that have ids of their own."""
    names = set(chain.from_iterable(records))
    counting = keys == [str(at) for at in range(len(keys))]
    if counting and any(suggests(name, "id", "maybe id") for name in names):
        return records
    name = "index" if any(suggests(name, "id") for name in names) else "id"
    return [{name: key} | record for key, record in zip(keys, records, strict=True)]
