"""Getting data in: uploads, samples and recent projects."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from lalo.data.loading import Origin
from lalo.data.samples import EXAMPLE
from lalo.features.media.files import files_at, holds_only_media
from lalo.formats.source import Source
from lalo.messages import count
from lalo.options import OPTIONS
from lalo.project.autosave import Entry
from lalo.schema.taxonomy import Taxonomy
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.uploads import Draft
from lalo.ui.views import adding, encoding
from lalo.ui.views.encoding import form
from lalo.ui.widgets import ask, button, line

RECENT_SHOWN = 30
EARLIER_SHOWN = 3


def in_hand(session: Session) -> Origin | None:
    """The file that reading options apply to: one that failed to load, else the project's."""
    return session.draft.origin if session.draft else session.project.origin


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


def _take(session: Session, source: Source) -> None:
    """A table and the zip of its files may come one after the other, in either order."""
    waiting = session.draft and session.draft.origin.source
    if waiting and holds_only_media(waiting):
        if not source.name.lower().endswith((".zip", ".lalo")):
            return session.read(Origin(source, files=files_at(waiting.data)))
    elif holds_only_media(source) and (waiting or encoding.lost_files(session)):
        return encoding.supply(session, source.data)
    return session.take(source)


def choose(session: Session) -> None:
    encoding.uploader(
        session,
        "upload",
        "Your file: CSV, TSV, xlsx, Parquet, JSON, ARFF, npz, MATLAB, a labelling tool's export, "
        "a zip of pictures or sound (with its table, or after it), or a LALO project",
        partial(_take, session),
        help="One row per item, with feature columns and its candidates, such as `cat|dog`. "
        "Or one crowd answer to a line, or a file for each annotator, which need no features.",
        accept_multiple_files=True,
    )
    draft = session.draft
    with st.container(horizontal=True):
        if draft is None and session.project.data.schema.generated is None:
            adding.button(session)
        with st.popover("Crowd votes", icon=":material/groups:"):
            _votes(session)
        with st.popover("Taxonomy", icon=":material/account_tree:"):
            _taxonomy(session)
        if (origin := in_hand(session)) is not None:
            # A new key closes it, so that it does not hide what is to be agreed to.
            box = st.popover("Ask a model", icon=":material/smart_toy:", key=session.key("ask"))
            with box, st.form(session.key("ask-form"), border=False):
                form(session, origin)
        with st.popover("Recent projects", icon=":material/history:"):
            _recent(session)
        with st.popover("Samples", icon=":material/science:"):
            about = "scikit-learn's digits, with generated look-alike candidates."
            button("Handwritten digits", session.open_sample, help=about)
            birds = partial(session.read, Origin(Source.from_path(EXAMPLE)), save=False)
            button("Bird calls", birds, help="The example CSV: 80 invented recordings.")
        st.download_button(
            "Example CSV",
            EXAMPLE.read_bytes,
            "example.csv",
            on_click="ignore",
            icon=":material/download:",
            help="A small file to use as a template.",
        )
    if draft is not None and draft.tasks:
        encoding.ask(session, draft)
    elif draft is not None:
        _unread(session, draft)
    elif not session.deleted:
        adding.panel(session)
        _earlier(session)


def _unread(session: Session, draft: Draft) -> None:
    """Why a file is not read yet. One click on a question's choice reads it that way."""
    origin, question = draft.origin, draft.question

    def answer(option: str, choice: Any) -> None:
        session.read(replace(origin, options=replace(origin.options, **{option: choice})))

    with st.container(border=question is not None):
        advice = (
            "Your current work is unchanged. Correct the reading below, or upload another file."
        )
        if question is not None:
            text.caption(f"A question about {origin.source.name}")
            text.heading(question.prompt)
            ask(session, question, partial(answer, question.option))
            advice = "If none fits, correct the reading below. Your current work is unchanged."
        elif holds_only_media(origin.source):
            text.info(f"Now upload the table that names the files in {origin.source.name}.")
            advice = "Your current work is unchanged."
        else:
            text.error(draft.message)
        with line():
            st.caption(advice)
            button("Back to my current work", session.drop_draft)


def _about(entry: Entry) -> str:
    return f"{count(entry.rows, 'row')}, {entry.checked:,} checked · {entry.saved:%d %b %Y, %H:%M}"


def _earlier(session: Session) -> None:
    """An upload starts a new project, which must not pass for the one that holds the decisions."""
    for entry in session.store.further_along(session.project)[:EARLIER_SHOWN]:
        with line():
            words = "An earlier project holds decisions that this one lacks"
            text.info(f"{words}: {entry.name}, {_about(entry)}.", "history")
            button("Go on with that project", session.reopen, entry.key, key=f"earlier-{entry.key}")


def _votes(session: Session) -> None:
    origin = _voted_on(session)
    if origin is None:
        st.caption("This project does not hold its original file. Upload that first.")
        return

    def use(source: Source | None) -> None:
        session.read(replace(origin, votes=source, noise=None if source else origin.noise))

    st.text(f"The votes are added to {origin.source.name}.")
    st.caption(
        "A file of answers needs nothing else: upload it as your file. If the features or the "
        "truths are in another file, upload one there and the other here. For one column per "
        "annotator, give those columns the role *annotator* instead."
    )
    encoding.uploader(session, "votes", "Votes", use, accept_multiple_files=True)
    if origin.votes is not None:
        button(f"Remove {text.escape(origin.votes.name)}", use, None)


def _taxonomy(session: Session) -> None:
    if (origin := in_hand(session)) is None:
        st.caption("This project does not hold its original file. Upload that first.")
        return

    def use(source: Source | None) -> None:
        taxonomy = source and Taxonomy.read(source)
        session.read(replace(origin, options=replace(origin.options, taxonomy=taxonomy)))

    st.caption("With it, a coarse label such as a genus stands for all the classes below it.")
    encoding.uploader(session, "taxonomy", OPTIONS["taxonomy"].help, use)
    if origin.options.taxonomy is not None:
        button(f"Remove {text.escape(origin.options.taxonomy)}", use, None)


def _recent(session: Session) -> None:
    entries = session.store.recent()
    if not entries:
        st.caption("Uploads and decisions are saved as you go, and will be listed here.")
    for entry in entries[:RECENT_SHOWN]:
        _entry(session, entry)
    if len(entries) > RECENT_SHOWN:
        st.caption(f"{len(entries) - RECENT_SHOWN} older projects appear as you delete these.")


def _entry(session: Session, entry: Entry) -> None:
    key, asking = entry.key, st.session_state.get("deleting") == entry.key
    with line(width=560):
        with st.container(gap=None):
            st.text(entry.name)
            st.caption(_about(entry))
        button("Open", session.reopen, key, key=f"open-{key}")
        # Cancel takes the place of Delete, so that a double click destroys nothing.
        if asking:
            button("Cancel", st.session_state.pop, "deleting", key=f"keep-{key}", width=80)
        else:
            mark = {"deleting": key}
            button("Delete", st.session_state.update, mark, key=f"delete-{key}", width=80)
    if asking:
        with line(width=560):
            button("Delete for good", session.delete, key, key=f"sure-{key}", type="primary")
            text.caption(
                f"This removes {entry.name} with its decisions and comparisons, and cannot be "
                "undone."
            )
