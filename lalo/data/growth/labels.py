"""A dataset's candidates and votes, with those of a further file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.rows import Rows
from lalo.data.structure import arranged
from lalo.dataset import Dataset
from lalo.formats import limits
from lalo.messages import LaloError, Question, Remarks, count
from lalo.options import how_to_set
from lalo.schema.classes import UNKNOWN, Classes, natural_key, ranking, strings
from lalo.schema.ids import read_truth
from lalo.schema.schema import Column, Gaps, Schema
from lalo.votes import Votes, number_answers

ROUNDING = 1e-9
MIN_SPLIT_ROWS = 10  # on fewer rows, two crowds give the same votes by chance


@dataclass(frozen=True, eq=False)
class Labels:
    """``classes`` begins with the dataset's. A row of ``mask`` is empty if it lists nothing.

    ``replaced`` counts answers that an annotator changed, and ``repeated`` those that came again
    unchanged. ``relisted`` counts the old rows whose own candidates are now others.
    """

    classes: Classes
    mask: NDArray
    votes: Votes | None
    added: int = 0
    replaced: int = 0
    repeated: int = 0
    relisted: int = 0


def known_positions(classes: Classes, new: Rows) -> NDArray:
    """Where the file's classes stand among ``classes``, which gain those that they lack."""
    names = [] if new.candidates is None else new.candidates.classes.names
    if new.draft.options.merge_case is not False:
        names = [classes.lookalike(name) for name in names]
    classes.extend(names)
    return np.array([classes.position(name) for name in names], dtype=int)


def merged_labels(data: Dataset, new: Rows, rows: NDArray) -> Labels:
    """The file's rows become ``rows``."""
    classes, theirs = Classes.in_order(data.classes), new.candidates
    if new.is_answers and theirs is not None and not theirs.mask.any():
        raise LaloError("No line has an answer. Fill them in, or export the file again.")
    positions = known_positions(classes, new)
    shape = max(len(data), rows.max() + 1), len(classes.names)
    limits.check("rows", shape[0])
    limits.check("values", shape[0] * shape[1])
    votes, given = data.votes, None if theirs is None else theirs.votes
    counts = 0, 0, 0
    is_voted = votes is not None and not votes.beside_sets
    if is_voted and theirs is not None:
        given = given or _as_votes(theirs.mask)
    elif given is not None and not (new.is_answers or given.names):
        given = None  # a few lists of candidates can pass for tallies
    if given is not None:
        given = replace(given, rows=rows[given.rows], classes=positions[given.classes])
        if votes is None:
            votes = replace(given.where(np.arange(0)), names=(), beside_sets=True)
            new.draft.remarks.note(
                "These answers count as votes among the candidates. If they were checked, import "
                "them as decisions instead (--decisions FILE)."
            )
        votes, counts = _merged_votes(votes, given, new.draft.options.repeated_votes)
    if votes is not None and is_voted:
        return Labels(classes, votes.listed(shape), votes, *counts)
    mask, listed = np.zeros((2, *shape), dtype=bool)
    mask[: len(data), : len(data.classes)] = data.candidates
    mask[np.flatnonzero(_lists_nothing(data))] = False
    if theirs is not None and (given is None or given.beside_sets):
        at, columns = np.nonzero(theirs.mask)
        listed[rows[at], positions[columns]] = True
    before = np.where(mask.any(axis=1, keepdims=True), mask, mask.any(axis=0))
    changed = listed.any(axis=1) & (listed != before).any(axis=1)
    mask[changed] = listed[changed]
    mask[len(data) :] = listed[len(data) :]
    return Labels(classes, mask, votes, *counts, int(changed[: len(data)].sum()))


def _lists_nothing(data: Dataset) -> NDArray:
    """Such rows were given every class, and must get the new ones too."""
    is_full = data.candidates.sum(axis=1) == data.candidates.any(axis=0).sum()
    return is_full & (data.schema.gaps is not None)


def _as_votes(mask: NDArray) -> Votes:
    rows, classes = np.nonzero(mask)
    return Votes(rows, classes, 1 / mask.sum(axis=1)[rows], np.full(len(rows), -1), answers=rows)


