"""How a project looks in a notebook. Showing it never starts a fit."""

import numpy as np
import pandas as pd

from lalo.project.tables import ExportOptions, labels_table
from lalo.project.work import Work, checked, open_rows
from lalo.wording import count

FIRST_ROWS = 5


def as_html(work: Work) -> str:
    data, settings, result = work.data, work.settings, work.result
    facts = {
        "Data": f"{data.name}: {data.summary()}",
        "Settings": f"{settings.preset}, k {settings.k}, λ {settings.lam:g}, μ {settings.mu:g}",
        "Model": "Not up to date. fit() or labels() fits it.",
        "Review": f"{count(len(checked(work).labels), 'row')} checked",
    }
    first = ""
    if result is not None and work.is_current:
        ending = "Converged in" if result.run.converged else "Not converged after"
        facts["Model"] = f"{ending} {count(len(result.trace.steps), 'iteration')}"
        facts["Review"] += f", {len(open_rows(work)):,} open"
        if (accuracy := data.accuracy(result.labels)) is not None:
            facts["Accuracy"] = f"{accuracy:.1%}, against the truth column"
        if remarks := result.remarks(data):
            facts["Look at"] = " ".join(remarks)
        rows = np.arange(min(FIRST_ROWS, len(data)))
        first = labels_table(work, ExportOptions(), rows).to_html(index=False)
    if disputes := work.decisions.disputes:
        facts["Review"] += f", {len(disputes):,} on which reviewers disagree"
    if work.audit is not None:
        facts["Audit"] = count(len(work.audit.answers), "answer")
        facts["Audit"] += ", stale" if work.audit_is_stale else ""
    # The classes keep Jupyter from reading dollar signs in users' text as formulas.
    tables = pd.Series(facts).to_frame().to_html(header=False) + first
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'
