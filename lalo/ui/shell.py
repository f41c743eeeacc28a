"""What every page has: navigation, a title, notices, and a boundary for errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from lalo.messages import LaloError
from lalo.paths import ASSETS
from lalo.project.tables import has_annotators
from lalo.ui import text
from lalo.ui.room import explain
from lalo.ui.session import Session, current_session
from lalo.ui.views.deciding import mind_the_audit
from lalo.ui.widgets import LOOK_SECONDS, PAGES, button, link, redraw, watch

_SCRIPTS = "".join(path.read_text(encoding="utf-8") for path in sorted(ASSETS.glob("*.js")))
# An element with nothing to show would still take a gap in the layout.
_HIDDEN = "<style>.stElementContainer:has(.lalo-script) {display: none}</style>"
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
    icon = str(ASSETS / "icon.svg")
    st.set_page_config(f"{title} · LALO", icon, "wide", initial_sidebar_state=210)
    st.logo(str(ASSETS / "logo.svg"), icon_image=icon)
    try:
        session = current_session()
        session.sync()
    except LaloError as error:  # an invitation that is not valid, and so shows nothing
        if "session" in st.session_state:
            current_session().let_go()
        text.error(str(error))
        st.stop()
    if title != "Review":
        session.let_go()
        if session.invitation is not None:
            st.switch_page(PAGES["Review"][0], query_params=session.address())
    if st.query_params.to_dict() != session.address():
        st.query_params.from_dict(session.address())
    scripts = f'<div class="lalo-script">{_HIDDEN}<script>{_SCRIPTS}</script></div>'
    st.html(scripts, unsafe_allow_javascript=True)
    st.title(title, anchor=False)
    st.caption(purpose if session.has_features else without_features or purpose)
    with st.container():
        _messages(session)
        _deleted(session)
        if title != "Data":
            _from_the_data_page(session)
        if title in ("Fit", "Inspect", "Annotators"):
            mind_the_audit(session)
        shows_labels = title in ("Inspect", "Annotators", "Review", "Export")
        if shows_labels and session.invitation is None and session.room.is_running("tune"):
            text.info("Tuning is still running. The labels may change when it ends.", "tune")
    _sidebar(session, looks_out=title != "Review")
    try:
        yield session
    except Exception as error:
        text.error(explain(error))


def _sidebar(session: Session, looks_out: bool) -> None:
    data = session.project.data
    with st.sidebar:
        if session.invitation is None:
            for name in PAGES:
                if name != "Annotators" or has_annotators(data):
                    link(session, name)
            st.divider()
        st.text(data.name)
        saved = "Autosaved" if session.slot else "Nothing to save yet"
        if session.room.unsaved or session.deleted:
            saved = "Not saved"
        st.caption(f"{len(data):,} rows · {len(data.classes):,} classes  \n{saved}")
        if session.visitor is not None and session.invitation is None:
            st.caption(
                "**This page's address is your key.** Bookmark it: nothing else opens your "
                "projects, and whoever has it opens them all. To share one, invite from Review."
            )
        if looks_out and session.slot is not None and not session.deleted:
            st.fragment(_look_out, run_every=LOOK_SECONDS)(session, session.room.is_running("tune"))


def _look_out(session: Session, was_tuning: bool) -> None:
    """Redraw a page that another tab, the end of tuning or a failed download has made untrue."""
    room, shown = session.room, session.project
    room.catch_up()
    has_changed = shown not in (room.project, room.fitted) or room.deleted
    if has_changed or room.is_running("tune") != was_tuning or session.problem:
        redraw()


def _messages(session: Session) -> None:
    state = st.session_state
    if state.pop("unasked", False):
        session.problem = session.problem or state.get("problem-shown", "")
    if session.problem:
        text.error(session.problem)
    state["problem-shown"], session.problem = session.problem, ""
    if session.notices:
        text.warnings(list(dict.fromkeys(session.notices)))
        button("Dismiss", session.notices.clear, type="tertiary")
    if session.room.unsaved:
        text.error(f"{session.room.unsaved} The latest changes are lost if the dashboard stops.")


def _deleted(session: Session) -> None:
    if session.deleted:
        text.error(
            "This project was deleted in another tab. Nothing here can be changed or downloaded "
            "until you choose how to go on."
        )
        with st.container(horizontal=True):
            button("Save it again", session.save_anew, type="primary")
            button("Close it", session.open_sample)


def _from_the_data_page(session: Session) -> None:
    if (adding := session.job("add")) is not None and adding.running:
        st.caption("A batch is being added. Until then, this page shows the project without it.")
        watch(adding, "add", every=1.0)
    if (draft := session.draft) is None:
        return
    why = "has an open question" if draft.question else "could not be read"
    words = f"{draft.origin.source.name} {'is not encoded yet' if draft.tasks else why}"
    shown = f"this page still shows {session.project.data.name} as it was"
    text.warning(f"{words}, so {shown}. See the Data page.")
