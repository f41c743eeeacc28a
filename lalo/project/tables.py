"""Result tables, and their CSV."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.dataset import Dataset, strings
from lalo.errors import LaloError
from lalo.models.crowd import majority
from lalo.models.fitting import Pins, Result
from lalo.schema.label_lists import join_labels

_FORMULA = "[\\s\u00a0]*[-+=@＝＋－＠]|[\t\r]"
_NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"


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


def names_of(classes: NDArray, indices: NDArray) -> NDArray:
    """Class names, with "" for −1."""
    return strings([*classes, ""])[indices]


def candidate_cells(candidates: NDArray, classes: NDArray) -> NDArray:
    """``cat|dog`` for each row. Each distinct set is joined once."""
    packed = np.packbits(candidates, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return strings([join_labels(classes[candidates[row]].tolist()) for row in first])[inverse]


def add_column(
    columns: dict[str, object], name: str, values: object, suffix: str = "_input"
) -> None:
    while name in columns:
        name += suffix
    columns[name] = values


def with_id(name: str, ids: NDArray, columns: dict[str, object]) -> pd.DataFrame:
    """The id comes first, under its own name unless a result column has taken that."""
    add_column(columns, name, ids)
    return pd.DataFrame(dict([columns.popitem(), *columns.items()]))


def labels_table(
    data: Dataset,
    result: Result,
    pins: Pins | None = None,
    options: ExportOptions | None = None,
    extra: dict[str, NDArray] | None = None,
    rows: NDArray | None = None,
) -> pd.DataFrame:
    """One row per input row, in input order, or just ``rows``. ``extra`` adds whole columns."""
    options, pins = options or ExportOptions(), pins or Pins()
    at = slice(None) if rows is None else rows
    label = names_of(result.classes, result.labels)
    runner_up = names_of(result.classes, result.runner_up)
    confidence, outside = result.confidence.round(4), result.outside(data)
    source = strings(np.where((data.candidates.sum(axis=1) == 1) & ~outside, "given", "model"))
    source[[row for row in pins.ruled_out if result.runner_up[row] < 0]] = "reviewer"
    for row, name in pins.labels.items():
        label[row], confidence[row], runner_up[row], source[row] = name, 1.0, "", "reviewer"
        outside[row] = name not in data.classes[data.candidates[row]]
    label[(confidence < options.min_confidence) & (source == "model")] = ""

    columns: dict[str, object] = {
        "label": label[at],
        "confidence": confidence[at],
        "runner_up": runner_up[at],
        "candidates": candidate_cells(data.candidates[at], data.classes),
        "source": source[at],
    }
    if result.settings.allow_outside:
        columns["outside"] = outside[at]
    columns |= {name: values[at] for name, values in (extra or {}).items()}
    if options.details:
        columns["tied"] = (result.tied & (source == "model"))[at]
        columns["model_prefers"] = names_of(result.classes, result.preferred)[at]
        if data.votes is not None:
            columns["majority_vote"] = names_of(
                data.classes, majority(data.votes, data.candidates.shape)
            )[at]
    if options.distributions:
        P = result.solution.support.sparse(result.solution.values)[at].toarray().round(6)
        checked = np.flatnonzero(source[at] == "reviewer")
        P[checked] = label[at][checked, None] == result.classes
        columns |= {f"p_{name}": P[:, column] for column, name in enumerate(result.classes)}
    if options.keep_columns:
        table = data.table if rows is None else data.table.take(rows)
        for name, values in table.columns.items():
            if name not in data.report.named("id") and not sparse.issparse(values):
                add_column(columns, name, table.text(name))
    return with_id(data.id_name, data.ids[at], columns)


def history_table(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result.solution.history.steps)[
        ["iteration", "stage", "change", "objective"]
    ]


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype("str")
    risky = cells.str.match(f"(?:{_FORMULA})") & ~cells.str.fullmatch(_NUMBER)
    return cells.mask(risky, "'" + cells) if risky.any() else cells


def as_typed(cell: str) -> str:
    """Undo the apostrophe that ``to_csv`` puts before a cell that looks like a formula."""
    return cell[1:] if re.match(f"'(?:{_FORMULA})", cell) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV in which no cell can run as a formula.

    Plain numbers such as -1 stay as they are.
    """
    safe = pd.DataFrame(
        {
            name: cells if cells.dtype.kind in "biuf" else _as_text(cells)
            for name, cells in table.items()
        }
    )
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    # Python quotes a carriage return only if the line ending contains one.
    returns = any(
        cells.str.contains("\r").any()
        for _, cells in safe.items()
        if cells.dtype.kind not in "biuf"
    )
    return safe.to_csv(index=False, lineterminator="\r\n" if returns else "\n").encode(
        "utf-8", "replace"
    )
