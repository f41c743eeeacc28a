"""A table's candidates, in any of their shapes: one cell, 0/1 columns, guesses, or votes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats import limits
from lalo.formats.names import suggests
from lalo.formats.table import Table
from lalo.messages import LaloError, listing, quote
from lalo.schema import class_columns
from lalo.schema.class_columns import class_names, is_marks
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.fillers import MINUS_ONE, without_fillers
from lalo.schema.label_lists import Cells, answer_lists, guess_lists, label_lists
from lalo.schema.schema import Form, Why
from lalo.schema.voters import REPEATING_SHARE
from lalo.votes import UNNAMED, Votes, number_answers

COUNTED = r"""\{\s*["'][^"']*["']\s*:"""  # as in {"cat": 2}
STRAY_SHARE = 0.05  # fewer cells than this beside 0 and 1 are typing errors, and not classes


@dataclass(frozen=True, eq=False)
class Candidates:
    """``mask`` has an empty row where the file lists nothing."""

    mask: NDArray
    classes: Classes
    votes: Votes | None = None

    @classmethod
    def listed(cls, cells: Cells, rows: NDArray, n_rows: int) -> "Candidates":
        """Each cell lists candidates for its one of ``rows``."""
        classes = Classes(cells.labels())
        limits.check("values", n_rows * len(classes.names))
        lines, positions = cells.entries(classes)
        mask = np.zeros((n_rows, len(classes.names)), dtype=bool)
        mask[rows[lines], positions] = True
        return cls(mask, classes)

    @classmethod
    def voted(
        cls,
        cells: Cells,
        rows: NDArray,
        n_rows: int,
        who: pd.Categorical | None = None,
        times: NDArray | None = None,
    ) -> "Candidates":
        """Each cell is an answer about its one of ``rows``, which was given so many ``times``."""
        classes = Classes(cells.labels())
        limits.check("values", n_rows * len(classes.names))
        lines, positions = cells.entries(classes)
        weights = (1 if times is None else times[lines]) / np.bincount(lines)[lines]
        annotators = np.full(len(lines), UNNAMED) if who is None else who.codes[lines].astype(int)
        names = () if who is None else tuple(who.categories)
        answers = number_answers(rows[lines], annotators, lines)
        votes = Votes(rows[lines], positions, weights, annotators, names, answers=answers)
        return cls(votes.counts((n_rows, len(classes.names))) > 0, classes, votes)

    def among(self, names: Iterable[str]) -> tuple["Candidates", NDArray]:
        """With those of these classes that it lacks, and where each of them then stands."""
        classes = Classes.in_order(self.classes.names)
        classes.extend(names := [classes.lookalike(name) for name in names])
        mask = np.pad(self.mask, ((0, 0), (0, len(classes.names) - self.mask.shape[1])))
        positions = np.array([classes.position(name) for name in names], dtype=int)
        return Candidates(mask, classes, self.votes), positions


def annotators_in(cells: pd.Series) -> pd.Categorical:
    names = cells.str.normalize("NFC")  # macOS stores é as two signs
    return pd.Categorical(names.mask(names == ""))


def from_columns(table: Table, draft: Draft) -> Candidates:
    """Read the columns with the role of candidates or annotator, and tell ``draft`` their form."""
    names, annotators = draft.named("candidates"), draft.named("annotator")
    if names and annotators:
        raise LaloError(
            f"Both candidates ({listing(names)}) and annotators are chosen. Keep one kind."
        )
    if len(names) == 1:
        return _from_cell(table, names[0], draft)
    if names and (counts := class_columns.chosen_counts(table, names, draft.options)) is not None:
        draft.decide(form=Form.COUNTED_VOTES)
        return _counted(counts, class_names(names))
    if names and all(is_marks(table, name) for name in names):
        draft.decide(form=Form.MARKS)
        columns, rows = np.nonzero([class_columns.marked(table, name) for name in names])
        return Candidates.listed(_single(columns, class_names(names)), rows, len(table))

    texts = pd.concat([table.text(name) for name in names or annotators], ignore_index=True)
    columns, rows = np.divmod(np.arange(len(texts)), len(table))
    cells = answer_lists(texts, draft.options.label_separator, draft.remarks)
    is_minus_one = texts.isin(MINUS_ONE).to_numpy()
    if annotators:
        draft.decide(form=Form.ANNOTATOR_COLUMNS)
        cells = without_fillers(cells, draft, minus_one_pads=is_minus_one.mean() > 0.5)
        who = pd.Categorical.from_codes(columns, pd.Index(annotators))
        return Candidates.voted(cells, rows, len(table), who)
    draft.decide(form=Form.GUESSES)
    _refuse_stray_marks(table, names, texts)
    cells = without_fillers(cells, draft, minus_one_pads=not is_minus_one[columns == 0].any())
    return Candidates.listed(cells, rows, len(table))


def _from_cell(table: Table, name: str, draft: Draft) -> Candidates:
    meaning = class_columns.numbers_are(table, name, draft.options)
    draft.decide(form=Form.LISTED_VOTES)
    if meaning == "counts":
        counts = class_columns.counts_in_cells(table, name, draft.remarks)
        return _counted(counts, [str(at) for at in range(counts.shape[1])])
    separator = draft.options.label_separator
    cells = label_lists(table, name, separator, draft.remarks, vectors=meaning != "classes")
    draft.decide(label_separator=cells.separator)
    if (names := _names_beside(table, cells, draft)) is not None:
        said = pd.Series([label for code in cells.codes for label in cells.lists[code]])
        codes, labels = pd.factorize(said)
        answers = without_fillers(_single(codes, labels.tolist()), draft)
        return Candidates.voted(answers, names.index.to_numpy(), len(table), annotators_in(names))

    cells = without_fillers(cells, draft)
    repeating = np.array([len(set(labels)) < len(labels) for labels in cells.lists])[cells.codes]
    counted = suggests(name, "votes") or table.text(name).str.match(COUNTED).any()
    habitual = repeating.mean() > REPEATING_SHARE and not suggests(name, "candidates")
    if (counted and repeating.any()) or habitual:
        limits.check("classes", len(set(cells.labels())))
        tallies = pd.DataFrame([Counter(labels) for labels in cells.lists]).fillna(0)
        return _counted(tallies.to_numpy()[cells.codes], list(tallies.columns))
    draft.decide(form=Form.CELL)
    return Candidates.listed(cells, np.arange(len(table)), len(table))


def _names_beside(table: Table, cells: Cells, draft: Draft) -> pd.Series | None:
    """Who gave each of the listed labels, by row, if another column lists as many people."""
    sizes = np.array([len(labels) for labels in cells.lists])[cells.codes]
    for name in draft.named("feature", "ignored"):
        if name in table.columns and suggests(name, "person", "people") and sizes.max() > 1:
            people, _ = guess_lists(table.text(name).tolist())
            if np.array_equal([len(names) for names in people], sizes):
                draft.give([name], "ignored", Why.WHO_ANSWERED)
                return pd.Series(people).explode().dropna().astype("str")
    return None


def _single(codes: NDArray, labels: Sequence[str]) -> Cells:
    return Cells(codes, [[label] for label in labels])


def _counted(counts: NDArray, labels: Sequence[str]) -> Candidates:
    rows, columns = np.nonzero(counts)
    times = counts[rows, columns]
    return Candidates.voted(_single(columns, labels), rows, len(counts), times=times)


def _refuse_stray_marks(table: Table, names: list[str], texts: pd.Series) -> None:
    """Columns of 0/1 with a stray cell must not pass for guesses."""
    odd = texts[~texts.isin(("", "0", "1"))]
    if 0 < len(odd) < STRAY_SHARE * (texts != "").sum():
        column, row = divmod(odd.index[0], len(table))
        raise LaloError(
            f"Column {quote(names[column])} marks a class with 0 or 1, but {table.place(row)} has "
            f"{quote(odd.iloc[0])}. Mend that cell."
        )
