"""The Inspect page: a table and a map that choose a row, and beside them that row's story."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.methods.result import Result
from lalo.plots import rows as figures
from lalo.plots.row_map import Map, row_map
from lalo.plots.style import MOST_COLOURED
from lalo.project.tables import ExportOptions, labels_table
from lalo.ui import text
from lalo.ui.jobs import Job
from lalo.ui.session import Session
from lalo.ui.views import filters, media, row_table
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, run_script, watch
from lalo.wording import quote


def show(session: Session, result: Result) -> None:
    chosen = filters.ask(session, result, "inspect")
    keep = filters.matching(session, result, chosen)
    order = row_table.ordered(session, result)
    rows = order[keep[order]]
    if chosen.search:  # the row with that very id comes before those that only contain it
        rows = rows[np.argsort(session.project.data.ids[rows] != chosen.search, kind="stable")]
    _follow(session, chosen, rows)
    left, right = st.columns(2, gap="medium")
    with left, st.container(gap="xsmall"):
        row_table.show(session, result, rows)
        if session.has_features:
            _map(session, result, keep)
        elif session.selected is not None:
            _bars(result, session.selected)
    if (row := session.selected) is None:
        return
    with right, st.container(gap="xsmall"):
        _story(session, result, row)
    if session.has_features:
        left, right = st.columns(2, gap="medium")
        with left:
            one_row.neighbours(session.project, row)
        with right:
            _bars(result, row)


def _bars(result: Result, row: int) -> None:
    if result.trace.frames:
        st.caption("Its distribution, one iteration at a time")
        chart(figures.distribution_bars(result.trace, row, result.classes), f"bars-{row}")


def _follow(session: Session, chosen: filters.Filter, rows: NDArray) -> None:
    """Keep the story on a row that the filters show.

    Only a change of filter moves it, so a row that has just been decided stays on screen.
    """
    key = session.key("last filter")
    before, st.session_state[key] = st.session_state.get(key, chosen), chosen
    searched = chosen.search and chosen.search != before.search
    hidden = chosen != before and session.selected not in rows
    if session.selected is None or searched or hidden:
        session.selected = int(rows[0]) if rows.size else None
        row_table.forget_cell(session)


def _map(session: Session, result: Result, keep: NDArray) -> None:
    data, scaling, row = session.project.data, result.scaling, session.selected
    layout = session.remember(f"map {scaling.kind}", lambda: Map.of(data.X, scaling))
    view = f"directions {scaling.kind}"
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        words = "Click a point."
        if len(result.classes) > MOST_COLOURED:
            words += " Colours are this row's candidates."
        if len(layout.rows) < len(data):
            words += f" This is a sample of {len(layout.rows):,} rows."
        st.caption(words)
        clusters = st.toggle(
            "Show clusters",
            key=session.key("clusters"),
            persist_state="session",
            help="Lay the map out by t-SNE, which takes up to half a minute. Otherwise it shows "
            "the two main directions of the features.",
        )
    if clusters:
        name = f"clusters {scaling.kind}"
        if name not in session.jobs:
            session.jobs[name] = Job(name, lambda _: Map.of(data.X, scaling, clusters=True))
        if (job := session.jobs[name]).running:
            watch(job, "clusters", every=1.0)
        elif job.error:
            text.error(job.error)
        elif job.value is not None:
            layout, view = job.value, name
    key = session.key(f"map-{row}")

    def picked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            if "customdata" in point:
                session.selected = int(np.ravel(point["customdata"])[0])
                row_table.forget_cell(session)

    place, inks = None, {}
    if row is not None:
        place = layout.place(data.X, scaling, row)
        inks = figures.candidate_inks(result, row)
    figure = row_map(
        layout.points, layout.rows, result.labels, data.ids, result.classes, keep, place, inks
    )
    figure.update_layout(meta={"view": session.key(view)})
    with above:
        chart(figure, key, on_select=picked, selection_mode="points")
    run_script("zoom.js")


def _story(session: Session, result: Result, row: int) -> None:
    project, data = session.project, session.project.data
    line = labels_table(project, ExportOptions(), np.array([row])).iloc[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(text.escape(f"Row {data.ids[row]}: {line['label']}"), anchor=False)
        media.glimpse(data, row)
    if result.overruled[row]:
        why = "this should miss by less" if data.ordered else "its group's rule calls for this"
        st.caption(text.escape(f"{quote(line['runner_up'])} leads, but {why}."))
    _distribution(result, row)
    invitations = {
        "given": "This was its only candidate. Know the answer? Decide it here.",
        "reviewer": "This row was checked. Change it here, or undo it on the Review page.",
    }
    one_row.verdicts(project, row)
    st.caption(invitations.get(line["source"], "Know the answer? Decide it here."))

    def decide(label: str) -> None:
        session.change(lambda p: p.decide(data.ids[row], label))

    key = f"inspect-{row}-{len(project.decisions.done)}"
    one_row.label_buttons(data.classes[data.candidates[row]].tolist(), key, decide, keys=False)
    one_row.other_class(project, key, decide)
    if result.tied[row] and line["source"] == "model":
        text.warnings(
            [f"A tie with {quote(line['runner_up'])}: the label is just the first of them."]
        )
    if result.outside(data.candidates)[row]:
        text.warnings(["This label is outside the row's candidates."])
    elif result.preferred[row] >= 0:
        preferred = quote(result.classes[result.preferred[row]])
        text.warnings([f"The model strongly prefers {preferred}, which is not a candidate."])
    one_row.evidence(project, row)
    one_row.group(project, row)


def _distribution(result: Result, row: int) -> None:
    history = result.trace
    if not history.frames:
        return
    words = "Its distribution over its candidates at each iteration."
    if history.stride > 1:
        words += f" To bound memory, one iteration in {history.stride} is kept."
    if len(history.of_row(row)[0]) > figures.MOST_CANDIDATES:
        words += f" The {figures.MOST_CANDIDATES} leading classes are shown."
    st.caption(words)
    chart(figures.distribution_lines(history, row, result.classes, result.method.turns), "lines")
