"""The Review page's gallery: one label's pictures at a glance."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.messages import count
from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.review.queue import sureness
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import media
from lalo.ui.views.deciding import once, undo_and_redo
from lalo.ui.widgets import button, line, paged

PAGE_PICTURES, SIDE = 18, 104  # two lines on a laptop's screen, with the button in sight


def _unchecked(session: Session, result: Result, label: str) -> NDArray:
    """The rows with this label that nobody else has on screen, least sure first."""
    project, taken = session.project, session.room.held_by_others(session.tab)
    pins, is_open = project.checked, result.classes[result.labels] == label
    if step := project.decisions.last_undone(session.reviewer):  # the model may hold its marks
        is_open[list(step.wrong)] |= label in step.labels
    is_open[[*pins.labels, *project.decisions.disputes, *taken]] = False
    is_open[[row for row, names in pins.ruled_out.items() if label in names]] = False
    rows = np.flatnonzero(is_open)
    return rows[np.argsort(sureness(result, project.data.votes)[rows], kind="stable")]


def gallery(session: Session) -> None:
    project, result = session.project, session.project.latest_result()
    with line():
        names, kept = result.classes.tolist(), session.kept("gallery-label")
        label = st.selectbox("Label", names, label_visibility="collapsed", width=220, **kept)
        waiting = _unchecked(session, result, label)
        page = paged(len(waiting), session.key(f"gallery-{label}"), PAGE_PICTURES)
        st.caption(f"{count(len(waiting), 'unchecked row')}, least sure first.")
    rows = session.rows_for(("gallery", label, page.start), waiting[page], PAGE_PICTURES)
    keys: dict[int, str] = {}  # of the pictures that could be shown

    def accept(project: Project) -> None:
        wrong = [row for row, key in keys.items() if st.session_state.get(key)]
        project.label_rows(label, list(keys), wrong)

    if not rows:
        text.success("No unchecked row with this label is left for you.")
    with st.container(horizontal=True, gap="xsmall"):
        for row in rows:
            with st.container(width=SIDE, gap=None):
                if media.picture(project.data, row, SIDE):
                    kept = session.kept(f"wrong-{label}-{row}")
                    keys[row] = kept["key"]
                    st.checkbox("Wrong", **kept)
    with line():
        words = f"Accept the unmarked ones as {text.escape(label)}"
        key = f"accept-{session.presses}-{page.start}"
        button(words, once(session, accept), key=key, type="primary", disabled=not keys)
        undo_and_redo(session)
