"""Make a ``Dataset`` of a table whose columns have their roles."""

import re

import numpy as np
from numpy.typing import NDArray

from lalo.data.dataset import UNKNOWN, Dataset, strings
from lalo.encoders.preparation import Preparation, detect_kind
from lalo.errors import LaloError
from lalo.io import limits
from lalo.io.names import find_one
from lalo.io.options import ReadOptions, how_to_set
from lalo.io.table import Table
from lalo.schema.candidates import Candidates
from lalo.schema.classes import Classes
from lalo.schema.report import Report
from lalo.wording import count, listing, quote

LIST_PIECE = re.compile(r"""[\[{(]\s*["']|["']\s*[\]}):]|^: |^[\[{][^\]}]*$|^[^\[{]*[\]}]$""")


def assemble(
    table: Table,
    ids: NDArray,
    candidates: Candidates,
    truth: NDArray | None,
    options: ReadOptions,
    report: Report,
) -> Dataset:
    limits.check("rows", len(table))
    classes = candidates.classes
    if not candidates.mask.any():
        raise LaloError(
            "No row has a candidate. Fill them in, or check which column has that role."
        )
    limits.check("values", len(table) * len(classes.names))
    mask = np.pad(candidates.mask, ((0, 0), (0, len(classes.names) - candidates.mask.shape[1])))
    if (empty := ~mask.any(axis=1)).any():
        mask[empty, : candidates.mask.shape[1]] = True
        report.warnings.append(
            f"Empty candidates in {count(int(empty.sum()), 'row')} (first on "
            f"{table.place(empty.argmax())}): any class is possible there."
        )
    _describe_labels(mask, classes, truth, report)
    preparation, X = Preparation.fit_transform(
        table, _feature_kinds(table, options, report), options, report
    )
    if not X.shape[1]:
        raise LaloError(
            "The feature columns hold nothing that rows have in common. Add columns that "
            "describe the rows."
        )
    return Dataset(
        X,
        mask,
        strings(classes.names),
        ids,
        truth,
        table,
        preparation,
        candidates.votes,
        report,
        id_name=(report.named("id") or ["row"])[0],
    )


def _describe_labels(
    mask: NDArray, classes: Classes, truth: NDArray | None, report: Report
) -> None:
    if groups := classes.lookalikes():
        shown = "; ".join(" and ".join(map(quote, group)) for group in groups[:4])
        report.warnings.append(
            f"Some classes differ only in case, spacing or “.0”: {shown}. To make them one, set "
            f"{how_to_set('merge_case')}."
        )
    pieces = [name for name in classes.names if LIST_PIECE.search(name)]
    if len(pieces) > max(1, len(classes.names) / 4):
        report.warnings.append(
            f"Classes such as {listing(pieces, 3)} look like pieces of a list in a form that is "
            'not known. If so, write the cells as cat|dog or ["cat", "dog"].'
        )
    if (mask.sum(axis=1) == 1).all():
        report.warnings.append(
            "Every row has a single candidate, so nothing is ambiguous. If the candidates are in "
            "another column, give it that role (--candidates). If they are in another file, add it "
            "as crowd votes (--votes). To experiment, generate false candidates (--generate)."
        )
    if truth is not None:
        known = np.flatnonzero(truth != UNKNOWN)
        if len(known) < len(truth):
            report.notes.append(f"The truth is known for {len(known):,} of {len(truth):,} rows.")
        if outside := int((~mask[known, truth[known]]).sum()):
            report.notes.append(
                f"The truth is outside the candidates in {count(outside, 'row')} "
                f"({outside / len(known):.0%})."
            )


def _nearly_empty(table: Table, name: str) -> bool:
    """A remark in a few rows would only push those rows away from their neighbours."""
    return bool((table.text(name) != "").mean() < 0.05)


def _feature_kinds(table: Table, options: ReadOptions, report: Report) -> dict[str, str]:
    chosen = {find_one(name, table.columns): kind for name, kind in options.kinds.items()}
    sample, kinds = table.sample(), {}
    for column in report.columns:
        if column.role != "feature":
            continue
        kind = chosen.get(column.name) or detect_kind(sample.columns[column.name])
        if kind == "identifier" and column.reason != "your choice":
            column.role, column.reason = "ignored", "its values hardly ever repeat"
            continue
        chosen_role = column.reason == "your choice" or column.name in chosen
        if kind in ("category", "text") and not chosen_role and _nearly_empty(sample, column.name):
            column.role, column.reason = "ignored", "nearly empty"
            continue
        kinds[column.name] = "text" if kind == "identifier" else kind
        column.kind = column.kind or kinds[column.name]
    if not kinds:
        raise LaloError(
            "No feature columns were found. LALO needs columns that describe the rows: add some, "
            "or give a column the role “feature” (--role COLUMN=feature)."
        )
    return kinds


def row_ids(table: Table, report: Report) -> NDArray:
    if not (named := report.named("id")):
        return strings([str(row) for row in range(1, len(table) + 1)])
    ids = table.text(named[0])
    remedy = "or give the column the role “ignored” (--role COLUMN=ignored)."
    if (empty := (ids == "").to_numpy()).any():
        raise LaloError(
            f"The id in column {quote(named[0])} is empty on {table.place(empty.argmax())}. Fill "
            f"it in, remove the row, {remedy}"
        )
    if (again := ids.duplicated().to_numpy()).any():
        value = ids[again.argmax()]
        raise LaloError(
            f"Duplicate id {quote(value)} in column {quote(named[0])}, on "
            f"{table.place((ids == value).argmax())} and {table.place(again.argmax())}. Give each "
            f"row its own id, {remedy}"
        )
    return strings(ids.tolist())
