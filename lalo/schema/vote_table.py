"""From a table with one answer to a line to votes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.names import plain, suggests
from lalo.formats.numbers import as_floats
from lalo.formats.table import Answers, Table
from lalo.options import ReadOptions
from lalo.schema.answer_columns import may_count
from lalo.schema.candidates import Candidates, as_votes, classes_of, no_answers
from lalo.schema.label_lists import answer_lists, exported_answers
from lalo.schema.lines import Lines
from lalo.schema.schema import Form, VoteTable
from lalo.wording import Remarks, count, quote


def from_answers(
    answers: Answers,
    count_name: str | None,
    rows: NDArray,
    n_rows: int,
    options: ReadOptions,
    remarks: Remarks,
) -> Candidates:
    """``rows`` holds the row that each line answers."""
    table = answers.table
    cells = table.text(answers.label)
    skipped = no_answers(cells, options, remarks)
    if answers.tool is not None and options.label_separator is None:
        said = exported_answers(cells, skipped)
    else:
        said = answer_lists(cells, skipped, options.label_separator, remarks)
    classes = classes_of([said], options, n_rows)
    annotators, names = np.full(len(table), -1), []
    if answers.annotator is not None:
        voters = table.text(answers.annotator).str.normalize("NFC")  # macOS stores é as two signs
        annotators, distinct = pd.factorize(voters.mask(voters == ""), sort=True)
        names = distinct.tolist()
        pairs = np.sort((rows * len(names) + annotators)[annotators >= 0])
        if again := int((np.diff(pairs) == 0).sum()):
            remarks.note(
                f"{count(again, 'vote')} came from an annotator who had already answered that "
                "row. Together they are one answer that names several classes."
            )
        if count_name is not None:
            remarks.warn(
                f"Each line counts as many times as its {quote(count_name)} says, although it "
                "names an annotator. If a line is one person's answer, remove that column."
            )
    divider = (
        None
        if answers.tool
        else Lines(table).divider(answers.item, answers.label, answers.annotator)
    )
    if divider is not None:
        remarks.warn(
            f"Answers for one item that differ in {quote(divider)} seem to be about different "
            "things, and were pooled. If so, keep the lines of one of its values in each file."
        )
    entries = said.entries(classes)
    votes = as_votes(rows, entries, annotators, names)
    if count_name is not None:
        votes = replace(votes, weights=votes.weights * _counts(table, count_name)[entries[0]])
    return replace(
        Candidates.from_votes(votes, n_rows, classes, Form.VOTE_TABLE),
        vote_table=VoteTable(
            len(table),
            answers.item,
            answers.label,
            answers.annotator,
            count_name,
            answers.tool,
            tuple((word, int(n)) for word, n in answers.left_out.items() if n),
        ),
    )


def count_column(answers: Answers, has_features: bool) -> str | None:
    """The column that says how many votes a line stands for.

    A name such as ``word_count`` may describe the item instead, and so may ``weight`` in a file
    that ``has_features``. Those count only if they differ between an item's lines. There, a line
    that names its annotator is one person's answer, and its count is of something else.
    """
    if answers.tool is not None or (has_features and answers.annotator is not None):
        return None
    table = answers.table
    for name in table.plain_names():
        if name in (answers.item, answers.label, answers.annotator) or not may_count(table, name):
            continue
        is_plain = suggests(name, "count prefix", "vote") or not (
            has_features or "_" in plain(name)
        )
        if is_plain or Lines(table).varies(name, answers.item):
            return name
    return None


def _counts(table: Table, name: str) -> NDArray:
    counts = as_floats(table.text(name))
    if counts is None or not (np.isfinite(counts) & (counts >= 0)).all():
        raise LaloError(
            f"Column {quote(name)} should say how many votes each line stands for, but not every "
            "cell is a number from 0 up. Mend the column, or remove it."
        )
    return counts
