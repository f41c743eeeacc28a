"""Small pieces that several pages use."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from lalo.formats.outputs import table_file
from lalo.formats.source import Source, bundled
from lalo.messages import LaloError, Question
from lalo.methods.result import Result
from lalo.options import NOT_GROUPED
from lalo.ui import text
from lalo.ui.room import Job, explain
from lalo.ui.session import Session, current_session

PAGES = {
    "Data": ("app.py", "table"),
    "Fit": ("pages/fit.py", "tune"),
    "Inspect": ("pages/inspect.py", "search"),
    "Annotators": ("pages/annotators.py", "groups"),
    "Review": ("pages/review.py", "checklist"),
    "Compare": ("pages/compare.py", "leaderboard"),
    "Export": ("pages/export.py", "download"),
}
POLL_SECONDS = 0.3
LOOK_SECONDS = 2  # about the time that it takes to turn to another tab and find a button
PAGE_ROWS = 100
BYTES = "application/octet-stream"
# By option and value. Any other choice is shown as it is, such as a column's name.
CHOICE_WORDS = {
    ("date_order", "dmy"): "The day",
    ("date_order", "mdy"): "The month",
    ("decimal", ","): "A decimal comma",
    ("decimal", "."): "A thousands comma",
    ("numbers", "counts"): "One number for each class",
    ("numbers", "classes"): "Names of classes",
    ("label_separator", "none"): "One name",
    **{("label_separator", mark): f"Several, split at “{mark}”" for mark in ",;|/+&"},
    ("repeated_votes", "same"): "The same votes again",
    ("repeated_votes", "further"): "Further votes",
    ("against", "none"): "No",
    ("no_answer", "empty"): "Only empty cells",
    ("votes_id", NOT_GROUPED): "None: each line is a row",
}

line = partial(st.container, horizontal=True, vertical_alignment="center")
metric = partial(st.metric, width="content")


def uploaded(key: str) -> Source | None:
    """Copy an upload at once: Streamlit drops it on a page switch."""
    files = st.session_state.get(key) or []
    files = files if isinstance(files, list) else [files]
    return bundled([Source(file.name, file.getvalue()) for file in files]) if files else None


def ask(session: Session, question: Question, answer: Callable[[str], None]) -> None:
    """A button for each choice, beside a preview of that reading."""
    for at, (choice, preview) in enumerate(question.choices.items()):
        with line():
            words = text.escape(CHOICE_WORDS.get((question.option, choice), choice))
            button(words, answer, choice, key=session.key(f"choice-{at}"), width=240)
            st.text(preview, width="stretch")


def link(session: Session, name: str, label: str | None = None) -> None:
    path, own_icon = PAGES[name]
    icon = f":material/{'arrow_forward' if label else own_icon}:"
    st.page_link(path, label=label or name, icon=icon, query_params=session.address())


def guarded(session: Session, action: Callable, *args: Any) -> Callable[[], None]:
    """A widget callback. Callbacks run before the page, outside its boundary for errors."""

    def callback() -> None:
        try:
            action(*args)
        except Exception as error:
            session.problem = explain(error)

    return callback


def button(label: str, action: Callable, *args: Any, **options: Any) -> None:
    st.button(label, on_click=guarded(current_session(), action, *args), **options)


def mirror(key: str, value: object, use: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments by which a widget shows ``value``, and hands a new one to ``use``."""
    st.session_state[key] = value
    return {"key": key, "on_change": guarded(current_session(), lambda: use(st.session_state[key]))}


def share_slider(session: Session, label: str, field: str, *span: int, step: int = 1) -> None:
    """For a field of the project that holds a share."""

    def use(percent: int) -> None:
        session.change(lambda project: setattr(project, field, percent / 100))

    shown = mirror(field, round(100 * getattr(session.project, field)), use)
    st.slider(label, *span, step=step, format="%d%%", **shown)


def switch(label: str, choices: Iterable[str], **options: Any) -> str:
    """One of a few choices, at first the first."""
    choices = list(choices)
    options |= current_session().kept(label) | {"label_visibility": "collapsed"}
    return st.segmented_control(label, choices, default=choices[0], required=True, **options)


def chart(drawn: go.Figure, key: str, **options: Any) -> None:
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["lasso2d", "select2d", "autoScale2d", "sendChartToCloud"],
    }
    st.plotly_chart(drawn, key=key, config=config, **options)


def figure(title: str, draw: Callable[[], go.Figure], *inputs: object) -> None:
    """A chart under a title. It is drawn again only with other data or other ``inputs``."""
    text.heading(title)
    chart(current_session().remember(title, draw, *inputs), title)


