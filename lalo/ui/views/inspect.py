"""The Inspect page: a table and a map that choose a row, and that row's story."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.models.result import Result
from lalo.project.tables import ExportOptions, labels_table
from lalo.schema.classes import names_of
from lalo.solver.cache import digest
from lalo.ui import text
from lalo.ui.embedding import Map
from lalo.ui.figures import rows as figures
from lalo.ui.jobs import Job
from lalo.ui.session import Session
from lalo.ui.views import filters
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, paged, watch
from lalo.wording import count, quote


def browser(session: Session, result: Result) -> None:
    keep = filters.matching(session, result, filters.ask(session, result, "inspect"))
    order = session.remember(
        "least sure", lambda: np.lexsort((result.lead, result.confidence.round(6))), result
    )
    rows = order[keep[order]]
    if session.selected is None and rows.size:
        session.selected = int(rows[0])
    left, right = st.columns([11, 9], gap="medium")
    with left:
        st.caption(
            f"{count(len(rows), 'row')}, least sure first. Confidence is the label's share of the "
            "row's distribution, not a probability of being right."
        )
        table = st.container()
        rows = rows[paged(len(rows), session.key("rows"))]
        with table:
            _table(session, result, rows)
    with right:
        _map(session, result, keep)


def _table(session: Session, result: Result, rows: NDArray) -> None:
    if not rows.size:
        st.info("No row matches. Loosen a filter.", icon=":material/filter_alt_off:")
        return
    data = session.project.data
    table = labels_table(session.project, ExportOptions(details=True), rows)
    notes = np.where(
        table["tied"], "tie", np.where(result.outside(data)[rows], "outside the set", "")
    )
    notes = np.where(
        (notes == "") & (table["model_prefers"] != ""), "prefers " + table["model_prefers"], notes
    )
    table.insert(3, "note ", np.where(table["source"] == "reviewer", "checked", notes))
    table = table.drop(
        columns=["tied", "model_prefers", "source", "outside", "accepted"], errors="ignore"
    )
    if data.truth is not None and "truth" not in table:
        table["truth"] = names_of(data.classes, data.truth[rows])
    # A selection is a position, so the widget starts afresh whenever other rows are shown.
    key = session.key(f"table-{digest(rows)}")

    def picked() -> None:
        chosen = st.session_state[key]["selection"]
        if positions := [cell[0] for cell in chosen["cells"]]:
            session.selected = int(rows[positions[0]])

    bar = st.column_config.ProgressColumn(
        min_value=0, max_value=1, format="%.2f", color="blue", width=110
    )
    marked = table.style.apply(
        lambda line: (
            ["background-color: rgba(47,134,197,0.2)" * int(rows[line.name] == session.selected)]
            * len(line)
        ),
        axis=1,
    )
    st.dataframe(
        marked,
        key=key,
        on_select=picked,
        selection_mode="single-cell",
        hide_index=True,
        height=353,
        column_config={
            "confidence": bar,
            "note ": st.column_config.TextColumn(width=120 if (notes != "").any() else None),
            "probability": st.column_config.NumberColumn(format="%.2f"),
        },
        placeholder="",
    )


def _map(session: Session, result: Result, keep: NDArray) -> None:
    data, scaling = session.project.data, result.scaling
    layout = session.remember(f"map {scaling.kind}", lambda: Map.of(data.X, scaling))
    with st.container(horizontal=True, vertical_alignment="center"):
        sampled = f"A sample of {len(layout.rows):,} rows. " * (len(layout.rows) < len(data))
        st.caption(f"{sampled}Click a point, or a cell in the table.")
        clusters = st.toggle(
            "Show clusters",
            key=session.key("clusters"),
            persist_state="session",
            help="Lay the map out by t-SNE, which takes up to half a minute. Otherwise it shows "
            "the two main directions of the features.",
        )
    name = f"clusters {scaling.kind}"
    if clusters:
        if name not in session.jobs:
            session.jobs[name] = Job(name, lambda _: Map.of(data.X, scaling, clusters=True))
        if (job := session.jobs[name]).running:
            watch(job, "clusters", every=1.0)
        elif job.error:
            text.error(job.error)
        layout = job.value or layout
    key = session.key(f"map-{session.selected}")

    def picked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            if "customdata" in point:
                session.selected = int(np.ravel(point["customdata"])[0])

    chosen = None if session.selected is None else layout.place(data.X, scaling, session.selected)
    figure = figures.row_map(
        layout.points, layout.rows, result.labels, data.ids, result.classes, keep, chosen
    )
    chart(figure, key, on_select=picked, selection_mode="points")


def story(session: Session, result: Result) -> None:
    if (row := session.selected) is None:
        return
    project, data = session.project, session.project.data
    line = labels_table(project, ExportOptions(), np.array([row])).iloc[0]
    st.subheader(text.escape(f"Row {data.ids[row]}: {line['label']}"), anchor=False)
    _distribution(result, row)
    left, right = st.columns(2, gap="large")
    with left:
        why = {"given": "It was the only candidate.", "reviewer": "You checked this row."}.get(
            line["source"], f"The label holds {line['confidence']:.0%} of the row's distribution."
        )
        st.text(f"Candidates: {line['candidates']}. {why}")
        one_row.evidence(data, row)
        if result.tied[row] and line["source"] == "model":
            text.warnings(
                [f"A tie with {quote(line['runner_up'])}: the label is just the first of them."]
            )
        if result.outside(data)[row]:
            text.warnings(["This label is outside the row's candidates."])
        elif result.preferred[row] >= 0:
            text.warnings(
                [
                    f"The model strongly prefers {quote(result.classes[result.preferred[row]])}, "
                    "which is not a candidate."
                ]
            )

        def decide(label: str) -> None:
            session.change(lambda p: p.decide(data.ids[row], label))

        st.caption("Know the answer? Decide it here. The Review page can undo it.")
        with st.container(horizontal=True):
            one_row.label_buttons(
                data.classes[data.candidates[row]].tolist(), f"inspect-{row}", decide, keys=False
            )
            one_row.other_class(project, f"inspect-{row}", decide)
    with right:
        one_row.neighbours(project, row)


def _distribution(result: Result, row: int) -> None:
    history = result.trace
    if not history.frames:
        return
    st.caption("Its distribution over its candidates at each iteration")
    if history.stride > 1:
        st.caption(f"To bound memory, one iteration in {history.stride} is kept.")
    if len(result.shares(row)) > figures.MOST_CANDIDATES:
        st.caption(f"The {figures.MOST_CANDIDATES} leading classes are shown.")
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.distribution_lines(history, row, result.classes), "lines")
    with right:
        chart(figures.distribution_bars(history, row, result.classes), f"bars-{row}")
