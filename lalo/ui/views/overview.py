"""What the loaded data looks like."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.data.structure import MIN_ORDERED_CLASSES, likely_group, may_be_ordered
from lalo.dataset import Dataset
from lalo.plots import classes as figures
from lalo.project.tables import add_column
from lalo.schema.classes import names_of, numbers_in
from lalo.schema.ids import group_names
from lalo.schema.label_lists import candidate_cells
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import media
from lalo.ui.views.files import in_hand
from lalo.ui.views.row import tallies
from lalo.ui.widgets import chart, guarded, offer, ordered_table, paged
from lalo.wording import quote

PREVIEW_COLUMNS = 30
PROMINENT = ("answers left out", "join")  # of the reader's decisions, those that can lose votes
MOST_TO_ARRANGE = 50  # nobody puts more classes in order by hand


def summary(session: Session) -> None:
    data = session.project.data
    st.subheader(text.escape(data.name), anchor=False)
    if data.schema.generated is not None or data.images is not None:
        st.badge("The false candidates are generated", color="orange", icon=":material/science:")
    sizes = session.set_sizes()
    figures_shown = {
        "Rows": f"{len(data):,}",
        "Features": f"{data.X.shape[1]:,}",
        "Classes": f"{len(data.classes):,}",
        "Candidates a row": f"{sizes.mean():.2f}",
        "Ambiguous rows": f"{(sizes > 1).mean():.0%}",
        "Truth known": "no" if data.truth is None else f"{(data.truth >= 0).mean():.0%}",
    }
    if data.votes is not None:
        del figures_shown["Candidates a row"]
        figures_shown["Votes"] = f"{data.votes.weights.sum():,.0f}"
        if data.votes.names:
            figures_shown["Annotators"] = f"{len(data.votes.names):,}"
    columns = st.columns(len(figures_shown))
    for column, (name, value) in zip(columns, figures_shown.items(), strict=True):
        column.metric(name, value)
    facts = {what: f"{what.capitalize()}: {value}" for what, value in data.report.decided.items()}
    prominent = [facts.pop(what) for what in PROMINENT if what in facts]
    st.caption(text.escape(" · ".join(facts.values())))
    if prominent:
        st.info(text.escape(". ".join(prominent) + "."), icon=":material/groups:")
    text.warnings(data.report.warnings)
    if data.report.notes:
        with st.expander(
            f"Notes from the reader ({len(data.report.notes)})", expanded=len(data.report.notes) < 3
        ):
            st.text("\n".join(data.report.notes[:500]))
    rows = np.arange(min(media.MOST_PICTURES, len(data)))
    media.of_several(data, rows, (", ".join(data.classes[own]) for own in data.candidates[rows]))


def _preview(data: Dataset, rows: NDArray) -> pd.DataFrame:
    columns: dict[str, object] = {data.id_name: data.ids[rows]}
    if data.votes is None:
        add_column(columns, "candidates", candidate_cells(data.candidates[rows], data.classes))
    else:
        add_column(columns, "votes", tallies(data, rows))
    if data.groups is not None:
        add_column(columns, "group", group_names(data.table, data.schema, rows))
    if data.truth is not None:
        add_column(columns, "truth", names_of(data.classes, data.truth[rows]))
    table = data.table.take(rows)
    names = [name for name in data.schema.named("feature") if name in table.plain_names()]
    for name in names[:PREVIEW_COLUMNS]:
        add_column(columns, name, table.text(name))
    for at in range(0 if names else min(PREVIEW_COLUMNS, data.X.shape[1])):
        add_column(columns, f"feature {at + 1}", data.X[rows, at])
    return pd.DataFrame(columns)


def preview(session: Session) -> None:
    data, table = session.project.data, st.container()
    rows = np.arange(len(data))[paged(len(data), session.key("preview"))]
    with table:
        ordered_table(_preview(data, rows), "as-read", height=min(318, 35 * len(rows) + 38))


def charts(session: Session) -> None:
    data = session.project.data
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.subheader("Set sizes", anchor=False)
        chart(
            session.remember("set sizes", lambda: figures.set_sizes(data.candidates)), "set-sizes"
        )
    with right:
        st.subheader("Which classes are listed together", anchor=False)
        if session.set_sizes().max() == 1:
            st.caption("None: every row has a single candidate.")
            return
        chart(
            session.remember(
                "together",
                lambda: figures.co_occurrence(data.candidates, data.classes, data.ordered),
            ),
            "together",
        )


def _reading_with(session: Session, **change: Any) -> Callable[[], None]:
    def read() -> None:
        if (origin := in_hand(session)) is not None:
            session.read(replace(origin, options=replace(origin.options, **change)))

    return guarded(session, read)


def suggestions(session: Session) -> None:
    data = session.project.data
    if in_hand(session) is None:
        return
    if (column := session.remember("group", lambda: likely_group(data))) is not None:
        offer(
            f"Rows with the same {quote(column)} have the same candidates. If they come from one "
            "picture or recording, they can settle each other's labels.",
            "Use it as the group",
            _reading_with(session, group=column),
        )
    if session.remember("ordered", lambda: may_be_ordered(data)):
        offer(
            "The classes are numbers. If near misses count, as with ages or ratings, their order "
            "gives better labels.",
            "The classes are ordered",
            _reading_with(session, ordered=True),
        )


def order(session: Session) -> None:
    data = session.project.data
    numeric, names = numbers_in(data.classes) is not None, data.classes.tolist()
    if in_hand(session) is None or len(names) < MIN_ORDERED_CLASSES:
        return
    if not numeric and len(names) > MOST_TO_ARRANGE:
        return
    with st.expander(f"Order of the classes: {'in use' if data.ordered else 'none'}"):
        st.caption("For ages, grades or ratings, where a near miss is better than a far one.")
        chosen = []
        if len(names) <= MOST_TO_ARRANGE:
            chosen = st.multiselect(
                "Pick every class, from the lowest to the highest",
                names,
                names if data.ordered else None,
                key=session.key("class-order"),
            )
        with st.container(horizontal=True):
            if len(names) <= MOST_TO_ARRANGE:
                st.button(
                    "Use this order",
                    disabled=len(chosen) < len(names) or (data.ordered and chosen == names),
                    on_click=_reading_with(session, ordered=chosen),
                )
            if data.ordered:
                st.button("They have no order", on_click=_reading_with(session, ordered=False))
            elif numeric:
                st.button("Order them by number", on_click=_reading_with(session, ordered=True))
