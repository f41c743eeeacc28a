"""Figures about classes: set sizes, co-occurrence, confusion and distractors."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy import sparse

from lalo.plots.style import ACCENT, HEAT, MUTED, class_axis, colour, plain, styled

MOST_CLASSES = 30
MOST_IN_ORDER = 120  # a scale is shown whole, since a gap in it would mislead


def set_sizes(candidates: NDArray) -> go.Figure:
    sizes, rows = np.unique(candidates.sum(axis=1), return_counts=True)
    bars = go.Bar(
        x=sizes,
        y=rows,
        marker_color=ACCENT,
        width=0.8,
        hovertemplate="%{y:,} rows have %{x}<extra></extra>",
    )
    return styled(go.Figure(bars), 340, "Candidates in the row", "Rows").update_xaxes(
        dtick=1 if sizes.max() < 20 else None
    )


def _heat_map(
    counts: NDArray,
    weight: NDArray,
    classes: NDArray,
    hover: str,
    x: str = "",
    y: str = "",
    ordered: bool = False,
) -> go.Figure:
    """With many classes, only those with the most ``weight``."""
    shown = np.sort(
        np.argsort(-weight, kind="stable")[: MOST_IN_ORDER if ordered else MOST_CLASSES]
    )
    names, counts = [plain(name) for name in classes[shown]], counts[np.ix_(shown, shown)]
    heat = go.Heatmap(
        z=counts,
        text=np.where(counts > 0, counts.astype(str), "").tolist(),
        texttemplate="%{text}" if len(shown) <= 16 else None,
        textfont={"size": 10},
        colorscale=HEAT,
        zmin=0,
        xgap=int(len(shown) <= MOST_CLASSES),
        ygap=int(len(shown) <= MOST_CLASSES),
        colorbar={"thickness": 10},
        customdata=[[[row, column] for column in names] for row in names],
        hovertemplate=hover + "<extra></extra>",
    )
    if len(shown) < len(classes):
        x = f"{x} (the {len(shown)} classes most involved, of {len(classes):,})".strip()
    figure = go.Figure(
        heat,
        {
            "xaxis": class_axis(classes[shown]),
            "yaxis": class_axis(classes[shown], autorange="reversed"),
        },
    )
    return styled(figure, max(340, 17 * min(len(shown), MOST_CLASSES) + 80), x, y)


def co_occurrence(candidates: NDArray, classes: NDArray, ordered: bool = False) -> go.Figure:
    telling = candidates[~candidates.all(axis=1)] if len(classes) > 3 else candidates
    listed = sparse.csr_array(telling).astype(np.int32)
    counts = (listed.T @ listed).toarray()
    np.fill_diagonal(counts, 0)
    return _heat_map(
        counts,
        counts.sum(axis=0),
        classes,
        "%{customdata[0]} and %{customdata[1]}: %{z:,} rows",
        ordered=ordered,
    )


def confusion(
    truth: NDArray, labels: NDArray, classes: NDArray, ordered: bool = False
) -> go.Figure:
    n, known = len(classes), truth >= 0
    counts = np.bincount(truth[known] * n + labels[known], minlength=n * n).reshape(n, n)
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    return _heat_map(
        counts,
        mistakes,
        classes,
        "Truth %{customdata[0]}, label %{customdata[1]}: %{z:,} rows",
        "Label",
        "Truth",
        ordered,
    )


def answers_by_class(counts: NDArray, classes: NDArray) -> go.Figure:
    """One annotator's confusion table. A share of an answer still shows, as one."""
    return _heat_map(
        np.ceil(counts.round(6)).astype(int),
        counts.sum(axis=0) + counts.sum(axis=1),
        classes,
        "Others say %{customdata[0]}, answered %{customdata[1]}: %{z:,}",
        "Their answer",
        "What the others say",
    )


def false_listing(
    rates: NDArray, distractors: NDArray, classes: NDArray, ordered: bool = False
) -> go.Figure:
    order = np.argsort(-rates, kind="stable")
    order = np.sort(order[:MOST_IN_ORDER]) if ordered else order[:MOST_CLASSES]
    bars = go.Bar(
        y=rates[order],
        marker_color=[colour(c) if c in distractors else MUTED for c in order],
        marker_opacity=[1 if c in distractors else 0.4 for c in order],
        customdata=[plain(name) for name in classes[order]],
        hovertemplate="%{customdata}: %{y:.1%}<extra></extra>",
    )
    figure = go.Figure(bars, {"xaxis": class_axis(classes[order]), "yaxis": {"tickformat": ".0%"}})
    return styled(figure, 280, "Class", "Listed in other classes' rows")
