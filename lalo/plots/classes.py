"""Figures about classes: set sizes, co-occurrence, confusion and distractors."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy import sparse

from lalo.messages import LaloError, quote
from lalo.methods.annotator_accuracy import Judgement
from lalo.plots.style import ACCENT, HEAT, MUTED, class_axis, plain, styled
from lalo.project.project import Project
from lalo.project.tables import judgement

MOST_CLASSES = 30
MOST_IN_ORDER = 120  # a scale is shown whole, since a gap in it would mislead


def set_sizes(project: Project) -> go.Figure:
    """How many candidates the rows have."""
    sizes, rows = np.unique(project.data.candidates.sum(axis=1), return_counts=True)
    hover = "%{y:,} rows have %{x}<extra></extra>"
    bars = go.Bar(x=sizes, y=rows, marker_color=ACCENT, width=0.8, hovertemplate=hover)
    figure = styled(go.Figure(bars), 340, "Candidates in the row", "Rows")
    return figure.update_xaxes(dtick=1 if sizes.max() < 20 else None)


def _heat_map(counts: NDArray, classes: NDArray, x: str, y: str, ordered: bool) -> go.Figure:
    """With many classes, only those that are most often mixed up with others."""
    mixed = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    most = MOST_IN_ORDER if ordered else MOST_CLASSES
    shown = np.sort(np.lexsort((-counts.diagonal(), -mixed))[:most])
    names, counts = [plain(name) for name in classes[shown]], counts[np.ix_(shown, shown)]
    heat = go.Heatmap(
        z=counts,
        text=np.where(counts > 0, counts.astype(str), "").tolist(),
        texttemplate="%{text}" if len(shown) <= 16 else None,
        textfont={"size": 10, "color": "#000037"},  # which Streamlit takes for its theme's text
        colorscale=HEAT,
        zmin=0,
        xgap=int(len(shown) <= MOST_CLASSES),
        ygap=int(len(shown) <= MOST_CLASSES),
        colorbar={"thickness": 10},
        customdata=[[f"{y}: {row}<br>{x}: {column}" for column in names] for row in names],
        hovertemplate="%{customdata}<extra>%{z:,}</extra>",
    )
    if len(shown) < len(classes):
        x += f" (the {len(shown)} classes most involved, of {len(classes):,})"
    axis = class_axis(classes[shown])
    figure = go.Figure(heat, {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}})
    return styled(figure, max(340, 17 * min(len(shown), MOST_CLASSES) + 80), x, y)


def co_occurrence(project: Project) -> go.Figure:
    """Which classes are listed together."""
    data, candidates = project.data, project.data.candidates
    telling = candidates[~candidates.all(axis=1)] if len(data.classes) > 3 else candidates
    listed = sparse.csr_array(telling).astype(np.int32)
    counts = (listed.T @ listed).toarray()
    np.fill_diagonal(counts, 0)
    return _heat_map(counts, data.classes, "Listed with", "Class", data.ordered)


def truth_of(project: Project) -> NDArray:
    if project.data.truth is None or project.data.truth.max() < 0:
        raise LaloError("This figure needs true labels, and the data has none.")
    return project.data.truth


def confusion(project: Project) -> go.Figure:
    """The labels against the truth."""
    truth, result = truth_of(project), project.fit().latest_result()
    n, known = len(result.classes), truth >= 0
    counts = np.bincount(truth[known] * n + result.labels[known], minlength=n * n).reshape(n, n)
    return _heat_map(counts, result.classes, "Label", "Truth", project.data.ordered)


def annotator(project: Project, name: object) -> go.Figure:
    """One annotator's answers against what the others say."""
    result, found = project.fit().latest_result(), judgement(project)
    if str(name) not in found.names:
        raise LaloError(f"There is no annotator {quote(name)}. See project.annotators().")
    return answers_by_class(found, str(name), result.classes)


def answers_by_class(found: Judgement, name: str, classes: NDArray) -> go.Figure:
    """A share of an answer still shows, as one."""
    counts = np.ceil(found.confusion(name, len(classes)).round(6)).astype(int)
    return _heat_map(counts, classes, "Their answer", "What the others say", ordered=False)


def distractors(project: Project) -> go.Figure:
    """How often each class is listed in the rows of other classes."""
    result = project.fit().latest_result()
    rates, found, classes = result.false_listing_rates, result.distractors(), result.classes
    order = np.argsort(-rates, kind="stable")
    order = np.sort(order[:MOST_IN_ORDER]) if project.data.ordered else order[:MOST_CLASSES]
    bars = go.Bar(
        y=rates[order],
        marker_color=[ACCENT if c in found else MUTED for c in order],
        customdata=[plain(name) for name in classes[order]],
        hovertemplate="%{customdata}: %{y:.1%}<extra></extra>",
    )
    figure = go.Figure(bars, {"xaxis": class_axis(classes[order]), "yaxis": {"tickformat": ".0%"}})
    return styled(figure, 280, "Class", "Listed in other classes' rows")
