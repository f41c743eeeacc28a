"""The Data page's way to add a batch to the project: choose it, see what it changes, add it."""

from dataclasses import replace

import streamlit as st

from lalo.data.growth.growing import Batch
from lalo.project.batches import Addition, preview
from lalo.ui import text, widgets
from lalo.ui.session import Session
from lalo.ui.uploads import Pending
from lalo.ui.widgets import PAGE_ROWS, ask, download_table, guarded, line, table, uploaded, watch


def _look_at(session: Session, batch: Batch, force: bool = False) -> None:
    session.pending = None
    with st.spinner("Reading the file…"):
        session.pending = Pending.of(session.project, batch, force)


def _drop(session: Session) -> None:
    session.pending = None
    session.generation += 1


def button(session: Session) -> None:
    # Not a popover, which would cover the preview.
    key = session.key("adding")
    toggled = {key: not st.session_state.get(key)}
    widgets.button("Add a batch", st.session_state.update, toggled, icon=":material/library_add:")


def panel(session: Session) -> None:
    if session.pending is not None or st.session_state.get(session.key("adding")):
        with st.container(border=True):
            _choose(session)
            if session.pending is not None:
                _pending(session, session.pending)
    elif session.project.last_addition is not None:
        _last(session.project.last_addition)


def _choose(session: Session) -> None:
    uploaders = {"The next batch": session.key("batch")}
    if session.project.data.votes is not None:
        uploaders["Its votes, if they are in a second file"] = session.key("batch-votes")

    def take() -> None:
        if sources := [source for source in map(uploaded, uploaders.values()) if source]:
            _look_at(session, Batch(sources[0], sources[1] if len(sources) > 1 else None))
        else:
            session.pending = None

    st.caption(
        "New rows, more votes, or a tool's whole export again. Rows are matched by id, your "
        "decisions stay, and you see what would change first."
    )
    for column, (label, key) in zip(st.columns(len(uploaders)), uploaders.items(), strict=True):
        column.file_uploader(label, key=key, on_change=guarded(session, take))


def _pending(session: Session, pending: Pending) -> None:
    batch = pending.batch
    text.heading(f"Add {batch.source.name}?")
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
    if watch(session.job("add"), "add", every=0.7):
        return
    with line():
        if pending.growth is not None and not pending.growth.changes_nothing:
            widgets.button("Add and refit", session.start_adding, type="primary")
        if pending.replaces_rows:
            widgets.button("They are corrections", _look_at, session, batch, True)
        widgets.button("Leave the project as it is", _drop, session, type="tertiary")


def _last(added: Addition) -> None:
    with st.expander(text.escape(" ".join(["The last batch was added.", *added.outcome]))):
        st.text("\n".join([*added.summary, *added.warnings]))
        if len(added.changed):
            table(added.changed.head(PAGE_ROWS), lines=5)
            download_table("The changed labels", lambda: added.changed, "changed-labels.csv")
