"""How a project looks in a notebook. Showing it never starts a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lalo.project.tables import ExportOptions, labels_table
from lalo.wording import count

if TYPE_CHECKING:
    from lalo.project.project import Project

FIRST_ROWS = 5


def as_html(project: Project) -> str:
    data, settings, result = project.data, project.settings, project.result
    facts = {
        "Data": f"{data.name}: {data.summary()}",
        "Settings": f"{settings.preset}, k {settings.k}, λ {settings.lam:g}, μ {settings.mu:g}",
        "Model": "Not up to date. fit() or labels() fits it.",
        "Review": f"{count(len(project.checked.labels), 'row')} checked",
    }
    first = ""
    if result is not None and project.is_current:
        ending = "Converged in" if result.converged else "Not converged after"
        facts["Model"] = f"{ending} {count(len(result.trace.steps), 'iteration')}"
        facts["Review"] += f", {len(project.open_rows()):,} open"
        if (accuracy := data.accuracy(result.labels)) is not None:
            facts["Accuracy"] = f"{accuracy:.1%}, against the truth column"
        if remarks := result.remarks(data):
            facts["Look at"] = " ".join(remarks)
        rows = np.arange(min(FIRST_ROWS, len(data)))
        first = labels_table(project, ExportOptions(), rows).to_html(index=False)
    # The classes keep Jupyter from reading dollar signs in users' text as formulas.
    tables = pd.Series(facts).to_frame().to_html(header=False) + first
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'
