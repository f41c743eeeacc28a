"""Make a ``Dataset`` of answers: alone, beside a table of features, or beside their truths."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lalo.data.assembly import labelled
from lalo.data.media_use import will_encode
from lalo.dataset import Dataset, described
from lalo.features.media.recognise import blobs_of
from lalo.formats.names import matching, suggests
from lalo.formats.table import Answers, Table
from lalo.options import ReadOptions
from lalo.schema.answer_columns import (
    annotator_column,
    label_column,
    lengthened,
    may_count,
    named,
    without,
)
from lalo.schema.draft import Draft
from lalo.schema.items import Items, grouped
from lalo.schema.join import SHORT_NUMBER, Link, link, require_known
from lalo.schema.kinds import detect_kind
from lalo.schema.lines import Lines
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Column, Join, Why
from lalo.schema.vote_table import count_column, from_answers
from lalo.wording import Remarks, count

MIN_ROWS = 30  # fewer rows prove nothing
SAMPLE_ROWS = 1000  # enough to tell agreement from chance, and quick
NEIGHBOURS = 5
# Related votes beat chance by more than this share of the way to full agreement.
WITH_TRUTH = 0.15
WITH_NEIGHBOURS = 0.03


@dataclass(frozen=True, eq=False)
class Joined:
    answers: Answers
    link: Link


def from_one_file(
    answers: Answers, roles: Draft, options: ReadOptions, remarks: Remarks
) -> Dataset:
    count_name = count_column(answers, has_features=True)
    roles.begin(map(Column, answers.table.columns), ReadOptions())
    items = grouped(answers, count_name, options, remarks)
    return _from_items(items, answers, count_name, roles, options, remarks)


def _from_items(
    items: Items,
    answers: Answers,
    count_name: str | None,
    roles: Draft,
    options: ReadOptions,
    remarks: Remarks,
) -> Dataset:
    table = items.table
    apart = [column for column in items.settled if column.name not in table.columns]
    names = [column.name for column in apart]
    chosen = {
        name: role
        for name, role in options.roles.items()
        if matching(name, table.columns) or not matching(name, names)
    }
    options = replace(
        options,
        id=options.id if options.id and matching(options.id, table.columns) else None,
        candidates=None,
        annotators=None,
        roles=chosen,
    )
    detect_roles(table, roles, options, remarks, votes=True, settled=items.settled)
    roles.add(apart, order=list(answers.table.columns))
    candidates = from_answers(answers, count_name, items.rows, len(table), options, remarks)
    return labelled(table, candidates, roles, options, remarks)


def _joined(table: Table, votes: Answers | Table, roles: Draft, options: ReadOptions) -> Joined:
    """Tie the votes to the table. Their item is the column that does so."""
    id_name = next(iter(roles.named("id")), None)
    asked = options.votes_id is not None
    if isinstance(votes, Answers):
        keys = [votes.item] if asked else _keys(votes.table, [votes.annotator, votes.label])
        found = link(table, id_name, votes.table, keys, asked)
        item = found.votes_column
        tool_keys = tuple(name for name in (votes.item, *votes.keys) if name != item)
        return Joined(replace(votes, item=item, keys=tool_keys), found)
    lines = votes if options.votes_label else lengthened(votes)
    annotator, key = annotator_column(lines, options), named(lines, options.votes_id)
    keys = [key] if key else _keys(lines, [annotator, named(lines, options.votes_label)])
    found = link(table, id_name, lines, keys, asked)
    label = label_column(Lines(lines), found.votes_column, annotator, options)
    return Joined(Answers(lines, found.votes_column, label, annotator), found)


def _keys(lines: Table, taken: list[str | None]) -> list[str]:
    free = [
        name
        for name in lines.plain_names()
        if name not in taken
        and not suggests(name, "truth", "about truth", "housekeeping")
        and not may_count(lines, name)
    ]
    return [name for name in free if suggests(name, "item") or not suggests(name, "vote")] or free


def from_two_files(
    table: Table,
    votes: Answers | Table,
    votes_name: str,
    roles: Draft,
    options: ReadOptions,
    remarks: Remarks,
) -> Dataset:
    with roles.explaining(votes_name):
        pair = _joined(table, votes, roles, options)
    answers, found = pair.answers, pair.link
    if found.column is None:
        remarks.warn(
            "The table has no id, so the votes were joined on its row numbers, counted from 1."
        )
    elif roles.columns[found.column].why is not Why.CHOSEN:
        _claim(table, found.column, roles)
    join = Join(found.column, int((found.rows >= 0).sum()), found.rows_reached, len(table))
    if _has_features(table, roles) or _is_encoded(table, roles, options):
        with roles.explaining(votes_name):
            require_known(found, answers.table)
            count_name = count_column(answers, has_features=False)
            candidates = from_answers(answers, count_name, found.rows, len(table), options, remarks)
        data = labelled(table, candidates, roles, options, remarks)
    else:
        with roles.explaining(votes_name):
            data = _beside_truths(table, pair, roles, options, remarks)
    warn_if_unrelated(data, answers.table.text(answers.item), remarks)
    return described(data, replace(data.schema, join=join))


def _claim(table: Table, key: str, roles: Draft) -> None:
    """The column that ties the files is the id if there is no other. Only prose stays a feature."""
    is_prose = detect_kind(table.sample().columns[key]) == "text"
    if roles.named("id") != [key] and not is_prose:
        can_be_id = not roles.named("id") and (table.text(key) != "").all()
        roles.give([key], "id" if can_be_id else "ignored", Why.JOIN_KEY)


def _has_features(table: Table, roles: Draft) -> bool:
    sample = table.sample()
    return any(
        roles.columns[name].why is Why.CHOSEN or detect_kind(sample.columns[name]) != "identifier"
        for name in roles.named("feature")
    )


def _is_encoded(table: Table, roles: Draft, options: ReadOptions) -> bool:
    """The options may also name columns of the votes, which this table lacks."""
    names = [*table.columns, *blobs_of(table)]
    own = replace(
        options,
        kinds={name: kind for name, kind in options.kinds.items() if matching(name, names)},
        encoders={name: m for name, m in options.encoders.items() if matching(name, names)},
    )
    return bool(table.blobs) or will_encode(table, roles, own)


def _beside_truths(
    truths: Table, pair: Joined, roles: Draft, options: ReadOptions, remarks: Remarks
) -> Dataset:
    """The rows are the items that have votes: first those of the table, in its order."""
    answers, found = pair.answers, pair.link
    count_name = count_column(answers, has_features=True)
    items = grouped(answers, count_name, ReadOptions(), remarks)
    places = np.empty(len(items.table), dtype=np.intp)
    places[items.rows] = found.rows
    order = np.argsort(np.where(places < 0, len(truths), places), kind="stable")
    places, table = places[order], items.table.take(order)
    if unanswered := len(truths) - found.rows_reached:
        remarks.warn(f"Left out {count(unanswered, 'row')} with neither votes nor features.")

    theirs = [column for column in roles.columns.values() if column.name in truths.plain_names()]
    settled = items.settled
    if roles.named("id") and (places >= 0).all() and len(places) == found.rows_reached:
        settled = [Column(answers.item, "ignored", Why.JOIN_KEY), *settled[1:]]
    else:  # the table's ids do not name every item
        theirs = [column for column in theirs if column.name not in (found.column, answers.item)]
        theirs = [replace(c, role="ignored") if c.role == "id" else c for c in theirs]
    names = [column.name for column in theirs]
    table = without(table, names)
    table = replace(
        table,
        columns=table.columns | {name: _at(truths.text(name), places) for name in names},
    )
    settled = [column for column in settled if column.name not in names] + theirs
    items = Items(table, np.argsort(order)[items.rows], settled)
    options = replace(options, id=None, truth=None, group=None, roles={})
    return _from_items(items, answers, count_name, roles, options, remarks)


def _at(cells: pd.Series, places: NDArray) -> pd.Series:
    """These rows' cells, and an empty one for −1."""
    return cells.reindex(places, fill_value="").reset_index(drop=True)


