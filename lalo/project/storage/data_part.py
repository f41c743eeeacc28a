"""The stored ``inputs``, ``schema`` and ``data``. Every key is described in docs/format.md."""

from typing import Any

import pandas as pd
from scipy import sparse

from lalo.data.generate import Noise
from lalo.data.growth.batch import Batch
from lalo.data.origin import Origin
from lalo.dataset import Dataset, described
from lalo.features.preparation import FittedColumn, Preparation
from lalo.formats.layout import Layout
from lalo.formats.options import ReadOptions
from lalo.formats.source import Source
from lalo.formats.table import Table
from lalo.project.storage.archive import Document
from lalo.project.storage.values import from_matrix, optional, pick, require, to_matrix
from lalo.schema.classes import strings
from lalo.schema.schema import Column, Form, Gaps, Join, MediaUse, Schema, VoteTable, Why
from lalo.votes import Votes
from lalo.wording import Remarks

OPTIONS = (
    *("candidates", "id", "truth", "annotators", "votes_id", "votes_label", "votes_annotator"),
    *("no_answer", "separator", "encoding", "header_row", "sheet", "decimal", "date_order"),
    *("label_separator", "merge_case", "transpose", "numbers", "table", "group", "ordered"),
)
# Stored as lists of pairs, so that no key in the file is a user's text.
OPTIONS_BY_COLUMN = ("roles", "kinds", "encoders")
NOISE = ("p", "r", "eps", "seed")
LAYOUT = ("format", "encoding", "separator", "header_row", "sheet")
CONVENTIONS = (
    "label_separator",
    "generated",
    "decimal",
    "date_order",
    "ordered",
    "no_answer",
    "merge_case",
)
VOTE_TABLE = ("lines", "id", "label", "annotator", "count", "tool", "left_out")
JOIN = ("column", "votes", "rows", "table_rows")
MEDIA_USE = ("column", "kind", "model")
STEP = ("column", "kind", "state")
GAPS = ("rows", "first")
VOTES = ("rows", "classes", "weights", "annotators")


def write_inputs(origin: Origin | None) -> list[Document]:
    if origin is None:
        return []
    first = _input(origin.source, origin.votes, vars(origin.options))
    first["generate"] = origin.noise and pick(origin.noise, NOISE)
    return [first, *(_input(batch.source, batch.votes, batch.options) for batch in origin.batches)]


def _input(source: Any, votes: Any, options: Document) -> Document:
    by_column = {name: list(options[name].items()) for name in OPTIONS_BY_COLUMN if name in options}
    return {
        "file": {"name": source.name, "content": source.data},
        "votes": votes and {"name": votes.name, "content": votes.data},
        "options": pick(options, OPTIONS) | by_column,
    }


def read_inputs(inputs: list[Document]) -> Origin | None:
    if not inputs:
        return None
    (source, votes, options), *later = map(_read_input, inputs)
    noise = optional(Noise, inputs[0].get("generate"), NOISE)
    batches = tuple(Batch(*parts) for parts in later)
    return Origin(source, ReadOptions(**options), votes, noise, batches=batches)


def _read_input(stored: Document) -> tuple[Source, Source | None, Document]:
    file, votes, options = stored["file"], stored.get("votes"), stored["options"]
    by_column = {name: dict(options[name]) for name in OPTIONS_BY_COLUMN if name in options}
    return (
        Source(file["name"], file["content"]),
        votes and Source(votes["name"], votes["content"]),
        pick(options, OPTIONS) | by_column,
    )


def write_schema(schema: Schema) -> Document:
    return {
        **pick(schema.layout, LAYOUT),
        "sheets": schema.layout.sheets,
        "columns": [pick(c, ("name", "role", "why", "kind", "shape")) for c in schema.columns],
        "form": schema.form,
        "vote_table": schema.vote_table and pick(schema.vote_table, VOTE_TABLE),
        "join": schema.join and pick(schema.join, JOIN),
        "gaps": schema.gaps and pick(schema.gaps, GAPS),
        "media": [pick(use, MEDIA_USE) for use in schema.media],
        **pick(schema, CONVENTIONS),
    }


