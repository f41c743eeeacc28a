"""Columns that each hold one annotator's answers: they share their labels, and tend to agree."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from lalo.formats.table import Table
from lalo.schema.label_lists import guess_lists

MIN_ANSWERS = 10  # fewer say nothing about a column
SOME_SHARED, MOST_SHARED = 0.2, 0.8  # of a column's answers occur in another
REPEATING_SHARE = 0.25  # where more rows than this repeat a label, those are votes and no slips
# Annotators agree by this share of the way from chance to always, and by so many standard errors.
MIN_KAPPA, MIN_Z = 0.1, 2
NEGATION = re.compile(r"(?:(?:not|non|no)[ _-]+|[!~¬] *)(?=.)", re.I)


def labels_in(table: Table, name: str) -> Counter[str]:
    """How often a column names each label, for or against, in lower case."""
    cells = Counter(filter(None, table.text(name).tolist()))
    lists, _ = guess_lists([cell.removesuffix(".0") for cell in cells], "|;")
    found: Counter[str] = Counter()
    for labels, times in zip(lists, cells.values(), strict=True):
        found.update({_affirmed(label).casefold(): times for label in labels})
    return found


def _affirmed(label: str) -> str:
    return label[found.end() :] if (found := NEGATION.match(label)) else label


def share_among(labels: Counter[str], others: set[str]) -> float:
    return sum(labels[label] for label in others & labels.keys()) / max(labels.total(), 1)


def sharing_labels(table: Table, names: list[str]) -> list[str]:
    """These columns, without those whose answers hardly occur in the others. At least two."""
    labels = {name: labels_in(table, name) for name in names}
    columns_with = Counter(label for own in labels.values() for label in own)
    shared = {label for label, n in columns_with.items() if n > 1}
    kept = [
        name
        for name, own in labels.items()
        if own.total() < MIN_ANSWERS
        or share_among(own, shared) >= SOME_SHARED
        or (len(own) == 1 and own.total() < len(table))  # a rule names its class, or is silent
    ]
    return kept if len(kept) > 1 else []


def by_vocabulary(table: Table, names: list[str], known: set[str]) -> list[list[str]]:
    """Families of columns with the same labels, which are also the ``known`` ones, if any."""
    labels = {
        name: own
        for name in names
        if (own := labels_in(table, name)).total() >= MIN_ANSWERS
        and (not known or share_among(own, known) > MOST_SHARED)
    }
    if len(labels) < 2:
        return []
    counts = pd.DataFrame(list(labels.values())).fillna(0).to_numpy()
    shared = (counts / counts.sum(axis=1, keepdims=True)) @ (counts > 0).T
    n_families, family = connected_components(np.minimum(shared, shared.T) >= MOST_SHARED / 2)
    found = [[*np.array([*labels], dtype=object)[family == at]] for at in range(n_families)]
    return [names for names in found if len(names) > 1]


def _counts(cells: NDArray) -> NDArray:
    """Rows × answers: how many of a row's cells give each."""
    rows, columns = np.nonzero(cells != "")
    given = pd.Series(cells[rows, columns], dtype="str").str.casefold().str.removesuffix(".0")
    codes, answers = pd.factorize(given)
    counts = np.zeros((len(cells), len(answers)))
    np.add.at(counts, (rows, codes), 1)
    return counts


def _cells(table: Table, names: list[str]) -> NDArray:
    return np.array([table.text(name).tolist() for name in names], dtype=object).T


def kappa(counts: NDArray) -> float:
    """Fleiss's κ of rows × answers, or 0 where chance could explain it."""
    totals = counts.sum(axis=1)
    pairs, same = (totals * (totals - 1)).sum() / 2, (counts * (counts - 1)).sum() / 2
    chance = ((counts.sum(axis=0) / totals.sum()) ** 2).sum()
    beyond, room = same - pairs * chance, pairs * (1 - chance)
    is_clear = beyond > max(MIN_KAPPA * room, MIN_Z * (chance * room) ** 0.5)
    return float(beyond / room) if is_clear else 0


def agreement(cells: NDArray) -> float:
    return kappa(_counts(cells))


def agree(table: Table, names: list[str]) -> bool:
    return agreement(_cells(table, names)) > 0


def repeat(table: Table, names: list[str]) -> bool:
    """Whether rows often have one label in several of these columns, as guesses never would."""
    return bool((_counts(_cells(table, names)) > 1).any(axis=1).mean() > REPEATING_SHARE)
