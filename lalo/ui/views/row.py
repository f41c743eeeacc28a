"""One row: its evidence, its neighbours, and deciding its label."""

import threading
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.methods.majority import majority
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, add_column, labels_table
from lalo.review.decisions import in_words
from lalo.review.queue import evidence_columns
from lalo.schema.classes import Classes
from lalo.schema.ids import group_names
from lalo.ui import text
from lalo.ui.views import media
from lalo.ui.widgets import PAGE_ROWS, ordered_table, run_script
from lalo.wording import count, quote

LONGEST_TEXT = 3_000
NUMBER_KEYS = 9
MOST_BUTTONS = 30  # further classes are quicker to find in a list that can be searched
RULE_WORDS = {
    "cover": "Each listed class is the label of one of them, or of this row.",
    "distinct": "No two have the same label.",
    "both": "Each listed class is the label of exactly one row in it.",
}
MOST_NAMES = 10  # for one class; more would push the buttons off the screen


def evidence(project: Project, row: int, with_votes: bool = True) -> None:
    """What a person can judge the row by. Nothing here comes from the model."""
    data = project.data
    media.of_row(data, row)
    table, kinds = data.table.take(np.array([row])), data.preparation.kinds
    names = evidence_columns(data)
    for name in (name for name in names if kinds.get(name) == "text"):
        with st.container(gap=None):
            st.caption(text.escape(name))
            st.text(table.text(name)[0][:LONGEST_TEXT])
    if facts := [
        f"{name}: {table.text(name)[0][:200]}" for name in names if kinds.get(name) != "text"
    ]:
        st.text("\n".join(facts))
    if data.votes is not None and with_votes:
        votes_of(data, row, project.settings.left_out)
    elif data.images is None and data.media is None and not names:
        st.caption("This file has nothing to show of the row. Look it up by its id.")


def verdicts(project: Project, row: int) -> None:
    """What named reviewers have decided."""
    own = project.decisions.verdicts.get(row, ())
    if row in project.decisions.disputes:
        text.warnings([f"Reviewers disagree, and your decision settles it. {in_words(own)}."])
    elif signed := [f"{verdict.by} ({verdict.at[:10]})" for verdict in own if verdict.by]:
        st.caption(text.escape(f"Decided by {', '.join(signed)}."))


def group(project: Project, row: int) -> None:
    """The rows that this one belongs with, and their labels."""
    data = project.data
    if data.groups is None or data.groups[row] < 0:
        return
    others = np.setdiff1d(np.flatnonzero(data.groups == data.groups[row]), [row])
    (name,) = group_names(data.table, data.schema, np.array([row]))
    words = f"Its group {quote(name)} has {count(len(others), 'other row')}."
    if data.groups[row] in project.latest_result().relaxed:
        words += " The rule cannot hold here, so it was relaxed."
    elif others.size:
        words += f" {RULE_WORDS[project.settings.group_rule]}"
    st.caption(text.escape(words))
    if others.size:
        table = labels_table(project, ExportOptions(), others[:PAGE_ROWS])
        _rows_table(table[[table.columns[0], "label", "confidence", "source"]], f"group-{row}")


def _rows_table(table: pd.DataFrame, key: str) -> None:
    ordered_table(
        table,
        key,
        height=min(283, 35 * len(table) + 38),
        column_config={"confidence": st.column_config.NumberColumn(format="%.2f")},
    )


def neighbours(project: Project, row: int) -> None:
    graph = project.latest_result().neighbours
    if graph is None or not graph.size:
        return
    data, near = project.data, graph[row]
    st.caption(f"Its {count(len(near), 'neighbour')}, nearest first")
    table = labels_table(project, ExportOptions(), near)
    columns: dict[str, object] = dict(
        table[[table.columns[0], "label", "confidence", "candidates"]].items()
    )
    if data.votes is not None:
        top = majority(data.votes.take(near), (len(near), len(data.classes)))
        add_column(columns, "majority vote", np.where(top >= 0, data.classes[top], ""))
    cells = data.table.take(near)
    for name in evidence_columns(data, 2):
        add_column(columns, name, cells.text(name))
    media.of_several(data, near, table["label"])
    _rows_table(pd.DataFrame(columns), f"neighbours-{row}")


