"""The stored ``inputs``, ``schema``, ``data`` and ``media``."""

import posixpath
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lalo.data.generate import Noise
from lalo.data.growth.growing import Batch
from lalo.data.loading import Origin
from lalo.dataset import Dataset
from lalo.features.media.columns import Media, MediaColumn
from lalo.features.media.files import Archive, Files, Folder
from lalo.formats.source import Source, tables_in
from lalo.formats.table import Table
from lalo.options import OPTIONS, ReadOptions
from lalo.project.storage.archive import Document, as_matrix, fields_of, require, restored
from lalo.schema.schema import Schema
from lalo.schema.tools.personal import without_personal

NOT_IN_DATA = ("schema", "media", "is_reindexed")  # fields that are stored apart, or not at all


def write(data: Dataset, origin: Origin | None) -> Document:
    inputs = []
    if origin is not None:
        first = _input(origin.source, origin.votes, fields_of(origin.options), data)
        later = [_input(batch.source, batch.votes, batch.options, data) for batch in origin.batches]
        inputs = [first | {"generate": origin.noise}, *later]
    return {
        "inputs": inputs,
        "schema": data.schema,
        "data": fields_of(data, *NOT_IN_DATA) | {"table": fields_of(data.table, "blobs")},
        "media": write_media(data, origin),
    }


def read(document: Document, follow: bool) -> tuple[Dataset, Origin | None]:
    data = replace(_data(document["data"]), schema=restored(Schema, document["schema"]))
    origin = _origin(document["inputs"], data.schema)
    if (media := read_media(document.get("media"), origin, len(data), follow)) is None:
        return data, origin
    return replace(data, media=media), origin and replace(origin, files=media.files)


def _input(source: Any, votes: Any, options: Document, data: Dataset) -> Document:
    options = _stored_options(options)
    return {
        "file": _file(source, ReadOptions(**options), data),
        "votes": votes and _file(votes, ReadOptions(**options), data),
        "options": options,
    }


def _file(source: Source, options: ReadOptions, data: Dataset) -> Document:
    """Without the workers' personal details, and without a zip archive's unrelated files."""
    if not (tables := tables_in(source, options.table)):
        own = _impersonal(source, options, data)
        return {"name": own.name, "content": own.data}
    kept = [_impersonal(table, options, data) for table in tables]
    archive = Archive(content=source.data, base=posixpath.dirname(tables[0].name))
    trimmed = archive.only(_cells(data), {table.name: table.data for table in kept})
    return {"name": source.name, "content": trimmed.content}


def _impersonal(source: Source, options: ReadOptions, data: Dataset) -> Source:
    if (kept := without_personal(source, options)) is not source or options.encoding:
        return kept
    # A batch may have been read in the project's encoding, which its own options do not name.
    return without_personal(source, replace(options, encoding=data.schema.layout.encoding))


def _cells(data: Dataset) -> set[str]:
    """From the table, since the media know a batch's files only by their content."""
    columns = [] if data.media is None else data.media.by_name
    return {cell for column in columns for cell in data.table.text(column.name)}


def _stored_options(options: Document) -> Document:
    """An upload must bring no path to follow, and no server. An empty one must be named again."""
    plain = OPTIONS.keys() - {"media", "taxonomy", "classes", "device", "scheduler"}
    if options.get("ask_server"):
        options = options | {"ask_server": ""}
    return {name: value for name, value in options.items() if name in plain}


def _origin(inputs: list[Document], schema: Schema) -> Origin | None:
    if not inputs:
        return None
    (source, votes, options), *later = map(_read_input, inputs)
    noise, batches = inputs[0].get("generate"), tuple(Batch(*parts) for parts in later)
    noise = noise and restored(Noise, noise)
    first = ReadOptions(**options, taxonomy=schema.taxonomy, classes=schema.descriptions)
    return Origin(source, first, votes, noise, batches=batches)


def _read_input(stored: Document) -> tuple[Source, Source | None, Document]:
    file, votes = stored["file"], stored.get("votes")
    return (
        Source(file["name"], file["content"]),
        votes and Source(votes["name"], votes["content"]),
        _stored_options(stored["options"]),
    )


def _data(stored: Document) -> Dataset:
    columns = {name: _column(values) for name, values in stored["table"]["columns"].items()}
    own = {key: value for key, value in stored.items() if key not in NOT_IN_DATA}
    data = restored(Dataset, own, table=restored(Table, stored["table"], columns=columns, blobs={}))
    require(
        data.candidates.shape == (len(data), len(data.classes)),
        data.candidates.any(axis=1).all(),
        len(data.ids) == len(data.table) == len(data),
        data.truth is None or data.truth.shape == (len(data),),
    )
    return data


def _column(values: Any) -> Any:
    if isinstance(values, dict):
        return as_matrix(values)
    return pd.Series(values) if values.ndim == 1 else values


def write_media(data: Dataset, origin: Origin | None) -> Document | None:
    if (media := data.media) is None:
        return None
    columns = [
        {"name": column.name, "kind": column.kind, "cells": column.cells}
        | {"content": _content(column.files) if column.embedded else None}
        | {"added": _content(column.added)}
        for column in media.columns
    ]
    files, content = media.files, None
    in_input = origin is not None and _content(files) is origin.source.data
    if isinstance(files, Archive) and not in_input and not media.location:
        content = files.only(_cells(data), {}).content
    return {
        "columns": columns,
        "location": media.location,
        "form": "zip" if isinstance(files, Archive) else _folder_form(files),
        "base": files.base if files else "",
        "in_input": in_input,
        "content": content,
    }


def _content(files: Files | None) -> bytes | None:
    return files.content if isinstance(files, Archive) else None


def _folder_form(files: Files | None) -> str:
    return "folder" if isinstance(files, Folder) and files.named else "beside"


def read_media(
    stored: Document | None, origin: Origin | None, n_rows: int, follow: bool
) -> Media | None:
    """Without ``follow``, a place on this machine is dropped."""
    if stored is None:
        return None
    content = origin.source.data if origin and stored["in_input"] else stored["content"]
    files: Files | None = None
    location = stored["location"] if follow else None
    if content is not None:
        files = Archive(content=content, base=stored["base"])
    elif location is not None and stored["form"] == "zip":
        files = Archive(Path(location), base=stored["base"])
    elif location is not None:
        files = Folder(Path(location), named=stored["form"] == "folder")
    columns = []
    for column in stored["columns"]:
        require(len(column["cells"]) == n_rows, column["kind"] in ("image", "audio"))
        embedded = column["content"] is not None
        own = Archive(content=column["content"]) if embedded else files
        added = column.get("added") and Archive(content=column["added"])
        columns.append(
            MediaColumn(column["name"], column["kind"], column["cells"], own, embedded, added)
        )
    return Media(tuple(columns))
