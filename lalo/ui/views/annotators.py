"""The Annotators page: how good each one is, leaving some out, and where answers are lacking."""

import copy
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd
import streamlit as st

from lalo.methods.annotator_accuracy import MIN_FOR_SPAM, Judgement
from lalo.methods.result import Result
from lalo.plots.classes import answers_by_class
from lalo.project.tables import annotators_table, has_annotators, judgement, wanted_table
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import PAGE_ROWS, chart, current_result, download_table, guarded
from lalo.wording import count, listing


def show(session: Session) -> None:
    if not has_annotators(session.project.data):
        st.info(
            "This data names no annotators. On the Data page, upload answers that say who gave "
            "each one.",
            icon=":material/groups:",
        )
        return
    above = st.container()
    result = current_result(session)
    with above:
        _left_out(session)  # also without a result, so that a failed fit can be taken back
    if result is None:
        return
    project = session.project
    found = session.remember("judgement", lambda: judgement(project), result, project.audit)
    table = session.remember("annotators", lambda: annotators_table(project, found), found)
    with st.container():
        _spammers(session, table)
    left, right = st.columns([4, 3], gap="medium")
    with left:
        _table(session, table)
    with right, st.container(gap="xsmall"):
        _one(session, result, found, table)
    _wanted(session)


def _switch(session: Session, label: str, names: Iterable[str], out: bool, key: str) -> None:
    """A button that leaves these annotators out, or brings them back."""
    chosen = set(names)

    def press() -> None:
        settings = session.project.settings
        now = set(settings.left_out)
        session.set(replace(settings, left_out=tuple(now | chosen if out else now - chosen)))

    st.button(
        label,
        key=key,
        icon=":material/person_off:" if out else ":material/undo:",
        on_click=guarded(session, press),
    )


def _left_out(session: Session) -> None:
    project, runs = session.project, session.runs
    if not (names := project.settings.left_out):
        return
    words = f"Left out of the fit: {listing(names)}."
    if project.is_current and len(runs) > 1 and runs[-2].settings.left_out != names:
        changed = int((runs[-1].labels != runs[-2].labels).sum())
        words += f" The last step changed {count(changed, 'label')}."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(text.escape(words), icon=":material/person_off:")
        _switch(session, "Bring everyone back", names, False, "all-back")


def _spammers(session: Session, table: pd.DataFrame) -> None:
    names = table["annotator"][table["likely_spammer"] & ~table["left_out"]].tolist()
    if not names:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        words = "Their answers hardly depend on the class."
        text.warnings([f"{count(len(names), 'likely spammer')}: {listing(names, 4)}. {words}"])
        _switch(session, "Leave them out", names, True, "spammers-out")


def _table(session: Session, table: pd.DataFrame) -> None:
    key = session.key("annotators")

    def picked() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            st.session_state[session.key("annotator")] = table["annotator"].iloc[cells[0][0]]

    shown = table[["annotator", "answers", "agreement"]].assign(
        accuracy=[
            f"{line['accuracy']:.0%} ({line['low']:.0%} to {line['high']:.0%})"
            if line["known"]
            else ""
            for line in table.to_dict("records")
        ],
        note=pd.Series("", table.index)
        .mask(table["likely_spammer"], "likely spammer")
        .mask(table["left_out"], "left out"),
    )
    st.dataframe(
        shown if table["known"].any() else shown.drop(columns="accuracy"),
        key=key,
        on_select=picked,
        selection_mode="single-cell",
        hide_index=True,
        height=min(388, 35 * len(shown) + 38),
        placeholder="",
        column_config={
            "agreement": st.column_config.ProgressColumn(
                min_value=0, max_value=1, format="%.2f", color="blue", width=110
            ),
            "annotator": st.column_config.TextColumn(width=110),
            "answers": st.column_config.NumberColumn(width=70),
            "accuracy": st.column_config.TextColumn(width=130),
            "note": st.column_config.TextColumn(width=115),
        },
    )
    st.caption(
        f"{count(len(table), 'annotator')}. Click one, or a heading to sort. Agreement is with the "
        "other annotators, so a mistake that everybody makes passes for right. Accuracy, with its "
        "95% interval, is on the rows that you checked or that have a truth. The queue's rows are "
        f"harder than most. It takes {MIN_FOR_SPAM} answers to tell a spammer."
    )
    download_table("Download this table", lambda: table, "annotators.csv")


def _one(session: Session, result: Result, found: Judgement, table: pd.DataFrame) -> None:
    lines = table.set_index("annotator")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Annotator", lines.index.tolist(), key=session.key("annotator"), persist_state="session"
        )
        line = lines.loc[name]
        if line["left_out"]:
            _switch(session, "Bring back", [name], False, f"back-{name}")
        elif (~lines["left_out"]).sum() > 1:
            _switch(session, "Leave out", [name], True, f"out-{name}")
    if not line["judged"]:
        st.info(
            "Nobody else answered this annotator's rows, so nothing shows how good they are. "
            "Check some of those rows, or have them answered again.",
            icon=":material/help:",
        )
        return
    st.caption(f"{line['judged']:,} of their {count(line['answers'], 'answer')} could be judged.")
    counts = found.confusion(name, len(result.classes))
    chart(answers_by_class(counts, result.classes), "answers-by-class")


def _wanted(session: Session) -> None:
    project = copy.copy(session.project)
    st.subheader("Rows that most need another answer", anchor=False)
    if not (n_open := len(project.open_rows())):
        st.caption("None: every row is checked, or its answers leave no doubt.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input(
            "How many rows", 1, n_open, min(PAGE_ROWS, n_open), step=10, width=180
        )
        download_table(
            f"Download {count(size, 'row')}",
            lambda: wanted_table(project, size),
            "rows-to-ask-again.csv",
        )
        st.caption("Most useful first. Ask somebody who has not answered the row yet.")
    preview = wanted_table(project, min(size, PAGE_ROWS))
    st.dataframe(preview, hide_index=True, height=min(248, 35 * len(preview) + 38))
