"""Small pieces that several pages use."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lalo.errors import LaloError, Question
from lalo.formats.outputs import table_file
from lalo.formats.source import Source
from lalo.methods.result import Result
from lalo.options import NOT_GROUPED
from lalo.paths import ASSETS
from lalo.ui import text
from lalo.ui.jobs import Job, explain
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
PAGE_ROWS = 100
TABLE_FORMATS = {"CSV": ".csv", "Excel": ".xlsx", "Parquet": ".parquet"}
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
    ("votes_id", NOT_GROUPED): "None: each line is a row",
}
# An element with nothing to show would still take a gap in the layout.
_HIDDEN = "<style>.stElementContainer:has(.lalo-script) {display: none}</style>"


def uploaded(key: str) -> Source | None:
    """Copy an upload at once: Streamlit drops it on a page switch."""
    file = st.session_state.get(key)
    return None if file is None else Source(file.name, file.getvalue())


def ask(session: Session, question: Question, answer: Callable[[str], None]) -> None:
    """A button for each choice, beside a preview of that reading."""
    for at, (choice, preview) in enumerate(question.choices.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                text.escape(CHOICE_WORDS.get((question.option, choice), choice)),
                key=session.key(f"choice-{at}"),
                on_click=guarded(session, answer, choice),
                width=240,
            )
            st.text(preview, width="stretch")


def link(session: Session, name: str, label: str | None = None) -> None:
    path, icon = PAGES[name]
    st.page_link(
        path,
        label=label or name,
        icon=f":material/{'arrow_forward' if label else icon}:",
        query_params=session.address(),
    )


def guarded(session: Session, action: Callable, *args: Any) -> Callable[[], None]:
    """A widget callback. Callbacks run before the page, outside its boundary for errors."""

    def callback() -> None:
        try:
            action(*args)
        except Exception as error:
            session.problem = explain(error)

    return callback


def offer(message: str, label: str, action: Callable[[], None]) -> None:
    """A suggestion, and the button that follows it."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.info(text.escape(message), icon=":material/lightbulb:")
        st.button(label, on_click=action)


def chart(figure: go.Figure, key: str, **options: Any) -> None:
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["lasso2d", "select2d", "autoScale2d", "sendChartToCloud"],
    }
    st.plotly_chart(figure, key=key, config=config, **options)


def download(label: str, make: Callable[[], bytes], file_name: str, **options: Any) -> None:
    """``make`` runs only on a click, outside the session: it must close over what it needs."""
    session = current_session()

    def make_if_current() -> bytes:
        if session.is_outdated():  # the other tab may have acted since this page was drawn
            raise LaloError("This tab is out of date, so nothing was downloaded.")
        return make()

    options["disabled"] = options.get("disabled") or session.conflict
    st.download_button(
        label, make_if_current, file_name, on_click="ignore", icon=":material/download:", **options
    )


def download_table(
    label: str, make: Callable[[], pd.DataFrame], file_name: str, **options: Any
) -> None:
    download(
        label, lambda: table_file(make(), file_name, for_spreadsheets=True), file_name, **options
    )


def choose_format(key: str) -> str:
    """A file's ending, or "" for Label Studio."""
    chosen = st.segmented_control(
        "Format",
        [*TABLE_FORMATS, "Label Studio"],
        default="CSV",
        required=True,
        key=key,
        persist_state="session",
        label_visibility="collapsed",
    )
    return TABLE_FORMATS.get(chosen, "")


def redraw() -> None:
    """Rerun the page unasked. Its messages stay, since the user may not have read them yet."""
    st.session_state["unasked"] = True
    st.rerun()


def paged(n_rows: int, key: str) -> slice:
    """Page controls for a long table, and the rows of the chosen page."""
    if n_rows <= PAGE_ROWS:
        return slice(0, n_rows)
    number = st.pagination(-(-n_rows // PAGE_ROWS), key=f"{key}-{n_rows}", max_visible_pages=7)
    return slice((number - 1) * PAGE_ROWS, min(number * PAGE_ROWS, n_rows))


def ordered_table(table: Any, key: str, **options: Any) -> None:
    """A table whose rows stay in the order given.

    The grid's own sorting knows one page only, and puts the id 10 before 2. Letting columns be
    selected turns it off for their headings, and the script takes it out of their menus.
    """
    unsorted: dict[str, Any] = {"on_select": "rerun", "selection_mode": "single-column"}
    with st.container(key=f"ordered-{key}"):
        st.dataframe(table, key=key, hide_index=True, **(unsorted | options))
        run_script("menus.js")


def watch(
    job: Job, name: str, draw: Callable[[], None] | None = None, every: float = POLL_SECONDS
) -> None:
    """Show a running job's progress with a way to cancel it, and rerun the page when it ends."""

    @st.fragment(run_every=every)
    def live() -> None:
        if not job.running:
            redraw()
        progress = job.progress
        with st.container(horizontal=True, vertical_alignment="bottom"):
            counted = (
                f" ({progress.done:,} of {'at most ' * bool(progress.step)}{progress.total:,})"
                if 1 < progress.total < 10_000
                else ""
            )
            st.progress(min(progress.done / max(progress.total, 1), 1.0), progress.phase + counted)
            st.button("Cancel", key=f"cancel-{name}", on_click=job.cancel)
        if draw is not None:
            draw()

    live()


def fit_prompt(session: Session) -> None:
    """Why there is no current result, and the button that makes one."""
    job = session.fit_job
    if job is not None and job.error:
        text.error(job.error)
    elif job is not None:
        st.info(
            "The fit was cancelled, so there is no result for these settings.",
            icon=":material/pause:",
        )
    else:
        st.info(
            f"Fitting {len(session.project.data):,} rows takes a while.", icon=":material/schedule:"
        )
    st.button("Fit now", type="primary", on_click=session.start_fit, icon=":material/play_arrow:")


def current_result(session: Session) -> Result | None:
    """The result for the present settings and decisions, or else the way to get it."""
    session.fit_if_quick(patience=0.3)
    if session.project.is_current:
        return session.project.result
    if (job := session.fit_job) is not None and (job.running or job.value is not None):
        st.caption(
            "Fitting with the current settings and decisions. This page fills in when that is done."
        )
        watch(job, "fit")
    else:
        fit_prompt(session)
    return None


def run_script(name: str) -> None:
    """Run a file from the assets. It stays in force until the tab is reloaded."""
    code = (ASSETS / name).read_text(encoding="utf-8")
    st.html(
        f'<div class="lalo-script">{_HIDDEN}<script>{code}</script></div>',
        unsafe_allow_javascript=True,
    )
