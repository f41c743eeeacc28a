"""Groups of rows and an order of classes: putting classes in order, and suggesting either."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset, described
from lalo.schema.classes import NUMBER, UNKNOWN, numbers_in, ranking
from lalo.schema.ids import numbered

SAMPLE_ROWS = 20_000
MIN_GROUPS = 10  # in fewer, rows share their candidates by chance
MAX_MEAN_GROUP = 30  # a value that more rows share is a category, not a picture or a recording
# Of the rows that repeat a value, so many have the candidates of the first, beyond chance.
SHARED_SETS = 0.8
MIN_ORDERED_CLASSES = 3
NEAR_Z = 3  # standard errors, by which classes that are listed together are nearer than by chance
MIN_NEARNESS = 0.1  # with many rows, even a trace of nearness would pass that test
THIN_END = 0.1  # of all listings: so little at either end of a scale is too noisy to judge


def in_order(data: Dataset, order: bool | Sequence[str]) -> Dataset:
    """The data with its classes from lowest to highest, if there is an ``order``."""
    if not order:
        return data
    data = arranged(data, ranking(data.classes, order))
    return described(data, replace(data.schema, ordered=True))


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


def may_be_ordered(data: Dataset) -> bool:
    """Whether the classes are numbers, and those listed together are near, all along the scale.

    Plain codes often number look-alike classes in a row. Those are near within each cluster, but
    not across the border between two.
    """
    numbers = numbers_in(data.classes)
    if data.ordered or numbers is None or len(numbers) < MIN_ORDERED_CLASSES:
        return False
    if not all(map(NUMBER.match, data.classes)):  # names such as class_7 are only numbered
        return False
    listed = data.candidates[:SAMPLE_ROWS, np.argsort(numbers)]
    listed = listed[:, listed.any(axis=0)].astype(np.float32)
    pairs, sizes = listed.T @ listed, listed.sum(axis=0)
    low, high = np.triu_indices(len(sizes), 1)
    gaps, together, by_chance = high - low, pairs[low, high], sizes[low] * sizes[high]

    def nearness(among: NDArray) -> float:
        """Of these pairs of classes: 0 as by chance, and 1 if only neighbours go together."""
        if not together[among].any() or gaps[among].max() == 1:
            return 0.0
        usual = np.average(gaps[among], weights=by_chance[among])
        return (usual - np.average(gaps[among], weights=together[among])) / (usual - 1)

    if (overall := nearness(gaps > 0)) < MIN_NEARNESS:
        return False
    usual, spread = np.average(gaps, weights=by_chance), np.cov(gaps, aweights=by_chance, ddof=0)
    error = np.sqrt(spread / (listed.sum(axis=1) > 1).sum()) / (usual - 1)
    below = sizes.cumsum() / sizes.sum()
    borders = np.flatnonzero((below > THIN_END) & (below < 1 - THIN_END))
    return bool(overall >= NEAR_Z * error) and all(
        nearness((low <= border) & (border < high)) >= overall / 2 for border in borders
    )
