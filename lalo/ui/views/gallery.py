"""The Review page's gallery: one label's pictures at a glance."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.review.queue import sureness
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import media
from lalo.ui.views.queue import mind_the_audit, undo_and_redo
from lalo.wording import count, quote

PAGE_PICTURES, SIDE = 18, 104  # two lines on a laptop's screen, with the button in sight


def _unchecked(project: Project, result: Result, label: str) -> NDArray:
    """The rows with this label, least sure first."""
    pins, is_open = project.checked, result.classes[result.labels] == label
    is_open[[*pins.labels, *project.decisions.disputes]] = False
    is_open[[row for row, names in pins.ruled_out.items() if label in names]] = False
    rows = np.flatnonzero(is_open)
    return rows[np.argsort(sureness(result, project.data.votes)[rows], kind="stable")]


def gallery(session: Session, result: Result) -> None:
    project, shown = session.project, session.project.decisions
    mind_the_audit(project)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = st.selectbox(
            "Label",
            result.classes.tolist(),
            key=session.key("gallery-label"),
            persist_state="session",
            label_visibility="collapsed",
            width=220,
        )
        # Only the reviewer's own steps change the grid, and never a refit that ends meanwhile.
        waiting = session.remember(
            "gallery", lambda: _unchecked(project, result, label), shown, equal=label
        )
        n_pages = -(-len(waiting) // PAGE_PICTURES)
        page = 1
        if n_pages > 1:
            page = st.pagination(
                n_pages, key=session.key(f"gallery-{label}-{n_pages}"), max_visible_pages=5
            )
        st.caption(f"{count(len(waiting), 'unchecked row')}, least sure first.")
    rows = waiting[(page - 1) * PAGE_PICTURES : page * PAGE_PICTURES].tolist()
    keys = {row: session.key(f"wrong-{label}-{row}") for row in rows}

    def accept() -> None:
        wrong, stuck = [row for row in rows if st.session_state.get(keys[row])], list[int]()
        with session.lock:  # a second click must not accept a page that nobody has seen
            if session.project.decisions is not shown:
                return
            session.change(lambda p: stuck.extend(p.label_rows(label, rows, wrong)))
        session.on_screen = next(iter(stuck), None)
        if stuck:
            session.notices.append(
                f"{count(len(stuck), 'marked row')} had no candidate but {quote(label)}, and "
                "stayed open. The first is waiting under Queue, where you can choose its class."
            )

    if not rows:
        st.success("No unchecked row has this label.", icon=":material/done_all:")
    else:
        with st.form(f"gallery-{len(shown.done)}-{page}", border=False):
            with st.container(horizontal=True, gap="xsmall"):
                for row in rows:
                    with st.container(width=SIDE, gap=None):
                        media.picture(project.data, row, SIDE)
                        st.checkbox("Wrong", key=keys[row])
            st.form_submit_button(
                f"Accept the unmarked ones as {text.escape(label)}", type="primary", on_click=accept
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        undo_and_redo(session)
