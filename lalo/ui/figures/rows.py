"""Figures about rows: the map, and one row's distribution over the iterations."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from lalo.models.trace import Frame, Trace
from lalo.ui.figures.runs import by_stage, mark_turns
from lalo.ui.figures.style import MUTED, class_axis, colour, plain, styled, symbol

WEBGL_FROM = 2_000
MOST_IN_LEGEND = 24
MOST_CANDIDATES = 12


def row_map(
    points: NDArray,
    rows: NDArray,
    labels: NDArray,
    ids: NDArray,
    classes: NDArray,
    matching: NDArray,
    chosen: NDArray | None,
) -> go.Figure:
    """``points`` places ``rows``.

    A point's ``customdata`` is its row; ``chosen`` is a place to ring.
    """
    scatter = go.Scattergl if len(rows) >= WEBGL_FROM else go.Scatter
    present = np.unique(labels[rows])
    groups = [labels[rows] == c for c in present] if len(present) <= MOST_IN_LEGEND else [rows >= 0]
    traces = []
    for group in groups:
        own = labels[rows[group]]
        several = len(groups) < len(present)
        marker = {
            "color": [colour(c) for c in own] if several else colour(own[0]),
            "symbol": "circle" if several else symbol(own[0]),
            "opacity": np.where(matching[rows[group]], 0.85, 0.1),
            "size": 6,
            "line": {"width": 0},
        }
        hover = [
            f"{plain(ids[row])}: {plain(classes[label])}"
            for row, label in zip(rows[group], own, strict=True)
        ]
        traces.append(
            scatter(
                x=points[group, 0],
                y=points[group, 1],
                mode="markers",
                marker=marker,
                name=plain(classes[own[0]], 16),
                customdata=rows[group].tolist(),
                hovertext=hover,
                hoverinfo="text",
                showlegend=not several,
                unselected={"marker": {"opacity": 0.6}},
            )
        )
    if chosen is not None:
        ring = {"size": 17, "color": "rgba(0,0,0,0)", "line": {"color": "#e4222b", "width": 3}}
        traces.append(
            scatter(
                x=chosen[:1],
                y=chosen[1:],
                mode="markers",
                marker=ring,
                showlegend=False,
                hoverinfo="skip",
                unselected={"marker": {"opacity": 1}},
            )
        )
    return (
        styled(go.Figure(traces), 400)
        .update_xaxes(visible=False)
        .update_yaxes(visible=False)
        .update_layout(dragmode="pan", uirevision="map")
    )


def _leading(history: Trace, row: int) -> tuple[NDArray, NDArray]:
    classes, shares = history.of_row(row)
    kept = np.sort(np.argsort(-shares.max(axis=0) - shares[-1], kind="stable")[:MOST_CANDIDATES])
    return classes[kept], shares[:, kept]


def distribution_lines(history: Trace, row: int, names: NDArray) -> go.Figure:
    classes, shares = _leading(history, row)
    stages, iterations = [f.stage for f in history.frames], [f.iteration for f in history.frames]
    figure = go.Figure()
    for c, values in zip(classes, shares.T, strict=True):
        x, y = by_stage(stages, iterations, values.tolist())
        figure.add_scatter(
            x=x, y=y, name=plain(names[c]), mode="lines", line={"color": colour(c), "width": 2.5}
        )
    styled(mark_turns(figure, history.frames), 320, "Iteration", "Share")
    return figure.update_yaxes(range=[-0.02, 1.08]).update_layout(showlegend=True)


def _title(frame: Frame, staged: bool) -> str:
    """Unique, because Plotly finds a frame by its name."""
    parts = [str(frame.iteration)]
    if staged:
        parts.append(f"stage {frame.stage}")
    if frame.decided:
        parts.append("with decisions")
    return ", ".join(parts)


def distribution_bars(history: Trace, row: int, names: NDArray) -> go.Figure:
    """The same, one iteration at a time, with a scrubber and a play button."""
    classes, shares = _leading(history, row)
    titles = [_title(frame, history.frames[-1].stage > 1) for frame in history.frames]

    def playing(milliseconds: int) -> dict:
        return {
            "mode": "immediate",
            "frame": {"duration": milliseconds, "redraw": False},
            "transition": {"duration": 0},
        }

    steps = [
        {"label": title, "method": "animate", "args": [[title], playing(0)]} for title in titles
    ]
    buttons = [
        {
            "label": "Play",
            "method": "animate",
            "args": [None, playing(max(40, 4000 // len(titles)))],
        },
        {"label": "Pause", "method": "animate", "args": [[None], playing(0)]},
    ]
    bars = go.Bar(
        y=shares[-1].tolist(),
        marker_color=[colour(c) for c in classes],
        texttemplate="%{y:.2f}",
        hoverinfo="skip",
    )
    figure = go.Figure(
        [bars],
        frames=[
            {"name": t, "data": [{"type": "bar", "y": s.round(4).tolist()}]}
            for t, s in zip(titles, shares, strict=True)
        ],
    )
    scrubber = {
        "steps": steps,
        "active": len(steps) - 1,
        "x": 0.3,
        "len": 0.7,
        "y": -0.08,
        "ticklen": 0,
        "minorticklen": 0,
        "font": {"color": "rgba(0,0,0,0)", "size": 1},
        "currentvalue": {"prefix": "Iteration ", "font": {"color": MUTED, "size": 12}},
    }
    controls = {
        "type": "buttons",
        "buttons": buttons,
        "direction": "left",
        "x": 0,
        "xanchor": "left",
        "y": -0.22,
        "showactive": False,
        "font": {"color": MUTED},
        "bordercolor": MUTED,
    }
    figure.update_layout(
        sliders=[scrubber],
        updatemenus=[controls],
        xaxis=class_axis(names[classes]),
        yaxis={"range": [0, 1.08]},
    )
    return styled(figure, 320, y="Share")
