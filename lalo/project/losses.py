"""The guard against overwriting work: what a file holds that a project lacks."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lalo.formats.inputs import read_content
from lalo.formats.outputs import CHOICES_SHEET, as_typed
from lalo.formats.source import Source
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, quote
from lalo.options import ReadOptions
from lalo.project.tables import OWN_COLUMNS
from lalo.review.decision_files import CHECK, REVIEWER, label_check, read_decisions

if TYPE_CHECKING:
    from lalo.project.project import Project

UNKNOWN = "is not as LALO wrote it, and may hold somebody's work."
SHEET_DIGITS = 6  # a spreadsheet may round numbers beyond these when it saves a CSV file


def refuse_loss(path: Path, find_loss: Callable[[], str], remedy: str) -> None:
    """A file may be replaced only if it is known to hold nothing that would be lost."""
    try:
        loss = path.is_file() and path.stat().st_size and find_loss()
    except LaloError:
        loss = UNKNOWN
    if loss:
        raise LaloError(f"{path} {loss} Choose another name, or {remedy} to overwrite it.")


def loss_of_project(old: Project, new: Project | None) -> str:
    advice = "To go on with that project, open it in place of the data."
    if lost := _decisions(old) - (_decisions(new) if new else set()):
        return f"holds {count(len(lost), 'decision')} that would be lost. {advice}"
    if new is None or not _has_data_of(new, old):
        return f"holds rows or votes that this run lacks. {advice}"
    return ""


def _has_data_of(new: Project, old: Project) -> bool:
    """Either the same files, however they are read, or a later state of the same table."""
    if old.origin and _files(old) <= _files(new):
        return True
    if old.data.name != new.data.name or (old.origin and old.origin.batches):
        return False
    before = _votes_by_id(old)
    return bool((_votes_by_id(new).reindex(before.index) >= before).all())


def _files(project: Project) -> set[bytes]:
    inputs: list = [project.origin, *project.origin.batches] if project.origin else []
    return {file.data for each in inputs for file in (each.source, each.votes) if file is not None}


def _votes_by_id(project: Project) -> pd.Series:
    data, votes = project.data, project.data.votes
    counts = np.bincount(votes.rows, votes.weights, len(data)).round() if votes else 0
    return pd.Series(counts, data.ids)


def _decisions(project: Project) -> set[tuple[str, str, bool]]:
    """Each as an id, a class, and whether the row has that class. A disputed label counts too."""
    pins, ids = project.checked, project.data.ids
    found = {(ids[row], label, True) for row, label in pins.labels.items()}
    for row, verdicts in project.decisions.disputes.items():
        found |= {(ids[row], verdict.label, True) for verdict in verdicts}
    for row in pins.ruled_out.keys() - pins.labels.keys():
        found |= {(ids[row], label, False) for label in pins.ruled_out[row]}
    return found


def loss_of_table(path: Path, project: Project | None) -> str:
    """For an export or a queue that was written elsewhere, or saved again since."""
    table, layout = read_content(Source.from_path(path), ReadOptions(), Remarks())
    if not isinstance(table, Table) or len({*layout.sheets} - {CHOICES_SHEET}) > 1:
        return UNKNOWN
    is_export = {CHECK, "label", "source", "runner_up"} <= table.columns.keys()
    if not is_export and not {"label", "suggested"} <= table.columns.keys():
        return UNKNOWN
    labels = table.text("label")
    edited = labels != ""
    if is_export:
        written = map(label_check, table.text(next(iter(table.columns))), labels.map(as_typed))
        edited = table.text(CHECK) != list(written)
        # We write no runner-up beside a decision, so a person has confirmed these lines.
        is_checked = table.text("source").str.casefold() == REVIEWER
        edited |= is_checked & (table.text("runner_up") != "")
    lost = int((edited & (labels != "")).sum())
    if lost and project is not None:
        lost = _not_imported(path, project)
    if lost:
        found = count(lost, "filled-in label")
        return f"holds {found} that would be lost. Import them with --decisions."
    # A label was deleted, or a queue was answered in some other column.
    if (edited & (labels == "")).any() or not (is_export or edited.any()):
        return UNKNOWN
    return _loss_of_columns(table, project)


def _not_imported(path: Path, project: Project) -> int:
    ids, said = project.data.ids, project.decisions.last_said()
    kept = _decisions(project)
    kept |= {(ids[row], label, True) for (row, who), label in said.items() if who}
    lines = read_decisions(path, project.data, project.known_classes, Remarks())
    given = {(ids[line.row], line.verdict.label, True) for line in lines if not line.is_copy}
    return len(given - kept)


def _loss_of_columns(table: Table, project: Project | None) -> str:
    for name in list(table.columns)[1:]:
        if name in OWN_COLUMNS or name.startswith("p_"):
            continue
        own = name.removesuffix("_input")
        if project is None or own not in project.data.table.columns:
            return "has a column that somebody added, which would be lost."
        if _values(table.text(name).map(as_typed)) - _values(project.data.table.text(own)):
            return f"has cells in {quote(name)} that the data lacks, which would be lost."
    return ""


def _values(cells: pd.Series) -> set[object]:
    numbers = pd.to_numeric(cells, errors="coerce").round(SHEET_DIGITS)
    return {*numbers.dropna(), *cells[numbers.isna()].str.casefold()}
