"""A table's candidates, in any of their shapes: one cell, 0/1 columns, guesses, or votes."""

import re
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.names import suggests
from lalo.formats.numbers import MISSING
from lalo.formats.table import Table
from lalo.options import ReadOptions, how_to_set
from lalo.schema.class_columns import chosen_counts, class_names, is_marks, marked
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.label_lists import Cells, answer_lists, label_lists
from lalo.schema.number_lists import counts_in_cells, numbers_are
from lalo.schema.schema import Form, VoteTable
from lalo.votes import Votes, number_answers
from lalo.wording import Remarks, listing, quote

COUNTED = r"""\{\s*["'][^"']*["']\s*:"""  # as in {"cat": 2}
MINUS_ONE = frozenset({"-1", "-1.0"})
NO_OPINION = frozenset({"skip", "skipped", "no answer", "abstain", "abstained", "unanswered"})
WHOLE = re.compile(r"-?[0-9]+")
WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+\.0)?")
STRAY_SHARE = 0.05  # fewer cells than this beside 0 and 1 are typing errors, and not classes
REPEATING_SHARE = 0.25  # more lists than this with a repeat are votes, and not slips
FILLER_SHARE = 0.4  # more zeros than this among the guesses look like counts or padding


@dataclass(frozen=True, eq=False)
class Candidates:
    """``mask`` has an empty row where the file lists nothing."""

    mask: NDArray
    classes: Classes
    form: Form
    votes: Votes | None = None
    separator: str | None = None
    vote_table: VoteTable | None = None

    @classmethod
    def from_votes(cls, votes: Votes, n_rows: int, classes: Classes, form: Form) -> "Candidates":
        return cls(votes.counts((n_rows, len(classes.names))) > 0, classes, form, votes)


def from_columns(table: Table, roles: Draft, options: ReadOptions, remarks: Remarks) -> Candidates:
    names, annotators = roles.named("candidates"), roles.named("annotator")
    if names and annotators:
        raise LaloError(
            f"Both candidates ({listing(names)}) and annotators are chosen. Keep one kind."
        )
    table = _without_false_decimals(table, names + annotators)
    if annotators:
        return _wide_votes(table, annotators, options, remarks)
    if len(names) == 1:
        return _from_cell(table, names[0], options, remarks)
    if (counts := chosen_counts(table, names, options)) is not None:
        labels = class_names(names)
        classes = Classes(labels, options.merge_case)
        return _counted_votes(counts, labels, classes, Form.COUNTED_VOTES)
    if all(is_marks(table, name) for name in names):
        columns = [
            Cells(marked(table, name).astype(int), [[], [label]])
            for name, label in zip(names, class_names(names), strict=True)
        ]
        return _union(columns, Form.MARKS, options)
    _check_guesses(table, names, remarks)
    cells = _stacked(table, names)
    guesses = answer_lists(
        cells, no_answers(cells, options, remarks), options.label_separator, remarks
    )
    columns = [Cells(codes, guesses.lists) for codes in np.split(guesses.codes, len(names))]
    return _union(columns, Form.GUESSES, options)


def _stacked(table: Table, names: list[str]) -> pd.Series:
    return pd.concat([table.text(name) for name in names], ignore_index=True)


def _from_cell(table: Table, name: str, options: ReadOptions, remarks: Remarks) -> Candidates:
    meaning = numbers_are(table, name, options)
    if meaning == "counts":
        counts = counts_in_cells(table, name, remarks)
        labels = [str(at) for at in range(counts.shape[1])]
        return _counted_votes(counts, labels, Classes(labels), Form.LISTED_VOTES)
    cells = label_lists(table, name, options.label_separator, remarks, meaning != "classes")
    if options.no_answer is None:
        # Beside other labels, NA or None is surely a class. Alone, it may be an empty cell.
        listed = {label for labels in cells.lists if len(labels) > 1 for label in labels}
        _warn_of_fillers(set(cells.labels()) - listed, MISSING, remarks)
    else:
        cells = cells.without(_spellings(options.no_answer))
    repeating = np.array([len(set(labels)) < len(labels) for labels in cells.lists])[cells.codes]
    counted = suggests(name, "votes") or table.text(name).str.match(COUNTED).any()
    habitual = repeating.mean() > REPEATING_SHARE and not suggests(name, "candidates")
    if (counted and repeating.any()) or habitual:
        found = _listed_votes(cells, classes_of([cells], options, len(table)))
    else:
        found = _union([cells], Form.CELL, options)
    return replace(found, separator=cells.separator)


def _union(columns: list[Cells], form: Form, options: ReadOptions) -> Candidates:
    n_rows = len(columns[0].codes)
    classes = classes_of(columns, options, n_rows)
    mask = np.zeros((n_rows, len(classes.names)), dtype=bool)
    for column in columns:
        mask[column.entries(classes)] = True
    return Candidates(mask, classes, form)


