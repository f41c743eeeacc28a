"""A project's ``Schema`` is applied to a further file by turning it into that file's options."""

import string
from contextlib import suppress
from dataclasses import replace

from lalo.formats.names import matching, suggests
from lalo.formats.table import Answers, Table
from lalo.messages import LaloError, Remarks
from lalo.options import NOT_GROUPED, ReadOptions
from lalo.schema.schema import Form, Schema
from lalo.schema.tools.export import OUR_ID, Export, answers_from

# These can also be part of a name, so a few new rows might not prove what the project's did.
DOUBTFUL_SEPARATORS = (",", "#")


def answers_like(schema: Schema, export: Export, options: ReadOptions, remarks: Remarks) -> Answers:
    """A tool's answers, with the question and the items' column that the project took."""
    known, answers = schema.vote_table, None
    if known is not None and known.tool is not None and options.votes_label is None:
        with suppress(LaloError):  # another export may ask other questions
            answers = answers_from(export, replace(options, votes_label=known.label), remarks)
    answers = answers or answers_from(export, options, remarks)
    table = answers.table
    if answers.item == OUR_ID:
        # The tool numbers its users, and those numbers must not pass for a crowd's own.
        if answers.annotator is not None and (known is None or known.tool != answers.tool):
            who = table.text(answers.annotator)
            named = who.mask(who.str.isdigit(), f"{answers.tool} " + who)
            return replace(answers, table=table.with_columns({answers.annotator: named}))
    elif known is not None and options.votes_id is None and known.id in table.plain_names():
        return replace(answers, item=known.id)
    return answers


def with_answer_columns(schema: Schema, table: Table, options: ReadOptions) -> ReadOptions:
    """A table with the columns of the project's own list of answers is another such list."""

    def has_any(*roles: str) -> bool:
        return any(matching(name, table.columns) for role in roles for name in schema.named(role))

    if options.votes_id or options.votes_label or options.votes_annotator:
        return options
    by_line = replace(options, votes_id=NOT_GROUPED)
    if schema.generated is not None:
        return by_line
    if (known := schema.vote_table) is None:
        if schema.form is None or not schema.form.has_votes:
            others = set(table.columns) - {column.name for column in schema.columns}
            return options if any(suggests(name, "crowd member") for name in others) else by_line
        return by_line if has_any("candidates", "annotator") else options
    item, label, who = (
        next(iter(matching(name, table.plain_names())), None) if name else None
        for name in (known.id, known.label, known.annotator)
    )
    # A table of items, whose truth may be named as the answers are, has features and no annotator.
    may_be_items = known.annotator is not None or (has_any("feature") and schema.join)
    if item and label and (who or not may_be_items or not table.text(item).is_unique):
        return replace(options, votes_id=item, votes_label=label, votes_annotator=who)
    return options


def with_roles(schema: Schema, table: Table, options: ReadOptions) -> ReadOptions:
    """Columns keep the roles that they had in the project, unless the user gives others."""
    overruled = {
        "id": options.id,
        "group": options.group,
        "candidates": options.candidates,
        "annotator": options.annotators,
    }
    before = {column.name: column.role for column in schema.columns}
    if schema.generated is not None and not schema.named("truth"):
        # That column held the true labels, which must not label the new rows.
        before |= dict.fromkeys(schema.named("candidates"), "ignored")
    if schema.form is Form.VOTE_TABLE:
        # One line's answer and annotator are no candidates of a new row.
        before |= dict.fromkeys(schema.named("candidates") + schema.named("annotator"), "ignored")
    kept = {}
    for name, role in before.items():
        found = matching(name, table.columns)
        if len(found) == 1 and not overruled.get(role):
            kept[found[0]] = role
    # Further annotators bring columns of their own, which are named as the earlier ones are.
    stems = {_stem(name) for name in schema.named("annotator")} - {""}
    if schema.vote_table is None and not options.annotators:
        kept = {name: "annotator" for name in table.columns if _stem(name) in stems} | kept
    if options.label_separator is None and schema.label_separator in DOUBTFUL_SEPARATORS:
        options = replace(options, label_separator=schema.label_separator)
    if options.numbers is None and schema.form is Form.COUNTED_VOTES:
        options = replace(options, numbers="counts")  # even if a few rows have only 0s and 1s
    return replace(options, roles=kept | options.roles)


def _stem(name: str) -> str:
    """What rater_1 shares with rater_2, and answers.ann with answers.bo."""
    return name.rpartition(".")[0] or name.rstrip(string.digits)
