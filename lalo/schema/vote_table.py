"""From a table with one answer to a line to votes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.names import plain, suggests
from lalo.formats.numbers import as_floats
from lalo.formats.table import Answers, Table, texts
from lalo.schema.answer_columns import may_count
from lalo.schema.candidates import Candidates, annotators_in
from lalo.schema.draft import Draft
from lalo.schema.fillers import without_fillers
from lalo.schema.label_lists import answer_lists, exported_answers
from lalo.schema.lines import Lines
from lalo.schema.schema import Form, VoteTable
from lalo.schema.scores import confidence_column, confidences
from lalo.wording import count, quote


def from_answers(
    answers: Answers, count_name: str | None, rows: NDArray, n_rows: int, draft: Draft
) -> Candidates:
    """``rows`` holds the row that each line answers."""
    table, separator = answers.table, draft.options.label_separator
    if answers.tool is not None and separator is None:
        said = exported_answers(table.text(answers.label))
    else:
        said = answer_lists(table.text(answers.label), separator, draft.remarks)
    said = without_fillers(said, draft)
    who = None if answers.annotator is None else annotators_in(table.text(answers.annotator))
    score = confidence_column(answers, draft)
    models = (score,) if score and who is None else ()
    if models:  # a detector, which is named after its column
        who = annotators_in(texts(models * len(table)))
    elif who is not None:
        pairs = np.sort((rows * len(who.categories) + who.codes)[who.codes >= 0])
        if again := int((np.diff(pairs) == 0).sum()):
            draft.remarks.note(
                f"{count(again, 'vote')} came from an annotator who had already answered that "
                "row. Together they are one answer that names several classes."
            )
    columns = VoteTable(
        len(table),
        answers.item,
        answers.label,
        answers.annotator,
        count_name,
        answers.tool,
        left_out=tuple((word, int(n)) for word, n in answers.left_out.items() if n),
        unanswered=int(np.array([not labels for labels in said.lists])[said.codes].sum()),
        score=score,
    )
    draft.decide(form=Form.VOTE_TABLE, vote_table=columns)
    times = None if count_name is None else _counts(table, count_name)
    if score is not None:
        times = confidences(table, score, draft)
    voted = Candidates.voted(said, rows, n_rows, who, times)
    return replace(voted, votes=voted.votes and replace(voted.votes, models=models))


def with_votes(ours: Candidates, theirs: Candidates) -> Candidates:
    """``ours`` with further votes on the same rows. Its sets, if it has such, stay as they are."""
    assert theirs.votes is not None
    ours, positions = ours.among(theirs.classes.names)
    mask, votes = ours.mask, replace(theirs.votes, classes=positions[theirs.votes.classes])
    if ours.votes is not None:
        votes = ours.votes.joined(votes)
    elif mask.any():  # candidates that were worked out from these very votes add nothing
        votes = replace(votes, beside_sets=(mask != (votes.counts(mask.shape) > 0)).any().item())
    return Candidates(mask if votes.beside_sets else votes.listed(mask.shape), ours.classes, votes)


def count_column(answers: Answers, has_features: bool) -> str | None:
    """The column that says how many votes a line stands for.

    A name such as ``word_count`` may describe the item instead, and so may ``weight`` in a file
    that ``has_features``. Those count only if they differ between an item's lines. A line
    that names its annotator is one person's answer, and its count is of something else.
    """
    if answers.tool is not None or answers.annotator is not None:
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
