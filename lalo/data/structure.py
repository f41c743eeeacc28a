"""Putting the classes in order, and finding a column that may name groups of rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.schema.classes import UNKNOWN, ranking
from lalo.schema.ids import numbered

SAMPLE_ROWS = 20_000
MIN_GROUPS = 10  # in fewer, rows share their candidates by chance
MAX_MEAN_GROUP = 30  # a value that more rows share is a category, not a picture or a recording
# Of the rows that repeat a value, so many have the candidates of the first, beyond chance.
SHARED_SETS = 0.8


def in_order(data: Dataset, order: bool | Sequence[str]) -> Dataset:
    """The data with its classes from lowest to highest, if there is an ``order``."""
    if not order:
        return data
    ordered = replace(data, schema=replace(data.schema, ordered=True))
    return arranged(ordered, ranking(data.classes, order))


def arranged(data: Dataset, old: NDArray) -> Dataset:
    """The data with the classes that were at the positions ``old``."""
    new = np.append(np.argsort(old), UNKNOWN)
    return replace(
        data,
        classes=data.classes[old],
        candidates=np.ascontiguousarray(data.candidates[:, old]),
        truth=None if data.truth is None else new[data.truth],
        votes=data.votes and replace(data.votes, classes=new[data.votes.classes]),
        holdout=data.holdout and (data.holdout[0], new[data.holdout[1]]),
    )


def likely_group(data: Dataset) -> str | None:
    """A column whose repeated values mark rows with the same several candidates."""
    if data.groups is not None:
        return None
    rows = np.flatnonzero(data.candidates.sum(axis=1) > 1)[:SAMPLE_ROWS]
    table = data.table.take(rows)
    sets = pd.factorize(np.array([row.tobytes() for row in data.candidates[rows]], object))[0]
    chance = ((np.bincount(sets) / max(len(sets), 1)) ** 2).sum()
    found = {}
    for column in data.schema.columns:
        if column.role not in ("feature", "ignored") or column.name not in table.plain_names():
            continue
        cells = table.columns[column.name]
        if cells.dtype.kind == "f" and (cells % 1 > 0).any():  # measurements name nothing
            continue
        groups = numbered(cells)
        repeats = pd.Series(groups).duplicated().to_numpy() & (groups >= 0)
        n_groups = len(np.unique(groups[repeats]))
        if n_groups >= MIN_GROUPS and repeats.sum() <= MAX_MEAN_GROUP * n_groups:
            firsts = pd.Series(sets).groupby(groups).transform("first").to_numpy()
            if (sets == firsts)[repeats].mean() >= chance + SHARED_SETS * (1 - chance):
                found[column.name] = repeats.sum()
    return max(found, key=found.__getitem__, default=None)
