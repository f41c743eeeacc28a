"""The Review page's files: the queue goes out, to one person or several, and decisions come in."""

import io
import zipfile
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.formats.names import separated
from lalo.methods.result import Result
from lalo.project import label_studio
from lalo.project.project import Project
from lalo.project.tables import dealt, decisions_table, queue_file
from lalo.review.decisions import Decisions
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views.queue import act, mind_the_audit, undo_and_redo
from lalo.ui.widgets import (
    choose_format,
    download,
    download_table,
    guarded,
    uploaded,
)
from lalo.wording import Remarks


class Upload(NamedTuple):
    """What an upload had to say, and the decisions that it left."""

    remarks: Remarks
    decisions: Decisions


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


def _downloads(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ending = choose_format("queue-format")
        typed = st.text_input(
            "Split among", placeholder="ann, bo", key="split", persist_state="session", width=260
        )
    name, reviewers = f"queue{ending or '.json'}", [name for name in separated(typed) if name]
    with st.container(horizontal=True):
        if len(reviewers) > 1:
            list(dealt(np.empty(0), PurePath(name), reviewers))  # a download cannot show an error
            label = f"Queue, in {len(reviewers)} files"
            download(label, partial(_queues, project, name, reviewers), "queues.zip")
        else:
            download("Queue", lambda: _queue(project, project.open_rows(), name, *reviewers), name)
        if not ending:
            configuration = partial(label_studio.configuration, project)
            download("Labelling configuration", configuration, "queue.xml")
        download_table(
            "Decisions so far",
            lambda: decisions_table(project),
            f"decisions{ending or '.csv'}",
            disabled=not (project.checked.labels or project.decisions.disputes),
        )


def files(session: Session, result: Result) -> None:
    project = session.project
    key = session.key(f"decisions-{len(project.decisions.done)}")
    last_key = session.key("last upload")

    def take() -> None:
        st.session_state.pop(last_key, None)
        if (source := uploaded(key)) is not None:
            said: list[Remarks] = []
            act(session, project.decisions, lambda p: said.append(p.apply_decisions(source)))
            if said and not session.conflict:
                st.session_state[last_key] = Upload(said[0], session.project.decisions)

    st.caption(
        "Download the queue, have its `label` column filled in anywhere, and upload it. Rows left "
        "empty stay open. Where people disagree, the row returns to the queue with both answers."
    )
    _downloads(project)
    mind_the_audit(project)
    st.file_uploader(
        "Decisions, with the columns id and label, or an export of Label Studio",
        key=key,
        on_change=guarded(session, take),
    )
    # Kept until the next action, since the refit that follows an upload redraws the page.
    last = st.session_state.get(last_key)
    if last is not None and last.decisions is project.decisions:
        for note in last.remarks.notes:
            st.info(text.escape(note), icon=":material/info:")
        text.warnings(last.remarks.warnings)
    with st.container(horizontal=True, vertical_alignment="center"):
        undo_and_redo(session)
