"""Read a further file as a project's own was read: with its roles, and by its columns of votes."""

import string
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.features.embedding import Watcher
from lalo.features.media.files import Files, table_and_files
from lalo.formats.inputs import name_of, read_content
from lalo.formats.names import matching
from lalo.formats.source import Source
from lalo.formats.table import Answers, Layout, Table
from lalo.options import ReadOptions
from lalo.schema.arrays.matrices import as_table, is_matrix, normalised
from lalo.schema.arrays.recognise import Recogniser
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.classes import Classes, strings
from lalo.schema.draft import Draft
from lalo.schema.find_answers import find_answers
from lalo.schema.ids import row_ids
from lalo.schema.items import grouped
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Column, Form
from lalo.schema.tools import answers_in, answers_of
from lalo.schema.tools.label_studio import OUR_ID
from lalo.schema.vote_table import count_column, from_answers
from lalo.wording import Remarks, listing

# These can also be part of a name, so a few new rows might not prove what the project's did.
DOUBTFUL_SEPARATORS = (",", "#")


@dataclass(frozen=True, eq=False)
class Incoming:
    """One row for each item of a file. ``files`` is where its pictures or clips may be."""

    table: Table
    candidates: Candidates | None
    roles: Draft
    options: ReadOptions
    remarks: Remarks
    files: Files | None

    @property
    def is_answers(self) -> bool:
        return self.candidates is not None and self.candidates.vote_table is not None


def read_incoming(
    source: Source | pd.DataFrame, data: Dataset, used: ReadOptions, given: dict[str, Any]
) -> Incoming:
    """The options that the project ``used`` carry over, unless the file plainly needs none."""
    about_labels = ReadOptions(
        merge_case=used.merge_case,
        no_answer=used.no_answer,
        label_separator=used.label_separator,
        numbers=used.numbers,
    )
    about_table = replace(about_labels, separator=used.separator, header_row=used.header_row)
    about_bytes = replace(about_table, encoding=used.encoding)
    names = [column.name for column in data.schema.columns]
    for options in (about_labels, about_table):
        if options == about_bytes:
            break
        with suppress(LaloError):
            new = _read(source, data, replace(options, **given))
            is_unicode = (new.roles.layout.encoding or "utf").startswith("utf")
            is_familiar = any(matching(name, new.table.columns) for name in names)
            if is_familiar and (is_unicode or used.encoding is None):
                return new
    return _read(source, data, replace(about_bytes, **given))


def _read(source: Source | pd.DataFrame, data: Dataset, options: ReadOptions) -> Incoming:
    roles, remarks = Draft(), Remarks()
    with roles.explaining(name_of(source)):
        source, files = table_and_files(source, options)
        content: Answers | Table | dict
        exported = exported_answers(source, data, options, remarks)
        content, roles.layout = exported or read_content(source, options, remarks)
        if isinstance(content, Table):
            content = _as_answers(content, data, options, remarks) or content
        found: tuple[Table, Candidates | None]
        if isinstance(content, Answers):
            found = _from_answers(content, data, roles, options, remarks)
        elif isinstance(content, dict):
            variables = normalised(content, options, remarks)
            found = _from_arrays(variables, data, roles, options, remarks)
        else:
            found = _from_table(content, data, roles, options, remarks)
    return Incoming(*found, roles, options, remarks, files)


def exported_answers(
    source: Source | pd.DataFrame, data: Dataset, options: ReadOptions, remarks: Remarks
) -> tuple[Answers, Layout] | None:
    """A tool's export, with the question and the items' column that the project took."""
    known, exported = data.schema.vote_table, None
    if known is not None and known.tool is not None and options.votes_label is None:
        with suppress(LaloError):  # another export may ask other questions
            exported = answers_of(source, replace(options, votes_label=known.label), remarks)
    if (exported := exported or answers_of(source, options, remarks)) is None:
        return None
    answers, layout = exported
    table = answers.table
    if OUR_ID in table.columns and answers.item == OUR_ID:
        # The tool numbers its users, and those numbers must not pass for a crowd's own.
        if answers.annotator is not None and (known is None or known.tool != answers.tool):
            who = table.text(answers.annotator)
            named = who.mask(who.str.isdigit(), f"{answers.tool} " + who)
            table = replace(table, columns=table.columns | {answers.annotator: named})
    elif known is not None and options.votes_id is None and known.id in table.plain_names():
        answers = replace(answers, item=known.id)
    return replace(answers, table=table), layout


def _as_answers(
    table: Table, data: Dataset, options: ReadOptions, remarks: Remarks
) -> Answers | None:
    """A table with the columns of the project's own list of answers is another such list."""
    if (answers := answers_in(table, options, remarks)) is not None:
        return answers
    if options.votes_id or options.votes_label or options.votes_annotator:
        return find_answers(table, options, remarks)
    if data.votes is None:
        return None
    if (known := data.schema.vote_table) is None:
        own = data.schema.named("candidates") + data.schema.named("annotator")
        has_own = any(matching(name, table.columns) for name in own)
        return None if has_own else find_answers(table, options, remarks)
    item, label, who = (
        next(iter(matching(name, table.plain_names())), None) if name else None
        for name in (known.id, known.label, known.annotator)
    )
    if item and label and (who or not table.text(item).is_unique):
        return Answers(table, item, label, who)
    # A table of items, whose truth may be named as the answers are, has features and no annotator.
    has_features = any(matching(name, table.columns) for name in data.schema.named("feature"))
    if item and label and known.annotator is None and not (has_features and data.schema.join):
        return Answers(table, item, label)
    return find_answers(table, options, remarks)


