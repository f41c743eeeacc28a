"""One row's candidates can be told apart, and the map offers only the rows that it shows."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from plotly.colors import hex_to_rgb
from scipy import sparse

import lalo
from lalo.methods.trace import Frame, Trace
from lalo.plots import rows, runs
from lalo.plots.rows import Map
from lalo.plots.style import PALETTE, inks_for
from lalo.progress import Step
from tests.helpers import blob_frame

AGES = np.array([str(age) for age in range(78)], dtype=object)


def path(classes, last):
    """One row's path from the uniform start to ``last``."""
    frames = []
    for iteration, shares in enumerate(np.linspace(1 / len(classes), last, 5)):
        P = sparse.csr_array((shares, classes, [0, len(classes)]), shape=(1, len(AGES)))
        frames.append(Frame(1, iteration, P))
    return Trace(frames=tuple(frames))


@pytest.mark.parametrize("n_classes", [12, 16, 24, 78, 500])
def test_a_rows_candidates_never_share_a_colour(n_classes):
    rng = np.random.default_rng(0)
    for size in [*range(1, 13)] * 5:
        classes = rng.choice(n_classes, size, replace=False).tolist()
        assert len(set(inks_for(classes, n_classes).values())) == size


def test_classes_keep_their_own_colours_where_they_are_few():
    assert inks_for([4, 1], 12) == {1: PALETTE[1], 4: PALETTE[4]}


def test_close_shares_fill_the_axis_in_colours_far_apart():
    trace = path([13, 21, 34, 42, 55, 63, 76], np.linspace(0.13, 0.155, 7))
    lines = rows.distribution_lines(trace, 0, AGES)
    low, high = lines.layout.yaxis.range
    assert low < 0.13 and high > 0.155 and high - low < 0.05
    inks = {line.name: line.line.color for line in lines.data}
    assert min(math.dist(*map(hex_to_rgb, pair)) for pair in combinations(inks.values(), 2)) > 60


@pytest.mark.parametrize("last", [np.eye(12)[3], np.full(12, 1 / 12), np.r_[0, [1 / 11] * 11]])
def test_lines_that_end_together_are_each_named_without_overlap(last):
    figure = rows.distribution_lines(path(list(range(12)), last), 0, AGES)
    low, high = figure.layout.yaxis.range
    places = np.array([note.y for note in figure.layout.annotations])
    assert len(places) == 12 and low < places.min() and places.max() < high
    assert (-np.diff(places) > 0.06 * (high - low)).all()
    assert f"<b>{last.argmax()}</b>" in figure.layout.annotations[0].text


def test_the_map_has_a_key_and_no_hidden_row_takes_a_click():
    project = lalo.Project(lalo.load(blob_frame(120, names=list(AGES[:30]), spread=0.3)))
    data, result, at = project.data, project.update_result(), np.arange(120)
    keep = at < 90
    figure = Map.of(data.X, result.scaling).figure(data, result, 0, keep)
    clickable = [trace for trace in figure.data if trace.hoverinfo != "skip"]
    assert sorted(row for trace in clickable for row in trace.customdata) == list(at[keep])
    key = {trace.name: trace.marker.color for trace in figure.data if trace.showlegend}
    lines = lalo.plots.distribution(project, "r0").data
    assert key.pop("other classes") and key == {line.name: line.line.color for line in lines}


def test_the_bold_line_is_the_label_also_where_a_group_overrules_it():
    frame = blob_frame(90, spread=0.3).sort_values("truth")
    frame = frame.assign(candidates="cat|dog|eel", photo=np.arange(90) // 3).iloc[:6]
    known = blob_frame(90, spread=0.3).assign(candidates=lambda f: f["truth"], photo=range(9, 99))
    both = pd.concat([frame, known]).drop(columns="id")
    project = lalo.Project(lalo.load(both, group="photo"))
    result = project.update_result()
    assert result.overruled.any()
    for row in np.flatnonzero(result.overruled):
        lines = lalo.plots.distribution(project, project.data.ids[row]).data
        bold = max(lines, key=lambda line: line.line.width)
        assert bold.name == result.classes[result.labels[row]] != lines[0].name


def test_a_studys_axis_writes_small_numbers_out():
    curves = pd.DataFrame({"method": "LALO", "value": [0.0005, 0.5], "mean": 0.9, "std": 0.0})
    assert runs.study(curves, "μ", "Accuracy", True).layout.xaxis.exponentformat == "none"


@pytest.mark.parametrize("turn, side", [(3, "left"), (50, "right")])
def test_the_marks_words_stay_on_the_chart_and_apart(turn, side):
    steps = [Step(1 + (n > turn + 1), n, 0.1, 0.1, n > turn) for n in range(1, 101)]
    decisions, stage = runs.mark_turns(go.Figure(), steps).layout.annotations
    assert (decisions.x, decisions.xanchor, stage.xanchor) == (turn, side, "left")
    assert (stage.xshift > 0) == (side == "left")
