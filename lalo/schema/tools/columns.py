"""An export's columns: their names, which people respell, and which of them are questions."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from lalo.formats.names import matching, plain
from lalo.formats.table import Table, texts
from lalo.schema.tools.records import choices_in

PREFIX = re.compile(r"^((?i:input|answer|output|assignment)[.:]|data\.|fields\.)(?=.)")
NOTE = re.compile(
    r"(.*_)?(notes?|comments?|feedback|remarks?|explanation|rationale|justification)(_?\d+)?"
)
MOST_NOTES_ALIKE = 2  # people who choose repeat each other; people who type seldom do
MANY_ANSWERS = 20  # more distinct words than this, hardly repeated, were not on a list


def letters(name: str) -> str:
    """The same for “WorkerId” and “worker id”. A leading underscore is CrowdFlower's mark."""
    return re.sub(r"(?<!^)[\W_]", "", name.lower())


def spelled(names: Collection[str], *own: str) -> str | None:
    """How the file spells the first of the tool's ``own`` names that it has."""
    spellings = {letters(name): name for name in names}
    found = (name if name in names else spellings.get(letters(name)) for name in own)
    return next(filter(None, found), None)


def cells_of(table: Table, own: str) -> pd.Series:
    """One of the tool's own columns. It is empty if the file lacks it."""
    name = spelled(table.columns, own)
    return table.text(name) if name else texts([""] * len(table))


def prefixed(names: Iterable[str], prefix: str) -> list[str]:
    return [name for name in names if name.lower().startswith(prefix.lower())]


def short_name(name: str) -> str:
    return PREFIX.sub("", name)


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """The name that the user means, with or without the tool's prefix."""
    spellings = {short_name(name): name for name in names} | {name: name for name in names}
    found = {spellings[spelling] for spelling in matching(wanted, spellings)}
    return found.pop() if len(found) == 1 else None


def is_choice(name: str, answers: pd.Series) -> bool:
    """Whether the answers, none of them empty, look chosen from a list and not typed."""
    distinct = answers.drop_duplicates()
    if len(distinct) < 2 or NOTE.fullmatch(plain(name)):
        return False
    if len(answers) >= MOST_NOTES_ALIKE * len(distinct):
        return True
    single = distinct[~distinct.str.startswith("[")]
    are_sentences = single.str.count(" ").median() >= 2
    return not (are_sentences or len(single) > MANY_ANSWERS)


def likely_questions(given: dict[str, pd.Series]) -> list[str]:
    """A note, or a question that always got the same answer, does not count beside a real one."""
    chosen = [name for name, answers in given.items() if is_choice(name, answers)]
    return chosen or [name for name in given if not NOTE.fullmatch(plain(name))] or list(given)


def split_columns(
    table: Table, names: list[str], item: str, known: Iterable[str] = ()
) -> tuple[list[str], list[str]]:
    """The possible questions and the user's data, where a tool writes both without a mark.

    Answers differ within an item. Where none do, as with one annotator, any column of repeated
    values may be the question, and stays among the data until it is chosen.
    """
    items, sure = cells_of(table, item), set(known)
    filled = {}
    for name in names:
        cells = table.text(name)
        filled[name] = cells[cells != ""]
        differs = cells.groupby(items).nunique().max() > 1
        if differs or any(choices_in(cell) for cell in filled[name].unique()[:MANY_ANSWERS]):
            sure.add(name)
    data = [name for name in names if name not in sure]
    asked = [name for name in names if name in sure]
    if any(is_choice(name, filled[name]) for name in asked):
        return asked, data
    firsts = {name: filled[name][~items.duplicated()] for name in data}
    repeated = [name for name in data if firsts[name].duplicated().any()]
    return asked + (repeated or ([] if asked else data)), data
