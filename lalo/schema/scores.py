"""Answers with numbers: a confidence for each line, or a model's column for each class."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from lalo.errors import LaloError
from lalo.formats.names import find, find_one, matching, plain
from lalo.formats.numbers import is_missing, parse_numbers
from lalo.formats.table import Answers, Table
from lalo.schema.candidates import Candidates
from lalo.schema.class_columns import class_names
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.schema import Why
from lalo.votes import Votes
from lalo.wording import quote

NO_SCORE = "none"  # as ``votes_score``
USUAL_NAMES, SHARE = ("confidence", "probability"), r"0?[.,]\d+|[01](\.0+)?"
LEAST_CONFIDENCE = 1e-3  # an answer without any weight would be none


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