def table(frame: pd.DataFrame, lines: int = 8, **options: Any) -> None:
    """So many ``lines`` are in sight at once."""
    options.setdefault("height", 35 * min(len(frame.index), lines) + 38)
    st.dataframe(frame, hide_index=True, placeholder="", **options)


def download(label: str, make: Callable[[], bytes], file_name: str, **options: Any) -> None:
    """``make`` runs only on a click, outside the session: it must close over what it needs."""
    session, context = current_session(), get_script_run_ctx()

    def make_and_hold() -> bytes:
        try:
            session.require_owner()
            session.room.catch_up()
            if session.deleted:
                raise LaloError("This project was deleted, so nothing was downloaded.")
            content = make()
        except Exception as error:
            session.problem = explain(error)
            raise
        # Streamlit drops a file that no tab holds once any tabs have run twice, which polling does
        # before the browser has asked for it. So a thread that acts for this tab holds it.
        hold = runtime.get_instance().media_file_mgr.add
        holder = threading.Thread(target=hold, args=(content, BYTES, label, file_name, True))
        add_script_run_ctx(holder, context).start()
        holder.join()
        return content

    options["disabled"] = options.get("disabled") or session.deleted
    options |= {"on_click": "ignore", "icon": ":material/download:"}
    st.download_button(label, make_and_hold, file_name, BYTES, **options)


def download_table(label: str, make: Callable[[], pd.DataFrame], name: str, **options: Any) -> None:
    download(label, lambda: table_file(make(), name, for_spreadsheets=True), name, **options)


def redraw() -> None:
    """Rerun the page unasked. Its messages stay, since the user may not have read them yet."""
    st.session_state["unasked"] = True
    st.rerun()


def paged(n_rows: int, key: str, size: int = PAGE_ROWS) -> slice:
    """Page controls for many rows, and the rows of the chosen page."""
    if n_rows <= size:
        return slice(0, n_rows)
    n_pages = -(-n_rows // size)
    number = st.pagination(n_pages, key=key, max_visible_pages=5)
    return slice((number - 1) * size, number * size)


def ordered_table(frame: Any, key: str, **options: Any) -> None:
    """A table whose rows stay in the order given.

    The grid's own sorting knows one page only, and puts the id 10 before 2. Letting columns be
    selected turns it off for their headings, and menus.js takes it out of their menus.
    """
    unsorted: dict[str, Any] = {"on_select": "rerun", "selection_mode": "single-column"}
    with st.container(key=f"ordered-{key}"):
        table(frame, key=key, **(unsorted | options))


def watch(
    job: Job | None, name: str, draw: Callable[[], None] | None = None, every: float = POLL_SECONDS
) -> bool:
    """Show a job's progress, with a way to cancel it, or its error. True if it is under way.

    The page is rerun when it ends.
    """
    if job is not None and job.error:
        text.error(job.error)
    if job is None or not job.will_deliver:
        return False

    @st.fragment(run_every=every)
    def live() -> None:
        if not job.running:
            redraw()
        progress, words = job.progress, job.progress.phase
        if 1 < progress.total < 10_000:
            words += f" ({progress.done:,} of {'at most ' * bool(progress.step)}{progress.total:,})"
        with line(vertical_alignment="bottom"):
            st.progress(min(progress.done / max(progress.total, 1), 1.0), words)
            if current_session().invitation is None:
                st.button("Cancel", key=f"cancel-{name}", on_click=job.cancel)
        if draw is not None:
            draw()

    live()
    return True


def fit_status(session: Session, draw: Callable[[], None] | None = None) -> None:
    """Without a current result: the fit's progress, or why there is none and a way to start it."""
    if watch(job := session.room.fit, "fit", draw):
        return
    if job is None:
        text.info(f"Fitting {len(session.project.data):,} rows takes a while.", "schedule")
    elif job.cancelled:
        text.info("The fit was cancelled, so there is no result for these settings.", "pause")
    button("Fit now", session.room.start_fit, type="primary", icon=":material/play_arrow:")
    if draw is not None and session.runs:
        draw()


def current_result(session: Session) -> Result | None:
    """The result for the present settings and decisions, or else the way to get it."""
    if (result := session.result(patience=0.3)) is None:
        st.caption("This page fills in once the model has the current settings and decisions.")
        fit_status(session)
    elif session.project is session.room.fitted:
        st.caption("Others are still deciding. This page lacks their steps since the last fit.")
    return result
