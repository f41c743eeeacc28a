"""A project as a document, and that as a file. Every key is described in docs/format.md."""

from __future__ import annotations

import io
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from lalo.dataset import Dataset
from lalo.messages import LaloError, LaloWarning
from lalo.methods.learners import Predictor
from lalo.methods.learners.blend import Blend
from lalo.methods.learners.forest import ForestPredictor
from lalo.methods.learners.kernel import KernelPredictor
from lalo.methods.problem import METHODS
from lalo.methods.result import Result
from lalo.project.batches import Addition
from lalo.project.migrations import project_1, project_2
from lalo.project.storage import archive, data_part
from lalo.project.storage.archive import Document, fields_of, require, restored
from lalo.review.audit import Audit
from lalo.review.decisions import Decisions
from lalo.settings import Settings

if TYPE_CHECKING:
    from lalo.project.project import Project

MIGRATIONS = {1: project_1.migrate, 2: project_2.migrate}
UNREADABLE = "unreadable"  # in place of a part that is damaged


def choices(project: Project) -> Document:
    """All that a person has chosen, which is small."""
    return {
        "settings": project.settings,
        "done": project.decisions.done,
        "undone": project.decisions.undone,
        "answers": project.audit.said if project.audit else (),
        "overlap": project.overlap,
        "target": project.target,
    }


def large_parts(project: Project) -> dict[str, Document]:
    result, audit = project.result, project.audit
    model = result and fields_of(result) | {"method": result.method.name}
    return {
        "data": data_part.write(project.data, project.origin) | {"added": project.last_addition},
        "audit": {"audit": audit and fields_of(audit, "said")},
        "model": {"model": model},
    }


def write_project(stream: BinaryIO, project: Project, media: bool = False) -> None:
    """With ``media``, the rows' pictures and clips go inside, in place of their location."""
    if media and project.data.media is not None:
        project = replace(project, data=replace(project.data, media=project.data.media.packed()))
    document = choices(project)
    for part in large_parts(project).values():
        document |= part
    archive.write_archive(stream, document)


def project_file(project: Project, media: bool = False) -> bytes:
    write_project(stream := io.BytesIO(), project, media)
    return stream.getvalue()


def read_document(file: Path | bytes, name: str) -> Document:
    """An archive's content, in the format that its key ``version`` names."""
    with archive.open_archive(file, name) as (manifest, opened):
        content, decode = manifest, archive.with_members
        if manifest["version"] == 1:
            content, decode = project_1.content(manifest), project_1.decode
        document, read = (
            {"version": manifest["version"]},
            cache(partial(archive.read_member, opened)),
        )
        for key, value in content.items():
            try:
                document[key] = decode(value, read)
            except Exception:
                if key != "model":  # which can be fitted again
                    raise
                document[key] = UNREADABLE
        return document


def from_document(document: Document, name: str, follow: bool = True) -> Document:
    """The fields of a ``Project``.

    ``follow`` allows the stored place of the media to be read, which an upload must not.
    """
    with suppress(LaloError), archive.refusing_damage(name):
        return _fields(document, follow)
    with archive.refusing_damage(name):
        fields = _fields(document | {"model": None}, follow)
    message = f"{name} holds a damaged model, which will be fitted again. The rest is whole."
    warnings.warn(message, LaloWarning, stacklevel=2)
    return fields


def _fields(document: Document, follow: bool) -> Document:
    if migrate := MIGRATIONS.get(document["version"]):
        document = migrate(document)
    data, origin = data_part.read(document, follow)
    model, audit, added = (document.get(key) for key in ("model", "audit", "added"))
    audit = audit and restored(Audit, audit | {"said": document["answers"]})
    decisions = restored(Decisions, document)
    _check_review(decisions, audit, len(data))
    overlap = document.get("overlap", 0.0)
    require(0 < document["target"] < 1, 0 <= overlap <= 1)
    return {
        "data": data,
        # An absent setting has the paper's value, so a newer recipe never changes a stored one.
        "settings": restored(Settings, document["settings"]),
        "origin": origin,
        "result": model and _result(model, data),
        "decisions": decisions,
        "audit": audit,
        "target": document["target"],
        "overlap": overlap,
        "last_addition": added and restored(Addition, added),
    }


def _check_review(decisions: Decisions, present: Audit | None, n_rows: int) -> None:
    steps = (*decisions.done, *decisions.undone)
    for step in steps:
        require(0 <= min(step.rows) <= max(step.rows) < n_rows)
        require(all(0 <= row < n_rows for row, _ in step.beside))
        require(len(step.labels) in (0, len(step.rows)))
    for audit in filter(None, (present, *(step.audit for step in steps))):
        require(((audit.rows >= 0) & (audit.rows < n_rows)).all())
        require(len(audit.rows) == len(audit.classes[audit.labels]) == len(audit.scores))
        require(all(0 <= answer.position < len(audit.rows) for answer in audit.said))


def _result(stored: Document, data: Dataset) -> Result:
    method, predictor = METHODS[stored["method"]], _predictor(stored["predictor"])
    result = restored(Result, stored, method=method, predictor=predictor)
    require(
        result.P.shape == (len(data), len(result.classes)),
        (np.diff(result.P.indptr) > 0).all(),
        len(result.targets) == len(result.P.data),
        len(result.labels) == len(data),
        result.scores(data.X[:1]).shape == (1, len(result.classes)),
    )
    return result


def _predictor(stored: Document) -> Predictor:
    if "parts" in stored:
        return restored(Blend, stored, parts=list(map(_predictor, stored["parts"])))
    if "roots" in stored:
        return restored(ForestPredictor, stored)
    return restored(KernelPredictor, stored)
