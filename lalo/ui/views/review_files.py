"""The Review page's files: the queue goes out, and decisions come in."""

import streamlit as st

from lalo.formats.outputs import table_file
from lalo.messages import Remarks
from lalo.project import label_studio
from lalo.project.project import Project
from lalo.project.tables import decisions_table, queue_choices, queue_table
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views.deciding import once, undo_and_redo
from lalo.ui.views.export import FORMATS, format_help
from lalo.ui.widgets import download, download_table, line, switch, uploaded


def _queue(project: Project, name: str) -> bytes:
    rows = project.open_rows()
    if name.endswith(".json"):
        return label_studio.tasks(project, rows)
    choices = queue_choices(project, rows, name)
    return table_file(queue_table(project, rows), name, choices, for_spreadsheets=True)


def _downloads(session: Session) -> None:
    project = session.project
    with line(vertical_alignment="bottom"):
        ending = FORMATS[switch("Format of the queue", FORMATS)]
        name = f"queue{ending}"
        download("Queue", lambda: _queue(project, name), name)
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
