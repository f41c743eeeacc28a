"""The Inspect page: a table and a map that choose a row, and beside them that row's story."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.methods.result import Result
from lalo.plots.rows import MOST_CANDIDATES, Map, distribution_lines
from lalo.project.tables import ExportOptions, labels_table
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import deciding, filters, row_table
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, line
from lalo.wording import quote

INVITATIONS = {
    "model": "Know the answer? Decide it here.",
    "given": "This was its only candidate. Know the answer? Decide it here.",
    "reviewer": "This row was checked. Change it here, or undo it on the Review page.",
}


def show(session: Session, result: Result) -> None:
    project = session.project
    left, right = (column.container(gap="xsmall") for column in st.columns(2, gap="medium"))
    with left:
        keep, chosen = filters.ask(session, result, "inspect")
        order = row_table.ordered(session, result)
        rows = order[keep[order]]
        if search := chosen[0]:  # the row with that very id comes before those that only contain it
            rows = rows[np.argsort(project.data.ids[rows] != search, kind="stable")]
        _follow(session, chosen, rows)
        row_table.show(session, result, rows)
        if session.has_features:
            _map(session, result, keep)
    if (row := session.selected) is None:
        return
    with right:
        _story(session, result, row)
        one_row.group(project, row)
    with right if session.has_features else left:
        one_row.evidence(project, row)
    with left:
        one_row.neighbours(project, row)


def _follow(session: Session, chosen: tuple, rows: NDArray) -> None:
    """Keep the story on a row that the filters show.

    Only a change of filter moves it, so a row that has just been decided stays on screen.
    """
    key = session.key("last filter")
    before, st.session_state[key] = st.session_state.get(key, chosen), chosen
    searched = chosen[0] and chosen[0] != before[0]
    hidden = chosen != before and session.selected not in rows
    if session.selected is None or searched or hidden:
        session.selected = int(rows[0]) if rows.size else None
        row_table.forget_cell(session)


def _map(session: Session, result: Result, keep: NDArray) -> None:
    X, scaling = session.project.data.X, result.scaling
    layout = session.remember("map", lambda: Map.of(X, scaling), scaling.kind)
    key, words = session.key(f"map-{session.selected}"), "Click a point."
    if len(result.classes) > MOST_CANDIDATES and result.trace.frames:
        words += " Colours are this row's candidates."
    if len(layout.rows) < len(keep):
        words += f" This is a sample of {len(layout.rows):,} rows."

    def picked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            if "customdata" in point:
                session.selected = int(np.ravel(point["customdata"])[0])
                row_table.forget_cell(session)

    figure = layout.figure(session.project.data, result, session.selected, keep)
    figure.update_layout(meta={"view": session.key(f"view-{id(layout)}")})  # for zoom.js
    chart(figure, key, on_select=picked, selection_mode="points")
    st.caption(words)


def _story(session: Session, result: Result, row: int) -> None:
    project, data = session.project, session.project.data
    own = labels_table(project, ExportOptions(), np.array([row])).iloc[0]
    with line(wrap=False):
        text.heading(f"Row {data.ids[row]}: {own['label']}")
        one_row.glimpse(data, row)
    if result.overruled[row]:
        why = "this should miss by less" if data.ordered else "its group's rule calls for this"
        text.caption(f"{quote(own['runner_up'])} leads, but {why}.")
    _distribution(result, row, own["label"])
    one_row.verdicts(project, row)
    st.caption(INVITATIONS[own["source"]])
    decide = deciding.decider(session, row)
    key = f"inspect-{row}-{session.presses}"
    with line(gap="xsmall"):
        deciding.label_buttons(data.classes[data.candidates[row]].tolist(), key, decide)
        deciding.other_class(project, key, decide)
    if result.tied[row] and own["source"] == "model":
        text.warning(f"A tie with {quote(own['runner_up'])}: the label is just the first of them.")
    if result.outside(data.candidates)[row]:
        text.warning("This label is outside the row's candidates.")
    elif result.preferred[row] >= 0:
        preferred = quote(result.classes[result.preferred[row]])
        text.warning(f"The model strongly prefers {preferred}, which is not a candidate.")


def _distribution(result: Result, row: int, label: str) -> None:
    trace = result.trace
    if not trace.frames:
        return
    words = "Its distribution over its candidates at each iteration."
    if trace.stride > 1:
        words += f" To bound memory, one iteration in {trace.stride} is kept."
    if len(trace.of_row(row)[0]) > MOST_CANDIDATES:
        words += f" The {MOST_CANDIDATES} leading classes are shown."
    st.caption(words)
    chart(distribution_lines(trace, row, result.classes, result.method.turns, label), "lines")
