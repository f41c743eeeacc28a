"""Which of an export's columns are questions, and which are notes or the user's data."""

import re
from collections.abc import Iterable

import pandas as pd

from lalo.formats.names import plain
from lalo.formats.table import Table
from lalo.schema.tools.names import cells_of
from lalo.schema.tools.records import choices_in

NOTE = re.compile(
    r"(.*_)?(notes?|comments?|feedback|remarks?|explanation|rationale|justification)(_?\d+)?"
)
MOST_NOTES_ALIKE = 2  # people who choose repeat each other; people who type seldom do
MANY_ANSWERS = 20  # more distinct words than this, hardly repeated, were not on a list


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
