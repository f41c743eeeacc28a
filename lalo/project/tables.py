"""The tables that a project gives out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.dataset import Dataset
from lalo.formats.names import matching
from lalo.formats.outputs import format_of
from lalo.messages import LaloError
from lalo.methods.annotator_accuracy import Judgement, judge
from lalo.methods.classical import coverage, majority
from lalo.methods.result import Result
from lalo.review.decision_files import CHECK, DISAGREEMENT, REVIEWER, WHEN, label_check
from lalo.review.queue import evidence_columns
from lalo.review.verdicts import Verdict, in_words
from lalo.schema.classes import names_of, strings
from lalo.schema.label_lists import candidate_cells
from lalo.votes import Votes

if TYPE_CHECKING:
    from lalo.project.project import Project

DIGITS = 4  # of a confidence or a probability
SHARE_DIGITS = 6  # more, so that a whole distribution still sums to 1
# Of the export and the queue, apart from the id, the distributions and the user's own.
OWN_COLUMNS = (
    *("label", "confidence", "runner_up", "candidates", "source", "outside", "probability"),
    *("accepted", "tied", "model_prefers", "majority_vote", "suggested"),
    *(REVIEWER, WHEN, DISAGREEMENT, CHECK),
)


@dataclass(frozen=True)
class ExportOptions:
    """Extra columns, and the confidence below which the model's labels are left blank."""

    distributions: bool = False
    keep_columns: bool = False
    details: bool = False
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise LaloError(
                f"The minimum confidence must be from 0 to 1, not {self.min_confidence}."
            )


def add_column(columns: dict[str, Any], name: str, values: object, suffix: str = "_input") -> None:
    while name in columns:
        name += suffix
    columns[name] = values


def with_id(name: str, ids: NDArray, columns: dict[str, Any]) -> pd.DataFrame:
    """The id comes first, under its own name unless a result column has taken that."""
    add_column(columns, name, ids)
    return pd.DataFrame(dict([columns.popitem(), *columns.items()]))


def _label_columns(result: Result, listed: NDArray, rows: NDArray) -> dict[str, NDArray]:
    """The columns that every export has, and ``outside``. ``listed`` is these rows' candidates."""
    classes, inside = result.classes, ~result.outside(listed, rows)
    return {
        "label": classes[result.labels[rows]],
        "confidence": result.confidence[rows].round(DIGITS),
        "runner_up": names_of(classes, result.runner_up[rows]),
        "candidates": candidate_cells(listed, classes[: listed.shape[1]]),
        "source": strings(np.where((listed.sum(axis=1) == 1) & inside, "given", "model")),
        "outside": listed.any(axis=1) & ~inside,
    }


def _withhold(project: Project, rows: NDArray, columns: dict[str, NDArray], least: float) -> None:
    """Blank the model's unsure labels, or give their deepest ancestor that is sure enough."""
    unsure = np.flatnonzero((columns["confidence"] < least) & (columns["source"] == "model"))
    columns["label"][unsure] = ""
    if (taxonomy := project.data.schema.taxonomy) is not None and unsure.size:
        own, fit = rows[unsure], project.latest_result()
        names, shares = taxonomy.sure_ancestors(fit.P[own], fit.classes, fit.labels[own], least)
        columns["label"][unsure] = names
        columns["confidence"][unsure[names != ""]] = shares[names != ""].round(DIGITS)


