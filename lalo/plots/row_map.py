"""The map of the rows."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from lalo.methods.geometry import Axes, sample_rows
from lalo.methods.scaling import Scaling
from lalo.methods.threads import ONE_BLAS_THREAD
from lalo.plots.style import MOST_COLOURED, MUTED, SYMBOLS, colour, plain, styled, symbol

MOST_POINTS = 4_000
WEBGL_FROM = 2_000
RING = {"size": 17, "color": "rgba(0,0,0,0)", "line": {"color": "#e4222b", "width": 3}}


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

    def place(self, X: NDArray, scaling: Scaling, row: int) -> NDArray:
        """A row's own place or, if it is not in the sample, that of the nearest row that is."""
        at = np.flatnonzero(self.rows == row)
        if at.size:
            return self.points[at[0]]
        distances = np.linalg.norm(self.features - scaling.apply(X[[row]]), axis=1)
        return self.points[distances.argmin()]


def row_map(
    points: NDArray,
    rows: NDArray,
    labels: NDArray,
    ids: NDArray,
    classes: NDArray,
    matching: NDArray,
    chosen: NDArray | None,
    inks: dict[int, str],
) -> go.Figure:
    """``points`` places ``rows``. Only those that are ``matching`` can be clicked.

    A point's ``customdata`` is its row. ``chosen`` is a place to ring, and ``inks`` holds the
    colours of that row's candidates. Where classes are many, only those are coloured.
    """
    scatter = go.Scattergl if len(rows) >= WEBGL_FROM else go.Scatter
    own, bright = labels[rows], matching[rows]
    figure = go.Figure()

    def add(places: NDArray, marker: dict, **options: object) -> None:
        unselected = {"marker": {"opacity": marker.get("opacity", 1)}}
        x, y = places.T
        figure.add_trace(
            scatter(x=x, y=y, mode="markers", marker=marker, unselected=unselected, **options)
        )

    def add_rows(group: NDArray, name: str, marker: dict, **options: object) -> None:
        if group.any():
            add(
                points[group],
                {"size": 6, "opacity": 0.85, "line": {"width": 0}} | marker,
                name=name,
                customdata=rows[group].tolist(),
                hovertext=[f"{plain(ids[r])}: {plain(classes[labels[r]])}" for r in rows[group]],
                hoverinfo="text",
                **options,
            )

    if not bright.all():
        faint = {"color": MUTED, "size": 4, "opacity": 0.15}
        add(points[~bright], faint, hoverinfo="skip", showlegend=False)
    if len(classes) <= MOST_COLOURED:
        shapes = {c: symbol(c) for c in range(len(classes))}
    else:
        shapes = {c: SYMBOLS[at % len(SYMBOLS)] for at, c in enumerate(inks)}
        others = bright & ~np.isin(own, list(inks))
        # Listed last in the key, though drawn first, beneath the coloured points.
        add_rows(others, "other classes", {"color": MUTED, "opacity": 0.4}, legendrank=2000)
    for c, shape in shapes.items():
        marker = {"color": inks.get(c, colour(c)), "symbol": shape}
        add_rows(bright & (own == c), plain(classes[c], 16), marker)
    if chosen is not None:
        add(chosen[None], RING, hoverinfo="skip", showlegend=False)
    styled(figure, 275).update_xaxes(visible=False).update_yaxes(visible=False)
    key = {"y": 0, "yanchor": "top", "font": {"size": 11}}
    return figure.update_layout(dragmode="pan", showlegend=True, legend=key, margin={"t": 0})
