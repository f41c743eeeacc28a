"""Read rows that are to be labelled by a model, as the rows that it was fitted on were read."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lalo.data.dataset import Dataset
from lalo.encoders.embedding import Watcher
from lalo.errors import LaloError
from lalo.io.answers import Answers
from lalo.io.inputs import Input, name_of, opened, read_content
from lalo.io.names import matching
from lalo.io.options import ReadOptions
from lalo.io.source import Source
from lalo.io.table import Table
from lalo.io.tools import answers_in, answers_of
from lalo.media.places import table_and_files
from lalo.schema.arrays.matrices import as_table, is_matrix
from lalo.schema.arrays.normalise import normalised
from lalo.schema.arrays.recognise import Recogniser
from lalo.schema.candidates import from_columns
from lalo.schema.classes import Classes, strings
from lalo.schema.draft import Draft
from lalo.schema.ids import row_ids
from lalo.schema.items import grouped
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Column, Schema
from lalo.schema.vote_table import from_answers
from lalo.wording import Remarks, listing

# These can also be part of a name, so a few new rows might not prove what the project's did.
DOUBTFUL_SEPARATORS = (",", "#")


@dataclass(frozen=True, eq=False)
class NewRows:
    """``classes`` begins with the model's. A row of ``candidates`` is empty if it lists none."""

    X: NDArray
    ids: NDArray
    candidates: NDArray
    classes: NDArray
    schema: Schema
    table: Table
    remarks: Remarks


@dataclass(frozen=True, eq=False)
class _Found:
    """A table, and for each class that it names, the rows that list it."""

    table: Table
    listing_rows: dict[str, NDArray]


def read_new_rows(
    source: Input,
    data: Dataset,
    classes: NDArray,
    options: ReadOptions,
    watcher: Watcher | None = None,
) -> NewRows:
    source, roles, remarks = opened(source), Draft(), Remarks()
    with roles.explaining(name_of(source)):
        source, files = table_and_files(source, options)
        if files is None and not isinstance(source, Source) and data.media is not None:
            files = data.media.files  # a DataFrame has no place of its own
        content: Answers | Table | dict
        exported = answers_of(source, options, remarks)
        content, roles.layout = exported or read_content(source, options, remarks)
        if isinstance(content, Table):
            content = answers_in(content, options, remarks) or _as_answers(content, data) or content
        if isinstance(content, Answers):
            found = _from_answers(content, roles, options, remarks)
        elif isinstance(content, dict):
            variables = normalised(content, options, remarks)
            found = _from_arrays(variables, data, roles, options, remarks)
        else:
            found = _from_table(content, data, roles, options, remarks)
        X = data.preparation.transform(found.table, options, remarks, files, watcher)
        ids = row_ids(found.table, roles)
    index = Classes.in_order(classes, options.merge_case)
    names = _as_known(list(found.listing_rows), index, remarks)
    index.extend(names)
    candidates = np.zeros((len(X), len(index.names)), dtype=bool)
    for name, rows in zip(names, found.listing_rows.values(), strict=True):
        candidates[:, index.position(name)] |= rows
    return NewRows(X, ids, candidates, strings(index.names), roles.schema(), found.table, remarks)


def _as_known(spelled: list[str], classes: Classes, remarks: Remarks) -> list[str]:
    names = [name if name in classes else classes.lookalike(name) for name in spelled]
    if respelled := [old for old, new in zip(spelled, names, strict=True) if old != new]:
        remarks.warn(
            f"The candidates {listing(respelled)} were taken as the project's classes that differ "
            "only in case or spacing."
        )
    if unknown := [name for name in names if name not in classes]:
        remarks.warn(
            f"The model has never seen the candidates {listing(unknown)}, so it scores them 0."
        )
    return names


def _as_answers(table: Table, data: Dataset) -> Answers | None:
    """A table with the columns of the project's own list of answers is another such list."""
    known = data.schema.vote_table
    if known is None or known.annotator is None:
        return None
    if not {known.id, known.label, known.annotator} <= set(table.plain_names()):
        return None
    return Answers(table, known.id, known.label, known.annotator)


def _from_answers(answers: Answers, roles: Draft, options: ReadOptions, remarks: Remarks) -> _Found:
    """One row for each item, whose candidates are the classes that got a vote."""
    items = grouped(answers, None, ReadOptions(), remarks)
    roles.begin([Column(answers.item, "id")], ReadOptions())
    voted = from_answers(answers, None, items.rows, len(items.table), options, remarks)
    return _Found(items.table, dict(zip(voted.classes.names, voted.mask.T, strict=True)))


def _from_table(
    table: Table, data: Dataset, roles: Draft, options: ReadOptions, remarks: Remarks
) -> _Found:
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
    detect_roles(
        table, roles, replace(options, roles=kept | options.roles), remarks, labelled=False
    )
    if not roles.named("candidates", "annotator"):
        return _Found(table, {})
    if options.label_separator is None and schema.label_separator in DOUBTFUL_SEPARATORS:
        options = replace(options, label_separator=schema.label_separator)
    candidates = from_columns(table, roles, options, remarks)
    return _Found(table, dict(zip(candidates.classes.names, candidates.mask.T, strict=True)))


def _from_arrays(
    variables: dict, data: Dataset, roles: Draft, options: ReadOptions, remarks: Remarks
) -> _Found:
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
                return _Found(table, dict(zip(found.classes, found.mask.T, strict=True)))
    roles.begin((), ReadOptions())
    return _Found(table, {})
