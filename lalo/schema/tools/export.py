"""What an adapter found in a file, and the steps from there to ``Answers``."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lalo.errors import LaloError, Question
from lalo.formats.names import matching, plain, suggests
from lalo.formats.table import Answers, Table
from lalo.options import ReadOptions, how_to_set
from lalo.schema.tools.records import Columns, Records, choices_in, mapped, plain_answer
from lalo.wording import Remarks, listing, quote

PREFIX = re.compile(r"^(Input\.|Answer\.|INPUT:|OUTPUT:|ASSIGNMENT:|data\.|fields\.)(?=.)")
NOTE = re.compile(
    r"(.*_)?(notes?|comments?|feedback|remarks?|explanation|rationale|justification)(_?\d+)?"
)
MOST_NOTES_ALIKE = 2  # people who choose repeat each other; people who type seldom do
MANY_ANSWERS = 20  # more distinct words than this, hardly repeated, were not on a list
EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Export:
    """One line for each piece of work. Columns and questions go by their names in the file.

    ``table`` holds ``item``, ``annotator`` and the user's ``data``. Its other columns are dropped
    unless an option names them. Where it lacks ``item``, equal data is the same item.
    ``reasons`` says why a line is left out, and is empty for the rest. ``golds`` names the column
    with a question's known answers, and ``titles`` holds a question's wording.
    """

    tool: str
    table: Table
    questions: dict[str, pd.Series]
    item: str
    annotator: str
    data: list[str]
    reasons: pd.Series | None = None
    golds: dict[str, str] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)


class Collector:
    """Builds an ``Export`` from nested records, one piece of work at a time."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.own, self.answers = Columns(), Columns()
        self.reasons: list[str] = []

    def add(self, own: dict[str, str], answers: dict[str, str], reason: str = "") -> None:
        self.own.add(self.records.number, own)
        self.answers.add(self.records.number, answers)
        self.reasons.append(reason)

    def export(self, tool: str, item: str, annotator: str) -> Export:
        table = self.own.table(self.records.unit)
        data = [name for name in table.columns if name not in (item, annotator)]
        reasons = pd.Series(self.reasons, dtype="str")
        return Export(tool, table, self.answers.series(), item, annotator, data, reasons)


def answers_from(export: Export, options: ReadOptions, remarks: Remarks) -> Answers:
    table = export.table
    reasons = pd.Series([""] * len(table)) if export.reasons is None else export.reasons
    counted = reasons == ""
    if not counted.any():
        raise LaloError(
            f"All the work in this {export.tool} export is left out, as "
            f"{listing(reasons.unique())}. Export it again with accepted work."
        )
    question, labels = _answers(export, counted, options, remarks)
    item, items = _items(export, options)
    annotator = _annotator(export, options)

    worked = table.text(annotator) != "" if annotator else False
    reasons = reasons.mask(counted & worked & (labels == ""), "empty")
    answered = counted & (labels != "")
    stands_in = ~answered.groupby(items, sort=False).transform("any") & ~items.duplicated()

    keys = [export.item] if export.item in table.columns and export.item != item else []
    gold = [export.golds[question]] if question in export.golds else []
    columns = {item: items}
    if annotator:
        columns[annotator] = table.text(annotator).where(answered, "")
    for name in [*keys, *export.data, *gold]:
        if name != question and name not in columns:
            columns[name] = table.columns[name]
    columns[question] = labels.where(answered, "")
    names = _short_names(columns, options)
    if gold and gold[0] not in _mentioned(options) and not suggests(names[gold[0]], "truth"):
        names[gold[0]] = _unused("gold", names.values())
    whole = Table({names[name]: cells for name, cells in columns.items()}, table.lines, table.unit)
    return Answers(
        whole.take(np.flatnonzero(answered | stands_in)),
        names[item],
        names[question],
        names[annotator] if annotator else None,
        tuple(names[key] for key in keys),
        export.tool,
        {str(word): int(n) for word, n in reasons[reasons != ""].value_counts().items()},
    )


def _answers(
    export: Export, counted: pd.Series, options: ReadOptions, remarks: Remarks
) -> tuple[str, pd.Series]:
    wanted = options.votes_label
    if wanted and not find_name(wanted, export.questions):
        column = find_name(wanted, export.table.columns)
        if column:
            return column, mapped(export.table.text(column), plain_answer)
    given = {name: cells[counted & (cells != "")] for name, cells in export.questions.items()}
    question = chosen_question(export.tool, given, export.titles, wanted, remarks)
    is_taken = question in (export.item, export.annotator)
    return f"{question} answer" if is_taken else question, export.questions[question]


def _column(table: Table, options: ReadOptions, option: str) -> str | None:
    wanted = getattr(options, option)
    name = find_name(wanted, table.columns) if wanted else None
    if wanted and name is None:
        raise LaloError(
            f"There is no column {quote(wanted)}. Set {how_to_set(option)} to one of "
            f"{listing(map(short_name, table.columns), 12)}."
        )
    return name


def _annotator(export: Export, options: ReadOptions) -> str | None:
    name = _column(export.table, options, "votes_annotator") or export.annotator
    return name if name in export.table.columns and (export.table.text(name) != "").any() else None


def _items(export: Export, options: ReadOptions) -> tuple[str, pd.Series]:
    table = export.table
    name = _column(table, options, "votes_id") or export.item
    if name in table.columns:
        items = table.text(name)
        if (items == "").any():
            raise LaloError(
                f"{quote(name)} is empty on {table.place((items == '').argmax())}, so that answer "
                f"belongs to no item. Fill it in, or set {how_to_set('votes_id')}."
            )
        return name, items
    if not export.data:
        raise LaloError(
            f"Nothing in this {export.tool} export says which item an answer is about. Export it "
            f"with its input columns, or set {how_to_set('votes_id')}."
        )
    data = pd.DataFrame({name: table.text(name) for name in export.data})
    groups = data.groupby(export.data, sort=False).ngroup() + 1
    for name in export.data:
        is_named = suggests(plain(name).rpartition("_")[2], "id", "id if unique")
        if is_named and data[name].nunique() == groups.max() and (data[name] != "").all():
            return name, data[name]
    # Not bare numbers, which a second file's ids could match by chance.
    return _unused("item", map(short_name, table.columns)), "item " + groups.astype("str")


def _mentioned(options: ReadOptions) -> Container[str | None]:
    return {*options.single_roles, *options.roles, *options.kinds}


def _short_names(names: Iterable[str], options: ReadOptions) -> dict[str, str]:
    """Names without the tool's prefix, unless that is taken or an option uses the long name."""
    found = {name: name for name in names}
    taken, mentioned = set(found), _mentioned(options)
    for name in found:
        short = short_name(name)
        if short not in taken and name not in mentioned:
            found[name] = short
            taken.add(short)
    return found


def _unused(name: str, names: Iterable[str]) -> str:
    taken = set(names)
    while name in taken:
        name += "_"
    return name


def short_name(name: str) -> str:
    return PREFIX.sub("", name)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that the user means, with or without the tool's prefix."""
    spellings = {short_name(name): name for name in names} | {name: name for name in names}
    if wanted in spellings:
        return spellings[wanted]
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


def chosen_question(
    tool: str,
    given: dict[str, pd.Series],
    titles: dict[str, str],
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
    if len(offered) == 1 and not wanted:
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
        else f"This {tool} export holds several questions."
    )
    raise Question(
        f"{problem} Set {how_to_set('votes_label')} to one of {listing(choices, 12)}.",
        "Which question do you want labels for?",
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
    items, sure = table.text(item), set(known)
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
