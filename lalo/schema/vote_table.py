"""Crowd answers in a file of their own, one answer to a line."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.io.names import find_one, suggests
from lalo.io.numbers import as_floats
from lalo.io.options import ReadOptions, how_to_set
from lalo.io.table import Table, texts
from lalo.schema.candidates import Candidates, as_votes, classes_of, no_answers
from lalo.schema.label_lists import answer_lists
from lalo.schema.schema import Form, VoteTable
from lalo.wording import Remarks, count, listing, quote


def from_long_votes(
    table: Table, ids: NDArray, options: ReadOptions, remarks: Remarks
) -> Candidates:
    """``table`` has one line per answer: which row, which label, and perhaps who gave it."""
    index = pd.Index(ids, dtype="str")
    table = table if options.votes_label else _lengthened(table)
    id_name, label_name, voter_name = _vote_columns(table, index, options)
    rows = index.get_indexer(table.text(id_name))
    if (unknown := rows < 0).any():
        raise LaloError(
            f"{count(unknown.sum(), 'vote')} in column {quote(id_name)} name an unknown id, first "
            f"on {table.place(unknown.argmax())}: "
            f"{listing(table.text(id_name)[unknown].unique(), 3)}. Remove those votes, add the "
            f"rows, or set {how_to_set('votes_id')}."
        )
    skipped = no_answers(table.text(label_name), options, remarks)
    answers = answer_lists(table.text(label_name), skipped, options.label_separator, remarks)
    classes = classes_of([answers], options, len(ids))
    annotators, names = np.full(len(table), -1), []
    if voter_name is not None:
        voters = table.text(voter_name)
        annotators, distinct = pd.factorize(voters.mask(voters == ""), sort=True)
        names = distinct.tolist()
        again = pd.DataFrame({"row": rows, "who": annotators})[annotators >= 0].duplicated().sum()
        if again:
            remarks.note(
                f"{count(again, 'vote')} came from an annotator who had already answered that "
                "row. All count."
            )
    entries = answers.entries(classes)
    votes = as_votes(rows, entries, annotators, names)
    others = [name for name in table.plain_names() if name not in (id_name, label_name, voter_name)]
    count_name = next((name for name in others if _is_count(table, name)), None)
    if count_name is not None:
        votes = replace(votes, weights=votes.weights * _counts(table, count_name)[entries[0]])
    return replace(
        Candidates.from_votes(votes, len(ids), classes, Form.VOTE_TABLE),
        vote_table=VoteTable(len(table), id_name, label_name, voter_name, count_name),
    )


def _vote_columns(table: Table, ids: pd.Index, options: ReadOptions) -> tuple[str, str, str | None]:
    names = table.plain_names()
    given = (options.votes_id, options.votes_label, options.votes_annotator)
    id_name, label, voter = (None if name is None else find_one(name, names) for name in given)

    def free(*meanings: str) -> list[str]:
        rest = [
            n
            for n in names
            if n not in (id_name, label, voter) and not suggests(n, "truth", "about truth")
        ]
        rest = [name for name in rest if not _is_count(table, name)]
        return [name for name in rest if suggests(name, *meanings)] if meanings else rest

    def only(found: list[str], what: str) -> str:
        if len(found) != 1:
            raise LaloError(
                f"It is not clear which of {listing(found or names)} holds the {what}. Set "
                f"{how_to_set('votes_' + what)}."
            )
        return found[0]

    if voter is None and (voters := [n for n in free("voter") if not suggests(n, "vote")]):
        voter = only([n for n in voters if suggests(n, "maybe id")] or voters, "annotator")
    if id_name is None:
        reach = {name: int(ids.isin(table.text(name)).sum()) for name in free()}
        best = [name for name, n in reach.items() if n and n >= 0.9 * max(reach.values())]
        id_name = only([name for name in best if not suggests(name, "vote")] or best, "id")
    if label is None:
        label = only(free("vote") or free(), "label")
    return id_name, label, voter


def _lengthened(table: Table) -> Table:
    """A file with one column per annotator, as one answer to a line."""
    voters = [name for name in table.plain_names() if suggests(name, "annotator")]
    if len(voters) < 2 or any(suggests(n, "vote") for n in table.columns if n not in voters):
        return table
    answers = pd.concat([table.text(name) for name in voters], ignore_index=True)
    given = np.flatnonzero(answers != "")
    others = {name: values for name, values in table.columns.items() if name not in voters}
    rows = replace(table, columns=others).take(given % len(table))
    added = {
        "annotator": texts(voters[at] for at in given // len(table)),
        "label": answers[given].reset_index(drop=True),
    }
    return replace(rows, columns=rows.columns | added)


def _is_count(table: Table, name: str) -> bool:
    """Beside an id alone, a column such as “votes” is the answer and not a count."""
    others = [n for n in table.columns if n != name and not suggests(n, "voter", "truth")]
    return len(others) > 1 and suggests(name, "count") and table.text(name).str.match("[0-9]").any()


def _counts(table: Table, name: str) -> NDArray:
    counts = as_floats(table.text(name))
    if counts is None or not (np.isfinite(counts) & (counts >= 0)).all():
        raise LaloError(
            f"Column {quote(name)} should say how many votes each line stands for, but not every "
            "cell is a number from 0 up. Mend the column, or remove it."
        )
    return counts
