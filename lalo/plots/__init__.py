"""The dashboard's figures for a project, as Plotly figures. Each fits the project if it must."""

import numpy as np
import plotly.graph_objects as go

from lalo.messages import LaloError
from lalo.methods.result import Result
from lalo.plots import rows, runs
from lalo.plots.classes import annotator, co_occurrence, confusion, distractors, set_sizes, truth_of
from lalo.plots.rows import Map
from lalo.plots.runs import reliability
from lalo.project.project import Project

__all__ = ["accuracy", "annotator", "co_occurrence", "confusion", "convergence", "distractors"]
__all__ += ["distribution", "map", "reliability", "set_sizes"]


def _traced(project: Project) -> Result:
    if not project.fit().latest_result().trace.frames:  # a stored project need not have them
        project.result = None
    return project.fit().latest_result()


def convergence(project: Project, objective: bool = False) -> go.Figure:
    """‖P(t) − P(t−1)‖ at each iteration, or the objective."""
    result, tolerance = _traced(project), project.settings.tolerance(len(project.data))
    steps = result.trace.steps
    return runs.convergence(steps, [], objective, tolerance, result.method.turns)


def distribution(project: Project, id: object) -> go.Figure:
    """One row's distribution over its candidates at each iteration. The label's line is bold."""
    row, result = project.row_of(id), _traced(project)
    label = project.checked.labels.get(row, result.classes[result.labels[row]])
    return rows.distribution_lines(result.trace, row, result.classes, result.method.turns, label)


def map(project: Project, id: object = None, clusters: bool = False) -> go.Figure:
    """The rows by their features and labels, with a ring around one. ``clusters`` uses t-SNE."""
    data = project.data
    if not data.X.shape[1]:
        raise LaloError("A map needs features, and the data has none.")
    result, row = project.fit().latest_result(), None if id is None else project.row_of(id)
    layout, every = Map.of(data.X, result.scaling, clusters), np.ones(len(data), dtype=bool)
    return layout.figure(data, result, row, every).update_layout(height=450)


def accuracy(project: Project) -> go.Figure:
    """The accuracy against the truth at each iteration."""
    truth_of(project)
    return runs.accuracy(project.data, _traced(project))
