"""A table's candidates, in any of their shapes: one cell, 0/1 columns, guesses, or votes."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.io import limits
from lalo.io.names import suggests
from lalo.io.numbers import MISSING
from lalo.io.options import ReadOptions, how_to_set
from lalo.io.table import Table
from lalo.schema.class_columns import class_names, is_marks, marked, vote_counts
from lalo.schema.classes import Classes
from lalo.schema.label_lists import Cells, answer_lists, label_lists, single_labels
from lalo.schema.report import Report
from lalo.votes import Votes
from lalo.wording import count, listing, quote

COUNTED = r"""\{\s*["'][^"']*["']\s*:"""  # as in {"cat": 2}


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
    table = _without_false_decimals(table, names + annotators)
    if annotators:
        return _wide_votes(table, annotators, options, report)
    if len(names) == 1:
        shape, columns = "one cell", [label_lists(table, names[0], options.label_separator, report)]
        counted = suggests(names[0], "votes") or table.text(names[0]).str.match(COUNTED).any()
        if counted and any(len(set(labels)) < len(labels) for labels in columns[0].lists):
            report.decided["candidates"] = "votes, listed in one cell"
            return _listed_votes(columns[0], classes_of(columns, options, len(table)))
    elif (counts := vote_counts(table, names)) is not None:
        report.decided["candidates"] = "votes, counted in one column per class"
        labels = class_names(names)
        return _counted_votes(counts, labels, Classes(labels, options.merge_case))
    elif all(is_marks(table, name) for name in names):
        shape = "one 0/1 column per class"
        labels = class_names(names)
        columns = [
            Cells(marked(table, n).astype(int), [[], [c]])
            for n, c in zip(names, labels, strict=True)
        ]
    else:
        _check_guesses(table, names, report)
        skipped = no_answers(table, names, options, report)
        shape = "one guess per column"
        columns = [single_labels(table.text(name), skipped) for name in names]
    report.decided["candidates"] = shape
    classes = classes_of(columns, options, len(table))
    mask = np.zeros((len(table), len(classes.names)), dtype=bool)
    for column in columns:
        mask[column.entries(classes)] = True
    return Candidates(mask, classes)


def _without_false_decimals(table: Table, names: list[str]) -> Table:
    """pandas writes 1 as 1.0 in a column that has gaps. Beside columns of 1s, that is one class."""
    columns = {name: table.text(name) for name in names if len(names) > 1}
    if not any(cells.str.fullmatch(r"-?[0-9]+").all() for cells in columns.values()):
        return table
    mended = {
        name: cells.str.removesuffix(".0")
        for name, cells in columns.items()
        if (cells == "").any() and cells.str.fullmatch(r"(-?[0-9]+\.0)?").all()
    }
    return replace(table, columns=table.columns | mended)


def classes_of(columns: list[Cells], options: ReadOptions, n_rows: int) -> Classes:
    classes = Classes(
        chain.from_iterable(column.labels() for column in columns), options.merge_case
    )
    limits.check("values", n_rows * len(classes.names))
    return classes


def _check_guesses(table: Table, names: list[str], report: Report) -> None:
    """Columns of 0/1 with a stray cell, or of counts, must not pass for guesses unnoticed."""
    cells = pd.concat([table.text(name) for name in names], keys=names)
    given = cells[cells != ""]
    if not (odd := given[~given.isin(("0", "1"))]).empty and len(odd) < len(given) / 20:
        name, row = odd.index[0]
        raise LaloError(
            f"Column {quote(name)} marks a class with 0 or 1, but {table.place(row)} has "
            f"{quote(odd.iloc[0])}. Mend that cell."
        )
    if (given == "0").mean() > 0.4 and given.str.isdigit().all():
        report.warnings.append(
            f"The numbers in {listing(names, 3)} were read as classes. If they are a filler, set "
            f"{how_to_set('no_answer')}. If they count votes, name each column like “votes_cat”."
        )


def no_answers(table: Table, names: list[str], options: ReadOptions, report: Report) -> set[str]:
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


def as_votes(
    rows: NDArray, entries: tuple[NDArray, NDArray], annotators: NDArray, names: list[str]
) -> Votes:
    answer, classes = entries
    return Votes(
        rows[answer], classes, 1 / np.bincount(answer)[answer], annotators[answer], tuple(names)
    )


def _wide_votes(table: Table, names: list[str], options: ReadOptions, report: Report) -> Candidates:
    skipped = no_answers(table, names, options, report)
    cells = pd.concat([table.text(name) for name in names], ignore_index=True)
    answers = answer_lists(cells, skipped, options.label_separator, report)
    classes = classes_of([answers], options, len(table))
    annotators, rows = np.divmod(np.arange(len(table) * len(names)), len(table))
    report.decided["candidates"] = f"votes of {count(len(names), 'annotator')}, one to a column"
    return from_votes(
        as_votes(rows, answers.entries(classes), annotators, names), len(table), classes
    )


def _counted_votes(counts: NDArray, labels: list[str], classes: Classes) -> Candidates:
    rows, columns = np.nonzero(counts)
    positions = np.array([classes.position(label) for label in labels])[columns]
    votes = Votes(rows, positions, counts[rows, columns].astype(float), np.full(len(rows), -1))
    return from_votes(votes, len(counts), classes)


def _listed_votes(cells: Cells, classes: Classes) -> Candidates:
    counts = np.zeros((len(cells.lists), len(classes.names)), dtype=np.int32)
    for at, labels in enumerate(cells.lists):
        np.add.at(counts[at], [classes.position(label) for label in labels], 1)
    return _counted_votes(counts[cells.codes], classes.names, classes)


def from_votes(votes: Votes, n_rows: int, classes: Classes) -> Candidates:
    return Candidates(votes.counts((n_rows, len(classes.names))) > 0, classes, votes)