def warn_if_unrelated(data: Dataset, keys: pd.Series, remarks: Remarks) -> None:
    """The truth is the better witness. Without it, rows that are alike should get like votes."""
    if data.votes is None:
        return
    counts = data.votes.counts(data.candidates.shape)
    voted, majority = counts.any(axis=1), counts.argmax(axis=1)
    advice = "Check that the two files number their items in the same way."
    if data.truth is not None and (known := voted & (data.truth >= 0)).sum() >= MIN_ROWS:
        if _is_chance(majority[known], data.truth[known], WITH_TRUTH):
            remarks.warn(
                "The votes seem unrelated to their rows: they agree with the truth about as often "
                f"as chance would. {advice}"
            )
        return
    # Only plain numbers can match the wrong rows by accident.
    rows = np.flatnonzero(voted)[:: 1 + int(voted.sum()) // SAMPLE_ROWS]
    numbered = keys[:SAMPLE_ROWS].str.fullmatch(SHORT_NUMBER).all()
    if not numbered or not data.X.shape[1] or len(rows) < MIN_ROWS:
        return
    X = data.X[rows]
    X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    labels = majority[rows]
    if _is_chance(labels.repeat(NEIGHBOURS), labels[nearest].ravel(), WITH_NEIGHBOURS):
        remarks.warn(
            "The votes seem unrelated to their rows: rows with like features get like votes no "
            f"more often than chance would have it. {advice}"
        )


def _is_chance(first: NDArray, second: NDArray, margin: float) -> bool:
    size = max(first.max(), second.max()) + 1
    shares = [np.bincount(labels, minlength=size) / len(labels) for labels in (first, second)]
    chance = shares[0] @ shares[1]
    return bool((first == second).mean() - chance < margin * (1 - chance))
