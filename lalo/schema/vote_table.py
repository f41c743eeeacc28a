"""From answers to votes: one answer to a line, perhaps with its confidence, or a model's scores."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from lalo.formats.names import find, find_one, matching, plain, suggests
from lalo.formats.parsing import as_floats, is_missing, parse_numbers
from lalo.formats.table import Answers, Table, texts
from lalo.messages import LaloError, count, quote
from lalo.schema.candidates import Candidates, annotators_in
from lalo.schema.class_columns import class_names
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.fillers import without_fillers
from lalo.schema.label_lists import answer_lists, exported_answers
from lalo.schema.lines import Lines, may_count
from lalo.schema.schema import Form, VoteTable, Why
from lalo.votes import Votes

NO_SCORE = "none"  # as ``votes_score``
USUAL_NAMES, SHARE = ("confidence", "probability"), r"0?[.,]\d+|[01](\.0+)?"
LEAST_CONFIDENCE = 1e-3  # an answer without any weight would be none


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
        may_describe = has_features or "_" in plain(name)
        is_plain = suggests(name, "count prefix", "vote") or not may_describe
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


def confidence_column(answers: Answers, draft: Draft) -> str | None:
    """The one that the user or the project names, or else one named so with numbers from 0 to 1."""
    table, names = answers.table, answers.table.plain_names()
    if (chosen := draft.options.votes_score) is not None:
        return None if chosen == NO_SCORE else find_one(chosen, names)
    if draft.known is not None and (known := draft.known.vote_table) is not None:
        return known.score and next(iter(matching(known.score, names)), None)
    usual = [name for name in names if plain(name) in USUAL_NAMES and answers.tool is None]
    return next((name for name in usual if table.text(name).str.fullmatch(SHARE).all()), None)


def confidences(table: Table, name: str, draft: Draft) -> NDArray:
    """From 0 to 1. Any negative number makes them log-odds, and an empty cell has their mean."""
    values = _numbers(table, name, draft)
    values = np.nan_to_num(values, nan=np.nanmean(values))
    values = expit(values) if values.min() < 0 else values / max(values.max(), 1)
    return np.maximum(values, LEAST_CONFIDENCE)


def score_columns(table: Table, draft: Draft) -> list[str]:
    """A further file's are those of the project."""
    if draft.options.scores is not None:
        return find(draft.options.scores, table.plain_names())
    known = () if draft.known is None else draft.known.columns
    return [n for c in known if c.why is Why.SCORES for n in matching(c.name, table.plain_names())]


def from_scores(table: Table, names: list[str], draft: Draft) -> Candidates:
    """Any negative number makes them logits. A row of empty cells is no answer."""
    classes = Classes.in_order(class_names(names))
    values = np.column_stack([_numbers(table, name, draft) for name in names])
    if (values < 0).any():
        values = softmax(np.nan_to_num(values, nan=np.nanmin(values)), axis=1) * ~np.isnan(values)
    votes = Votes.scored(np.nan_to_num(values) / max(np.nanmax(values), 1), "scores")
    return Candidates(votes.listed(values.shape), classes, votes)


def _numbers(table: Table, name: str, draft: Draft) -> NDArray:
    values = parse_numbers(table, name, draft.options.decimal, ".")
    is_bad = ~np.isfinite(values) & ~np.asarray(is_missing(table.text(name)))
    if is_bad.any() or np.isnan(values).all():
        raise LaloError(
            f"Column {quote(name)} should hold scores, but {table.place(is_bad.argmax())} has no "
            "number. Mend that cell, or choose another column."
        )
    return values