def _once(choose: Callable[[str], None]) -> Callable[[str], None]:
    """``choose``, for the first call only. The next drawing of the page makes a new one.

    When a press meets a redraw, Streamlit can run its callback on two threads. The second waits,
    so that it goes on to draw what the first has done.
    """
    lock, called = threading.Lock(), False

    def first_only(name: str) -> None:
        nonlocal called
        with lock:
            if not called:
                called = True
                choose(name)

    return first_only


def _from_list(label: str, names: list[str], key: str, choose: Callable[[str], None]) -> None:
    def submit() -> None:
        if name := st.session_state.get(f"class-{key}"):
            choose(name)

    with st.form(f"form-{key}", border=False):
        st.selectbox(label, names, None, key=f"class-{key}", placeholder="Type to search")
        st.form_submit_button("Use this class", key=f"use-{key}", on_click=submit, type="primary")


def other_class(project: Project, key: str, choose: Callable[[str], None]) -> None:
    """Pick any class, or add one. Adding has its own field, so that a search never adds a class."""
    names = list(dict.fromkeys([*project.data.classes, *project.checked.labels.values()]))
    choose = _once(choose)

    def add() -> None:
        if name := st.session_state.get(f"new-{key}", "").strip():
            choose(name if name in names else Classes.in_order(names).lookalike(name))

    with st.popover("None of these", key=f"other-{key}"):
        _from_list("Another class", names, key, choose)
        with st.form(f"new-form-{key}", border=False):
            st.text_input("Or a class that is not in the list", key=f"new-{key}", width=280)
            st.form_submit_button("Add this class", key=f"add-{key}", on_click=add)


def label_buttons(
    names: list[str],
    key: str,
    choose: Callable[[str], None],
    keys: bool,
    shares: dict[str, float] | None = None,
) -> None:
    """A way to choose each of ``names``. With ``keys``, the number keys press the first nine."""
    choose = _once(choose)
    with st.container(horizontal=True, gap="xsmall"):
        for number, name in enumerate(names[:MOST_BUTTONS], 1):
            share = f" · {shares[name]:.0%}" if shares and name in shares else ""
            # A bare number beside a number key would be easy to mix up.
            shown = f"Class {name}" if keys and name.isdigit() else name
            st.button(
                f"**{text.escape(shown)}**{share}",
                key=f"choose-{key}-{number}",
                on_click=choose,
                args=(name,),
                shortcut=str(number) if keys and number <= NUMBER_KEYS else None,
            )
        if rest := names[MOST_BUTTONS:]:
            with st.popover(f"{len(rest):,} more", key=f"more-{key}"):
                _from_list("The other candidates", rest, f"more-{key}", choose)
    if keys:
        run_script("keys.js")


def _ranked(counts: NDArray) -> NDArray:
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _tally(name: str, votes: float) -> str:
    return f"{round(votes, 2):g} for {quote(name)}"


def tallies(data: Dataset, rows: NDArray) -> list[str]:
    """For each row, a line such as: 3 for “elm”, 1 for “oak”."""
    if data.votes is None:
        return [""] * len(rows)
    counts = data.votes.take(rows).counts((len(rows), len(data.classes)))
    return [", ".join(_tally(data.classes[c], own[c]) for c in _ranked(own)) for own in counts]


def votes_of(data: Dataset, row: int, left_out: Collection[str]) -> None:
    """A line for each class that got votes, with the annotators who gave them."""
    if data.votes is None:
        return
    votes = data.votes.take(np.array([row]))
    if not (votes.annotators >= 0).any():
        st.text(f"Votes: {tallies(data, np.array([row]))[0] or 'none'}")
        return
    counts, lines = votes.counts((1, len(data.classes)))[0], []
    for c in _ranked(counts):
        who = np.unique(votes.annotators[(votes.classes == c) & (votes.annotators >= 0)])
        names = [votes.names[at] for at in who]
        shown = [f"{name} (left out)" if name in left_out else name for name in names[:MOST_NAMES]]
        if len(names) > MOST_NAMES:
            shown.append(f"and {len(names) - MOST_NAMES:,} more")
        tally = _tally(data.classes[c], counts[c])
        lines.append(f"{tally}: {', '.join(shown)}" if shown else tally)
    with st.container(gap=None):
        st.caption("Votes")
        st.text("\n".join(lines))
