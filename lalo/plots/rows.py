"""One row's distribution over the iterations."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from lalo.methods.result import Result
from lalo.methods.trace import FINAL_STAGE, Trace
from lalo.plots.runs import by_stage, mark_turns
from lalo.plots.style import inks_for, plain, styled

MOST_CANDIDATES = 12  # as many as the palette has colours
NARROWEST_AXIS = 0.02  # a narrower range of shares would magnify rounding
LAST_STRETCH = 0.08
NAME_GAP = 0.062  # of the axis: the height of a name at a line's end
# The label's line is solid. The others differ, so that lines which coincide still all show.
DASHES = ("dashdot", "dash", "dot")


def _leading(history: Trace, row: int, is_label: NDArray) -> tuple[NDArray, NDArray]:
    """The label and the classes that came nearest to being it, and their shares in each frame."""
    classes, shares = history.of_row(row)
    ranked = np.lexsort((-shares.max(axis=0) - shares[-1], ~is_label[classes]))
    kept = np.sort(ranked[:MOST_CANDIDATES])
    return classes[kept], shares[:, kept]


def candidate_inks(result: Result, row: int) -> dict[int, str]:
    """The colours that this row's chart gives to its classes."""
    if result.trace.frames:
        is_label = np.arange(len(result.classes)) == result.labels[row]
        classes = _leading(result.trace, row, is_label)[0].tolist()
    else:
        classes = list(result.shares(row))[:MOST_CANDIDATES]
    return inks_for(classes, len(result.classes))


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
