"""What the loaded data looks like."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.data.structure import likely_group
from lalo.dataset import Dataset
from lalo.messages import quote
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
from lalo.ui.widgets import button, figure, line, metric, ordered_table, paged

PREVIEW_COLUMNS = 30
PROMINENT = ("answers left out", "join")  # of the reader's decisions, those that can lose votes
MIN_ORDERED_CLASSES = 3
MOST_TO_ARRANGE = 50  # nobody puts more classes in order by hand


def summary(session: Session) -> None:
    data = session.project.data
    text.heading(data.name)
    if data.schema.generated is not None or data.images is not None:
        st.badge("The false candidates are generated", color="orange", icon=":material/science:")
    sizes = session.set_sizes()
    with line(gap="large"):
        metric("Rows", f"{len(data):,}")
        metric("Features", f"{data.X.shape[1]:,}")
        metric("Classes", f"{len(data.classes):,}")
        if data.votes is None:
            metric("Candidates a row", f"{sizes.mean():.2f}")
        else:
            metric("Votes", f"{data.votes.plain().weights.sum():,.0f}")
            if data.votes.names:
                metric("Annotators", f"{len(data.votes.names):,}")
        metric("Ambiguous rows", f"{(sizes > 1).mean():.0%}")
        metric("Truth known", "no" if data.truth is None else f"{(data.truth >= 0).mean():.0%}")
    facts = {what: f"{what.capitalize()}: {value}" for what, value in data.report.decided.items()}
    prominent = [facts.pop(what) for what in PROMINENT if what in facts]
    text.caption(" · ".join(facts.values()))
    if prominent:
        text.info(". ".join(prominent) + ".", "groups")
    text.warnings(data.report.warnings)
    if notes := data.report.notes:
        with st.expander(f"Notes from the reader ({len(notes)})", expanded=len(notes) < 3):
            st.text("\n".join(notes[:500]))
    rows = np.arange(min(media.MOST_PICTURES, len(data)))
    media.of_several(data, rows, (", ".join(data.classes[own]) for own in data.candidates[rows]))


def _preview(data: Dataset, rows: NDArray) -> pd.DataFrame:
    columns: dict[str, object] = {data.id_name: data.ids[rows]}
    if data.votes is None or data.votes.beside_sets:
        add_column(columns, "candidates", candidate_cells(data.candidates[rows], data.classes))
    if data.votes is not None:
        add_column(columns, "votes", tallies(data, data.votes, rows))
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
        ordered_table(_preview(data, rows), "as-read")


def charts(session: Session) -> None:
    project = session.project
    left, right = st.columns([2, 3], gap="large")
    with left:
        figure("Set sizes", lambda: figures.set_sizes(project))
    if session.set_sizes().max() > 1:
        with right:
            figure("Which classes are listed together", lambda: figures.co_occurrence(project))


def _read_button(session: Session, label: str, disabled: bool = False, **change: Any) -> None:
    if (origin := in_hand(session)) is not None:
        wanted = replace(origin, options=replace(origin.options, **change))
        button(label, session.read, wanted, disabled=disabled)


def offer_group(session: Session) -> None:
    data = session.project.data
    if in_hand(session) is None:
        return
    if (column := session.remember("group", lambda: likely_group(data))) is not None:
        with line(wrap=False):
            text.info(
                f"Rows with the same {quote(column)} have the same candidates. If they come from "
                "one picture or recording, they can settle each other's labels.",
                "lightbulb",
            )
            _read_button(session, "Use it as the group", group=column)


def order(session: Session) -> None:
    data = session.project.data
    numeric, names = numbers_in(data.classes) is not None, data.classes.tolist()
    if in_hand(session) is None or len(names) < MIN_ORDERED_CLASSES:
        return
    if not numeric and len(names) > MOST_TO_ARRANGE:
        return
    with st.expander(f"Order of the classes: {'in use' if data.ordered else 'none'}"):
        st.caption("For ages, grades or ratings, where a near miss is better than a far one.")
        if len(names) <= MOST_TO_ARRANGE:
            words = "Pick every class, from the lowest to the highest"
            now = names if data.ordered else []
            chosen = st.multiselect(words, names, now, key=session.key("class-order"))
            is_new = len(chosen) == len(names) and chosen != now
            _read_button(session, "Use this order", disabled=not is_new, ordered=chosen)
        if data.ordered:
            _read_button(session, "They have no order", ordered=False)
        elif numeric:
            _read_button(session, "Order them by number", ordered=True)
