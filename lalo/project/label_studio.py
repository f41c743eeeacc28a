"""Rows as Label Studio tasks with our predictions, and the labelling configuration for them."""

import base64
import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from lalo import __version__
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import Unusable
from lalo.features.media.files import LOCAL_FILES, Archive, Folder
from lalo.messages import LaloError
from lalo.project.project import Project
from lalo.project.report import TEMPLATES
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.queue import evidence_columns
from lalo.review.verdicts import in_words
from lalo.schema.tools.export import CONTROL_SIGNS, OUR_DISAGREEMENT, OUR_ID, OUR_QUESTION

SHOWN = "text"  # the part of a task that the question is about
FORMS = {"image": "image/jpeg", "audio": "audio/mpeg"}
IMPORT_BYTES = 250 * 2**20  # the most that Label Studio imports at once
OWN_ADDRESSES = (LOCAL_FILES, "/data/upload/")
IN_XML = CONTROL_SIGNS | {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}


def tasks(
    project: Project, rows: NDArray | None = None, options: ExportOptions | None = None
) -> bytes:
    """JSON to import. A prediction's score is the label's confidence. A blank label gives none."""
    data = project.data
    rows = np.arange(len(data)) if rows is None else rows
    labels, table = labels_table(project, options or ExportOptions(), rows), data.table.take(rows)
    facts = {name: table.text(name).tolist() for name in evidence_columns(data)}
    written, size = [], len("[]")
    for at, (row, line) in enumerate(zip(rows.tolist(), labels.to_dict("records"), strict=True)):
        about = [f"{name}: {cells[at]}" for name, cells in facts.items() if cells[at]]
        ruled_out = project.checked.ruled_out.get(row, ())
        offered = [name for name in data.classes[data.candidates[row]] if name not in ruled_out]
        shown = {
            OUR_ID: data.ids[row],
            SHOWN: "\n".join(about) or f"{data.id_name}: {data.ids[row]}",
            "candidates": ", ".join(offered),
            OUR_DISAGREEMENT: in_words(project.decisions.disputes.get(row, ())),
            **{key: _address(column, row) for key, column in _media(project).items()},
        }
        predictions = [_prediction(line)] if line["label"] else []
        written.append(json.dumps({"data": shown, "predictions": predictions}))
        if (size := size + len(written[-1]) + len(",\n")) > IMPORT_BYTES:
            raise LaloError(
                f"Label Studio imports at most {IMPORT_BYTES // 2**20} MiB, and only {at:,} of "
                f"these {len(rows):,} tasks fit in that. Write a shorter queue, or give the "
                "pictures and clips as a folder, so that they are not written into the tasks."
            )
    return ("[" + ",\n".join(written) + "]").encode()


def _prediction(line: dict) -> dict[str, Any]:
    answer = {"from_name": OUR_QUESTION, "to_name": SHOWN, "type": "choices"}
    return {
        "model_version": f"lalo {__version__}",
        "score": line["confidence"],
        "result": [answer | {"value": {"choices": [line["label"].translate(IN_XML)]}}],
    }


def _media(project: Project) -> dict[str, MediaColumn]:
    """The first column of each kind."""
    columns = () if project.data.media is None else project.data.media.columns
    return {column.kind: column for column in reversed(columns)}


def _address(column: MediaColumn, row: int) -> str:
    """The row's own URL, its path in a folder that Label Studio serves, or else the file itself."""
    cell, files = column.cells.iloc[row], column.files
    if "://" in cell or cell.startswith(OWN_ADDRESSES):
        return cell
    with suppress(Unusable):
        if column.fault(row) is None and isinstance(files, Folder) and not column.is_added(row):
            # Paths start at the document root, below which the served folder has to lie.
            return LOCAL_FILES + quote(f"{files.location.name}/{files.find(cell)}")
        content = column.picture(row) if column.kind == "image" else column.audio(row, "MP3")
        form = "image/png" if content.startswith(b"\x89PNG") else FORMS[column.kind]
        return f"data:{form};base64,{base64.b64encode(content).decode()}"
    return LOCAL_FILES + quote(cell)


def set_up(project: Project) -> str:
    """What Label Studio needs before it shows the rows' files, if anything."""
    for column in _media(project).values():
        if isinstance(column.files, Folder) and column.is_found:
            folder = column.files.location
            return (
                "To show the files, start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_"
                f"ENABLED=true and LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={folder.parent}\n"
                "Then add a source storage of the type Local Files to its project, and do not "
                f"sync it. Its path is {folder}"
            )
    return ""


def configuration(project: Project) -> bytes:
    """XML to paste into the project's labelling interface."""
    listed = set(project.data.classes[project.data.candidates.any(axis=0)])
    listed |= set(project.checked.labels.values())
    ordered = dict.fromkeys([*project.latest_result().classes, *sorted(listed)])
    clips = _media(project).get("audio")
    text = TEMPLATES.get_template("label_studio.xml").render(
        media=_media(project),
        embeds_clips=clips and (isinstance(clips.files, Archive) or clips.added),
        classes=[name for name in ordered if name in listed],
    )
    return f"{text.translate(IN_XML)}\n".encode(errors="replace")