def labels_table(
    project: Project, options: ExportOptions, rows: NDArray | None = None
) -> pd.DataFrame:
    """One row per input row, in input order, or just ``rows``."""
    data, result = project.data, project.latest_result()
    table = data.table if rows is None else data.table.take(rows)
    rows = np.arange(len(data)) if rows is None else rows
    columns = _label_columns(result, data.candidates[rows], rows)
    _mark_checked(project, rows, columns)
    by_model, by_reviewer = columns["source"] == "model", columns["source"] == "reviewer"
    _withhold(project, rows, columns, options.min_confidence)
    outside = columns.pop("outside")
    if result.settings.allow_outside:
        columns["outside"] = outside
    columns |= {name: values[rows] for name, values in _audit_columns(project).items()}
    if options.details:
        columns["tied"] = result.tied[rows] & by_model
        columns["model_prefers"] = names_of(result.classes, result.preferred[rows])
        if data.votes is not None:
            top = majority(data.votes.take(rows), (len(rows), len(data.classes)))
            columns["majority_vote"] = names_of(data.classes, top)
    if options.distributions:
        P = result.P[rows].toarray().round(SHARE_DIGITS)
        P[by_reviewer] = columns["label"][by_reviewer, None] == result.classes
        columns |= {f"p_{name}": P[:, column] for column, name in enumerate(result.classes)}
    for name, values in table.columns.items() if options.keep_columns else ():
        if name not in data.schema.named("id") and not sparse.issparse(values):
            add_column(columns, name, table.text(name))
    if options.details and any(step.by for step in project.decisions.done):
        for name, cells in _reviewer_columns(project).items():
            add_column(columns, name, _at(rows, cells), "_lalo")
    if result.may_leave and not result.settings.allow_outside:
        add_column(columns, "outside", outside, "_lalo")  # late, since nobody asked for it
    if CHECK in columns:  # kept from an input that was itself an export
        add_column(columns, f"{CHECK}_input", columns.pop(CHECK))
    columns[CHECK] = strings([*map(label_check, data.ids[rows], columns["label"])])
    return with_id(data.id_name, data.ids[rows], columns)


def _mark_checked(project: Project, rows: NDArray, columns: dict[str, NDArray]) -> None:
    data, pins = project.data, project.checked
    for at in np.flatnonzero(np.isin(rows, list(pins.labels))):
        label = pins.labels[rows[at]]
        outside = label not in data.classes[data.candidates[rows[at]]]
        cells = {"label": label, "confidence": 1.0, "runner_up": "", "source": "reviewer"}
        for name, cell in (cells | {"outside": outside}).items():
            columns[name][at] = cell


def _signed(project: Project) -> dict[int, tuple[Verdict, ...]]:
    """Who said what of each row, in a decision or else in the audit."""
    audited = [] if project.audit is None else project.audit.verdicts()
    answers = {row: (own,) for row, own in audited if own.label and own.by}
    return answers | project.decisions.verdicts


def _reviewer_columns(project: Project) -> dict[str, dict[int, str]]:
    """Each by row, for the rows that have a cell."""
    decisions = project.decisions
    agreed = {row: own for row, own in _signed(project).items() if row not in decisions.disputes}
    return {
        REVIEWER: {row: "|".join(v.by for v in own if v.by) for row, own in agreed.items()},
        WHEN: {row: own[-1].at for row, own in agreed.items()},
        DISAGREEMENT: {row: in_words(own) for row, own in decisions.disputes.items()},
    }


def _at(rows: NDArray, cells: dict[int, str]) -> NDArray:
    return strings([cells.get(row, "") for row in rows.tolist()])


def _audit_columns(project: Project) -> dict[str, NDArray]:
    audit = project.audit
    if audit is None or project.audit_is_stale or audit.probabilities is None:
        return {}
    probability = np.full(len(project.data), np.nan)
    rest = slice(len(audit.answers), None)
    probability[audit.rows[rest]] = audit.probabilities[rest].round(DIGITS)
    accepted = np.zeros(len(project.data), dtype=bool)
    accepted[audit.accepted(audit.guarantee(project.target))] = True
    accepted[list(project.checked.labels)] = True
    return {"probability": probability, "accepted": accepted}


def queue_table(project: Project, rows: NDArray, reviewers: Sequence[str] = ()) -> pd.DataFrame:
    """The rows with an empty ``label`` column, which ``read_decisions`` reads back.

    They are dealt to the ``reviewers`` in turn, so that each gets some of the most useful.
    """
    data, result = project.data, project.latest_result()
    left, ruled_out = data.candidates[rows], project.decisions.pins.ruled_out
    for at in np.flatnonzero(np.isin(rows, list(ruled_out))):
        left[at] &= ~np.isin(data.classes, list(ruled_out[rows[at]]))
    columns: dict[str, object] = {
        "id": data.ids[rows],
        "label": "",
        "candidates": candidate_cells(left, data.classes),
        "suggested": names_of(result.classes, result.labels[rows]),
        "confidence": result.confidence[rows].round(DIGITS),
    }
    if project.decisions.disputes:
        columns[DISAGREEMENT] = _at(rows, _reviewer_columns(project)[DISAGREEMENT])
    if reviewers:
        columns[REVIEWER] = np.resize(strings(_distinct(reviewers)), len(rows))
    table = data.table.take(rows)
    for name in evidence_columns(data):
        # The user's own column of such a name must not pass for ours when the file comes back.
        is_ours = bool(matching(name, (REVIEWER, WHEN, DISAGREEMENT, CHECK, "source")))
        add_column(columns, f"{name}_input" if is_ours else name, table.text(name))
    return pd.DataFrame(columns)


