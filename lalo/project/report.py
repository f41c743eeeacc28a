"""A project as HTML: the report that is handed on, and the summary in a notebook."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader
from scipy import sparse

from lalo import __version__
from lalo.messages import count
from lalo.methods.classical import majority
from lalo.methods.geometry import one_hot
from lalo.methods.problem import Problem, settings_used
from lalo.methods.result import BLIND_SPOT, Result
from lalo.paths import ASSETS
from lalo.project import tables
from lalo.project.command import run_command
from lalo.settings import as_shown

if TYPE_CHECKING:
    from lalo.project.project import Project

FIRST_ROWS, MOST_ROWS = 5, 100
TEMPLATES = Environment(loader=FileSystemLoader(ASSETS), autoescape=True)
TEMPLATES.globals |= {"count": count, "version": __version__, "blind_spot": BLIND_SPOT}


def summary(project: "Project") -> str:
    """Showing a project never starts a fit."""
    first, rows = None, np.arange(min(FIRST_ROWS, len(project.data)))
    if project.is_current and not project.data.withheld:
        first = tables.labels_table(project, tables.ExportOptions(), rows)
    return TEMPLATES.get_template("summary.html").render(project=project, first=first)


def report(project: "Project", with_rows: bool = False) -> bytes:
    """Only ``with_rows`` does it hold any row's id or content."""
    result = project.fit().latest_result()
    used = settings_used(Problem.of(project.data), project.settings)
    settings = vars(project.settings) | {"allow_outside": result.may_leave}
    curve = tables.history_table(result)
    page = TEMPLATES.get_template("report.html").render(
        project=project,
        remarks=result.remarks(),
        totals=tables.totals_table(project),
        confused=_confused(result),
        changes=changes(project),
        rows=tables.queue_table(project, project.open_rows()[:MOST_ROWS]) if with_rows else None,
        settings={name: as_shown(value) for name, value in settings.items() if name in used},
        command=run_command(project, tables.ExportOptions()),
        curve=curve.assign(decade=np.log10(curve["change"].astype(float).clip(lower=1e-9))),
    )
    return page.encode(errors="replace")


def _confused(result: Result) -> pd.DataFrame:
    """For each pair of classes, the share that rows with one as their label give the other."""
    shares = one_hot(result.labels, len(result.classes)).T @ result.P
    pairs = sparse.triu(shares + shares.T, k=1).tocoo()
    names = {"class": result.classes[pairs.row], "confused with": result.classes[pairs.col]}
    table = pd.DataFrame(names | {"rows": pairs.data.round(1)}).query("rows > 0")
    return table.sort_values("rows", ascending=False, kind="stable")


def changes(project: "Project") -> pd.DataFrame:
    """How often each label of the input became each other label."""
    data, after = project.data, tables.final_labels(project)
    what, before = "only candidate", data.candidates.argmax(axis=1)
    before[data.candidates.sum(axis=1) > 1] = -1
    if data.votes is not None:
        is_label = data.classes == after[:, None]
        what, before = "majority vote", majority(data.votes, is_label.shape, is_label)
    pairs = pd.DataFrame({what: data.classes[before], "label": after})
    return pairs[(before >= 0) & (pairs[what] != after)].value_counts().reset_index(name="rows")
