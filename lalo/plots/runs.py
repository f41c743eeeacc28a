"""Figures over iterations, audits and comparisons."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lalo.dataset import Dataset
from lalo.evaluation.comparison import METHODS
from lalo.messages import LaloError
from lalo.methods.classical import majority_accuracy
from lalo.methods.result import Result
from lalo.methods.trace import FINAL_STAGE, Frame
from lalo.plots.style import ACCENT, MUTED, PALETTE, SYMBOLS, styled
from lalo.progress import Step
from lalo.project.project import Project

DECISIONS = "#d55e00"
WORDS_PIXELS = 88  # the width of "decisions applied"
ROOM_FOR_WORDS = 0.1  # of the axis: with its margin, enough for those words in a half-page chart
DASHES = ("dot", "dash", "dashdot")
OURS = {"color": ACCENT, "width": 2.5}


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
            _mark(figure, before.iteration, "decisions applied", DECISIONS, xanchor=anchor)
        if after.stage == FINAL_STAGE:
            _mark(figure, before.iteration, "calibration →", MUTED, xanchor="right", y=0.04)
        elif after.stage > before.stage:
            words = dict(enumerate(turns, 2)).get(after.stage, f"stage {after.stage}")
            _mark(figure, before.iteration, words, MUTED, xanchor="left", xshift=shift)
    return figure


def _mark(figure: go.Figure, x: int, words: str, ink: str, **place: object) -> None:
    line = {"color": ink, "width": 1, "dash": "dot"}
    figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line)
    above = {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    figure.add_annotation(above | place, text=words, font={"color": ink, "size": 11})


def convergence(
    steps: Sequence[Step],
    earlier: Sequence[tuple[str, Sequence[Step]]],
    objective: bool,
    tolerance: float,
    turns: Sequence[str] = (),
) -> go.Figure:
    figure = styled(go.Figure(), 350, "Iteration", "Objective" if objective else "‖P(t) − P(t−1)‖")

    def add(label: str, run: Sequence[Step], **style: object) -> None:
        values = [s.objective if objective else max(s.change, 1e-16) for s in run]
        x, y = by_stage([s.stage for s in run], [s.iteration for s in run], values)
        figure.add_scatter(x=x, y=y, name=label, hovertemplate="Iteration %{x}: %{y:.4g}", **style)

    for (label, run), dash in zip(earlier, DASHES, strict=False):
        add(label, run, mode="lines", line={"color": MUTED, "width": 1.3, "dash": dash})
    add("This run", steps, mode="lines+markers", line=OURS, marker={"size": 4})
    if not objective:
        figure.update_yaxes(type="log", exponentformat="power", dtick=1)
        if tolerance > 0 and steps:
            end = max([len(steps), *(len(run) for _, run in earlier)])
            _level(figure, "Stops below", tolerance, end, color=PALETTE[2], width=1)
    return mark_turns(figure, steps, turns).update_layout(showlegend=True)


def _level(figure: go.Figure, name: str, y: float, end: int, **line: object) -> None:
    figure.add_scatter(x=[0, end], y=[y, y], name=name, mode="lines", line=line)


def accuracy(data: Dataset, result: Result) -> go.Figure:
    # A stage's first frame is its start, which no iteration made.
    frames = [now for before, now in pairwise(result.trace.frames) if now.stage == before.stage]
    accuracies = [data.accuracy(frame.labels()) for frame in frames]
    x, y = by_stage([f.stage for f in frames], [f.iteration for f in frames], accuracies)
    figure = styled(go.Figure(), 340, "Iteration", "Accuracy").update_yaxes(tickformat=".0%")
    figure.add_scatter(x=x, y=y, name="LALO", mode="lines", line=OURS)
    end = len(result.trace.steps)
    if (chance := data.random_pick_accuracy()) is not None:
        _level(figure, "Random candidate", chance, end, color=MUTED, dash="dash")
    if (vote := majority_accuracy(data)) is not None:
        _level(figure, "Majority vote", vote, end, color=MUTED, dash="dashdot")
    return mark_turns(figure, frames, result.method.turns)


def reliability(project: Project) -> go.Figure:
    """The audit's probabilities against how often its rows were found right."""
    if (audit := project.audit) is None or (probabilities := audit.probabilities) is None:
        raise LaloError("This figure needs an audit with more answers.")
    groups = np.array_split(np.argsort(audit.scores[: len(audit.answers)], kind="stable"), 5)
    claimed = [probabilities[group].mean() for group in groups]
    found = [audit.right[group].mean() for group in groups]
    ends = [max(0, min(*claimed, *found) - 0.05), 1]
    figure = styled(go.Figure(), 300, "Calibrated probability", "Found right")
    dotted = {"color": MUTED, "dash": "dot"}
    figure.add_scatter(x=ends, y=ends, name="Perfect", mode="lines", line=dotted)
    figure.add_scatter(
        x=claimed,
        y=found,
        customdata=[len(group) for group in groups],
        name="Audited rows, in five groups",
        marker={"size": 10},
        line=OURS,
        hovertemplate="%{customdata} rows: %{y:.0%} right<extra></extra>",
    )
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def study(curves: pd.DataFrame, x: str, y: str, logarithmic: bool) -> go.Figure:
    figure = styled(go.Figure(), 340, x, y).update_layout(showlegend=True)
    for at, method in enumerate(dict.fromkeys([*METHODS, *curves["method"]])):
        if len(own := curves[curves["method"] == method]):
            figure.add_scatter(
                x=own["value"],
                y=own["mean"],
                name=method,
                line={"color": PALETTE[at % len(PALETTE)]},
                marker={"symbol": SYMBOLS[at % len(SYMBOLS)], "size": 7},
                error_y={"array": own["std"], "thickness": 0.7, "width": 2},
            )
    scale = "log" if logarithmic else "linear"
    return figure.update_xaxes(type=scale, tickvals=curves["value"].unique(), tickformat="~g")
