"""Keep columns that give the answer away out of the features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.names import plain
from lalo.formats.table import Table
from lalo.messages import listing, quote
from lalo.schema.candidates import Candidates
from lalo.schema.class_columns import is_marks, marked
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.schema import Why

SAMPLE_ROWS = 5_000  # enough to see a leak, and quick on any file
MIN_ROWS = 12  # fewer rows agree by chance
VALUES_PER_CLASS = 2  # a copy of the truth has a value for each class, and perhaps some misspelt
MOSTLY_CLASSES = 0.8  # a column of labels names a class in at least this share of its cells
# A truth is sometimes outside the candidates, so these shares of hits are already suspect. Names
# of classes are rarely a feature's values; numbers and 0/1 columns need more.
LISTED_NAMES = 0.6
LISTED_NUMBERS = 0.7
BEYOND_CHANCE = 0.55  # of the way from the hits that chance gives to all hits
MAX_CHANCE = 0.95  # where nearly every class is listed, hits prove nothing
RECODED = 0.99  # one-to-one with the truth, but for a few typing errors


def drop_leaks(table: Table, roles: Draft, candidates: Candidates, truth: NDArray | None) -> None:
    """Ignore such columns, unless the user chose their role."""
    rows = np.arange(len(table))[:: max(1, len(table) // SAMPLE_ROWS)]
    table, mask, classes = table.take(rows), candidates.mask[rows], candidates.classes
    suspects = [
        name
        for name in roles.named("feature")
        if roles.columns[name].why is Why.DEFAULT and not table.is_matrix(name)
    ]
    if one_hot := _one_hot_truth(table, suspects, mask, classes):
        roles.give(one_hot, "ignored", Why.MARKS_A_CLASS)
        roles.remarks.warn(
            f"The columns {listing(one_hot, 4)} were left out of the features: they mark one of "
            "each row's candidates, as a true label would."
        )
    for name in (name for name in suspects if name not in one_hot):
        cells = table.text(name)
        codes, values = pd.factorize(cells.mask(cells == ""))
        if not 1 < len(values) <= VALUES_PER_CLASS * len(classes.names):
            continue
        if _names_a_candidate(codes, values.tolist(), mask, classes):
            why = Why.NAMES_A_CANDIDATE
        elif truth is not None and _recodes(codes, truth[rows]):
            why = Why.RECODED_TRUTH
        else:
            continue
        if len(roles.named("feature")) > 1 or candidates.votes is not None:
            roles.give([name], "ignored", why)
            roles.remarks.warn(
                f"Column {quote(name)} was left out of the features: {why.words}. To score "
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
        # Blank pixels named pixel_0 and pixel_7 are no truth, though one may light up in a row.
        telling = marks.sum() >= min(MIN_ROWS, len(table) / 2)
        if alone and telling and mask[:, list(family.values())][marks].mean() >= LISTED_NUMBERS:
            found += family
    return found


def _names_a_candidate(codes: NDArray, values: list[str], mask: NDArray, classes: Classes) -> bool:
    known = {name: at for at, name in enumerate(classes.names[: mask.shape[1]])}
    named = np.array([known.get(classes.lookalike(value), -1) for value in values] + [-1])[codes]
    rows = np.flatnonzero((named >= 0) & mask.any(axis=1))
    if not rows.size or (named >= 0).sum() < MOSTLY_CLASSES * (codes >= 0).sum():
        return False
    listed = mask[rows, named[rows]].mean()
    if not all(value.lstrip("-").replace(".", "").isdigit() for value in values):
        return bool(listed >= LISTED_NAMES)
    # Small whole numbers match numbered classes by accident, so they must beat chance clearly.
    chance = mask.mean(axis=0)[named[rows]].mean()
    return bool(
        len(rows) >= MIN_ROWS
        and chance < MAX_CHANCE
        and listed - chance >= BEYOND_CHANCE * (1 - chance)
        and listed >= LISTED_NUMBERS
    )


def _recodes(codes: NDArray, truth: NDArray) -> bool:
    both = (codes >= 0) & (truth >= 0)
    pairs = pd.crosstab(codes[both], truth[both]).to_numpy()
    if both.sum() < max(MIN_ROWS, 2 * len(pairs)) or min(pairs.shape) < 2:
        return False
    return bool(min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum()) >= RECODED * both.sum())
