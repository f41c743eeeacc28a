"""Figures about rows: one row's distribution over the iterations, and the map of them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from lalo.dataset import Dataset
from lalo.methods.geometry import Axes, sample_rows
from lalo.methods.result import Result
from lalo.methods.scaling import Scaling
from lalo.methods.trace import FINAL_STAGE, Trace
from lalo.plots.runs import by_stage, mark_turns
from lalo.plots.style import MUTED, SYMBOLS, inks_for, plain, styled
from lalo.threads import ONE_BLAS_THREAD

MOST_CANDIDATES = 12  # as many as the palette has colours
NARROWEST_AXIS = 0.02  # a narrower range of shares would magnify rounding
LAST_STRETCH = 0.08
NAME_GAP = 0.062  # of the axis: the height of a name at a line's end
# The label's line is solid. The others differ, so that lines which coincide still all show.
DASHES = ("dashdot", "dash", "dot")
MOST_POINTS = 4_000
WEBGL_FROM = 2_000
RING = {"size": 17, "color": "rgba(0,0,0,0)", "line": {"color": "#e4222b", "width": 3}}


def _leading(history: Trace, row: int, is_label: NDArray) -> tuple[NDArray, NDArray]:
    """The label and the classes that came nearest to being it, and their shares in each frame."""
    classes, shares = history.of_row(row)
    ranked = np.lexsort((-shares.max(axis=0) - shares[-1], ~is_label[classes]))
    kept = np.sort(ranked[:MOST_CANDIDATES])
    return classes[kept], shares[:, kept]


def _coloured(result: Result, row: int | None) -> list[int]:
    """All classes if they are few. Otherwise those of the row's own chart, or the largest."""
    classes = np.arange(len(result.classes))
    if row is None or len(classes) <= MOST_CANDIDATES or not result.trace.frames:
        sizes = np.bincount(result.labels, minlength=len(classes))
        return sorted(np.argsort(-sizes, kind="stable")[:MOST_CANDIDATES].tolist())
    return _leading(result.trace, row, classes == result.labels[row])[0].tolist()


def _spread(heights: NDArray, low: float, high: float) -> NDArray:
    """Move falling ``heights`` apart until a name fits at each, between ``low`` and ``high``."""
    gap = NAME_GAP * (high - low)
    room = gap * np.arange(len(heights))
    places = np.minimum.accumulate(np.minimum(heights, high - gap / 2) + room) - room
    return np.maximum(places, low + gap / 2 + room[::-1])


def distribution_lines(
    history: Trace, row: int, names: NDArray, turns: Sequence[str] = (), label: str = ""
) -> go.Figure:
    """A line for each class, named at its end, on an axis that spans just these shares."""
    classes, shares = _leading(history, row, names == label)
    inks = inks_for(classes.tolist(), len(names))
    stages, iterations = [f.stage for f in history.frames], [f.iteration for f in history.frames]
    if stages[-1] == FINAL_STAGE:  # it has no iteration of its own, so it gets a short last stretch
        stages[-1] = stages[-2]
        iterations[-1] += max(1, round(LAST_STRETCH * iterations[-1]))
    margin = max(0.05 * np.ptp(shares), NARROWEST_AXIS / 2)
    low, high = shares.min() - margin, shares.max() + margin
    ranked = np.argsort(-shares[-1], kind="stable")
    places = _spread(shares[-1, ranked], low, high)
    figure = go.Figure()
    for rank, (at, place) in enumerate(zip(ranked, places, strict=True)):
        ink, name = inks[classes[at]], plain(names[classes[at]], 16)
        share = f"{shares[-1, at]:.1%}"
        x, y = by_stage(stages, iterations, shares[:, at].tolist())
        is_label = names[classes[at]] == label
        line = {"width": 3.5} if is_label else {"dash": DASHES[rank % len(DASHES)], "width": 2}
        figure.add_scatter(
            x=x, y=y, name=name, mode="lines", line={"color": ink} | line, yhoverformat=".1%"
        )
        figure.add_annotation(
            x=1,
            xref="paper",
            xanchor="left",
            y=place,
            text=f'<span style="color:{ink};fill-opacity:1">■</span> <b>{name}</b> · {share}',
            showarrow=False,
            font={"size": 12},
        )
    styled(mark_turns(figure, history.frames, turns), 320, "Iteration", "Share")
    longest = max(len(trace.name) for trace in figure.data)
    return (
        figure.update_yaxes(range=[low, high], tickformat=".1~%")
        .update_xaxes(range=[0, max(iterations[-1], 1) * 1.02])
        .update_layout(showlegend=False, hovermode="x unified", margin={"r": 75 + 8 * longest})
    )


