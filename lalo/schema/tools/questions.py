"""Which of an export's columns are questions, and which question the user means."""

import re
from collections.abc import Iterable

import pandas as pd

from lalo.errors import LaloError, Question
from lalo.formats.names import plain
from lalo.formats.table import Table
from lalo.options import how_to_set
from lalo.schema.tools.names import cells_of, find_name, short_name
from lalo.schema.tools.records import choices_in
from lalo.wording import Remarks, listing, quote

NOTE = re.compile(
    r"(.*_)?(notes?|comments?|feedback|remarks?|explanation|rationale|justification)(_?\d+)?"
)
MOST_NOTES_ALIKE = 2  # people who choose repeat each other; people who type seldom do
MANY_ANSWERS = 20  # more distinct words than this, hardly repeated, were not on a list
EXAMPLES = 3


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


def chosen_question(
    tool: str,
    given: dict[str, pd.Series],
    titles: dict[str, str],
    doubt: str,
    wanted: str | None,
    remarks: Remarks,
) -> str:
    """``given`` holds each question's answers, without the empty ones."""
    names = [name for name, answers in given.items() if len(answers)]
    if not names:
        raise LaloError(
            f"This {tool} export holds no answer that chooses a class. Drawings, spans and "
            "rankings cannot be read. Export a project with a multiple-choice question."
        )
    if wanted and (found := find_name(wanted, names)):
        return found
    offered = [name for name in names if is_choice(name, given[name])]
    offered = offered or [name for name in names if not NOTE.fullmatch(plain(name))] or names
    if len(offered) == 1 and not wanted and not doubt:
        if others := [short_name(name) for name in names if name not in offered]:
            remarks.note(f"Not read as questions, being free text or all alike: {listing(others)}.")
        return offered[0]
    choices = {}
    for name in offered:
        examples = listing(given[name].value_counts().index, EXAMPLES)
        key = short_name(name) if find_name(short_name(name), names) == name else name
        choices[key] = f"{quote(titles[name])}: {examples}" if titles.get(name) else examples
    problem = (
        f"This {tool} export has no answers to a question {quote(wanted)}."
        if wanted
        else doubt or f"This {tool} export holds several questions."
    )
    wordings = [f" {quote(n)} asks {quote(titles[n])}." for n in offered[:12] if titles.get(n)]
    raise Question(
        f"{problem} Set {how_to_set('votes_label')} to one of {listing(choices, 12)}."
        + "".join(wordings),
        f"{doubt} Which question do you want labels for?".lstrip(),
        "votes_label",
        choices,
    )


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
