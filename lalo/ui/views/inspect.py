"""The Inspect page: a table and a map that choose a row, and beside them that row's story."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.messages import count, quote
from lalo.methods.cache import digest
from lalo.methods.result import Result
from lalo.plots.rows import MOST_CANDIDATES, Map, distribution_lines
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.decision_files import CHECK
from lalo.schema.classes import names_of, natural_key
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import deciding, filters
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, line, ordered_table, paged

INVITATIONS = {
    "model": "Know the answer? Decide it here.",
    "given": "This was its only candidate. Know the answer? Decide it here.",
    "reviewer": "This row was checked. Change it here, or undo it on the Review page.",
}
NOTE = "note "  # with a space, since the id column may be called "note"
SHORT_TEXT = 6  # a column that only fits this would leave its heading little but the menu button
HIDDEN = ["tied", "model_prefers", "source", "outside", "accepted", CHECK]  # the note says these
MARKED = "background-color: rgba(47,134,197,0.2)"


def show(session: Session, result: Result) -> None:
    project = session.project
    left, right = (column.container(gap="xsmall") for column in st.columns(2, gap="medium"))
    with left:
        keep, chosen = filters.ask(session, result, "inspect")
        order = _ordered(session, result)
        rows = order[keep[order]]
        if search := chosen[0]:  # the row with that very id comes before those that only contain it
            rows = rows[np.argsort(project.data.ids[rows] != search, kind="stable")]
        _follow(session, chosen, rows)
        _table(session, result, rows)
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
        _forget_cell(session)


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
                _forget_cell(session)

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


class Sort(NamedTuple):
    column: str = "confidence"
    descending: bool = False


def _sort(session: Session) -> Sort:
    return st.session_state.get(session.key("sort"), Sort())


def _cells(project: Project, result: Result, rows: NDArray) -> pd.DataFrame:
    data = project.data
    table = labels_table(project, ExportOptions(details=True), rows)
    notes = {
        "checked": table["source"] == "reviewer",
        "tie": table["tied"],
        "by the order" if data.ordered else "by its group": result.overruled[rows],
        "outside the set": result.outside(data.candidates)[rows],
    }
    prefers = np.where(table["model_prefers"] != "", "prefers " + table["model_prefers"], "")
    table.insert(3, NOTE, np.select(list(notes.values()), list(notes), prefers))
    if data.truth is not None and "truth" not in table:
        table["truth"] = names_of(data.classes, data.truth[rows])
    return table.loc[:, (table != "").any()].drop(columns=HIDDEN, errors="ignore")


def _ranks(cells: pd.Series) -> NDArray:
    """Numbers that sort as people expect: 2 before 10, and NaN for an empty cell."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float)
    names = sorted(set(cells) - {""}, key=natural_key)
    return cells.map({name: at for at, name in enumerate(names)}).to_numpy(dtype=float)


def _ordered(session: Session, result: Result) -> NDArray:
    """Every row, in the table's order. Rows that are equal in it come least sure first."""
    project, sort = session.project, _sort(session)

    def order() -> NDArray:
        rows = np.lexsort((result.lead, result.confidence.round(6)))
        if sort == Sort():
            return rows
        table = _cells(project, result, rows)
        if sort.column not in table:  # it has become empty
            return rows
        ranks = _ranks(table[sort.column])
        return rows[np.argsort(-ranks if sort.descending else ranks, kind="stable")]

    return session.remember(f"order {sort}", order, result, project.audit)


def _forget_cell(session: Session) -> None:
    """Start the table afresh, since a click on the cell that it holds would go unreported."""
    key = session.key("table resets")
    st.session_state[key] = st.session_state.get(key, 0) + 1


def _table(session: Session, result: Result, rows: NDArray) -> None:
    if not rows.size:
        text.info("No row matches. Loosen a filter.", "filter_alt_off")
        return
    grid = st.container()
    with line():
        about = f"Click a cell to open its row, or a heading to sort. {result.on_confidence}"
        st.caption(f"{len(rows):,} of {count(len(result.labels), 'row')}", help=about)
        page = paged(len(rows), session.key(f"rows-{digest(rows)}"))
    with grid:
        _grid(session, result, rows[page])


def _grid(session: Session, result: Result, rows: NDArray) -> None:
    table, sort = _cells(session.project, result, rows), _sort(session)
    resets = st.session_state.get(session.key("table resets"), 0)
    # A selection is a position, so the widget starts afresh whenever other rows are shown.
    key = session.key(f"table-{digest(rows)}-{resets}")

    def picked() -> None:
        chosen = st.session_state[key]["selection"]
        if chosen["columns"]:
            column = chosen["columns"][0]
            st.session_state[session.key("sort")] = Sort(column, sort == Sort(column))
            _forget_cell(session)
        elif chosen["cells"]:
            session.selected = int(rows[chosen["cells"][0][0]])

    columns = {name: st.column_config.Column() for name in table} | {
        "confidence": st.column_config.ProgressColumn(
            min_value=0, max_value=1, format="%.2f", color="blue", width=105
        ),
        "probability": st.column_config.NumberColumn(format="%.2f"),
    }
    for name in table.columns[:2]:
        if max(len(name), *table[name].astype(str).str.len()) <= SHORT_TEXT:
            columns[name]["width"] = "small"
    if sort.column in columns:
        columns[sort.column]["label"] = f"{'↓' if sort.descending else '↑'} {sort.column}"
    marks = np.where(rows == session.selected, MARKED, "")
    ordered_table(
        table.style.apply(lambda _: marks),
        key,
        on_select=picked,
        selection_mode=["single-cell", "single-column"],
        height=205,
        row_height=28,
        column_config=columns,
    )
