"""A row's votes in words. Nothing here comes from the model, so an audit may show it."""

from collections.abc import Collection

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.wording import quote

MOST_NAMES = 10  # for one class; more would push the buttons off the screen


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


def of_row(data: Dataset, row: int, left_out: Collection[str]) -> None:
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