def _merged_votes(
    old: Votes, new: Votes, repeated_votes: str | None
) -> tuple[Votes, tuple[int, int, int]]:
    """An annotator has one answer to a row, the latest. The counts are those of ``Labels``."""
    both = old.joined(new)
    entries = pd.DataFrame({"class": both.classes, "weight": both.weights, "who": both.annotators})
    # This is the same for all that one annotator, or all unnamed ones, said of one row.
    entries["answer"] = both.rows.astype(np.int64) * (len(both.names) + 1) + both.annotators + 1
    ours, theirs = entries[: len(old.rows)], entries[len(old.rows) :]
    gains = pd.concat([theirs, ours.assign(weight=-ours["weight"])])
    gains = gains[gains["answer"].isin(theirs["answer"])]
    gains = gains.groupby(["answer", "who", "class"], as_index=False)["weight"].sum()
    gains["is_old"] = gains["answer"].isin(ours["answer"])
    changed = gains[gains["weight"].abs() > ROUNDING]

    named = changed[changed["who"] >= 0].drop_duplicates("answer")
    dropped, taken = set(named["answer"]), set(named["answer"])
    added, replaced = int((~named["is_old"]).sum()), int(named["is_old"].sum())
    repeated = gains["answer"][gains["is_old"] & (gains["who"] >= 0)].nunique() - replaced
    unnamed = gains[gains["who"] < 0]
    if _are_the_same_votes(unnamed[unnamed["is_old"]], repeated_votes):
        unnamed = unnamed[unnamed["weight"] > ROUNDING]
        dropped |= set(unnamed["answer"])
        added += int(np.ceil(unnamed["weight"].sum() - ROUNDING))
    else:
        added += int(np.ceil(theirs["weight"][theirs["who"] < 0].sum() - ROUNDING))
    taken |= set(unnamed["answer"])

    kept = both.where(np.append(~ours["answer"].isin(dropped), theirs["answer"].isin(taken)))
    answers = number_answers(kept.rows, kept.annotators, kept.answers)
    return replace(kept, answers=answers), (added, replaced, repeated)


def _are_the_same_votes(gains: pd.DataFrame, repeated_votes: str | None) -> bool:
    """Unnamed votes cannot be told apart, so the file as a whole must show what it is.

    ``gains`` holds the file's votes less the project's, on the rows that both have votes for.
    """
    is_grown, is_part = (gains["weight"] > -ROUNDING).all(), (gains["weight"] < ROUNDING).all()
    if gains.empty or repeated_votes == "further" or not (is_grown or is_part):
        return False
    rows = gains["weight"].abs().groupby(gains["answer"]).agg(["max", "size"])
    # Other people would hardly split their votes in just the same way on most rows.
    is_equal = rows["max"][rows["size"] > 1] < ROUNDING
    if repeated_votes == "same" or (is_equal.sum() >= MIN_SPLIT_ROWS and is_equal.mean() > 0.9):
        return True
    raise Question(
        f"The votes on {count(len(rows), 'old row')} name no annotator, and could be the "
        f"project's own again or further ones. Set {how_to_set('repeated_votes')} to “same” or "
        "“further”.",
        "Does this file repeat the votes that the project has?",
        "repeated_votes",
        {"same": "only votes beyond the project's are added", "further": "all votes are added"},
    )


def with_labels(data: Dataset, labels: Labels, order: bool | Sequence[str]) -> Dataset:
    """``data`` has its new rows, but still the old candidates, classes and truth."""
    classes, schema = labels.classes, data.schema
    truth = None
    if data.truth is not None:
        truth = np.pad(data.truth, (0, len(data) - len(data.truth)), constant_values=UNKNOWN)
    if set(schema.named("truth")) & set(data.table.columns):
        truth = read_truth(data.table, schema, classes, Remarks())
    mask = np.pad(labels.mask, ((0, 0), (0, len(classes.names) - labels.mask.shape[1])))
    is_empty, is_listed = mask.sum(axis=1) == 0, mask.sum(axis=0) > 0
    if schema.descriptions:  # the user's classes stay, even if no row lists them by name
        is_listed[: len(data.classes)] |= data.candidates.any(axis=0)
    mask[is_empty] = is_listed
    names = strings(classes.names)
    grown = replace(
        data,
        candidates=mask,
        classes=names,
        truth=truth,
        votes=labels.votes,
        holdout=None,
        schema=_schema(data, labels, is_empty),
    )
    if len(names) == len(data.classes):
        return grown
    if schema.ordered:
        return arranged(grown, ranking(names, order))
    # As in one file of all rows, since a tie goes to the first class.
    ranks = sorted(range(len(names)), key=lambda at: (not is_listed[at], natural_key(names[at])))
    return arranged(grown, np.array(ranks))


def _schema(data: Dataset, labels: Labels, is_empty: NDArray) -> Schema:
    schema, votes = data.schema, labels.votes
    known = {column.name for column in schema.columns}
    annotators = [Column(name, "annotator") for name in data.table.columns if name not in known]
    lines = schema.vote_table and schema.vote_table.lines + labels.added
    join, gaps = schema.join, Gaps(int(is_empty.sum()), data.table.place(is_empty.argmax()))
    if join is not None and votes is not None:
        reached = len(np.unique(votes.rows))
        join = replace(join, votes=join.votes + labels.added, rows=reached, table_rows=len(data))
    return replace(
        schema,
        columns=(*schema.columns, *annotators),
        gaps=gaps if gaps.rows else None,
        vote_table=schema.vote_table and replace(schema.vote_table, lines=lines or 0),
        join=join,
    )
