"""One row: its evidence, its votes, its group and its neighbours."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.messages import count, quote
from lalo.methods.classical import majority
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, add_column, labels_table
from lalo.review.queue import evidence_columns
from lalo.review.verdicts import in_words
from lalo.schema.classes import names_of
from lalo.schema.ids import group_names
from lalo.ui import text
from lalo.ui.views import media
from lalo.ui.widgets import PAGE_ROWS, ordered_table
from lalo.votes import Votes

LONGEST_TEXT, GLIMPSE_TEXT = 3_000, 200
RULE_WORDS = {
    "cover": "Each listed class is the label of one of them, or of this row.",
    "distinct": "No two have the same label.",
    "both": "Each listed class is the label of exactly one row in it.",
}
MOST_NAMES = 10  # for one class; more would push the buttons off the screen


def glimpse(data: Dataset, row: int) -> None:
    """The row's picture, its clip or the start of its text, to stand beside a heading."""
    texts = [name for name in evidence_columns(data) if data.preparation.kinds.get(name) == "text"]
    if data.images is not None or data.media is not None and data.media.columns:
        media.glimpse(data, row)
    elif texts:
        whole = data.table.take(np.array([row])).text(texts[0])[0]
        st.text(whole[:GLIMPSE_TEXT] + "…" * (len(whole) > GLIMPSE_TEXT), width=320)


def evidence(project: Project, row: int, with_votes: bool = True) -> None:
    """What a person can judge the row by. Nothing here comes from the model."""
    data = project.data
    media.of_row(data, row)
    table, kinds = data.table.take(np.array([row])), data.preparation.kinds
    names = evidence_columns(data)
    facts = []
    for name in names:
        if kinds.get(name) == "text":
            _titled(name, table.text(name)[0][:LONGEST_TEXT])
        else:
            facts.append(f"{name}: {table.text(name)[0][:GLIMPSE_TEXT]}")
    if data.schema.taxonomy and (coarse := _name_of_set(data, data.candidates[row])):
        facts.append(f"Its candidates amount to {coarse}.")
    if facts:
        st.text("\n".join(facts))
    if data.votes is not None and with_votes:
        _titled("Votes", _votes(data, data.votes, row, project.settings.left_out))
    elif data.images is None and data.media is None and not names:
        st.caption("This file has nothing to show of the row. Look it up by its id.")


def _titled(title: str, words: str) -> None:
    with st.container(gap=None):
        text.caption(title)
        st.text(words)


def verdicts(project: Project, row: int) -> None:
    """What named reviewers have decided."""
    own = project.decisions.verdicts.get(row, ())
    if disputed := project.decisions.disputes.get(row):
        text.warning(f"Reviewers disagree, and your decision settles it. {in_words(disputed)}.")
    elif signed := [f"{verdict.by} ({verdict.at[:10]})" for verdict in own if verdict.by]:
        text.caption(f"Decided by {', '.join(signed)}.")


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
    text.caption(words)
    if others.size:
        table = labels_table(project, ExportOptions(), others[:PAGE_ROWS])
        _rows_table(table[[table.columns[0], "label", "confidence", "source"]], f"group-{row}")


def _rows_table(table: pd.DataFrame, key: str) -> None:
    rounded = {"confidence": st.column_config.NumberColumn(format="%.2f")}
    ordered_table(table, key, lines=7, column_config=rounded)


def neighbours(project: Project, row: int) -> None:
    graph = project.latest_result().neighbours
    if graph is None or not graph.size:
        return
    data, near = project.data, graph[row]
    st.caption(f"Its {count(len(near), 'neighbour')}, nearest first")
    table = labels_table(project, ExportOptions(), near)
    columns = {n: table[n] for n in (table.columns[0], "label", "confidence", "candidates")}
    if data.votes is not None:
        top = majority(data.votes.take(near), (len(near), len(data.classes)))
        add_column(columns, "majority vote", names_of(data.classes, top))
    cells = data.table.take(near)
    for name in evidence_columns(data, 2):
        add_column(columns, name, cells.text(name))
    media.of_several(data, near, table["label"])
    _rows_table(pd.DataFrame(columns), f"neighbours-{row}")


def _ranked(counts: NDArray) -> NDArray:
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _tally(name: str, votes: float) -> str:
    return f"{round(votes, 2):g} for {quote(name)}"


def tallies(data: Dataset, votes: Votes, rows: NDArray) -> list[str]:
    """For each row, a line such as: 3 for “elm”, 1 for “oak”."""
    counts = votes.take(rows).counts((len(rows), len(data.classes)))
    return [", ".join(_tally(data.classes[c], own[c]) for c in _ranked(own)) for own in counts]


def _name_of_set(data: Dataset, classes: NDArray) -> str:
    """A shorter way to say a set of classes, if the taxonomy or a vote against gives one."""
    names, taxonomy = frozenset(data.classes[classes]), data.schema.taxonomy
    if len(names) > 1 and taxonomy is not None:
        return next((quote(name) for name, own in taxonomy.leaves.items() if own == names), "")
    is_against = len(names) > 1 and len(names) == len(data.classes) - 1
    return f"not {quote(*set(data.classes) - names)}" if is_against else ""


def _votes(data: Dataset, votes: Votes, row: int, left_out: Collection[str]) -> str:
    """A line for each class that got votes, with the annotators who gave them."""
    votes = votes.take(np.array([row]))
    lines = []
    for answer in np.unique(votes.answers):
        own = votes.where(votes.answers == answer)
        if own.annotators[0] >= 0 and (said := _name_of_set(data, own.classes)):
            lines.append(f"{votes.names[own.annotators[0]]}: {said}")
            votes = votes.where(votes.answers != answer)
    counts = votes.counts((1, len(data.classes)))[0]
    for c in _ranked(counts):
        who = np.unique(votes.annotators[(votes.classes == c) & (votes.annotators >= 0)])
        names = [votes.names[at] for at in who]
        shown = [f"{name} (left out)" if name in left_out else name for name in names[:MOST_NAMES]]
        if len(names) > MOST_NAMES:
            shown.append(f"and {len(names) - MOST_NAMES:,} more")
        tally = _tally(data.classes[c], counts[c])
        lines.append(f"{tally}: {', '.join(shown)}" if shown else tally)
    return "\n".join(lines) or "None"
