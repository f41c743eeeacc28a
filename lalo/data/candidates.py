"""A table's candidates, in any of their shapes: one cell, 0/1 columns, guesses, or votes."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data import limits
from lalo.data.labels import Cells, Classes, guess_lists, label_lists, single_labels
from lalo.data.names import find_one, suggests
from lalo.data.numbers import MISSING
from lalo.data.options import ReadOptions, how_to_set
from lalo.data.report import Report, count, listing, quote
from lalo.data.roles import class_names, is_marks, marked
from lalo.data.table import Table
from lalo.errors import LaloError
from lalo.votes import Votes


@dataclass(frozen=True, eq=False)
class Candidates:
    """``mask`` has an empty row where the file lists nothing."""

    mask: NDArray
    classes: Classes
    votes: Votes | None = None


def from_columns(table: Table, options: ReadOptions, report: Report) -> Candidates:
    names, annotators = report.named("candidates"), report.named("annotator")
    if names and annotators:
        raise LaloError(
            f"Both candidates ({listing(names)}) and annotators are chosen. Keep one kind."
        )
    if annotators:
        return _wide_votes(table, annotators, options, report)
    if len(names) == 1:
        shape, columns = "one cell", [label_lists(table, names[0], options.label_separator, report)]
    elif all(is_marks(table, name) for name in names):
        shape = "one 0/1 column per class"
        labels = class_names(names)
        columns = [
            Cells(marked(table, n).astype(int), [[], [c]])
            for n, c in zip(names, labels, strict=True)
        ]
    else:
        _refuse_mixed(table, names)
        skipped = _no_answers(table, names, options, report)
        shape, columns = (
            "one guess per column",
            [single_labels(table.text(n), skipped) for n in names],
        )
    report.decided["candidates"] = shape
    classes = _classes(columns, options, len(table))
    mask = np.zeros((len(table), len(classes.names)), dtype=bool)
    for column in columns:
        mask[column.entries(classes)] = True
    return Candidates(mask, classes)


def _classes(columns: list[Cells], options: ReadOptions, n_rows: int) -> Classes:
    classes = Classes(
        chain.from_iterable(column.labels() for column in columns), options.merge_case
    )
    limits.check("values", n_rows * len(classes.names))
    return classes


def _refuse_mixed(table: Table, names: list[str]) -> None:
    """One stray cell must not turn 0/1 columns into guesses of the classes “0” and “1”."""
    cells = pd.concat([table.text(name) for name in names], keys=names)
    given = cells[cells != ""]
    if not (odd := given[~given.isin(("0", "1"))]).empty and len(odd) < len(given) / 20:
        name, row = odd.index[0]
        raise LaloError(
            f"Column {quote(name)} marks a class with 0 or 1, but {table.place(row)} has "
            f"{quote(odd.iloc[0])}. Mend that cell."
        )


def _no_answers(table: Table, names: list[str], options: ReadOptions, report: Report) -> set[str]:
    """The cells that mean “no answer”, besides the empty one."""
    if options.no_answer is not None:
        return {options.no_answer.strip(), f"{options.no_answer.strip()}.0"}
    seen = {cell for name in names for cell in table.text(name).unique()} - {""}
    fillers = seen & {"-1", "-1.0"}
    others = seen - fillers
    if fillers and len(others) > 1 and not any(cell.startswith("-") for cell in others):
        share = np.mean([table.text(name).isin(fillers).mean() for name in names])
        if share > 0.5 or len(others) > 2:
            report.warnings.append(
                "“-1” was taken to mean no answer. If it is a class, set "
                f"{how_to_set('no_answer')} to “none”."
            )
            return fillers
    if doubtful := sorted(cell for cell in seen if cell.lower() in MISSING or cell in fillers):
        report.warnings.append(
            f"{listing(doubtful)} was read as a class. If it means no answer, set "
            f"{how_to_set('no_answer')}."
        )
    return set()


def _answers(cells: pd.Series, skipped: set[str]) -> Cells:
    """An answer is one label, or several written as ``a|b`` or as a list."""
    single = single_labels(cells, skipped)
    return Cells(single.codes, guess_lists(["".join(cell) for cell in single.lists], "|")[0])


def _votes(
    rows: NDArray, entries: tuple[NDArray, NDArray], annotators: NDArray, names: list[str]
) -> Votes:
    answer, classes = entries
    return Votes(
        rows[answer], classes, 1 / np.bincount(answer)[answer], annotators[answer], tuple(names)
    )


def _wide_votes(table: Table, names: list[str], options: ReadOptions, report: Report) -> Candidates:
    skipped = _no_answers(table, names, options, report)
    answers = _answers(pd.concat([table.text(name) for name in names], ignore_index=True), skipped)
    classes = _classes([answers], options, len(table))
    annotators, rows = np.divmod(np.arange(len(table) * len(names)), len(table))
    report.decided["candidates"] = f"votes of {count(len(names), 'annotator')}, one to a column"
    return _from_votes(
        _votes(rows, answers.entries(classes), annotators, names), len(table), classes
    )


def _from_votes(votes: Votes, n_rows: int, classes: Classes) -> Candidates:
    return Candidates(votes.counts((n_rows, len(classes.names))) > 0, classes, votes)


def from_long_votes(table: Table, ids: NDArray, options: ReadOptions, report: Report) -> Candidates:
    """``table`` has one line per answer: which row, which label, and perhaps who gave it."""
    index = pd.Index(ids, dtype="str")
    id_name, label_name, voter_name = _vote_columns(table, index, options)
    rows = index.get_indexer(table.text(id_name))
    if (unknown := rows < 0).any():
        raise LaloError(
            f"{count(unknown.sum(), 'vote')} in column {quote(id_name)} name an unknown id, first "
            f"on {table.place(unknown.argmax())}: "
            f"{listing(table.text(id_name)[unknown].unique(), 3)}. Remove those votes, add the "
            f"rows, or set {how_to_set('votes_id')}."
        )
    answers = _answers(table.text(label_name), _no_answers(table, [label_name], options, report))
    classes = _classes([answers], options, len(ids))
    annotators, names = np.full(len(table), -1), []
    if voter_name is not None:
        voters = table.text(voter_name)
        annotators, distinct = pd.factorize(voters.mask(voters == ""), sort=True)
        names = distinct.tolist()
        again = pd.DataFrame({"row": rows, "who": annotators})[annotators >= 0].duplicated().sum()
        if again:
            report.notes.append(
                f"{count(again, 'vote')} came from an annotator who had already answered that "
                "row. All count."
            )
    report.decided["candidates"] = (
        f"{count(len(table), 'vote')}: id in {quote(id_name)}, label in {quote(label_name)}, "
        + ("annotators unnamed" if voter_name is None else f"annotator in {quote(voter_name)}")
    )
    return _from_votes(_votes(rows, answers.entries(classes), annotators, names), len(ids), classes)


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
