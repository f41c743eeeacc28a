"""What an adapter found in a file, and the steps from there to ``Answers``."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lalo.formats import limits
from lalo.formats.names import find_one, plain, suggests
from lalo.formats.table import Answers, Table
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.options import ReadOptions, ask, how_to_set
from lalo.schema.tools.columns import find_name, likely_questions, short_name, spelled
from lalo.schema.tools.records import Records, columns_of, mapped, plain_answer

# In the tasks that LALO writes: the row's id, what reviewers said, and the name of the question.
OUR_ID, OUR_DISAGREEMENT, OUR_QUESTION = "lalo_id", "disagreement", "label"
# Its configuration is XML, which has no place for control characters, so their signs stand in.
CONTROL_SIGNS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


@dataclass(frozen=True, eq=False)
class Export:
    """One line for each piece of work. Columns and questions go by their names in the file.

    ``table`` holds ``item``, ``annotator`` and the user's ``data``. Its other columns are dropped
    unless an option names them. Where it lacks ``item``, equal data is the same item.
    ``reasons`` says why a line is left out, and is empty for the rest. ``golds`` holds a question's
    known answers under their column's name, and ``titles`` its wording. With a ``doubt``, even an
    only question must be named by the user.
    """

    tool: str
    table: Table
    item: str
    annotator: str
    data: list[str]
    questions: dict[str, pd.Series]
    reasons: pd.Series | str = ""
    golds: dict[str, pd.Series] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    doubt: str = ""
    usual: str | None = None  # the question that is meant unless the user names another
    warning: str = ""


class Work(NamedTuple):
    """One line of an ``Export``."""

    cells: dict[str, str]
    answers: dict[str, str]
    reason: str = ""


def from_records(
    tool: str, records: Records, work_in: Callable[..., Iterable[Work]], item: str, annotator: str
) -> Export:
    """``work_in`` gets each record and its number. One that nobody answered still gives a line."""
    work: list[Work] = []
    numbers: list[int] = []
    for number, record in records.numbered:
        try:
            work += work_in(record, number)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise LaloError(
                f"The file starts like an export of {tool}, but {records.unit} {number} has "
                "another shape. Export it again, and leave it unedited."
            ) from error
        numbers += [number] * (len(work) - len(numbers))
        limits.check("rows", len(work))
    table = Table(columns_of([line.cells for line in work]), np.array(numbers), records.unit)
    data = [name for name in table.columns if name not in (item, annotator)]
    questions = columns_of([line.answers for line in work])
    reasons = pd.Series([line.reason for line in work])
    return Export(tool, table, item, annotator, data, questions, reasons)


def answers_from(export: Export, options: ReadOptions, remarks: Remarks) -> Answers:
    table = export.table
    if options.votes_id is None and (ours := find_name(OUR_ID, table.columns)):
        export = _as_our_tasks(export, ours)
        options = replace(options, votes_label=options.votes_label or OUR_QUESTION)
    reasons = pd.Series(export.reasons, range(len(table)), dtype="str")
    counted = reasons == ""
    if not counted.any():
        raise LaloError(
            f"All the work in this {export.tool} export is left out, as "
            f"{listing(reasons.unique())}. Export it again with accepted work."
        )
    if export.warning:
        remarks.warn(export.warning)
    wanted = options.votes_label or export.usual
    is_other = wanted and not find_name(wanted, export.questions)  # the user may name any column
    if wanted and is_other and (question := find_name(wanted, table.columns)):
        labels = mapped(table.text(question), plain_answer)
    else:
        question = _question(export, counted, wanted, remarks)
        labels = export.questions[question]
    own_item = spelled(table.columns, export.item)
    item, items = _items(export, _named(table, options.votes_id) or own_item)
    annotator = _named(table, options.votes_annotator) or _annotator(export)
    answered = counted & (labels != "")
    if question in (item, annotator):
        question += " answer"

    columns = {item: items}
    if annotator:
        columns[annotator] = table.text(annotator).where(answered, "")
        reasons = reasons.mask(counted & ~answered & (table.text(annotator) != ""), "empty")
    keys = [own_item] if own_item and own_item != item else []
    for name in (*keys, *export.data):
        if name != question:
            columns.setdefault(name, table.columns[name])
    mentioned = {*options.single_roles, *options.roles, *options.kinds}
    if (gold := export.golds.get(question)) is not None and (gold != "").any():
        name = str(gold.name)
        if name not in mentioned and not suggests(name, "truth"):
            name = _unused("gold", columns)
        columns[name] = gold.mask(gold.str.startswith('["'), "")  # several are no one truth
    columns[question] = labels.where(answered, "")

    names = _short_names(columns, mentioned)
    whole = Table({names[name]: cells for name, cells in columns.items()}, table.lines, table.unit)
    stands_in = ~answered.groupby(items, sort=False).transform("any") & ~items.duplicated()
    return Answers(
        whole.take(np.flatnonzero(answered | stands_in)),
        names[item],
        names[question],
        names[annotator] if annotator else None,
        tuple(names[key] for key in keys),
        export.tool,
        {str(word): int(n) for word, n in reasons[reasons != ""].value_counts().items()},
    )


def _as_our_tasks(export: Export, id_name: str) -> Export:
    """Tasks that LALO wrote come back by its own ids. What they showed describes no item."""
    kept = [name for name in export.data if short_name(name) == OUR_DISAGREEMENT]
    controls = {sign: code for code, sign in CONTROL_SIGNS.items()}
    questions = {name: cells.str.translate(controls) for name, cells in export.questions.items()}
    return replace(export, item=id_name, data=kept, questions=questions)


def _question(export: Export, counted: pd.Series, wanted: str | None, remarks: Remarks) -> str:
    """The question that the user named, or else the only real one."""
    given = {name: cells[counted & (cells != "")] for name, cells in export.questions.items()}
    given = {name: answers for name, answers in given.items() if len(answers)}
    if not given:
        raise LaloError(
            f"This {export.tool} export holds no answer that chooses a class. Drawings, spans and "
            "rankings cannot be read. Export a project with a multiple-choice question."
        )
    if wanted and (found := find_name(wanted, given)):
        return found
    offered = likely_questions(given)
    if len(offered) == 1 and not wanted and not export.doubt:
        if others := [short_name(name) for name in given if name not in offered]:
            remarks.note(f"Not read as questions, being free text or all alike: {listing(others)}.")
        return offered[0]
    choices = {}
    for name in offered:
        examples, title = listing(given[name].value_counts().index, 3), export.titles.get(name)
        key = short_name(name) if find_name(short_name(name), given) == name else name
        choices[key] = f"{quote(title)}: {examples}" if title else examples
    doubt = f"This {export.tool} export has no answers to {quote(wanted)}." if wanted else ""
    prompt = f"{export.doubt} Which question do you want labels for?".lstrip()
    raise ask("votes_label", prompt, choices, doubt)


def _named(table: Table, wanted: str | None) -> str | None:
    return wanted and (find_name(wanted, table.columns) or find_one(wanted, table.columns))


def _annotator(export: Export) -> str | None:
    """The tool's own column or, since published files often rename that, one named like it."""
    table, taken = export.table, {*export.data, *export.questions}
    renamed = [name for name in table.columns if name not in taken and suggests(name, "person")]
    name = spelled(table.columns, export.annotator, *renamed)
    return name if name and (table.text(name) != "").any() else None


def _items(export: Export, name: str | None) -> tuple[str, pd.Series]:
    table = export.table
    if name is not None:
        return name, table.filled(name, f"Fill in its item, or set {how_to_set('votes_id')}.")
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
    return _unused("item", table.columns), "item " + groups.astype("str")


def _short_names(names: Collection[str], mentioned: Collection[str]) -> dict[str, str]:
    """Names without the tool's prefix, unless that is taken or an option uses the long name."""
    found, taken = {}, set(names)
    for name in names:
        found[name] = name if short_name(name) in taken or name in mentioned else short_name(name)
        taken.add(found[name])
    return found


def _unused(name: str, names: Iterable[str]) -> str:
    taken = set(map(short_name, names))
    while name in taken:
        name += "_"
    return name
