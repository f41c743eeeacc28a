"""Keep columns that give the answer away out of the features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.io.names import plain
from lalo.io.table import Table
from lalo.schema.class_columns import is_marks, marked
from lalo.schema.classes import Classes
from lalo.schema.report import Report
from lalo.wording import listing, quote

MIN_ROWS = 12


def drop_leaks(
    table: Table, mask: NDArray, classes: Classes, truth: NDArray | None, report: Report
) -> None:
    """Change the role of such columns in ``report``, unless the user chose it."""
    rows = np.arange(len(table))[:: max(1, len(table) // 5000)]
    table, mask = table.take(rows), mask[rows]
    open_columns = [
        column
        for column in report.columns
        if column.role == "feature" and not column.reason and not table.is_matrix(column.name)
    ]
    one_hot = _one_hot_truth(table, [column.name for column in open_columns], mask, classes)
    if one_hot:
        report.warnings.append(
            f"The columns {listing(one_hot, 4)} were left out of the features: they mark one of "
            "each row's candidates, as a true label would."
        )
    for column in open_columns:
        if column.name in one_hot:
            column.role, column.reason = "ignored", "it marks a class, as a true label would"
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


def _one_hot_truth(table: Table, names: list[str], mask: NDArray, classes: Classes) -> list[str]:
    """0/1 columns that are named after classes, and mark one candidate to a row."""
    known = {plain(name): at for at, name in enumerate(classes.names[: mask.shape[1]])}
    families: dict[str, dict[str, int]] = {}
    for name in names:
        words = plain(name).split("_")
        cut = next((n for n in range(len(words)) if "_".join(words[n:]) in known), None)
        if cut is not None and is_marks(table, name):
            families.setdefault("_".join(words[:cut]), {})[name] = known["_".join(words[cut:])]
    found: list[str] = []
    for family in families.values():
        marks = np.column_stack([marked(table, name) for name in family])
        alone = len(family) > 1 and marks.sum(axis=1).max() == 1
        if alone and mask[:, list(family.values())][marks].mean() >= 0.7:
            found += family
    return found


def _names_a_candidate(codes: NDArray, values: list[str], mask: NDArray, classes: Classes) -> bool:
    spelling, folded = pd.factorize(pd.Index(classes.names[: mask.shape[1]]).str.casefold())
    mask = pd.DataFrame(mask.T).groupby(spelling).any().to_numpy().T  # Cat and cat count as one
    known = {name: at for at, name in enumerate(folded)}
    named = np.array([known.get(classes.twin(v).casefold(), -1) for v in values] + [-1])[codes]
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
