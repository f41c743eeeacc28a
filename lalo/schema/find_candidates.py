"""The columns that could hold a table's candidates, likeliest first.

A name alone is never enough against another column's content, and equal claims are a question.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, takewhile

import numpy as np
import pandas as pd

from lalo.formats.names import hinted, plain, suggests
from lalo.formats.parsing import as_floats, is_fractional, looks_like_vectors, looks_numeric
from lalo.formats.table import Table
from lalo.messages import LaloError, Question, listing
from lalo.options import ask, how_to_set
from lalo.schema import class_columns, voters
from lalo.schema.class_columns import class_names, is_marks, stem
from lalo.schema.kinds import detect_kind
from lalo.schema.label_lists import LIST_SIGN, guess_lists
from lalo.schema.lines import preview
from lalo.schema.schema import Why

MIN_ROWS_FOR_CONSTANT = 5  # fewer rows have the same labels by chance
MAX_RATINGS = 11  # a scale from 0 to 10


@dataclass(frozen=True)
class Offer:
    names: list[str]
    why: Why
    role: str = "candidates"


def find_candidates(
    table: Table, free: list[str], known: set[str], by_content: bool
) -> Offer | None:
    """The best offer among the ``free`` columns. ``known`` holds the true labels, in lower case."""
    texts = [name for name in free if not table.is_matrix(name)]
    lists = [name for name in texts if _holds_lists(table, name)]
    offers = _by_name(table, free, texts, lists, known)
    if by_content:
        offers = chain(offers, _by_content(table, texts, lists, known))
    return next((offer for offer in offers if offer.names), None)


def _by_name(
    table: Table, free: list[str], texts: list[str], lists: list[str], known: set[str]
) -> Iterator[Offer]:
    named = hinted(lists, "candidates") or hinted(free, "candidates")
    first = _one(table, [name for name in named if plain(name) == "candidates"] or named, Why.NAME)
    if first.names and not set(first.names) & set(lists):
        yield Offer(_spilled(table, first.names[0], texts), Why.SPILLED_LIST)
    yield first

    guesses = _guess_columns(table, hinted(texts, "guess"))
    alike = voters.sharing_labels(table, guesses)
    people = [name for name in hinted(texts, "annotator") if not suggests(name, "summary")]
    people = voters.sharing_labels(table, people)
    # Beside label_1 and label_2, annotator_1 and annotator_2 say who answered.
    if len(people) != len(alike) or _words(table, people) & _words(table, guesses):
        yield _annotators(table, people, texts)
    families = _by_stem(texts, "count prefix", "class prefix")
    counted = [names for names in families if class_columns.vote_counts(table, names) is not None]
    is_counted = any(set(alike) & set(names) for names in counted)
    if alike and not is_counted and _are_votes(table, alike):  # these say more than their tallies
        yield Offer(alike, Why.SHARED_LABELS, "annotator")
    yield from (Offer(names, Why.CLASS_VOTES) for names in counted)
    if alike:
        yield Offer(guesses, Why.GUESSES)

    families = _by_stem(texts, "class prefix")
    marks = [[name for name in names if is_marks(table, name)] for names in families]
    prefixed = _class_columns(table, marks, known, by_name=True)
    if prefixed and suggests(stem(prefixed[0]), "candidates"):
        yield Offer(prefixed, Why.CLASS_MARKS)
    labels = [name for name in hinted(lists, "maybe candidates", "label") if plain(name) != "tags"]
    yield _one(table, labels, Why.NAMED_LISTS)
    yield Offer(prefixed, Why.CLASS_MARKS)
    if guesses and stem(guesses[0]) not in ("option", "choice"):
        yield Offer(guesses, Why.GUESSES)


def _by_content(
    table: Table, texts: list[str], lists: list[str], known: set[str]
) -> Iterator[Offer]:
    unnamed = [name for name in texts if not suggests(name, "label", "summary", "people")]
    unnamed = [name for name in unnamed if not _is_constant(table, name)]
    families = voters.by_vocabulary(table, unnamed, known)
    kinds = [{detect_kind(table.columns[name]) for name in names[:2]} for names in families]
    worded = [names for names, kind in zip(families, kinds, strict=True) if kind == {"category"}]
    # A list of people says who answered, and an annotator's own lists are only some answers.
    others = [name for name in lists if not suggests(name, "person", "people")]
    if not (others or lists) or not any(set(others) <= set(names) for names in worded):
        yield _one(table, others or [n for n in lists if not suggests(n, "person")], Why.LISTS)

    marks = {name for name in texts if is_marks(table, name)}
    runs = [list(run) for is_run, run in groupby(table.columns, marks.__contains__) if is_run]
    adjacent = _class_columns(table, runs, known, by_name=False)
    # Any of them could be a feature, unless a shared prefix or the truth shows them to be classes.
    if adjacent and not known and class_names(adjacent) == adjacent:
        raise _which_candidates(table, [adjacent])
    yield Offer(adjacent, Why.CLASS_MARKS)
    yield _unnamed_annotators(table, worded)
    yield _one(table, others, Why.LISTS)

    single = hinted(texts, "maybe candidates") or hinted(texts, "label")
    single = [name for name in single if not _is_constant(table, name)][:1]
    tallies = class_columns.adding_up(table, [name for name in texts if name not in single])
    if single and tallies and class_columns.is_summary(table, single[0], tallies):
        raise _which_candidates(table, [tallies, single])
    yield Offer(single, Why.NAME)
    by_truth = [name for name in texts if name.casefold() in known]
    for group in [*_by_stem(texts, "share prefix"), by_truth]:
        suits = not known or known.intersection(map(str.casefold, class_names(group or [""])))
        if len(group) > 1 and suits and class_columns.amounts(table, group) is not None:
            yield Offer(group, Why.CLASS_VOTES)
    if tallies:  # or the parts of a whole, which are features
        raise _which_candidates(table, [tallies])
    yield _unnamed_annotators(table, [names for names in families if _are_ratings(table, names)])
    if worded:
        raise LaloError(
            f"The columns {listing(worded[0], 3)} hold the same labels, but agree no more often "
            "than chance, so they seem to be about different items. If each row is an annotator, "
            f"set {how_to_set('annotators_in_rows')}. Otherwise write one answer to a line, with "
            "columns for the item, the annotator and the label."
        )


def _words(table: Table, names: list[str]) -> set[str]:
    return {label for name in names for label in voters.labels_in(table, name)}


def _is_constant(table: Table, name: str) -> bool:
    return len(table) >= MIN_ROWS_FOR_CONSTANT and len(table.columns[name].unique()) == 1


def _are_votes(table: Table, guesses: list[str]) -> bool:
    """Unlike guesses, votes repeat within a row. So do the 0 or −1 that fill columns up."""
    is_padded = _words(table, guesses[1:]) - _words(table, guesses[:1])
    return not is_padded & {"0", "-1"} and voters.repeat(table, guesses)


def _are_ratings(table: Table, names: list[str]) -> bool:
    words = _words(table, names)
    return 2 < len(words) <= MAX_RATINGS and all(word.lstrip("-").isdigit() for word in words)


def _annotators(table: Table, named: list[str], texts: list[str]) -> Offer:
    """Beside “expert 1” and “expert 2”, “beginner 1” is one too if it holds the same words."""
    words = _words(table, named)
    further = [
        name
        for name in texts
        if named
        and name not in named
        and re.fullmatch(r"[^\W\d]{3,}_?\d+", plain(name))
        and not suggests(name, "guess")
        and not is_marks(table, name)
        and detect_kind(table.columns[name]) == "category"
        and words >= _words(table, [name])
    ]
    return Offer(named + further, Why.NAME, "annotator")


def _unnamed_annotators(table: Table, families: list[list[str]]) -> Offer:
    """Columns such as alice, bob and carol. Each family of them answers another question."""
    agreeing = [names for names in families if voters.agree(table, names)]
    if agreeing and len(families) > 1:
        first, second = (listing(names, 3) for names in families[:2])
        doubt = f"The columns {first} answer another question than {second}."
        choices = {",".join(names): preview(table, names[0]) for names in agreeing}
        raise ask("annotators", "Which columns hold the annotators' labels?", choices, doubt)
    return Offer(agreeing[0] if agreeing else [], Why.SHARED_LABELS, "annotator")


def _one(table: Table, names: list[str], why: Why) -> Offer:
    if len(names) > 1:
        raise _which_candidates(table, [[name] for name in names])
    return Offer(names, why)


def _which_candidates(table: Table, readings: list[list[str]]) -> Question:
    """A reading of several columns takes each for a class."""
    choices = {
        ",".join(names): "a column for each class" if names[1:] else preview(table, names[0])
        for names in readings
    }
    return Question(
        f"The candidates could be in {' or in '.join(map(listing, readings))}. Give the right "
        "columns the role “candidates” (--candidates A,B,C or FIRST..LAST).",
        "Which columns hold the candidates?",
        "candidates",
        choices,
    )


def _spilled(table: Table, name: str, texts: list[str]) -> list[str]:
    """A column and the unnamed ones after it, as a spreadsheet saves unquoted lists."""
    after = list(table.columns)[list(table.columns).index(name) + 1 :]
    unnamed = takewhile(lambda n: n in texts and re.fullmatch(r"column_\d+", n), after)
    family = [name, *unnamed]
    return family if len(family) > 1 and voters.sharing_labels(table, family) == family else []


def _by_stem(names: list[str], *meanings: str) -> list[list[str]]:
    stems = {name: stem(name) for name in names}
    hints = [first for first in dict.fromkeys(stems.values()) if suggests(first, *meanings)]
    groups = ([name for name in names if stems[name] == first] for first in hints)
    return [group for group in groups if len(group) > 1]


def _holds_lists(table: Table, name: str) -> bool:
    """Several short names to a cell, drawn again and again from one vocabulary."""
    cells = table.columns[name]
    if cells.dtype.kind in "iuf" or not any(map(LIST_SIGN.search, cells.unique().tolist())):
        return False
    if as_floats(cells) is not None or _is_constant(table, name):
        return False
    cells = cells[cells != ""]
    is_named = suggests(name, "candidates", "maybe candidates", "label")
    if not is_named and (looks_numeric(cells).mean() > 0.5 or looks_like_vectors(cells)):
        return False
    lists, mark = guess_lists(cells.tolist())
    several = [labels for labels in lists if len(labels) > 1]
    if is_named or not several:
        return bool(several)
    labels = [label for found in lists for label in found]
    short = np.mean([label.count(" ") for label in labels]) < 2.5
    recurring = len(set(labels)) <= 0.6 * len(labels)
    first, later = {s[0] for s in lists if s}, {label for s in several for label in s[1:]}
    recombine = mark in "|" or first & later
    return bool(short and recurring and recombine and len(several) > len(lists) / 20)


def _guess_columns(table: Table, names: list[str]) -> list[str]:
    stems = [re.sub(r"_?\d+$|_[a-e]$", "", plain(name)) for name in names]
    family = [name for name, own in zip(names, stems, strict=True) if own == stems[0]]
    if len(family) < 2 or all(is_marks(table, name) for name in family):
        return []
    return [] if is_fractional(pd.concat([table.text(name) for name in family])) else family


def _class_columns(
    table: Table, groups: list[list[str]], known: set[str], by_name: bool
) -> list[str]:
    """The largest group of 0/1 columns that marks nearly every row, and suits any truth."""
    for group in sorted((group for group in groups if len(group) > 1), key=len, reverse=True):
        classes = {name.casefold() for name in class_names(group)}
        sizes = sum(class_columns.marked(table, name).astype(int) for name in group)
        covers = np.mean(sizes > 0) >= (0.5 if by_name else 0.9)
        telling = by_name and stem(group[0]) != "is"
        if covers and (len(known & classes) > 1 or telling or not known):
            return group
    return []
