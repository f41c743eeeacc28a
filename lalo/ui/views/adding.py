"""The Data page's way to add a batch to the project: choose it, see what it changes, add it."""

from dataclasses import replace

import streamlit as st

from lalo.data.growth.batch import Batch
from lalo.project.adding import preview
from lalo.ui import text
from lalo.ui.adding import Pending
from lalo.ui.session import Session
from lalo.ui.widgets import PAGE_ROWS, ask, download_table, guarded, uploaded, watch


def _look_at(session: Session, batch: Batch, force: bool = False) -> None:
    with st.spinner("Reading the file…"):
        session.pending, session.added = Pending.of(session.project, batch, force), None


def _drop(session: Session) -> None:
    session.pending, session.added = None, None
    session.generation += 1


def button(session: Session) -> None:
    # Not a popover, which would cover the preview.
    key = session.key("adding")
    st.button(
        "Add a batch",
        icon=":material/library_add:",
        on_click=lambda: st.session_state.update({key: not st.session_state.get(key)}),
    )


def _choose(session: Session) -> None:
    uploaders = {"The next batch": session.key("batch")}
    if session.project.data.votes is not None:
        uploaders["Its votes, if they are in a second file"] = session.key("batch-votes")

    def take() -> None:
        sources = [source for source in map(uploaded, uploaders.values()) if source is not None]
        if sources:
            _look_at(session, Batch(sources[0], sources[1] if len(sources) > 1 else None))
        else:
            session.pending = None

    st.caption(
        "New rows, more votes, or a tool's whole export again. Rows are matched by id, your "
        "decisions stay, and you see what would change first."
    )
    for column, (label, key) in zip(st.columns(len(uploaders)), uploaders.items(), strict=True):
        column.file_uploader(label, key=key, on_change=guarded(session, take))


def panel(session: Session) -> None:
    if session.pending is not None or st.session_state.get(session.key("adding")):
        with st.container(border=True):
            _choose(session)
            if session.pending is not None:
                _pending(session, session.pending)
    elif (added := session.added) is not None:
        with st.container(border=True):
            st.success(
                text.escape(" ".join(["Added.", *added.outcome])), icon=":material/done_all:"
            )
            text.warnings(added.warnings)
            if len(changed := added.changed):
                height = min(213, 35 * len(changed) + 38)
                st.dataframe(changed.head(PAGE_ROWS), hide_index=True, height=height)
            with st.container(horizontal=True):
                if len(changed):
                    download_table("The changed labels", lambda: changed, "changed-labels.csv")
                st.button("Close", type="tertiary", on_click=_drop, args=(session,))


def _pending(session: Session, pending: Pending) -> None:
    batch, job = pending.batch, session.jobs.get("add")
    st.subheader(text.escape(f"Add {batch.source.name}?"), anchor=False)
    if (question := pending.question) is not None:

        def answer(choice: str) -> None:
            _look_at(session, replace(batch, options=batch.options | {question.option: choice}))

        st.text(question.prompt)
        ask(session, question, answer)
    elif pending.growth is None:
        text.error(pending.message)
    else:
        shown = preview(pending.growth)
        st.text("\n".join([*shown.summary, *map(str, pending.tasks)]))
        text.warnings(shown.warnings)
    if job is not None and job.key is pending and (job.running or job.value is not None):
        watch(job, "add", every=0.7)
        return
    if job is not None and job.error:
        text.error(job.error)
    with st.container(horizontal=True, vertical_alignment="center"):
        if pending.growth is not None and not pending.growth.changes_nothing:
            st.button("Add and refit", type="primary", on_click=session.start_adding)
        if pending.replaces_rows:
            st.button(
                "They are corrections", on_click=guarded(session, _look_at, session, batch, True)
            )
        st.button("Leave the project as it is", type="tertiary", on_click=_drop, args=(session,))
