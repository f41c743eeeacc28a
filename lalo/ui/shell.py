"""What every page has: navigation, a title, notices, and a boundary for errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from lalo.paths import ASSETS
from lalo.project.tables import has_annotators
from lalo.ui import text
from lalo.ui.jobs import explain
from lalo.ui.session import Session, current_session, sample_project
from lalo.ui.widgets import PAGES, guarded, link, redraw, watch

LOOK_SECONDS = 2  # about the time that it takes to turn to another tab and find a button
# A timer that fires while the page is being replaced is dropped. That is harmless, but Streamlit
# notes it in the terminal.
logging.getLogger("streamlit.runtime.app_session").addFilter(
    lambda record: record.levelno > logging.INFO
)


@contextmanager
def page(title: str, purpose: str, without_features: str | None = None) -> Iterator[Session]:
    """Every page starts here, because a deep link skips ``app.py``.

    ``without_features`` is the page's purpose for data that has none, if that differs.
    """
    st.set_page_config(
        f"{title} · LALO", str(ASSETS / "icon.svg"), "wide", initial_sidebar_state=210
    )
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"))
    session = current_session()
    if title != "Data" and session.unread is not None:
        with st.spinner("Reading the file with the new roles…"):
            guarded(session, session.read, session.unread)()
    session.sync()
    if st.query_params.to_dict() != session.address():
        st.query_params.from_dict(session.address())
    _sidebar(session)
    st.title(title, anchor=False)
    st.caption(purpose if session.has_features else without_features or purpose)
    with st.container():
        _messages(session, title)
        _other_tabs(session)
        _elsewhere(session, title)
    try:
        yield session
    except Exception as error:
        text.error(explain(error))


def _sidebar(session: Session) -> None:
    data = session.project.data
    with st.sidebar:
        for name in PAGES:
            if name != "Annotators" or has_annotators(data):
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
        if session.slot is not None and not session.conflict:
            st.fragment(_look_out, run_every=LOOK_SECONDS)(session)


def _look_out(session: Session) -> None:
    """Redraw a page that another tab, or the end of tuning, has made untrue."""
    if session.is_outdated() or session.tuning_has_ended:
        redraw()


def _messages(session: Session, title: str) -> None:
    state = st.session_state
    if state.pop("unasked", False):
        session.problem = session.problem or state.get("problem-shown", "")
    if session.problem:
        text.error(session.problem)
    state["problem-shown"], session.problem = session.problem, ""

    if state.get("page-shown") != title:
        seen = state.get("notices-shown", ())
        session.notices = [notice for notice in session.notices if notice not in seen]
    session.notices = list(dict.fromkeys(session.notices))
    state["page-shown"], state["notices-shown"] = title, tuple(session.notices)
    if session.notices:
        text.warnings(session.notices)
        st.button("Dismiss", type="tertiary", on_click=lambda: session.notices.clear())
    if session.unsaved:
        text.error(f"{session.unsaved} Your latest changes exist only in this tab.")


def _other_tabs(session: Session) -> None:
    if not session.conflict or session.slot is None:
        return
    st.error(
        f"This project was {'deleted' if session.deleted else 'changed'} in another tab. Nothing "
        "here can be changed or downloaded until you choose how to go on.",
        icon=":material/tab:",
    )
    with st.container(horizontal=True):
        if session.deleted:
            st.button("Save it again", on_click=session.save_as_copy, type="primary")
            st.button("Close it", on_click=lambda: session.open(sample_project(), save=False))
        else:
            st.button(
                "Load the other tab's version",
                on_click=guarded(session, session.reopen, session.slot.key),
                type="primary",
            )
            st.button("Go on with a copy", on_click=session.save_as_copy)


def _elsewhere(session: Session, title: str) -> None:
    """What began on another page and bears on this one."""
    if title != "Data" and (draft := session.draft) is not None:
        name, failed = session.project.data.name, draft.origin.source
        same = session.project.origin is not None and session.project.origin.source is failed
        what = (
            f"Your last change to {name} could not be read, so this page shows it as it was before."
            if same
            else f"{failed.name} could not be read, so this page still shows {name}."
        )
        if draft.tasks:
            text.warnings(
                [f"{failed.name} is not encoded yet, so this page shows {name}. See the Data page."]
            )
        elif draft.question is None:
            text.warnings([f"{what} The Data page says why."])
        else:
            waiting = f"The Data page has a question about {failed.name}."
            text.warnings([f"{waiting} Until you answer, this page shows {name} as it was."])
    if title != "Data" and (adding := session.jobs.get("add")) is not None and adding.running:
        st.caption("A batch is being added. Until then, this page shows the project without it.")
        watch(adding, "add", every=1.0)
    if title == "Fit":
        return
    if "tune" in session.lasting_jobs:
        st.info(
            "Tuning is still running. The labels may change when it ends.", icon=":material/tune:"
        )
    elif title != "Data" and (job := session.jobs.get("tuned")) is not None:
        if job.error:
            st.caption("Tuning failed, so the settings are unchanged. The Fit page says why.")
        elif job.value is not None and job.value.chosen == session.project.settings:
            st.caption("Tuning has ended, and this page uses the settings that it chose.")
