"""Label new rows with a fitted model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.assembly import row_ids
from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.io.inputs import Input, explained, opened, read_content
from lalo.io.names import matching
from lalo.io.options import ReadOptions
from lalo.io.table import Table
from lalo.models.fitting import Result
from lalo.project.tables import candidate_cells, names_of, with_id
from lalo.schema.arrays.matrices import as_table, is_matrix
from lalo.schema.arrays.normalise import normalised
from lalo.schema.arrays.recognise import Recogniser
from lalo.schema.candidates import from_columns
from lalo.schema.classes import Classes
from lalo.schema.report import Report
from lalo.schema.roles import detect_roles
from lalo.solver.support import Support
from lalo.wording import listing


def predict(
    data: Dataset, result: Result, source: Input, options: ReadOptions, report: Report
) -> pd.DataFrame:
    """The export's columns for the rows of ``source``, each inside its candidates if it has any."""
    source = opened(source)
    with explained(source, report):
        content = read_content(source, options, report)
        if isinstance(content, dict):
            content = normalised(content, options, report)
            table, mask, names = _from_arrays(content, data, options, report)
        else:
            table, mask, names = _from_table(content, data, options, report)
        X = data.preparation.transform(table, options, report)
        ids = row_ids(table, report)

    index = Classes.in_order(result.classes, options.merge_case)
    spelled, names = names, [name if name in index else index.lookalike(name) for name in names]
    if respelled := [old for old, new in zip(spelled, names, strict=True) if old != new]:
        report.warnings.append(
            f"The candidates {listing(respelled)} were taken as the project's classes that differ "
            "only in case or spacing."
        )
    if unknown := [name for name in names if name not in index]:
        report.warnings.append(
            f"The model has never seen the candidates {listing(unknown)}, so it scores them 0."
        )
    index.extend(names)
    classes = np.array(index.names, dtype=object)
    listed = np.zeros((len(X), len(classes)), dtype=bool)
    for column, name in enumerate(names):
        listed[:, index.position(name)] |= mask[:, column]

    trained = np.isin(np.arange(len(classes)), result.solution.support.cols)
    free = ~listed.any(axis=1, keepdims=True) | result.settings.allow_outside
    support = Support.from_mask(listed | (free & trained))
    scores = support.gather(
        np.pad(result.scores(X), ((0, 0), (0, len(classes) - len(result.classes))))
    )
    if result.settings.allow_outside:
        sizes = np.maximum(listed.sum(axis=1), 1)[support.rows]
        scores += max(result.settings.eta(True), 0.2) * support.gather(listed) / sizes
    best = support.best(scores, 1e-9)
    confidence = support.project(scores)[best]
    scores[best] = -np.inf
    label = support.cols[best]
    inside = listed[np.arange(len(X)), label]
    columns: dict[str, object] = {
        "label": classes[label],
        "confidence": confidence.round(4),
        "runner_up": names_of(
            classes, np.where(support.sizes > 1, support.cols[support.best(scores, 1e-9)], -1)
        ),
        "candidates": candidate_cells(listed, classes),
        "source": np.where((listed.sum(axis=1) == 1) & inside, "given", "model"),
    }
    if result.settings.allow_outside:
        columns["outside"] = listed.any(axis=1) & ~inside
    return with_id((report.named("id") or ["row"])[0], ids, columns)


def _from_table(
    table: Table, data: Dataset, options: ReadOptions, report: Report
) -> tuple[Table, NDArray, list[str]]:
    """Columns keep the roles that they had in the project, unless the user gives others."""
    overruled = {
        "id": options.id,
        "candidates": options.candidates,
        "annotator": options.annotators,
    }
    kept = {column.name: column.role for column in data.report.columns}
    generated = data.report.decided.get("candidates", "").startswith("generated")
    if generated and not data.report.named("truth"):
        # That column held the true labels, which must not label the new rows.
        kept |= dict.fromkeys(data.report.named("candidates"), "ignored")
    roles = {
        found[0]: role
        for name, role in kept.items()
        if len(found := matching(name, table.columns)) == 1 and not overruled.get(role)
    }
    detect_roles(table, replace(options, roles=roles | options.roles), report, labelled=False)
    if not report.named("candidates") + report.named("annotator"):
        return table, np.zeros((len(table), 0), dtype=bool), []
    if options.label_separator is None and data.report.decided.get("label separator") in (",", "#"):
        options = replace(options, label_separator=data.report.decided["label separator"])
    found_candidates = from_columns(table, options, report)
    return table, found_candidates.mask, found_candidates.classes.names


def _from_arrays(
    variables: dict, data: Dataset, options: ReadOptions, report: Report
) -> tuple[Table, NDArray, list[str]]:
    step = data.preparation.steps[0]
    if len(data.preparation.steps) > 1 or step.kind != "vector":
        return _from_table(as_table(variables), data, options, report)
    width = step.state["width"]
    chosen = [name for name, role in options.roles.items() if role == "feature"]
    fitting = [n for n, v in variables.items() if is_matrix(v) and width in v.shape]
    names = matching(chosen[0], fitting) if chosen else fitting
    if len(names) != 1:
        raise LaloError(
            f"One matrix with {width} features is needed, and this file has "
            f"{listing(names) or 'none'}. Name it with --role NAME=feature."
        )
    table = as_table({step.column: variables[names[0]]}, width)
    tested = {n: v for n, v in variables.items() if n == names[0] or n not in fitting}
    if len(fitting) == 1 or options.candidates:
        options = replace(options, roles=options.roles | {names[0]: "feature"})
        found = Recogniser(tested, options, report).recognise()
        # A matrix with one class to a row is the new rows' truth, which must not label them.
        if (
            found
            and len(found.mask) == len(table)
            and (options.candidates or found.mask.sum(axis=1).max() > 1)
        ):
            table = replace(table, columns=found.table.columns | table.columns)
            return table, found.mask, found.classes
    report.columns = []
    return table, np.zeros((len(table), 0), dtype=bool), []
