"""The dashboard's figures for a project, as Plotly figures. Each fits the project if it must."""

import numpy as np
import plotly.graph_objects as go

from lalo.errors import LaloError
from lalo.methods.result import Result
from lalo.plots import classes, row_map, rows, runs
from lalo.plots.row_map import Map
from lalo.project.project import Project
from lalo.project.tables import judgement
from lalo.wording import quote

__all__ = [
    "accuracy",
    "annotator",
    "co_occurrence",
    "confusion",
    "convergence",
    "distractors",
    "distribution",
    "map",
    "reliability",
    "set_sizes",
]


def _result(project: Project) -> Result:
    return project.fit().latest_result()


def _traced(project: Project) -> Result:
    if not _result(project).trace.frames:  # a stored project need not have its iterations
        project.result = None
    return _result(project)


def _truth(project: Project) -> np.ndarray:
    if project.data.truth is None or project.data.truth.max() < 0:
        raise LaloError("This figure needs true labels, and the data has none.")
    return project.data.truth


def convergence(project: Project, objective: bool = False) -> go.Figure:
    """‖P(t) − P(t−1)‖ at each iteration, or the objective."""
    result, tolerance = _traced(project), project.settings.tolerance(len(project.data))
    steps = result.trace.steps
    return runs.convergence("This run", steps, [], objective, tolerance, result.method.turns)


def distribution(project: Project, id: object) -> go.Figure:
    """One row's distribution over its candidates at each iteration."""
    row, result = project.row_of(id), _traced(project)
    return rows.distribution_lines(result.trace, row, result.classes, result.method.turns)


def map(project: Project, id: object = None, clusters: bool = False) -> go.Figure:
    """The rows by their features and labels, with a ring around one. ``clusters`` uses t-SNE."""
    data = project.data
    if not data.X.shape[1]:
        raise LaloError("A map needs features, and the data has none.")
    result, row = _result(project), None if id is None else project.row_of(id)
    layout, shown = Map.of(data.X, result.scaling, clusters), np.ones(len(data), dtype=bool)
    place = None if row is None else layout.place(data.X, result.scaling, row)
    inks = {} if row is None else rows.candidate_inks(result, row)
    return row_map.row_map(
        layout.points, layout.rows, result.labels, data.ids, result.classes, shown, place, inks
    ).update_layout(height=450)


def set_sizes(project: Project) -> go.Figure:
    """How many candidates the rows have."""
    return classes.set_sizes(project.data.candidates)


def co_occurrence(project: Project) -> go.Figure:
    """Which classes are listed together."""
    data = project.data
    return classes.co_occurrence(data.candidates, data.classes, data.ordered)


def distractors(project: Project) -> go.Figure:
    """How often each class is listed in the rows of other classes."""
    result = _result(project)
    rates, found = result.false_listing_rates, result.distractors()
    return classes.false_listing(rates, found, result.classes, project.data.ordered)


def confusion(project: Project) -> go.Figure:
    """The labels against the truth."""
    truth, result = _truth(project), _result(project)
    return classes.confusion(truth, result.labels, result.classes, project.data.ordered)


def accuracy(project: Project) -> go.Figure:
    """The accuracy against the truth at each iteration."""
    _truth(project)
    return runs.accuracy_of(project.data, _traced(project))


def annotator(project: Project, name: object) -> go.Figure:
    """One annotator's answers against what the others say."""
    result, found = _result(project), judgement(project)
    if str(name) not in found.names:
        raise LaloError(f"There is no annotator {quote(name)}. See project.annotators().")
    return classes.answers_by_class(found.confusion(str(name), len(result.classes)), result.classes)


def reliability(project: Project) -> go.Figure:
    """The audit's probabilities against how often its rows were found right."""
    if project.audit is None or project.audit.probabilities is None:
        raise LaloError("This figure needs an audit with more answers.")
    return runs.reliability(project.audit.reliability())
