"""What every page has: navigation, a title, notices, and a boundary for errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from lalo.paths import ASSETS
from lalo.ui import text
from lalo.ui.jobs import explain
from lalo.ui.session import Session, current_session
from lalo.ui.widgets import PAGES, guarded, link


@contextmanager
def page(title: str, purpose: str) -> Iterator[Session]:
    """Every page starts here, because a deep link skips ``app.py``."""
    st.set_page_config(
        f"{title} · LALO", str(ASSETS / "icon.svg"), "wide", initial_sidebar_state=210
    )
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"))
    session = current_session()
    session.sync()
    if st.query_params.to_dict() != session.address():
        st.query_params.from_dict(session.address())
    _sidebar(session)
    st.title(title, anchor=False)
    st.caption(purpose)
    with st.container():
        _notices(session)
    try:
        yield session
    except Exception as error:
        text.error(explain(error))


def _sidebar(session: Session) -> None:
    data = session.project.data
    with st.sidebar:
        for name in PAGES:
            link(session, name)
        st.divider()
        st.text(data.name)
        saved = (
            "Not saved"
            if session.unsaved or session.conflict
            else "Autosaved"
            if session.slot
            else "Nothing to save yet"
        )
        st.caption(f"{len(data):,} rows · {len(data.classes):,} classes  \n{saved}")


def _notices(session: Session) -> None:
    if session.problem:
        text.error(session.problem)
    text.warnings(session.notices)
    session.problem, session.notices = "", []
    if session.unsaved:
        text.error(f"{session.unsaved} Your latest changes exist only in this tab.")
    if session.conflict and session.slot is not None:
        st.error(
            "This project was changed in another tab, so changes made here are not applied. "
            "Choose how to go on.",
            icon=":material/tab:",
        )
        with st.container(horizontal=True):
            st.button(
                "Load the other tab's version",
                on_click=guarded(session, session.reopen, session.slot.key),
                type="primary",
            )
            st.button("Go on with a copy", on_click=session.save_as_copy)
