"""The map of the rows."""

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
from lalo.methods.threads import ONE_BLAS_THREAD
from lalo.plots.rows import candidate_inks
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

    def figure(self, data: Dataset, result: Result, row: int | None, keep: NDArray) -> go.Figure:
        """With a ring around ``row``. Where classes are many, only its candidates are coloured.

        Only the rows in ``keep`` can be clicked. A point's ``customdata`` is its row.
        """
        scatter = go.Scattergl if len(self.rows) >= WEBGL_FROM else go.Scatter
        classes, labels, bright = result.classes, result.labels[self.rows], keep[self.rows]
        inks = {} if row is None else candidate_inks(result, row)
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
        if len(classes) <= MOST_COLOURED:
            shapes = {c: symbol(c) for c in range(len(classes))}
        else:
            shapes = {c: SYMBOLS[at % len(SYMBOLS)] for at, c in enumerate(inks)}
            others = bright & ~np.isin(labels, list(inks))
            # Listed last in the key, though drawn first, beneath the coloured points.
            add(others, {"color": MUTED, "opacity": 0.4}, "other classes", legendrank=2000)
        for c, shape in shapes.items():
            marker = {"color": inks.get(c, colour(c)), "symbol": shape}
            add(bright & (labels == c), marker, plain(classes[c], 16))
        if row is not None:  # which need not be in the sample
            distances = np.linalg.norm(self.features - result.scaling.apply(data.X[[row]]), axis=1)
            add(np.lexsort((self.rows != row, distances))[:1], RING)
        styled(figure, 275).update_xaxes(visible=False).update_yaxes(visible=False)
        key = {"y": 0, "yanchor": "top", "font": {"size": 11}}
        return figure.update_layout(dragmode="pan", showlegend=True, legend=key, margin={"t": 0})