def _without_false_decimals(table: Table, names: list[str]) -> Table:
    """pandas writes 1 as 1.0 in a column that has gaps. Beside columns of 1s, that is one class."""
    spellings = {name: table.text(name).unique().tolist() for name in names if len(names) > 1}
    if not any(all(map(WHOLE.fullmatch, cells)) for cells in spellings.values()):
        return table
    mended = {
        name: table.text(name).str.removesuffix(".0")
        for name, cells in spellings.items()
        if "" in cells and all(map(WHOLE_AS_FLOAT.fullmatch, cells))
    }
    return replace(table, columns=table.columns | mended)


def classes_of(columns: list[Cells], options: ReadOptions, n_rows: int) -> Classes:
    classes = Classes(
        chain.from_iterable(column.labels() for column in columns), options.merge_case
    )
    limits.check("values", n_rows * len(classes.names))
    return classes


def _check_guesses(table: Table, names: list[str], remarks: Remarks) -> None:
    """Columns of 0/1 with a stray cell, or of counts, must not pass for guesses unnoticed."""
    cells = pd.concat([table.text(name) for name in names], keys=names)
    given = cells[cells != ""]
    if not (odd := given[~given.isin(("0", "1"))]).empty and len(odd) < STRAY_SHARE * len(given):
        name, row = odd.index[0]
        raise LaloError(
            f"Column {quote(name)} marks a class with 0 or 1, but {table.place(row)} has "
            f"{quote(odd.iloc[0])}. Mend that cell."
        )
    if (given == "0").mean() > FILLER_SHARE and given.str.isdigit().all():
        remarks.warn(
            f"The numbers in {listing(names, 3)} were read as classes. If they are a filler, set "
            f"{how_to_set('no_answer')}. If they count votes, name each column like “votes_cat”."
        )


def no_answers(cells: pd.Series, options: ReadOptions, remarks: Remarks) -> set[str]:
    """The cells that mean “no answer”, besides the empty one."""
    if options.no_answer is not None:
        return _spellings(options.no_answer)
    seen = set(cells.unique().tolist()) - {""}
    fillers = seen & MINUS_ONE
    others = seen - fillers
    # With −1, 0 and 1 alone it may be a scale, unless most cells are −1.
    is_filler = len(others) > 2 or (len(others) == 2 and cells.isin(fillers).mean() > 0.5)
    if fillers and is_filler and not any(cell.startswith("-") for cell in others):
        remarks.warn(
            "“-1” was taken to mean no answer. If it is a class, set "
            f"{how_to_set('no_answer')} to “none”."
        )
        return fillers
    _warn_of_fillers(seen, MISSING | MINUS_ONE | NO_OPINION, remarks)
    return set()


def _spellings(no_answer: str) -> set[str]:
    return {no_answer.strip(), f"{no_answer.strip()}.0"}


def _warn_of_fillers(labels: set[str], fillers: frozenset[str], remarks: Remarks) -> None:
    if doubtful := sorted(label for label in labels if label.lower() in fillers):
        remarks.warn(
            f"{listing(doubtful)} was read as a class. If it means no answer, set "
            f"{how_to_set('no_answer')}."
        )


def as_votes(
    rows: NDArray, entries: tuple[NDArray, NDArray], annotators: NDArray, names: list[str]
) -> Votes:
    """``rows`` and ``annotators`` go by line. ``entries`` holds each label's line and class."""
    lines, classes = entries
    rows, annotators = rows[lines], annotators[lines]
    weights = 1 / np.bincount(lines)[lines]
    answers = number_answers(rows, annotators, lines)
    return Votes(rows, classes, weights, annotators, tuple(names), answers=answers)


def _wide_votes(
    table: Table, names: list[str], options: ReadOptions, remarks: Remarks
) -> Candidates:
    cells = _stacked(table, names)
    answers = answer_lists(
        cells, no_answers(cells, options, remarks), options.label_separator, remarks
    )
    classes = classes_of([answers], options, len(table))
    annotators, rows = np.divmod(np.arange(len(cells)), len(table))
    votes = as_votes(rows, answers.entries(classes), annotators, names)
    return Candidates.from_votes(votes, len(table), classes, Form.ANNOTATOR_COLUMNS)


def _counted_votes(counts: NDArray, labels: list[str], classes: Classes, form: Form) -> Candidates:
    rows, columns = np.nonzero(counts)
    positions = np.array([classes.position(label) for label in labels])[columns]
    votes = Votes(rows, positions, counts[rows, columns].astype(float), np.full(len(rows), -1))
    return Candidates.from_votes(votes, len(counts), classes, form)


def _listed_votes(cells: Cells, classes: Classes) -> Candidates:
    counts = np.zeros((len(cells.lists), len(classes.names)), dtype=np.int32)
    for at, labels in enumerate(cells.lists):
        np.add.at(counts[at], [classes.position(label) for label in labels], 1)
    return _counted_votes(counts[cells.codes], classes.names, classes, Form.LISTED_VOTES)