def read_schema(stored: Document) -> Schema:
    columns = [
        Column(
            c["name"],
            c["role"],
            Why(c["why"]),
            c["kind"],
            None if c["shape"] is None else tuple(c["shape"]),
        )
        for c in stored["columns"]
    ]
    return Schema(
        Layout(**pick(stored, LAYOUT), sheets=tuple(stored["sheets"])),
        tuple(columns),
        stored["form"] and Form(stored["form"]),
        vote_table=optional(_vote_table, stored.get("vote_table"), VOTE_TABLE),
        join=optional(Join, stored.get("join"), JOIN),
        gaps=optional(Gaps, stored.get("gaps"), GAPS),
        media=tuple(MediaUse(**pick(use, MEDIA_USE)) for use in stored.get("media", ())),
        **pick(stored, CONVENTIONS),
    )


def _vote_table(left_out: Any = (), **stored: Any) -> VoteTable:
    return VoteTable(**stored, left_out=tuple((word, n) for word, n in left_out))


def write_data(data: Dataset) -> Document:
    votes, table = data.votes, data.table
    columns = [
        {
            "name": name,
            "values": from_matrix(values) if sparse.issparse(values) else values,
        }
        for name, values in table.columns.items()
    ]
    return {
        "name": data.name,
        "ids": data.ids,
        "classes": data.classes.tolist(),
        "features": data.X,
        "candidates": data.candidates,
        "truth": data.truth,
        "votes": votes and pick(votes, (*VOTES, "names")),
        "table": {"unit": table.unit, "lines": table.lines, "columns": columns},
        "encoders": [pick(step, STEP) for step in data.preparation.steps],
        "embeddings": [pick(step, STEP) for step in data.preparation.embeddings],
        "copies": data.preparation.copies,
        "images": data.images,
        "folds": [{"train": train, "test": test} for train, test in data.folds],
        "holdout": data.holdout and {"features": data.holdout[0], "truth": data.holdout[1]},
        "notes": data.remarks.notes,
        "warnings": data.remarks.warnings,
    }


def read_data(stored: Document, schema: Schema) -> Dataset:
    votes, table, holdout = stored.get("votes"), stored["table"], stored.get("holdout")
    columns = {column["name"]: _column(column["values"]) for column in table["columns"]}
    for column in table["columns"]:  # format 2 kept a workbook's formatted cells beside the values
        is_name = column["name"] in (*schema.named("id"), *schema.named("group"))
        if is_name and column.get("shown") is not None:
            columns[column["name"]] = column["shown"]
    steps = [
        FittedColumn(step["column"], step["kind"], step["state"]) for step in stored["encoders"]
    ]
    embeddings = [FittedColumn(**pick(step, STEP)) for step in stored.get("embeddings", ())]
    data = Dataset(
        X=stored["features"],
        candidates=stored["candidates"],
        classes=strings(stored["classes"]),
        ids=strings(stored["ids"].tolist()),
        truth=stored.get("truth"),
        table=Table(columns, table["lines"], table["unit"]),
        preparation=Preparation(tuple(steps), tuple(embeddings), tuple(stored.get("copies", ()))),
        votes=votes and Votes(**pick(votes, VOTES), names=tuple(votes["names"])),
        name=stored["name"],
        remarks=Remarks(stored["notes"], stored["warnings"]),
        images=stored.get("images"),
        folds=tuple((fold["train"], fold["test"]) for fold in stored.get("folds", ())),
        holdout=holdout and (holdout["features"], holdout["truth"]),
    )
    require(
        data.candidates.shape == (len(data), len(data.classes)),
        data.candidates.any(axis=1).all(),
        len(data.ids) == len(data.table) == len(data),
        data.truth is None or data.truth.shape == (len(data),),
    )
    return described(data, schema)


def _column(values: Any) -> Any:
    if isinstance(values, dict):
        return to_matrix(values)
    return pd.Series(values) if values.ndim == 1 else values
