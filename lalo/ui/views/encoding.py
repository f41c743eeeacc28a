"""The Data page's part for media: asking before a long encoding, and finding the files again."""

from dataclasses import replace

import streamlit as st

from lalo.data.origin import Origin
from lalo.ui import text
from lalo.ui.session import Draft, Session
from lalo.ui.views.media import columns_of
from lalo.ui.widgets import guarded, watch
from lalo.wording import quote


def _with_encoders(origin: Origin, names: list[str], model: str) -> Origin:
    encoders = origin.options.encoders | dict.fromkeys(names, model)
    return replace(origin, options=replace(origin.options, encoders=encoders))


def ask(session: Session, draft: Draft) -> None:
    """Nothing is downloaded or encoded before the user agrees."""
    job = session.encoding_job
    with st.container(border=True):
        st.subheader(text.escape(f"{draft.origin.source.name} needs encoding"), anchor=False)
        for task in draft.tasks:
            st.text(str(task))
        if job is not None and job.running:
            st.caption("This goes on if you open another page. Cancel keeps what is encoded.")
            watch(job, "encode", every=1.0)
            return
        if job is not None and job.error:
            text.error(job.error)
        downloads = any(task.downloads for task in draft.tasks)
        declined = _with_encoders(draft.origin, [task.column for task in draft.tasks], "none")
        with st.container(horizontal=True):
            st.button(
                "Download and encode" if downloads else "Encode",
                type="primary",
                on_click=session.start_encoding,
            )
            st.button("Go on without encoding", on_click=guarded(session, session.read, declined))
            st.button("Back to my current work", on_click=session.drop_draft, type="tertiary")


def offers(session: Session) -> None:
    """What can still be done about the project's media."""
    data, origin = session.project.data, session.project.origin
    lost = [column for column in columns_of(data) if not column.is_found]
    if lost:
        _locate(session, lost[0].name)
        return
    for use in data.schema.media:
        if use.model is None and origin is not None:
            st.button(
                text.escape(f"Use the files of {quote(use.column)} as features"),
                key=session.key(f"encode-{use.column}"),
                on_click=guarded(
                    session, session.read, _with_encoders(origin, [use.column], "default")
                ),
                help="A pretrained model turns them into numbers. You are asked before a download.",
            )


def _locate(session: Session, column: str) -> None:
    zip_key, folder_key = session.key("media-zip"), session.key("media-folder")

    def use(place: str | bytes) -> None:
        session.change(lambda project: project.locate_media(place))

    def take_zip() -> None:
        if (file := st.session_state.get(zip_key)) is not None:
            use(file.getvalue())

    with st.expander(text.escape(f"The files of {quote(column)} were not found. Where are they?")):
        st.file_uploader("A zip archive of them", key=zip_key, on_change=guarded(session, take_zip))
        if session.visitor is None:  # a visitor must never name a place on the server
            folder = st.text_input("Or their folder on this machine", key=folder_key)
            st.button("Look there", disabled=not folder, on_click=use, args=(folder,))
