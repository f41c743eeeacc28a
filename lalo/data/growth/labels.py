"""A dataset's candidates and votes, with those of a further file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.rows import Rows
from lalo.data.structure import arranged
from lalo.dataset import Dataset
from lalo.errors import LaloError, Question
from lalo.formats import limits
from lalo.options import how_to_set
from lalo.schema.classes import UNKNOWN, Classes, natural_key, ranking, strings
from lalo.schema.ids import read_truth
from lalo.schema.schema import Column, Gaps, Schema
from lalo.votes import Votes, number_answers
from lalo.wording import Remarks, count

ROUNDING = 1e-9
MIN_SPLIT_ROWS = 10  # on fewer rows, two crowds give the same votes by chance


@dataclass(frozen=True, eq=False)
class Labels:
    """``classes`` begins with the dataset's. A row of ``mask`` is empty if it lists nothing.

    ``replaced`` counts answers that an annotator changed or, without votes, rows whose candidates
    are now others. ``repeated`` counts answers that came again unchanged.
    """

    classes: Classes
    mask: NDArray
    votes: Votes | None
    added: int = 0
    replaced: int = 0
    repeated: int = 0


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
    if data.votes is not None:
        if theirs is None:
            return Labels(classes, data.votes.counts(shape) > 0, data.votes)
        given = theirs.votes or _as_votes(theirs.mask)
        given = replace(given, rows=rows[given.rows], classes=positions[given.classes])
        votes, *counts = _merged_votes(data.votes, given, new.draft.options.repeated_votes)
        return Labels(classes, votes.counts(shape) > 0, votes, *counts)
    if new.is_answers:
        raise LaloError(
            "This file holds votes, and the project has sets of candidates. If the answers were "
            "checked, import them as decisions (--decisions FILE)."
        )
    mask, listed = np.zeros((2, *shape), dtype=bool)
    mask[: len(data), : len(data.classes)] = data.candidates
    mask[np.flatnonzero(_lists_nothing(data))] = False
    if theirs is not None:
        at, columns = np.nonzero(theirs.mask)
        listed[rows[at], positions[columns]] = True
    before = np.where(mask.any(axis=1, keepdims=True), mask, mask.any(axis=0))
    changed = listed.any(axis=1) & (listed != before).any(axis=1)
    mask[changed] = listed[changed]
    mask[len(data) :] = listed[len(data) :]
    return Labels(classes, mask, None, replaced=int(changed[: len(data)].sum()))


def _lists_nothing(data: Dataset) -> NDArray:
    """Such rows were given every class, and must get the new ones too."""
    is_full = data.candidates.sum(axis=1) == data.candidates.any(axis=0).sum()
    return is_full & (data.schema.gaps is not None)


def _as_votes(mask: NDArray) -> Votes:
    rows, classes = np.nonzero(mask)
    return Votes(rows, classes, 1 / mask.sum(axis=1)[rows], np.full(len(rows), -1), answers=rows)


def _merged_votes(
    old: Votes, new: Votes, repeated_votes: str | None
) -> tuple[Votes, int, int, int]:
    """An annotator has one answer to a row, the latest. The counts are those of ``Labels``."""
    names = pd.Index(sorted({*old.names, *new.names}), dtype=object)
    ours, theirs = _entries(old, names), _entries(new, names)
    theirs["line"] += old.answers.max(initial=-1) + 1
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

    kept = pd.concat([ours[~ours["answer"].isin(dropped)], theirs[theirs["answer"].isin(taken)]])
    columns = (kept[name].to_numpy(copy=True) for name in ("row", "class", "weight", "who"))
    rows, classes, weights, who = columns
    answers = number_answers(rows, who, kept["line"].to_numpy())
    return (
        Votes(rows, classes, weights, who, tuple(names), answers=answers),
        added,
        replaced,
        repeated,
    )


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


def _entries(votes: Votes, names: pd.Index) -> pd.DataFrame:
    """``answer`` is the same for all that one annotator, or all unnamed ones, said of one row."""
    who = np.append(names.get_indexer(pd.Index(votes.names, dtype=object)), -1)[votes.annotators]
    answer = votes.rows.astype(np.int64) * (len(names) + 1) + who + 1
    return pd.DataFrame(
        {
            "row": votes.rows,
            "class": votes.classes,
            "weight": votes.weights,
            "who": who,
            "answer": answer,
            "line": votes.answers,
        }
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
    join = schema.join
    if join is not None and votes is not None:
        reached = len(np.unique(votes.rows))
        join = replace(join, votes=join.votes + labels.added, rows=reached, table_rows=len(data))
    return replace(
        schema,
        columns=(*schema.columns, *annotators),
        gaps=Gaps(int(is_empty.sum()), data.table.place(is_empty.argmax()))
        if is_empty.any()
        else None,
        vote_table=schema.vote_table and replace(schema.vote_table, lines=lines or 0),
        join=join,
    )
