"""The stored ``inputs``, ``schema`` and ``data``. Every key is described in docs/format.md."""

from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from scipy import sparse

from lalo.data.generate import Noise
from lalo.data.growth.batch import Batch
from lalo.data.origin import Origin
from lalo.dataset import Dataset, described
from lalo.features.media.columns import Media, MediaColumn
from lalo.features.media.files import Archive, Files, Folder
from lalo.features.preparation import FittedColumn, Preparation
from lalo.formats.source import Source
from lalo.formats.table import Table
from lalo.options import OPTIONS, ReadOptions
from lalo.project.storage.archive import Document, from_matrix, pick, require, to_matrix
from lalo.schema.classes import strings
from lalo.schema.schema import Schema
from lalo.votes import Votes
from lalo.wording import Remarks

# The place of the media is stored with them, since an upload must not bring a path to follow.
STORED_OPTIONS = [name for name in OPTIONS if name != "media"]
# Stored as lists of pairs, so that no key in the file is a user's text.
BY_COLUMN = [name for name, option in OPTIONS.items() if option.type is dict]
NOISE = ("p", "r", "eps", "seed")
LAYOUT = ("format", "encoding", "separator", "header_row", "sheet", "sheets")
COLUMN = ("name", "role", "why", "kind", "shape")
CELLS = ("form", "label_separator", "decimal", "date_order", "no_answer", "merge_case")
VOTE_TABLE = ("lines", "id", "label", "annotator", "count", "tool", "left_out")
JOIN = ("column", "votes", "rows", "table_rows")
MEDIA_USE = ("column", "kind", "model")
ENCODER = ("column", "kind", "state")
GAPS = ("rows", "first")
VOTES = ("rows", "classes", "weights", "annotators", "answers")


def write_inputs(origin: Origin | None) -> list[Document]:
    if origin is None:
        return []
    first = _input(origin.source, origin.votes, vars(origin.options))
    first["generate"] = origin.noise and pick(origin.noise, NOISE)
    return [first, *(_input(batch.source, batch.votes, batch.options) for batch in origin.batches)]


def _input(source: Any, votes: Any, options: Document) -> Document:
    by_column = {name: list(options[name].items()) for name in BY_COLUMN if name in options}
    return {
        "file": {"name": source.name, "content": source.data},
        "votes": votes and {"name": votes.name, "content": votes.data},
        "options": pick(options, STORED_OPTIONS) | by_column,
    }


def read_inputs(inputs: list[Document]) -> Origin | None:
    if not inputs:
        return None
    (source, votes, options), *later = map(_read_input, inputs)
    noise = msgspec.convert(inputs[0].get("generate"), Noise | None)
    batches = tuple(Batch(*parts) for parts in later)
    return Origin(source, ReadOptions(**options), votes, noise, batches=batches)


def _read_input(stored: Document) -> tuple[Source, Source | None, Document]:
    file, votes, options = stored["file"], stored.get("votes"), stored["options"]
    by_column = {name: dict(options[name]) for name in BY_COLUMN if name in options}
    return (
        Source(file["name"], file["content"]),
        votes and Source(votes["name"], votes["content"]),
        pick(options, STORED_OPTIONS) | by_column,
    )


def write_schema(schema: Schema) -> Document:
    return {
        **pick(schema, CELLS),
        "layout": pick(schema.layout, LAYOUT),
        "columns": [pick(column, COLUMN) for column in schema.columns],
        "vote_table": schema.vote_table and pick(schema.vote_table, VOTE_TABLE),
        "join": schema.join and pick(schema.join, JOIN),
        "gaps": schema.gaps and pick(schema.gaps, GAPS),
        "media": [pick(use, MEDIA_USE) for use in schema.media],
        "generated": schema.generated,
        "ordered": schema.ordered,
    }


def write_data(data: Dataset) -> Document:
    votes, table = data.votes, data.table
    columns = [
        {"name": name, "values": from_matrix(values) if sparse.issparse(values) else values}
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
        "encoders": [pick(step, ENCODER) for step in data.preparation.steps],
        "embeddings": [pick(step, ENCODER) for step in data.preparation.embeddings],
        "copies": data.preparation.copies,
        "images": data.images,
        "folds": [{"train": train, "test": test} for train, test in data.folds],
        "holdout": data.holdout and {"features": data.holdout[0], "truth": data.holdout[1]},
        "notes": data.remarks.notes,
        "warnings": data.remarks.warnings,
    }


def read_data(stored: Document, stored_schema: Document) -> Dataset:
    schema = msgspec.convert(stored_schema, Schema)
    votes, table, holdout = stored["votes"], stored["table"], stored["holdout"]
    columns = {column["name"]: _column(column["values"]) for column in table["columns"]}
    encoders, embeddings = (
        tuple(FittedColumn(**pick(fitted, ENCODER)) for fitted in stored[key])
        for key in ("encoders", "embeddings")
    )
    data = Dataset(
        X=stored["features"],
        candidates=stored["candidates"],
        classes=strings(stored["classes"]),
        ids=strings(stored["ids"].tolist()),
        truth=stored["truth"],
        table=Table(columns, table["lines"], table["unit"]),
        preparation=Preparation(encoders, embeddings, tuple(stored["copies"])),
        votes=votes and Votes(**pick(votes, VOTES), names=tuple(votes["names"])),
        name=stored["name"],
        remarks=Remarks(stored["notes"], stored["warnings"]),
        images=stored["images"],
        folds=tuple((fold["train"], fold["test"]) for fold in stored["folds"]),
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


def write_media(media: Media | None, origin: Origin | None) -> Document | None:
    if media is None:
        return None
    columns = [
        pick(column, ("name", "kind", "cells"))
        | {"content": _content(column.files) if column.embedded else None}
        | {"added": _content(column.added)}
        for column in media.columns
    ]
    files, content = media.files, _content(media.files)
    in_input = origin is not None and content is origin.source.data
    return {
        "columns": columns,
        "location": media.location,
        "remembered": media.remembered,
        "form": "zip" if isinstance(files, Archive) else _folder_form(files),
        "base": files.base if files else "",
        "in_input": in_input,
        "content": None if in_input or media.location else content,
    }


def _content(files: Files | None) -> bytes | None:
    return files.content if isinstance(files, Archive) else None


def _folder_form(files: Files | None) -> str:
    return "folder" if isinstance(files, Folder) and files.named else "beside"


def read_media(
    stored: Document | None, origin: Origin | None, n_rows: int, follow: bool
) -> Media | None:
    """Without ``follow``, a place on this machine is only remembered, also after a later save."""
    if stored is None:
        return None
    content = origin.source.data if origin and stored["in_input"] else stored["content"]
    files: Files | None = None
    remembered = stored["remembered"]
    if content is not None:
        files = Archive(content=content, base=stored["base"])
    elif stored["location"] is not None and not follow:
        remembered = stored["location"]
    elif stored["location"] is not None and stored["form"] == "zip":
        files = Archive(Path(stored["location"]), base=stored["base"])
    elif stored["location"] is not None:
        files = Folder(Path(stored["location"]), named=stored["form"] == "folder")
    columns = []
    for column in stored["columns"]:
        require(len(column["cells"]) == n_rows, column["kind"] in ("image", "audio"))
        embedded = column["content"] is not None
        own = Archive(content=column["content"]) if embedded else files
        added = column.get("added") and Archive(content=column["added"])
        columns.append(
            MediaColumn(column["name"], column["kind"], column["cells"], own, embedded, added)
        )
    return Media(tuple(columns), remembered)
