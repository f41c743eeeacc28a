"""A project as a document, and that as a file."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pandas as pd

from lalo.errors import LaloError, LaloWarning
from lalo.project.migrations import project_1_to_2, upgraded
from lalo.project.storage import data_part, model_part, review_part
from lalo.project.storage.archive import (
    Document,
    open_archive,
    read_member,
    refusing_damage,
    require,
    with_members,
    write_archive,
)

if TYPE_CHECKING:
    from lalo.project.project import Project

UNREADABLE = "unreadable"  # in place of a part that is damaged


def data_document(project: Project) -> Document:
    return {
        "inputs": data_part.write_inputs(project.origin),
        "schema": data_part.write_schema(project.data.schema),
        "data": data_part.write_data(project.data),
        "media": data_part.write_media(project.data.media, project.origin),
    }


def model_document(project: Project) -> Document:
    return {"model": model_part.write_model(project.result)}


def audit_document(project: Project) -> Document:
    return {"audit": review_part.write_audit(project.audit, project.data.ids)}


def choices_document(project: Project) -> Document:
    """All that a person has chosen. It is plain JSON, and small."""
    return {
        "settings": model_part.write_settings(project.settings),
        "decisions": review_part.write_decisions(project.decisions, project.data.ids),
        "answers": review_part.write_answers(project.audit, project.data.ids),
        "target": project.target,
    }


def write_project(stream: BinaryIO, project: Project, media: bool = False) -> None:
    """With ``media``, the rows' pictures and clips go inside, in place of their location."""
    if media and project.data.media is not None:
        project = replace(project, data=replace(project.data, media=project.data.media.packed()))
    document: Document = {}
    for part in (choices_document, data_document, audit_document, model_document):
        document |= part(project)
    write_archive(stream, document)


def read_project(file: str | os.PathLike | bytes) -> Document:
    """The fields of a ``Project``."""
    if isinstance(file, bytes):
        name = "The project file"
        return from_document(read_document(file, name), name, follow=False)
    path = Path(file)
    if not path.is_file():
        raise LaloError(f"Cannot open {path}: there is no such file. Check the path.")
    return from_document(read_document(path, path.name), path.name)


def read_document(file: Path | bytes, name: str) -> Document:
    """An archive's content, in the format that its key ``version`` names."""
    with open_archive(file, name) as (manifest, archive):
        content, decode = manifest, with_members
        if manifest["version"] == 1:
            content, decode = project_1_to_2.content(manifest), project_1_to_2.decode
        document = {"version": manifest["version"]}
        for key, value in content.items():
            try:
                document[key] = decode(value, partial(read_member, archive))
            except Exception:
                if key != "model":  # which can be fitted again
                    raise
                document[key] = UNREADABLE
        return document


def from_document(document: Document, name: str, follow: bool = True) -> Document:
    """``follow`` allows the stored place of the media to be read, which an upload must not."""
    with suppress(LaloError), refusing_damage(name):
        return _fields(upgraded(document), follow)
    with refusing_damage(name):
        fields = _fields(upgraded(document | {"model": None}), follow)
    message = f"{name} holds a damaged model, which will be fitted again. The rest is whole."
    warnings.warn(message, LaloWarning, stacklevel=2)
    return fields


def _fields(document: Document, follow: bool) -> Document:
    data = data_part.read_data(document["data"], document["schema"])
    origin = data_part.read_inputs(document["inputs"])
    media = data_part.read_media(document.get("media"), origin, len(data), follow)
    if media is not None:
        data, origin = replace(data, media=media), origin and replace(origin, files=media.files)
    index, model = pd.Index(data.ids, dtype=object), document.get("model")
    require(0 < document["target"] < 1)
    return {
        "data": data,
        "settings": model_part.read_settings(document["settings"]),
        "origin": origin,
        "result": None if model is None else model_part.read_model(model, data),
        "decisions": review_part.read_decisions(document["decisions"], index),
        "audit": review_part.read_audit(document.get("audit"), document["answers"], index),
        "target": document["target"],
    }
