"""The columns that could hold a table's candidates, likeliest first.

A name alone is never enough against another column's content, and equal claims are a question.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

import numpy as np
import pandas as pd

from lalo.errors import Question
from lalo.formats.names import plain, suggests
from lalo.formats.numbers import as_floats, looks_numeric
from lalo.formats.table import Table
from lalo.formats.vectors import looks_like_vectors
from lalo.schema.class_columns import amounts, class_names, is_marks, marked, stem, vote_counts
from lalo.schema.kinds import detect_kind
from lalo.schema.label_lists import guess_lists, may_be_a_list
from lalo.schema.lines import preview
from lalo.schema.schema import Why
from lalo.wording import listing


@dataclass(frozen=True)
class Offer:
    names: list[str]
    why: Why
    role: str = "candidates"
    warning: str = ""


def find_candidates(
    table: Table, free: list[str], known: set[str], by_content: bool
) -> Offer | None:
    """The best offer among the ``free`` columns. ``known`` holds the true labels, in lower case."""
    return next((offer for offer in _offers(table, free, known, by_content) if offer.names), None)


def _offers(table: Table, free: list[str], known: set[str], by_content: bool) -> Iterator[Offer]:
    texts = [name for name in free if not table.is_matrix(name)]
    lists = [name for name in texts if _holds_lists(table, name)]

    def hinted(names: list[str], *meanings: str) -> list[str]:
        return [name for name in names if suggests(name, *meanings)]

    named = hinted(lists, "candidates") or hinted(free, "candidates")
    first = _one(table, [name for name in named if plain(name) == "candidates"] or named, Why.NAME)
    if first.names and not set(first.names) & set(lists):
        yield Offer(_spilled(table, first.names[0], texts), Why.SPILLED_LIST)
    yield first
    guesses = _guess_columns(table, hinted(texts, "guess"))
    voters = _sharing_labels(table, hinted(texts, "annotator"))
    # Beside label_1 and label_2, annotator_1 and annotator_2 say who answered.
    if len(voters) != len(_sharing_labels(table, guesses)) or _share_any(table, voters, guesses):
        yield _annotators(table, voters, texts)
    for group in _by_stem(texts, "count prefix", "class prefix"):
        if vote_counts(table, group) is not None:
            yield Offer(group, Why.CLASS_VOTES)
    if _sharing_labels(table, guesses):
        yield Offer(guesses, Why.GUESSES)
    marks = [name for name in texts if is_marks(table, name)]
    prefixed = _class_columns(table, _by_stem(marks, "class prefix"), known, by_name=True)
    if prefixed and suggests(stem(prefixed[0]), "candidates"):
        yield Offer(prefixed, Why.CLASS_MARKS)
    labels = [name for name in hinted(lists, "maybe candidates", "label") if plain(name) != "tags"]
    yield _one(table, labels, Why.NAMED_LISTS)
    yield Offer(prefixed, Why.CLASS_MARKS)
    if guesses and stem(guesses[0]) not in ("option", "choice"):
        yield Offer(guesses, Why.GUESSES)
    if not by_content:
        return
    yield _one(table, lists, Why.LISTS)
    runs = [list(run) for is_run, run in groupby(table.columns, set(marks).__contains__) if is_run]
    adjacent = _class_columns(table, runs, known, by_name=False)
    yield Offer(
        adjacent,
        Why.CLASS_MARKS,
        warning=f"The 0/1 columns {listing(adjacent)} were taken as one column per class. If some "
        "are features, correct their roles.",
    )
    voters = _unnamed_voters(table, [n for n in texts if not suggests(n, "label")], known)
    yield Offer(
        voters,
        Why.SHARED_LABELS,
        "annotator",
        f"The columns {listing(voters)} hold the same labels, so each was taken as one "
        "annotator's answers. If they are features, correct their roles.",
    )
    yield Offer((hinted(texts, "maybe candidates") or hinted(texts, "label"))[:1], Why.NAME)
    by_truth = [name for name in texts if name.casefold() in known]
    for group in [*_by_stem(texts, "share prefix"), by_truth]:
        suits = not known or known.intersection(map(str.casefold, class_names(group or [""])))
        if len(group) > 1 and suits and amounts(table, group) is not None:
            yield Offer(group, Why.CLASS_VOTES)


def _share_any(table: Table, first: list[str], second: list[str]) -> bool:
    words = [
        {label for name in names for label in _labels(table, name)} for names in (first, second)
    ]
    return not words[0].isdisjoint(words[1])


def _annotators(table: Table, named: list[str], texts: list[str]) -> Offer:
    """Beside “expert 1” and “expert 2”, “beginner 1” is one too if it holds the same words."""
    words = {label for name in named for label in _labels(table, name)}
    further = [
        name
        for name in texts
        if named
        and name not in named
        and re.fullmatch(r"[^\W\d]{3,}_?\d+", plain(name))
        and not suggests(name, "guess")
        and not is_marks(table, name)
        and detect_kind(table.columns[name]) == "category"
        and words.issuperset(_labels(table, name))
    ]
    warning = (
        f"{listing(further)} holds the same labels as the annotators' columns, and was taken as "
        "one of them. If it is not, correct its role."
    )
    return Offer(named + further, Why.NAME, "annotator", warning if further else "")


def _one(table: Table, names: list[str], why: Why) -> Offer:
    if len(names) > 1:
        raise Question(
            f"The candidates could be in {listing(names)}. Give one of them the role "
            "“candidates” (--candidates COLUMN).",
            "Which column holds the candidates?",
            "candidates",
            {name: preview(table, name) for name in names},
        )
    return Offer(names, why)


def _spilled(table: Table, name: str, texts: list[str]) -> list[str]:
    """A column and the unnamed ones after it, as a spreadsheet saves unquoted lists."""
    after = list(table.columns)[list(table.columns).index(name) + 1 :]
    unnamed = takewhile(lambda n: n in texts and re.fullmatch(r"column_\d+", n), after)
    family = [name, *unnamed]
    return family if len(family) > 1 and _sharing_labels(table, family) == family else []


def _by_stem(names: list[str], *meanings: str) -> list[list[str]]:
    stems = {name: stem(name) for name in names}
    hints = [first for first in dict.fromkeys(stems.values()) if suggests(first, *meanings)]
    groups = ([name for name in names if stems[name] == first] for first in hints)
    return [group for group in groups if len(group) > 1]


def _holds_lists(table: Table, name: str) -> bool:
    """Several short names to a cell, drawn again and again from one vocabulary."""
    cells = table.columns[name]
    if cells.dtype.kind in "iuf" or as_floats(cells) is not None:
        return False
    if not any(map(may_be_a_list, cells.unique().tolist())):  # spares wide files the rest
        return False
    cells = cells[cells != ""]
    hinted = suggests(name, "candidates", "maybe candidates", "label")
    if not hinted and (looks_numeric(cells).mean() > 0.5 or looks_like_vectors(cells)):
        return False
    lists, mark = guess_lists(cells.tolist())
    several = [labels for labels in lists if len(labels) > 1]
    if hinted or not several:
        return bool(several)
    labels = [label for found in lists for label in found]
    short = np.mean([label.count(" ") for label in labels]) < 2.5
    recurring = len(set(labels)) <= 0.6 * len(labels)
    first, later = {s[0] for s in lists if s}, {label for s in several for label in s[1:]}
    return bool(
        short and recurring and (mark in "|" or first & later) and len(several) > len(lists) / 20
    )


def _labels(table: Table, name: str) -> list[str]:
    cells = Counter(filter(None, table.text(name).tolist()))
    lists, _ = guess_lists([cell.removesuffix(".0") for cell in cells], "|;")
    return [
        label.casefold()
        for labels, times in zip(lists, cells.values(), strict=True)
        for label in labels * times
    ]


def _sharing_labels(table: Table, names: list[str], least: float = 0.2) -> list[str]:
    """These columns, without those whose answers hardly occur in the others. At least two."""
    labels = {name: _labels(table, name) for name in names}
    columns_with = Counter(label for own in labels.values() for label in set(own))
    kept = [
        name
        for name, own in labels.items()
        if len(own) < 10 or np.mean([columns_with[label] > 1 for label in own]) >= least
    ]
    return kept if len(kept) > 1 else []


def _unnamed_voters(table: Table, names: list[str], known: set[str]) -> list[str]:
    """Columns such as alice, bob and carol, which hold the same words as any truth does."""
    words = [
        name
        for name in names
        if len(own := _labels(table, name)) >= 10
        and detect_kind(table.columns[name]) == "category"
        and (not known or np.mean([label in known for label in own]) > 0.8)
    ]
    return _sharing_labels(table, words, least=0.8)


def _guess_columns(table: Table, names: list[str]) -> list[str]:
    stems = [re.sub(r"_?\d+$|_[a-e]$", "", plain(name)) for name in names]
    family = [name for name, own in zip(names, stems, strict=True) if own == stems[0]]
    if len(family) < 2 or all(is_marks(table, name) for name in family):
        return []
    return [] if is_fractional(pd.concat([table.text(name) for name in family])) else family


def is_fractional(cells: pd.Series) -> bool:
    """Whether these are measurements, and so not labels."""
    return bool(cells.str.fullmatch(r"-?\d*\.\d*[1-9]\d*").mean() > 0.5)


def _class_columns(
    table: Table, groups: list[list[str]], known: set[str], by_name: bool
) -> list[str]:
    """The largest group of 0/1 columns that marks nearly every row, and suits any truth."""
    for group in sorted((group for group in groups if len(group) > 1), key=len, reverse=True):
        classes = {name.casefold() for name in class_names(group)}
        sizes = sum(marked(table, name).astype(int) for name in group)
        covers = np.mean(sizes > 0) >= (0.5 if by_name else 0.9)
        telling = by_name and stem(group[0]) != "is"
        if covers and (len(known & classes) > 1 or telling or not known):
            return group
    return []
