"""The Review page's files: the queue goes out, to one person or several, and decisions come in."""

import io
import zipfile
from functools import partial
from pathlib import PurePath

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.formats.names import separated
from lalo.project import label_studio
from lalo.project.project import Project
from lalo.project.tables import dealt, decisions_table, queue_file
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views.deciding import once, undo_and_redo
from lalo.ui.views.export import FORMATS, format_help
from lalo.ui.widgets import download, download_table, line, switch, uploaded
from lalo.wording import Remarks


def _queue(project: Project, rows: NDArray, name: str, reviewer: str = "") -> bytes:
    if name.endswith(".json"):
        return label_studio.tasks(project, rows)
    return queue_file(project, rows, name, reviewer, for_spreadsheets=True)


def _queues(project: Project, name: str, reviewers: list[str]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for reviewer, own, rows in dealt(project.open_rows(), PurePath(name), reviewers):
            archive.writestr(own, _queue(project, rows, own, reviewer))
    return stream.getvalue()


def _downloads(session: Session) -> None:
    project = session.project
    with line(vertical_alignment="bottom"):
        ending = FORMATS[switch("Format of the queue", FORMATS)]
        typed = st.text_input("Split among", placeholder="ann, bo", **session.kept("split"))
        name, reviewers = f"queue{ending}", [name for name in separated(typed) if name]
        if len(reviewers) > 1:
            list(dealt(np.empty(0), PurePath(name), reviewers))  # refuses bad names before a click
            label = f"Queue, in {len(reviewers)} files"
            download(label, partial(_queues, project, name, reviewers), "queues.zip")
        else:
            download("Queue", lambda: _queue(project, project.open_rows(), name, *reviewers), name)
        download_table(
            "Decisions so far",
            lambda: decisions_table(project),
            f"decisions{ending.replace('.json', '.csv')}",
            disabled=not (project.checked.labels or project.decisions.disputes),
        )
    format_help(session, name)


def files(session: Session) -> None:
    key = session.key(f"decisions-{session.presses}")
    # By the tab's count of actions, since the refit that follows an upload redraws the page.
    said: dict[int, Remarks] = session.remember("uploads", dict)

    def take(project: Project) -> None:
        said.clear()
        if (source := uploaded(key)) is not None:
            said[session.presses + 1] = project.apply_decisions(source)

    st.caption(
        "Download the queue, have its `label` column filled in anywhere, and upload it. Rows left "
        "empty stay open. Where people disagree, the row returns to the queue with both answers."
    )
    _downloads(session)
    words = "Decisions, with the columns id and label, or an export of Label Studio"
    st.file_uploader(words, key=key, on_change=once(session, take))
    remarks = said.get(session.presses, Remarks())
    for note in remarks.notes:
        text.info(note)
    text.warnings(remarks.warnings)
    with line():
        undo_and_redo(session)
