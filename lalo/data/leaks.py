"""Keep columns that give the answer away out of the features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.labels import Classes
from lalo.data.report import Report, quote
from lalo.data.table import Table

MIN_ROWS = 12


def drop_leaks(
    table: Table, mask: NDArray, classes: Classes, truth: NDArray | None, report: Report
) -> None:
    """Change the role of such columns in ``report``, unless the user chose it."""
    rows = np.arange(len(table))[:: max(1, len(table) // 5000)]
    table, mask = table.take(rows), mask[rows]
    for column in report.columns:
        if column.role != "feature" or column.reason or table.is_matrix(column.name):
            continue
        cells = table.text(column.name)
        codes, values = pd.factorize(cells.mask(cells == ""))
        if not 1 < len(values) <= 2 * len(classes.names):
            continue
        if _names_a_candidate(codes, values.tolist(), mask, classes):
            reason = "it names one of the row's candidates, as a true label would"
        elif truth is not None and _recodes(codes, truth[rows]):
            reason = "it is the truth under other names"
        else:
            if _fixes_a_candidate(codes, mask):
                report.warnings.append(
                    f"Each value of the feature {quote(column.name)} goes with one class. If it is "
                    "the true label in disguise, give it the role “truth” or “ignored”."
                )
            continue
        if len(report.named("feature")) > 1:
            column.role, column.reason = "ignored", reason
            report.warnings.append(
                f"Column {quote(column.name)} was left out of the features: {reason}. To score "
                "against it, give it the role “truth” (--truth)."
            )


def _names_a_candidate(codes: NDArray, values: list[str], mask: NDArray, classes: Classes) -> bool:
    known = {name.casefold(): at for at, name in enumerate(classes.names[: mask.shape[1]])}
    named = np.array([known.get(classes.twin(value).casefold(), -1) for value in values] + [-1])[
        codes
    ]
    rows = np.flatnonzero((named >= 0) & mask.any(axis=1))
    if not rows.size or (named >= 0).sum() < 0.8 * (codes >= 0).sum():
        return False
    listed = mask[rows, named[rows]].mean()
    if not all(value.lstrip("-").replace(".", "").isdigit() for value in values):
        return bool(listed >= 0.6)
    # Small whole numbers match numbered classes by accident, so they must beat chance clearly.
    chance = mask.mean(axis=0)[named[rows]].mean()
    return bool(
        len(rows) >= MIN_ROWS
        and chance < 0.95
        and listed - chance >= 0.55 * (1 - chance)
        and listed >= 0.7
    )


def _recodes(codes: NDArray, truth: NDArray) -> bool:
    both = (codes >= 0) & (truth >= 0)
    pairs = pd.crosstab(codes[both], truth[both]).to_numpy()
    if both.sum() < max(MIN_ROWS, 2 * len(pairs)) or min(pairs.shape) < 2:
        return False
    return bool(min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum()) >= 0.99 * both.sum())


def _fixes_a_candidate(codes: NDArray, mask: NDArray) -> bool:
    rows = (codes >= 0) & mask.any(axis=1)
    if rows.sum() < 5 * (codes.max() + 1) or mask.mean() > 0.8:
        return False
    shares = pd.DataFrame(mask[rows]).groupby(codes[rows]).mean().to_numpy()
    return bool(
        (shares.max(axis=1) == 1).all()
        and len(set(shares.argmax(axis=1))) >= max(2, 0.8 * mask.shape[1])
    )
