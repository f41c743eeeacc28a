"""Cells that stand for “no answer”. One that could also be a class is a question."""

import re
from collections.abc import Iterable

import numpy as np

from lalo.formats.names import joined, separated
from lalo.formats.parsing import MISSING
from lalo.messages import listing
from lalo.options import ask
from lalo.schema.draft import Draft
from lalo.schema.label_lists import Cells
from lalo.schema.schema import Form

ONLY_EMPTY = "empty"  # as ``no_answer``: every cell that holds anything is an answer
MINUS_ONE = frozenset({"-1", "-1.0"})
NO_OPINION = frozenset({"skip", "skipped", "no answer", "abstain", "abstained", "unanswered"})
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
PADDING_SHARE = 0.4  # more zeros than this among the guesses may only fill the columns up


def may_be_fillers(labels: Iterable[str]) -> list[str]:
    """Programs write None for a missing value, and people write none for a class."""
    fillers = MISSING | NO_OPINION | MINUS_ONE
    return sorted(label for label in labels if label.lower() in fillers and label != "none")


def spellings(no_answer: str | None) -> set[str]:
    values = [] if no_answer in (None, ONLY_EMPTY) else [no_answer, *separated(str(no_answer))]
    return {f"{value}".strip() + end for value in values for end in ("", ".0")}


def without_fillers(cells: Cells, draft: Draft, minus_one_pads: bool = False) -> Cells:
    """``minus_one_pads`` if its place in the table already shows that −1 is no class."""
    no_answer = draft.options.no_answer
    if no_answer is None:
        no_answer = _detected(cells, draft, minus_one_pads)
    draft.decide(no_answer=no_answer)
    return cells.without(spellings(no_answer))


def _detected(cells: Cells, draft: Draft, minus_one_pads: bool) -> str | None:
    # Beside other labels in one cell, NA or -1 is surely a class.
    listed = {label for labels in cells.lists if len(labels) > 1 for label in labels}
    doubtful = may_be_fillers(set(cells.labels()) - listed)
    others = {label.removesuffix(".0") for label in cells.labels() if label not in doubtful}
    are_numbers = all(map(NUMBER.fullmatch, others))
    if others == {"1"} or any(label.startswith("-") for label in others):  # ±1, or a scale
        doubtful = [label for label in doubtful if label not in MINUS_ONE]
    elif doubtful and set(doubtful) <= MINUS_ONE and (minus_one_pads or not are_numbers):
        draft.remarks.note("“-1” was taken to mean no answer.")
        return "-1"

    choices = [joined(doubtful)] if doubtful else []
    # Labelling rules say -1, 0 and 1, and some mean the first by “no answer”, others the second.
    is_ternary = others == {"0", "1"} and not MINUS_ONE.isdisjoint(doubtful)
    if is_ternary or (draft.decided.form is Form.GUESSES and are_numbers and _zeros_pad(cells)):
        choices.append("0")
    if choices:
        doubt = f"{listing(separated(','.join(choices)))} could be a class, or mean no answer."
        readings = dict.fromkeys(choices, "no answer, and no class")
        readings[ONLY_EMPTY] = "only an empty cell; all else is a class"
        raise ask("no_answer", "What means that there is no answer?", readings, doubt)
    return None


def _zeros_pad(cells: Cells) -> bool:
    is_zero = np.array([labels == ["0"] for labels in cells.lists])[cells.codes]
    is_given = np.array([bool(labels) for labels in cells.lists])[cells.codes]
    return bool(is_zero.sum() > PADDING_SHARE * is_given.sum())