def queue_choices(project: Project, rows: NDArray, name: str | PurePath) -> list[list[str]] | None:
    """In a workbook, each row offers its candidates, and what reviewers have said of it."""
    if format_of(name) != "xlsx":
        return None
    choices = []
    for row in rows.tolist():
        said = [verdict.label for verdict in project.decisions.disputes.get(row, ())]
        choices.append(list(dict.fromkeys([*project.open_candidates(row), *said])))
    return choices


def queue_names(path: Path, reviewers: Sequence[str]) -> dict[Path, str]:
    """A file beside ``path`` for each reviewer."""
    parts = _distinct([re.sub(r"\W+", "-", reviewer) for reviewer in _distinct(reviewers)])
    files = (path.with_stem(f"{path.stem}-{part}") for part in parts)
    return dict(zip(files, reviewers, strict=True))


def _distinct(reviewers: Sequence[str]) -> list[str]:
    names = [str(name).strip() for name in reviewers]
    if isinstance(reviewers, str) or len({*map(str.casefold, names)} - {""}) < len(names):
        raise LaloError("Give a list of the reviewers, with another name for each.")
    return names


def decisions_table(project: Project) -> pd.DataFrame:
    """A line for each checked row, and for each reviewer where several have labelled it."""
    unsigned = {row: (Verdict(label),) for row, label in project.checked.labels.items()}
    verdicts = sorted((unsigned | _signed(project)).items())
    lines = [(project.data.ids[row], v.label, v.by, v.at) for row, own in verdicts for v in own]
    return pd.DataFrame(lines, columns=["id", "label", REVIEWER, WHEN])


def final_labels(project: Project) -> NDArray:
    """A person's word stands, even where the model has not been refitted with it."""
    result, checked = project.latest_result(), project.checked.labels
    labels = result.classes[result.labels]
    labels[list(checked)] = list(checked.values())
    return labels


def totals_table(project: Project) -> pd.DataFrame:
    """Each class's labels, and the sum of its shares, which counts the unsure rows fairly."""
    result, labels = project.latest_result(), pd.Series(final_labels(project))
    is_open = ~labels.index.isin(project.checked.labels)
    classes = pd.Index([*dict.fromkeys([*result.classes, *labels[~is_open]])], name="class")
    counts, checked = (
        own.value_counts().reindex(classes, fill_value=0) for own in (labels, labels[~is_open])
    )
    expected = checked + np.pad(is_open @ result.P, (0, len(classes) - len(result.classes)))
    return pd.DataFrame({"labels": counts, "expected": expected}).reset_index()


def history_table(result: Result) -> pd.DataFrame:
    names = ["iteration", "stage", "change", "objective", "decided"]
    return pd.DataFrame(result.trace.steps, columns=names)


def has_annotators(data: Dataset) -> bool:
    return data.votes is not None and bool(data.votes.names)


def _votes(data: Dataset) -> Votes:
    if data.votes is None or not data.votes.names:
        raise LaloError("This data names no annotators. Load votes that say who gave each answer.")
    return data.votes


def judgement(project: Project) -> Judgement:
    data = project.data
    return judge(_votes(data), project.latest_result(), project.checked.labels, data.truth)


def annotators_table(project: Project, found: Judgement) -> pd.DataFrame:
    table, votes = found.table(), _votes(project.data).plain()
    who, left_out = table["annotator"], project.settings.left_out
    table = table.assign(left_out=who.isin(left_out), model=who.isin(votes.models))
    shares = coverage(votes, votes.without(left_out), len(project.data))
    return table.join(shares.round(3), on="annotator")
