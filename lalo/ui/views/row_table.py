"""The Inspect page's table, which sorts all of its pages and chooses a row."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.methods.cache import digest
from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, labels_table
from lalo.review.decision_files import CHECK
from lalo.schema.classes import names_of, natural_key
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import line, ordered_table, paged
from lalo.wording import count

NOTE = "note "  # with a space, since the id column may be called "note"
SHORT_TEXT = 6  # a column that only fits this would leave its heading little but the menu button
HIDDEN = ["tied", "model_prefers", "source", "outside", "accepted", CHECK]  # the note says these
MARKED = "background-color: rgba(47,134,197,0.2)"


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


def ordered(session: Session, result: Result) -> NDArray:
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


def forget_cell(session: Session) -> None:
    """Start the table afresh, since a click on the cell that it holds would go unreported."""
    key = session.key("table resets")
    st.session_state[key] = st.session_state.get(key, 0) + 1


def show(session: Session, result: Result, rows: NDArray) -> None:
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
            forget_cell(session)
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
