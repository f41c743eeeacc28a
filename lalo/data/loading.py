"""The one way in for the dashboard, the CLI and the library."""

from dataclasses import replace
from typing import Any

from lalo.data.assembly import assemble
from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.io.inputs import Input, name_of, opened, read_content, read_table
from lalo.io.names import suggests
from lalo.io.options import KINDS, ReadOptions
from lalo.io.table import Table
from lalo.schema.arrays.matrices import as_table
from lalo.schema.arrays.normalise import normalised
from lalo.schema.arrays.recognise import Arrays, Recogniser
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.ids import row_ids
from lalo.schema.leaks import drop_leaks
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Form, Why
from lalo.schema.truth import read_truth
from lalo.schema.vote_table import from_long_votes
from lalo.wording import Remarks, listing, quote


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
    source, roles, remarks = opened(source), Draft(), Remarks()
    with roles.explaining(name_of(source)):
        _check(options)
        content, roles.layout = read_content(source, options, remarks)
        if isinstance(content, dict):
            content = normalised(content, options, remarks)
            found = (
                Recogniser(content, roles, options, remarks).recognise() if votes is None else None
            )
            if found is not None:
                return replace(_from_arrays(found, roles, options, remarks), name=name_of(source))
            content = as_table(content)
        detect_roles(content, roles, options, remarks, votes=votes is not None)
        ids = row_ids(content, roles)
        if votes is None:
            candidates = _candidates(content, roles, options, remarks)
        else:
            votes = opened(votes)
            with roles.explaining(name_of(votes)):
                candidates = from_long_votes(read_table(votes, remarks), ids, options, remarks)
        truth = read_truth(content, roles, candidates, options, remarks)
        drop_leaks(content, roles, candidates, truth, remarks)
        data = assemble(content, ids, candidates, truth, roles, options, remarks)
    return replace(data, name=name_of(source))


def _from_arrays(found: Arrays, roles: Draft, options: ReadOptions, remarks: Remarks) -> Dataset:
    candidates = Candidates(found.mask, Classes.in_order(found.classes), Form.MATRIX)
    ids = row_ids(found.table, roles)
    data = assemble(found.table, ids, candidates, found.truth, roles, options, remarks)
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


def _candidates(table: Table, roles: Draft, options: ReadOptions, remarks: Remarks) -> Candidates:
    if not roles.named("candidates", "annotator"):
        if any(suggests(name, "voter") for name in table.columns):
            raise LaloError(
                "This looks like a list of votes, with no candidates of its own. Load the table of "
                "features, and give this file as its votes (--votes FILE)."
            )
        truth = roles.named("truth")
        if not truth or (table.text(truth[0]) == "").any():
            raise LaloError(
                f"No candidates were found among {listing(table.columns, 12)}. Add a column such "
                "as “candidates” with cells like cat|dog, give columns the role “candidates” "
                "(--candidates COLUMN) or “annotator” (--annotators GLOB), or add a file of crowd "
                "votes (--votes FILE)."
            )
        roles.give(truth, "candidates", Why.ONLY_LABELS)
    return from_columns(table, roles, options, remarks)