def _from_answers(
    answers: Answers, data: Dataset, roles: Draft, options: ReadOptions, remarks: Remarks
) -> tuple[Table, Candidates]:
    """One row for each item, whose candidates are the classes that got a vote."""
    known, table = data.schema.vote_table, answers.table
    counted = known.count if known and known.count in table.columns else None
    counted = counted or count_column(answers, has_features=True)
    items = grouped(answers, counted, ReadOptions(), remarks)
    groups = [name for name in data.schema.named("group") if name in items.table.columns]
    columns = [Column(answers.item, "id"), *(Column(name, "group") for name in groups)]
    roles.begin(columns, ReadOptions())
    voted = from_answers(answers, counted, items.rows, len(items.table), options, remarks)
    return items.table, voted


def _from_table(
    table: Table, data: Dataset, roles: Draft, options: ReadOptions, remarks: Remarks
) -> tuple[Table, Candidates | None]:
    """Columns keep the roles that they had in the project, unless the user gives others."""
    schema = data.schema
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
    if schema.vote_table is not None:
        # One line's answer and annotator are no candidates of a new row.
        before |= dict.fromkeys(schema.named("candidates") + schema.named("annotator"), "ignored")
    kept = {}
    for name, role in before.items():
        found = matching(name, table.columns)
        if len(found) == 1 and not overruled.get(role):
            kept[found[0]] = role
    # Further annotators bring columns of their own, which are named as the earlier ones are.
    stems = {name.rstrip(string.digits) for name in schema.named("annotator")} - {""}
    if schema.vote_table is None and not options.annotators:
        kept = {n: "annotator" for n in table.columns if n.rstrip(string.digits) in stems} | kept
    detect_roles(
        table, roles, replace(options, roles=kept | options.roles), remarks, labelled=False
    )
    if not roles.named("candidates", "annotator"):
        return table, None
    if options.label_separator is None and schema.label_separator in DOUBTFUL_SEPARATORS:
        options = replace(options, label_separator=schema.label_separator)
    return table, from_columns(table, roles, options, remarks)


def _from_arrays(
    variables: dict, data: Dataset, roles: Draft, options: ReadOptions, remarks: Remarks
) -> tuple[Table, Candidates | None]:
    if list(data.preparation.kinds.values()) != ["vector"]:
        return _from_table(as_table(variables), data, roles, options, remarks)
    (step,) = data.preparation.steps
    width = step.state["width"]
    chosen = [name for name, role in options.roles.items() if role == "feature"]
    fitting = [n for n, v in variables.items() if is_matrix(v) and width in v.shape]
    names = matching(chosen[0], fitting) if chosen else fitting
    if len(names) != 1:
        raise LaloError(
            f"One matrix with {width} features is needed, and this file has "
            f"{listing(names) or 'none'}. Name it with --role NAME=feature."
        )
    table = as_table({step.column: variables[names[0]]}, width)
    if len(fitting) == 1 or options.candidates:
        tested = {n: v for n, v in variables.items() if n == names[0] or n not in fitting}
        options = replace(options, roles=options.roles | {names[0]: "feature"})
        found = Recogniser(tested, roles, options, remarks).recognise()
        if found is not None and len(found.mask) == len(table):
            # A matrix with one class to a row is the new rows' truth, which must not label them.
            is_truth = not options.candidates and found.mask.sum(axis=1).max() == 1
            if not is_truth:
                table = replace(table, columns=found.table.columns | table.columns)
                return table, Candidates(found.mask, Classes.in_order(found.classes), Form.MATRIX)
    roles.begin((), ReadOptions())
    return table, None


@dataclass(frozen=True, eq=False)
class NewRows:
    """``classes`` begins with the model's. A row of ``candidates`` is empty if it lists none."""

    X: NDArray
    ids: NDArray
    candidates: NDArray
    classes: NDArray


def prepared(new: Incoming, data: Dataset, classes: NDArray, watcher: Watcher | None) -> NewRows:
    files = new.files
    if files is None and new.roles.layout.format == "DataFrame" and data.media is not None:
        files = data.media.files  # it has no place of its own
    X = data.preparation.transform(new.table, new.options, new.remarks, files, watcher)
    index = Classes.in_order(classes, new.options.merge_case)
    spelled = [] if new.candidates is None else new.candidates.classes.names
    names = as_known(spelled, index, new.remarks)
    if unknown := [name for name in names if name not in index]:
        new.remarks.warn(
            f"The model has never seen the candidates {listing(unknown)}, so it scores them 0."
        )
    index.extend(names)
    candidates = np.zeros((len(X), len(index.names)), dtype=bool)
    if new.candidates is not None:
        for name, rows in zip(names, new.candidates.mask.T, strict=True):
            candidates[:, index.position(name)] |= rows
    return NewRows(X, row_ids(new.table, new.roles), candidates, strings(index.names))


def as_known(spelled: list[str], classes: Classes, remarks: Remarks) -> list[str]:
    names = [name if name in classes else classes.lookalike(name) for name in spelled]
    if respelled := [old for old, new in zip(spelled, names, strict=True) if old != new]:
        remarks.warn(
            f"The candidates {listing(respelled)} were taken as the project's classes that differ "
            "only in case or spacing."
        )
    return names
