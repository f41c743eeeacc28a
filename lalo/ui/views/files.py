"""Getting data in: uploads, samples and recent projects."""

from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.data.origin import Origin
from lalo.data.samples import EXAMPLE
from lalo.errors import Question
from lalo.formats.source import Source
from lalo.project.autosave import Entry
from lalo.ui import text
from lalo.ui.session import Session, sample_project
from lalo.ui.views import adding, encoding
from lalo.ui.widgets import ask, guarded, uploaded
from lalo.wording import count

RECENT_SHOWN = 30
EARLIER_SHOWN = 3


def in_hand(session: Session) -> Origin | None:
    """The file that reading options apply to: one that failed to load, else the project's."""
    return session.unread or (session.draft.origin if session.draft else session.project.origin)


def _voted_on(session: Session) -> Origin | None:
    """A file that failed to load takes the votes only if they can be what it lacks."""
    draft = session.draft
    if draft is None:
        return in_hand(session)
    schema = draft.schema
    lacks_candidates = schema.named("feature") and not (
        schema.named("candidates") or schema.named("annotator")
    )
    return in_hand(session) if lacks_candidates or draft.origin.votes else session.project.origin


def choose(session: Session) -> None:
    key = session.key("upload")

    def take() -> None:
        if (source := uploaded(key)) is not None:
            with st.spinner("Reading the file…"):
                session.take(source)

    st.file_uploader(
        "Your file: CSV, TSV, xlsx, Parquet, JSON, ARFF, npz, MATLAB, a labelling tool's export, "
        "a zip of a table with its pictures or sound, or a LALO project",
        key=key,
        on_change=guarded(session, take),
        help="One row per item, with feature columns and its candidates, such as `cat|dog`. "
        "Or one crowd answer to a line, which needs no features.",
    )
    with st.container(horizontal=True):
        if session.draft is None and session.project.data.schema.generated is None:
            adding.button(session)
        with st.popover("Crowd votes", icon=":material/groups:"):
            _votes(session)
        with st.popover("Recent projects", icon=":material/history:"):
            _recent(session)
        with st.popover("Samples", icon=":material/science:"):
            st.button(
                "Handwritten digits",
                on_click=lambda: session.open(sample_project(), save=False),
                help="scikit-learn's digits, with generated look-alike candidates.",
            )
            st.button(
                "Bird calls",
                on_click=lambda: session.read(Origin(Source.from_path(EXAMPLE)), save=False),
                help="The example CSV: 80 invented recordings.",
            )
        st.download_button(
            "Example CSV",
            EXAMPLE.read_bytes,
            "example.csv",
            on_click="ignore",
            icon=":material/download:",
            help="A small file to use as a template.",
        )
    if session.draft is not None and session.draft.tasks:
        encoding.ask(session, session.draft)
    elif session.draft is not None and session.draft.question is not None:
        _ask(session, session.draft.origin, session.draft.question)
    elif session.draft is not None:
        text.error(session.draft.message)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                "Your current work is unchanged. Correct the reading below, or upload another file."
            )
            st.button("Back to my current work", on_click=session.drop_draft)
    elif not session.conflict:
        adding.panel(session)
        _earlier(session)


def _ask(session: Session, origin: Origin, question: Question) -> None:
    """One click on a choice reads the file that way."""

    def answer(choice: str) -> None:
        chosen: dict[str, Any] = {question.option: choice}
        session.read(replace(origin, options=replace(origin.options, **chosen)))

    with st.container(border=True):
        st.caption(text.escape(f"A question about {origin.source.name}"))
        st.subheader(text.escape(question.prompt), anchor=False)
        ask(session, question, answer)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("If none fits, correct the reading below. Your current work is unchanged.")
            st.button("Back to my current work", on_click=session.drop_draft, type="tertiary")


def _about(entry: Entry) -> str:
    return f"{count(entry.rows, 'row')}, {entry.checked:,} checked · {entry.saved:%d %b %Y, %H:%M}"


def _earlier(session: Session) -> None:
    """An upload starts a new project, which must not pass for the one that holds the decisions."""
    for entry in session.store.further_along(session.project)[:EARLIER_SHOWN]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                text.escape(
                    f"An earlier project holds decisions that this one lacks: {entry.name}, "
                    f"{_about(entry)}."
                ),
                icon=":material/history:",
            )
            st.button(
                "Go on with that project",
                key=f"earlier-{entry.key}",
                on_click=guarded(session, session.reopen, entry.key),
            )


def _votes(session: Session) -> None:
    key, origin = session.key("votes"), _voted_on(session)
    if origin is None:
        st.caption("This project does not hold its original file. Upload that first.")
        return

    def take() -> None:
        if (source := uploaded(key)) is not None:
            session.read(replace(origin, votes=source, noise=None))

    st.text(f"The votes are added to {origin.source.name}.")
    st.caption(
        "A file of answers needs nothing else: upload it as your file. If the features or the "
        "truths are in another file, upload one there and the other here. For one column per "
        "annotator, give those columns the role *annotator* instead."
    )
    st.file_uploader("Votes", key=key, on_change=guarded(session, take))
    if origin.votes is not None:
        st.button(
            f"Remove {text.escape(origin.votes.name)}",
            on_click=guarded(session, session.read, replace(origin, votes=None)),
        )


def _recent(session: Session) -> None:
    entries = session.store.recent()
    if not entries:
        st.caption("Uploads and decisions are saved as you go, and will be listed here.")
    for entry in entries[:RECENT_SHOWN]:
        _entry(session, entry)
    if len(entries) > RECENT_SHOWN:
        st.caption(f"{len(entries) - RECENT_SHOWN} older projects appear as you delete these.")


def _entry(session: Session, entry: Entry) -> None:
    asking = st.session_state.get("deleting") == entry.key
    with st.container(horizontal=True, vertical_alignment="center", width=560):
        with st.container(gap=None):
            st.text(entry.name)
            st.caption(_about(entry))
        st.button(
            "Open", key=f"open-{entry.key}", on_click=guarded(session, session.reopen, entry.key)
        )
        # Cancel takes the place of Delete, so that a double click destroys nothing.
        st.button(
            "Cancel" if asking else "Delete",
            key=f"{'keep' if asking else 'delete'}-{entry.key}",
            width=80,
            on_click=st.session_state.update,
            args=({"deleting": None if asking else entry.key},),
        )
    if asking:
        with st.container(horizontal=True, vertical_alignment="center", width=560):
            st.button(
                "Delete for good",
                key=f"sure-{entry.key}",
                type="primary",
                on_click=guarded(session, session.delete, entry.key),
            )
            st.caption(
                f"This removes {text.escape(entry.name)} with its decisions and comparisons, and "
                "cannot be undone."
            )
