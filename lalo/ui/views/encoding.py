"""The Data page's part for models: asking one, agreeing to its work, and finding its files."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.data.loading import Origin
from lalo.features.media.faults import BadFile, Fault
from lalo.features.media.files import files_at
from lalo.formats.source import Source
from lalo.messages import count, quote
from lalo.options import OPTIONS
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.uploads import Draft
from lalo.ui.views.media import columns_of
from lalo.ui.widgets import button, guarded, line, uploaded, watch


def uploader(
    session: Session, name: str, label: str, take: Callable[[Source], None], **options: Any
) -> None:
    key = session.key(name)

    def read() -> None:
        if (source := uploaded(key)) is not None:
            with st.spinner("Reading the file…"):
                take(source)

    st.file_uploader(label, key=key, on_change=guarded(session, read), **options)


def _with_encoders(origin: Origin, names: list[str], model: str, **more: Any) -> Origin:
    encoders = origin.options.encoders | dict.fromkeys(names, model)
    return replace(origin, options=replace(origin.options, encoders=encoders, **more))


def ask(session: Session, draft: Draft) -> None:
    """Nothing is downloaded, encoded or sent before the user agrees."""
    job, sends = session.job("encode"), any(task.server for task in draft.tasks)
    with st.container(border=True):
        text.heading("Send these rows?" if sends else f"{draft.origin.source.name} needs encoding")
        for task in draft.tasks:
            st.text(str(task))
        if job is not None and job.running:
            st.caption("This goes on if you open another page. Cancel keeps what is encoded.")
            watch(job, "encode", every=1.0)
            return
        if job is not None and job.error:
            text.error(job.error)
        downloads = any(task.downloads for task in draft.tasks)
        names = [task.column for task in draft.tasks if not task.server]
        own = _with_encoders(draft.origin, names, "none", ask=None, ask_server=None, ask_limit=None)
        with line():
            start = "Send" if sends else "Download and encode" if downloads else "Encode"
            is_barred = sends and session.visitor is not None  # the owner's key would pay
            button(start, session.start_encoding, type="primary", disabled=is_barred)
            button("Go on without encoding", session.read, own)
            button("Back to my current work", session.drop_draft, type="tertiary")


def offers(session: Session) -> None:
    """What can still be done about the project's media."""
    data, origin = session.project.data, session.project.origin
    if lost := lost_files(session):
        _locate(session, lost)
    found = [column.name for column in columns_of(data) if column.is_found]
    for use in data.schema.media:
        if use.model is None and use.column in found and origin is not None:
            button(
                text.escape(f"Use the files of {quote(use.column)} as features"),
                session.read,
                _with_encoders(origin, [use.column], "default"),
                help="A pretrained model turns them into numbers. You are asked before a download.",
            )


def lost_files(session: Session) -> list[BadFile]:
    """Every row is looked at again only when a whole folder has gone or come back."""
    data = session.project.data
    columns = [] if data.media is None else data.media.by_name

    def look() -> list[BadFile]:
        bad = [file for column in columns for file in column.bad_files(decode=False)]
        return [file for file in bad if file.fault in (Fault.MISSING, Fault.NO_FOLDER)]

    return session.remember("lost", look, data, *(column.is_found for column in columns))


def supply(session: Session, place: str | bytes) -> None:
    """Give the table in hand its files, or the rest of them. Rows without a vector then get one."""
    if (draft := session.draft) is not None:
        media = draft.unencoded and draft.unencoded.data.media
        files = media.at(place).files if media else files_at(place)
        options = replace(draft.origin.options, media=None)
        session.read(replace(draft.origin, options=options, files=files))
        return
    lost = lost_files(session)
    if not session.change(lambda project: project.locate_media(place)):
        return
    project, found = session.project, set(lost) - set(lost_files(session))
    lacking = project.data.preparation.without_vector(project.data.X)
    # Files that are only shown so far are not worth ending an audit for.
    needs_reading = any(
        lacking[file.column][file.row] if file.column in lacking else project.audit is None
        for file in found
    )
    if needs_reading and project.origin is not None:
        session.read(project.origin)


def _locate(session: Session, lost: list[BadFile]) -> None:
    title = f"The files of {count(len(lost), 'row')} were not found. Where are they?"
    with st.expander(title):
        uploader(session, "zip", "A zip archive of them", lambda file: supply(session, file.data))
        if session.visitor is None:  # a visitor must never name a place on the server
            folder = st.text_input("Or their folder on this machine", key=session.key("folder"))
            button("Look there", supply, session, folder, disabled=not folder)


def form(session: Session, origin: Origin) -> None:
    now = origin.options
    st.caption("A model reads the texts or sees the pictures, and counts as one more annotator.")
    listed = now.classes.items() if isinstance(now.classes, dict) else ()
    lines = st.text_area(
        "The classes that your labels do not name, one to a line",
        "\n".join(f"{name}: {own}" if own else name for name, own in listed),
        placeholder="lost card\nrefund: wants their money back",
    )
    parts = (line.partition(": ") for line in lines.splitlines() if line.strip())
    model, server, limit = None, None, None
    if session.visitor is None:  # a visitor must never name a server, nor a folder on this one
        left, middle, right = st.columns(3)
        model = left.text_input("Model", now.ask, help=OPTIONS["ask"].help, placeholder="default")
        server = middle.text_input("Server", now.ask_server, help=OPTIONS["ask_server"].help)
        limit = right.number_input("Most rows", 1, None, now.ask_limit, placeholder="all")
    if st.form_submit_button("Ask", type="primary"):
        now = replace(now, classes={name.strip(): own for name, _, own in parts} or None)
        now = replace(now, ask=model or "default", ask_server=server or None, ask_limit=limit)
        session.read(replace(origin, options=now))
        st.rerun()
