"""Choosing rows by id, class, confidence, set size and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.methods.result import Result
from lalo.review.queue import evidence_columns
from lalo.ui.session import Session

FLAGS = (
    "All rows",
    "Ties",
    "Model prefers another class",
    "Label outside the set",
    "Checked by you",
    "Differs from the truth",
)


@dataclass(frozen=True)
class Filter:
    search: str = ""
    classes: tuple[str, ...] = ()
    confidence: tuple[float, float] = (0.0, 1.0)
    sizes: tuple[int, int] = (0, 10**6)
    flag: str = FLAGS[0]


def ask(
    session: Session, result: Result, name: str, confidence: tuple[float, float] = (0.0, 1.0)
) -> Filter:
    data = session.project.data
    largest = max(2, int(session.set_sizes().max()))
    flags = [f for f in FLAGS if (data.truth is not None or f != FLAGS[5])]

    def kept(part: str) -> dict:
        return {"key": session.key(f"{name}-{part}"), "persist_state": "session"}

    columns = st.columns(5)
    return Filter(
        columns[0].text_input("Search", placeholder="id, class or text", **kept("search")).strip(),
        tuple(
            columns[1].multiselect(
                "Label", result.classes.tolist(), placeholder="Any", **kept("classes")
            )
        ),
        columns[2].slider("Confidence", 0.0, 1.0, confidence, 0.01, **kept("confidence")),
        columns[3].slider("Candidates in the row", 1, largest, (1, largest), **kept("sizes")),
        columns[4].selectbox("Show", flags, **kept("flag")),
    )


def _found(data: Dataset, search: str) -> NDArray:
    def has(cells: pd.Series) -> NDArray:
        return cells.str.contains(search, case=False, regex=False).to_numpy(dtype=bool)

    found = has(pd.Series(data.ids, dtype="str")) | data.candidates[
        :, has(pd.Series(data.classes, dtype="str"))
    ].any(axis=1)
    for name in evidence_columns(data):
        if data.preparation.kinds.get(name) != "number":
            found |= has(data.table.text(name))
    return found


def matching(session: Session, result: Result, chosen: Filter) -> NDArray:
    """A mask of the rows that pass."""
    data = session.project.data
    sizes, confidence = session.set_sizes(), result.confidence.round(4)
    keep = (confidence >= chosen.confidence[0]) & (confidence <= chosen.confidence[1])
    keep &= (sizes >= chosen.sizes[0]) & (sizes <= chosen.sizes[1])
    if chosen.search:
        keep &= _found(data, chosen.search)
    if chosen.classes:
        keep &= np.array([name in chosen.classes for name in result.classes])[result.labels]
    flags = (
        lambda: True,
        lambda: result.tied,
        lambda: result.preferred >= 0,
        lambda: result.outside(data.candidates),
        lambda: np.isin(np.arange(len(data)), list(session.project.checked.labels)),
        lambda: data.truth is not None and (data.truth >= 0) & (data.truth != result.labels),
    )
    return keep & flags[FLAGS.index(chosen.flag)]()
