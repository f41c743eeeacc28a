"""Rows as Label Studio tasks with our predictions, and the labelling configuration for them."""

from __future__ import annotations

import base64
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from lalo import __version__
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import Unusable
from lalo.features.media.files import LOCAL_FILES, Folder
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.decisions import in_words
from lalo.review.queue import evidence_columns
from lalo.schema.tools.export import OUR_DISAGREEMENT, OUR_ID, OUR_QUESTION

if TYPE_CHECKING:
    from lalo.project.project import Project

SHOWN = "text"  # the part of a task that the question is about
TAGS = {"image": "Image", "audio": "Audio"}
MOST_BUTTONS = 12  # more classes are quicker to find in a list that can be searched


def tasks(project: Project, rows: NDArray | None = None) -> bytes:
    """JSON to import. A prediction's score is the label's confidence."""
    data = project.data
    rows = np.arange(len(data)) if rows is None else rows
    labels, table = labels_table(project, ExportOptions(), rows), data.table.take(rows)
    facts = {name: table.text(name).tolist() for name in evidence_columns(data)}
    written = []
    for at, (row, line) in enumerate(zip(rows.tolist(), labels.to_dict("records"), strict=True)):
        about = [f"{name}: {cells[at]}" for name, cells in facts.items() if cells[at]]
        shown = {
            OUR_ID: data.ids[row],
            SHOWN: "\n".join(about) or f"{data.id_name}: {data.ids[row]}",
            "candidates": ", ".join(data.classes[data.candidates[row]]),
            OUR_DISAGREEMENT: in_words(project.decisions.disputes.get(row, ())),
            **{key: _address(column, row) for key, column in _media(project).items()},
        }
        written.append({"data": shown, "predictions": [_prediction(line)]})
    return json.dumps(written, indent=1).encode()


def _prediction(line: dict) -> dict[str, Any]:
    answer = {"from_name": OUR_QUESTION, "to_name": SHOWN, "type": "choices"}
    return {
        "model_version": f"lalo {__version__}",
        "score": line["confidence"],
        "result": [answer | {"value": {"choices": [line["label"]]}}],
    }


def _media(project: Project) -> dict[str, MediaColumn]:
    """The first column of each kind."""
    columns = () if project.data.media is None else project.data.media.columns
    return {column.kind: column for column in reversed(columns)}


def _address(column: MediaColumn, row: int) -> str:
    """The row's own URL, its path in a folder that Label Studio serves, or else the file itself."""
    cell = column.cells.iloc[row]
    if "://" in cell or cell.startswith("/data/"):
        return cell
    with suppress(Unusable):
        if isinstance(column.files, Folder) and not column.is_added(row):
            return LOCAL_FILES + quote(column.files.find(cell))
        content = column.picture(row) if column.kind == "image" else column.audio(row)
        form = {b"\x89P": "image/png", b"RI": "audio/wav"}.get(content[:2], "image/jpeg")
        return f"data:{form};base64,{base64.b64encode(content).decode()}"
    return LOCAL_FILES + quote(cell)


def configuration(project: Project) -> bytes:
    """XML to paste into the project's labelling interface."""
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    for kind in _media(project):
        add(view, TAGS[kind], name=kind, value=f"${kind}")
    add(view, "Text", name=SHOWN, value=f"${SHOWN}")
    add(view, "Header", value="Candidates: $candidates")
    add(view, "Header", value=f"${OUR_DISAGREEMENT}", size="5")
    listed = set(project.data.classes[project.data.candidates.any(axis=0)])
    listed |= set(project.checked.labels.values())
    layout = {"layout": "select"} if len(listed) > MOST_BUTTONS else {}
    choices = add(view, "Choices", layout, name=OUR_QUESTION, toName=SHOWN, choice="single")
    for name in dict.fromkeys([*project.latest_result().classes, *sorted(listed)]):
        if name in listed and "$" in name:  # which would stand for a part of the task
            add(choices, "Choice", value=name.replace("$", "＄"), alias=name)
        elif name in listed:
            add(choices, "Choice", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode").encode(errors="replace") + b"\n"