@dataclass(frozen=True, eq=False)
class Map:
    """``points`` places a sample of the rows, whose scaled features are ``features``."""

    rows: NDArray
    features: NDArray
    points: NDArray

    @classmethod
    def of(cls, X: NDArray, scaling: Scaling, clusters: bool = False) -> "Map":
        """The two main directions of the features or, with ``clusters``, t-SNE."""
        rows = np.sort(sample_rows(len(X), MOST_POINTS, seed=0))
        features = scaling.apply(X[rows])
        moved = Axes.of(features).apply(features)
        points = np.zeros((len(rows), 2))
        if moved.any():
            reduced = PCA(min(30, *moved.shape), random_state=0).fit_transform(moved)
            if clusters and min(reduced.shape) > 1 and len(rows) > 5:
                layout = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=0)
                with ONE_BLAS_THREAD:
                    reduced = layout.fit_transform(reduced)
            points[:, : reduced.shape[1]] = reduced[:, :2]
        return cls(rows, features, points.astype(np.float32))

    def figure(self, data: Dataset, result: Result, row: int | None, keep: NDArray) -> go.Figure:
        """With a ring around ``row``. Where classes are many, only its candidates are coloured.

        Only the rows in ``keep`` can be clicked. A point's ``customdata`` is its row.
        """
        scatter = go.Scattergl if len(self.rows) >= WEBGL_FROM else go.Scatter
        classes, labels, bright = result.classes, result.labels[self.rows], keep[self.rows]
        inks = inks_for(_coloured(result, row), len(classes))
        figure = go.Figure()

        def add(which: NDArray, marker: dict, name: str = "", **options: object) -> None:
            """Points without a name are neither in the key nor clickable."""
            marker = {"size": 6, "opacity": 0.85, "line": {"width": 0}} | marker
            rows, (x, y) = self.rows[which], self.points[which].T
            words = [f"{plain(data.ids[r])}: {plain(classes[result.labels[r]])}" for r in rows]
            options |= {"hoverinfo": "text" if name else "skip", "showlegend": bool(name)}
            options |= {"unselected": {"marker": {"opacity": marker["opacity"]}}, "name": name}
            if name:
                options |= {"customdata": rows.tolist(), "hovertext": words}
            if rows.size:
                figure.add_trace(scatter(x=x, y=y, mode="markers", marker=marker, **options))

        add(~bright, {"color": MUTED, "size": 4, "opacity": 0.15})
        others = bright & ~np.isin(labels, list(inks))
        # Listed last in the key, though drawn first, beneath the coloured points.
        add(others, {"color": MUTED, "opacity": 0.4}, "other classes", legendrank=2000)
        for at, (c, ink) in enumerate(inks.items()):
            marker = {"color": ink, "symbol": SYMBOLS[at % len(SYMBOLS)]}
            add(bright & (labels == c), marker, plain(classes[c], 16))
        if row is not None:  # which need not be in the sample
            distances = np.linalg.norm(self.features - result.scaling.apply(data.X[[row]]), axis=1)
            add(np.lexsort((self.rows != row, distances))[:1], RING)
        styled(figure, 275).update_xaxes(visible=False).update_yaxes(visible=False)
        key = {"y": 0, "yanchor": "top", "font": {"size": 11}}
        return figure.update_layout(dragmode="pan", showlegend=True, legend=key, margin={"t": 0})
