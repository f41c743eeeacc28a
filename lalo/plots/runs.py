"""Figures over iterations, audits and comparisons."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import pandas as pd
import plotly.graph_objects as go

from lalo.dataset import Dataset
from lalo.evaluation.comparison import METHODS
from lalo.methods.majority import majority_accuracy
from lalo.methods.result import Result
from lalo.methods.trace import FINAL_STAGE, Frame
from lalo.plots.style import ACCENT, MUTED, SYMBOLS, colour, styled
from lalo.progress import Step

DECISIONS = "#d55e00"
WORDS_PIXELS = 88  # the width of "decisions applied"
ROOM_FOR_WORDS = 0.1  # of the axis: with its margin, enough for those words in a half-page chart
DASHES = ("dot", "dash", "dashdot", "longdash", "longdashdot")


def by_stage(stages: Sequence[int], *series: Sequence) -> list[list]:
    """The series with a gap between stages, which have different objectives."""
    runs = [[at for at, _ in run] for _, run in groupby(enumerate(stages), lambda pair: pair[1])]
    return [
        [value for run in runs for value in (*(values[at] for at in run), None)][:-1]
        for values in series
    ]


def mark_turns(
    figure: go.Figure, path: Sequence[Step | Frame], turns: Sequence[str] = ()
) -> go.Figure:
    """Mark where the decisions come in, and where later stages begin, in the words of ``turns``.

    The two marks lie close together, so their words go to opposite sides, or one after the other
    where the left has no room.
    """
    shift = 0
    for before, after in pairwise(path):
        if after.decided and not before.decided:
            early = before.iteration < ROOM_FOR_WORDS * path[-1].iteration
            anchor, shift = ("left", WORDS_PIXELS) if early else ("right", 0)
            _mark(figure, before.iteration, "decisions applied", DECISIONS, anchor)
        if after.stage == FINAL_STAGE:
            _mark(figure, before.iteration, "calibrated", MUTED, "left")
        elif after.stage > before.stage:
            words = dict(enumerate(turns, 2)).get(after.stage, f"stage {after.stage}")
            _mark(figure, before.iteration, words, MUTED, "left", shift)
    return figure


def _mark(figure: go.Figure, x: int, words: str, ink: str, anchor: str, shift: int = 0) -> None:
    line = {"color": ink, "width": 1, "dash": "dot"}
    figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line)
    figure.add_annotation(
        x=x,
        y=1,
        yref="paper",
        text=words,
        showarrow=False,
        xanchor=anchor,
        xshift=shift,
        yanchor="bottom",
        font={"color": ink, "size": 11},
    )


def convergence(
    name: str,
    steps: Sequence[Step],
    earlier: Sequence[tuple[str, Sequence[Step]]],
    objective: bool,
    tolerance: float,
    turns: Sequence[str] = (),
) -> go.Figure:
    def line(label: str, run: Sequence[Step], **style: object) -> go.Scatter:
        values = [s.objective if objective else max(s.change, 1e-16) for s in run]
        x, y = by_stage([s.stage for s in run], [s.iteration for s in run], values)
        return go.Scatter(x=x, y=y, name=label, hovertemplate="Iteration %{x}: %{y:.4g}", **style)

    figure = go.Figure(
        [
            line(label, run, mode="lines", line={"color": MUTED, "width": 1.3, "dash": dash})
            for (label, run), dash in zip(earlier, DASHES, strict=False)
        ]
    )
    figure.add_trace(
        line(
            name,
            steps,
            mode="lines+markers",
            line={"color": ACCENT, "width": 2.5},
            marker={"size": 4},
        )
    )
    mark_turns(figure, steps, turns)
    if not objective:
        figure.update_yaxes(type="log", exponentformat="power", dtick=1)
        if tolerance > 0 and steps:
            ends = [0, max(len(run) for run in (steps, *(run for _, run in earlier)))]
            figure.add_scatter(
                x=ends,
                y=[tolerance] * 2,
                name="Stops below",
                mode="lines",
                line={"color": colour(2), "width": 1},
                hoverinfo="skip",
            )
    return styled(
        figure, 350, "Iteration", "Objective" if objective else "‖P(t) − P(t−1)‖"
    ).update_layout(showlegend=True)


def accuracy_of(data: Dataset, result: Result) -> go.Figure:
    trace = result.trace
    frames = [
        frame
        for at, frame in enumerate(trace.frames)
        if at and frame.stage == trace.frames[at - 1].stage
    ]
    accuracies = [data.accuracy(frame.labels()) or 0.0 for frame in frames]
    floors = {
        "Random candidate": data.random_pick_accuracy(),
        "Majority vote": majority_accuracy(data),
    }
    known = {name: value for name, value in floors.items() if value is not None}
    return accuracy_by_iteration(frames, accuracies, known, result.method.turns)


def accuracy_by_iteration(
    frames: Sequence[Frame],
    accuracies: list[float],
    floors: dict[str, float],
    turns: Sequence[str] = (),
) -> go.Figure:
    iterations = [frame.iteration for frame in frames]
    x, y = by_stage([frame.stage for frame in frames], iterations, accuracies)
    figure = go.Figure(
        go.Scatter(x=x, y=y, name="LALO", line={"color": ACCENT, "width": 2.5}, mode="lines")
    )
    for (name, value), dash in zip(floors.items(), DASHES[1:], strict=False):
        figure.add_scatter(
            x=[0, max(iterations, default=0)],
            y=[value] * 2,
            name=name,
            mode="lines",
            line={"color": MUTED, "dash": dash},
        )
    return styled(mark_turns(figure, frames, turns), 340, "Iteration", "Accuracy").update_yaxes(
        tickformat=".0%"
    )


def reliability(groups: pd.DataFrame) -> go.Figure:
    low = max(0, min(groups["probability"].min(), groups["right"].min()) - 0.05)
    ideal = go.Scatter(
        x=[low, 1], y=[low, 1], name="Perfect", mode="lines", line={"color": MUTED, "dash": "dot"}
    )
    found = go.Scatter(
        x=groups["probability"],
        y=groups["right"],
        customdata=groups["rows"],
        name="Audited rows, in five groups",
        mode="lines+markers",
        marker={"size": 10},
        line={"color": ACCENT},
        hovertemplate="%{customdata} rows: %{y:.0%} right<extra></extra>",
    )
    figure = styled(go.Figure([ideal, found]), 300, "Calibrated probability", "Found right")
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def study(curves: pd.DataFrame, x: str, y: str, logarithmic: bool) -> go.Figure:
    figure = go.Figure()
    for at, method in enumerate(dict.fromkeys([*METHODS, *curves["method"]])):
        if len(own := curves[curves["method"] == method]):
            figure.add_scatter(
                x=own["value"],
                y=own["mean"],
                name=method,
                mode="lines+markers",
                line={"color": colour(at)},
                marker={"symbol": SYMBOLS[at % len(SYMBOLS)], "size": 7},
                error_y={"array": own["std"], "thickness": 0.7, "width": 2},
            )
    return (
        styled(figure, 340, x, y)
        .update_xaxes(type="log" if logarithmic else "linear", tickvals=curves["value"].unique())
        .update_layout(showlegend=True)
    )
