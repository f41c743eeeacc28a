"""The one way in for the dashboard, the CLI and the library."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.assembly import assemble, row_ids
from lalo.data.dataset import UNKNOWN, Dataset
from lalo.errors import LaloError
from lalo.io.inputs import Input, explained, name_of, opened, read_content, read_table
from lalo.io.names import suggests
from lalo.io.numbers import MISSING
from lalo.io.options import KINDS, ReadOptions
from lalo.io.table import Table
from lalo.schema.arrays.matrices import as_table
from lalo.schema.arrays.normalise import normalised
from lalo.schema.arrays.recognise import Arrays, Recogniser
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.classes import Classes
from lalo.schema.label_lists import guess_lists
from lalo.schema.leaks import drop_leaks
from lalo.schema.report import Report
from lalo.schema.roles import detect_roles
from lalo.schema.vote_table import from_long_votes
from lalo.wording import listing, quote


def load(source: Input, *, votes: Input | None = None, **options: Any) -> Dataset:
    """Read a file or a DataFrame. What was decided is in the result's ``report``.

    Parameters
    ----------
    source : path or DataFrame
        CSV or TSV (also gzipped), xlsx, Parquet, JSON Lines, ARFF, npz or MATLAB.
    votes : path or DataFrame, optional
        Crowd answers, one to a line. ``votes_id``, ``votes_label`` and ``votes_annotator`` name
        its columns.
    candidates, annotators : str, optional
        A column, a glob such as ``"guess_*"``, or a comma-separated list.
    id, truth : str, optional
    roles, kinds : dict, optional
        By column: "feature", "candidates", "annotator", "id", "truth" or "ignored"; and
        "number", "boolean", "category", "date", "text" or "vector".
    separator, encoding, sheet, decimal, label_separator, no_answer, transpose : str, optional
    header_row : int, optional
        Counted from 1; 0 for a file without a header.
    date_order : {"dmy", "mdy"}, optional
    merge_case : bool, default=False
        Make one class of names that differ only in case.

    Raises
    ------
    LaloError
        If the data cannot be read, or could be read in more than one way.
    """
    return read_dataset(source, ReadOptions(**options), votes)


def read_dataset(source: Input, options: ReadOptions, votes: Input | None = None) -> Dataset:
    report = Report()
    source = opened(source)
    with explained(source, report):
        _check(options)
        content = read_content(source, options, report)
        if isinstance(content, dict):
            content = normalised(content, options, report)
            if votes is None and (found := Recogniser(content, options, report).recognise()):
                return replace(_from_arrays(found, options, report), name=name_of(source))
            content = as_table(content)
        detect_roles(content, options, report, votes=votes is not None)
        ids = row_ids(content, report)
    if votes is None:
        with explained(source, report):
            candidates = _candidates(content, options, report)
    else:
        with explained(votes := opened(votes), report):
            candidates = from_long_votes(read_table(votes, report), ids, options, report)
    with explained(source, report):
        truth = _truth(content, candidates, options, report)
        drop_leaks(content, candidates.mask, candidates.classes, truth, report)
        data = assemble(content, ids, candidates, truth, options, report)
    return replace(data, name=name_of(source))


def _from_arrays(found: Arrays, options: ReadOptions, report: Report) -> Dataset:
    candidates = Candidates(found.mask, Classes.in_order(found.classes))
    ids = row_ids(found.table, report)
    data = assemble(found.table, ids, candidates, found.truth, options, report)
    holdout = found.holdout and (data.preparation.transform(found.holdout[0]), found.holdout[1])
    return replace(data, holdout=holdout, folds=tuple(found.folds))


def _check(options: ReadOptions) -> None:
    for value, allowed in (
        (options.decimal, (".", ",")),
        (options.date_order, ("dmy", "mdy")),
        *((kind, KINDS) for kind in options.kinds.values()),
    ):
        if value is not None and value not in allowed:
            raise LaloError(f"{quote(value)} is not one of {listing(allowed)}.")


def _candidates(table: Table, options: ReadOptions, report: Report) -> Candidates:
    if not report.named("candidates") + report.named("annotator"):
        if any(suggests(name, "voter") for name in table.columns):
            raise LaloError(
                "This looks like a list of votes, with no candidates of its own. Load the table of "
                "features, and give this file as its votes (--votes FILE)."
            )
        truth = [column for column in report.columns if column.role == "truth"]
        if not truth or (table.text(truth[0].name) == "").any():
            raise LaloError(
                f"No candidates were found among {listing(table.columns, 12)}. Add a column such "
                "as “candidates” with cells like cat|dog, give columns the role “candidates” "
                "(--candidates COLUMN) or “annotator” (--annotators GLOB), or add a file of crowd "
                "votes (--votes FILE)."
            )
        truth[0].role, truth[0].reason = "candidates", "the only labels in the file"
    return from_columns(table, options, report)


def _truth(
    table: Table, candidates: Candidates, options: ReadOptions, report: Report
) -> NDArray | None:
    """Class indices. A true class that no row lists is added after the others."""
    mask, classes = candidates.mask, candidates.classes
    if not (named := report.named("truth")):
        return (
            mask.argmax(axis=1)
            if candidates.votes is None and (mask.sum(axis=1) == 1).all()
            else None
        )
    codes, index = pd.factorize(table.text(named[0]))
    cells = index.tolist()
    lists, _ = guess_lists(["" if cell in classes else cell for cell in cells], "|;")
    for at, found in enumerate(lists):
        if len(found) > 1 and all(label in classes for label in found):
            report.warnings.append(
                f"The truth in {quote(named[0])} is multi-label "
                f"({table.place((codes == at).argmax())}: {quote(cells[at])}). LALO gives each "
                "row exactly one label, so no accuracy is shown."
            )
            return None
        cells[at] = classes.twin(found[0] if len(found) == 1 else cells[at])
    unknown = MISSING | {"-1", "-1.0", (options.no_answer or "").lower()}
    labels = [cell for cell in cells if cell in classes or cell.lower() not in unknown]
    if labels and not any(label in classes for label in labels):
        report.warnings.append(
            f"No value in the truth column {quote(named[0])} ({listing(labels, 3)}) is a "
            "candidate anywhere, so no accuracy is shown. Write it with the candidates' names or, "
            "if it is not the truth, give it the role “feature” (--role COLUMN=feature)."
        )
        return None
    classes.extend(labels)
    return np.array([classes.position(cell) if cell in classes else UNKNOWN for cell in cells])[
        codes
    ]
