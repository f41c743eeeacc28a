"""Choosing rows by id, class, confidence, set size and flags."""

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.review.queue import evidence_columns
from lalo.ui.session import Session
from lalo.ui.widgets import line


def _flags(project: Project, result: Result) -> dict[str, NDArray]:
    data = project.data
    flags = {
        "All rows": np.ones(len(data), dtype=bool),
        "Ties": result.tied,
        "Model prefers another class": result.preferred >= 0,
        "Label outside the set": result.outside(data.candidates),
        "Checked": np.isin(np.arange(len(data)), list(project.checked.labels)),
    }
    if data.truth is not None:
        flags["Differs from the truth"] = (data.truth >= 0) & (data.truth != result.labels)
    return flags


def _found(data: Dataset, search: str) -> NDArray:
    def has(cells: NDArray | pd.Series) -> NDArray:
        return pd.Series(cells, dtype="str").str.contains(search, False, regex=False).to_numpy(bool)

    found = has(data.ids) | data.candidates[:, has(data.classes)].any(axis=1)
    for name in evidence_columns(data):
        if data.preparation.kinds.get(name) != "number":
            found |= has(data.table.text(name))
    return found


def ask(
    session: Session, result: Result, name: str, least_confidence: float = 0.0
) -> tuple[NDArray, tuple]:
    """A mask of the rows that pass, and all that was chosen, beginning with the search.

    The rarer filters are folded away, unless one of them is in use from the start.
    """
    sizes, flags = session.set_sizes(), _flags(session.project, result)
    largest, confidence = max(2, int(sizes.max())), result.confidence.round(4)

    def kept(part: str) -> dict:
        return session.kept(f"{name}-{part}")

    with line(vertical_alignment="bottom", wrap=False):
        search = st.text_input("Search", placeholder="id, class or text", **kept("search")).strip()
        flag = st.selectbox("Show", list(flags), **kept("flag"))
        with line(gap="medium", width=600) if least_confidence else st.popover("More"):
            classes = st.multiselect("Label", result.classes, placeholder="Any", **kept("classes"))
            span = (least_confidence, 1.0)
            low, high = st.slider("Confidence", 0.0, 1.0, span, 0.01, **kept("confidence"))
            few, many = st.slider("Candidates", 1, largest, (1, largest), **kept("sizes"))
    keep = flags[flag] & (confidence >= low) & (confidence <= high)
    keep &= (sizes >= few) & (sizes <= many)
    if search:
        keep &= _found(session.project.data, search)
    if classes:
        keep &= np.isin(result.classes, classes)[result.labels]
    return keep, (search, flag, classes, low, high, few, many)
