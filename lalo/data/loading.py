"""The one way in for the dashboard, the CLI and the library."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lalo.data.assembly import assemble, labelled
from lalo.data.crowd import from_one_file, from_two_files
from lalo.data.structure import in_order
from lalo.dataset import Dataset, described
from lalo.errors import LaloError
from lalo.features.base import Feature
from lalo.features.embedding import Pretrained, Watcher, Workload
from lalo.features.hub import Model
from lalo.features.media.files import Files, table_and_files
from lalo.features.preparation import FittedColumn
from lalo.formats.frames import is_reindexed
from lalo.formats.inputs import Input, name_of, opened, read_content, read_table
from lalo.formats.names import suggests
from lalo.formats.source import Source
from lalo.formats.table import Answers, Table
from lalo.options import NOT_GROUPED, ReadOptions, as_docstring, how_to_set
from lalo.progress import Bar, Callback
from lalo.schema.arrays.matrices import as_table, normalised
from lalo.schema.arrays.recognise import Arrays, Recogniser
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.find_answers import find_answers, has_repeated_items
from lalo.schema.ids import row_ids
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Form, Why
from lalo.schema.tools import answers_in, answers_of
from lalo.wording import Remarks, listing


@dataclass(frozen=True, eq=False)
class Unencoded:
    """A file that has been read. So far nothing was downloaded, and no model has run."""

    data: Dataset

    def jobs(self, callback: Callback | None = None) -> list[Workload]:
        """What ``finish`` would download and encode. What the cache holds is not listed."""
        jobs = [
            Pretrained(model).embedding(feature).job(callback)
            for model, feature in self._wanted(Remarks())
        ]
        return [job for job in jobs if job.to_encode or job.downloads]

    def finish(self, watcher: Watcher | None = None) -> Dataset:
        data = self.data
        remarks = Remarks(list(data.remarks.notes), list(data.remarks.warnings))
        steps, blocks = [], []
        for model, feature in self._wanted(remarks):
            state, block = Pretrained(model, watcher or Watcher()).fit(feature)
            steps.append(FittedColumn(feature.name, model.kind, state))
            blocks.append(block)
        if not steps:
            return data
        preparation, X = data.preparation.with_embeddings(data.X, steps, blocks)
        if X.shape[1] > sum(block.shape[1] for block in (data.X, *blocks)):
            remarks.note("The narrower features are repeated, to count as much as the widest.")
        return described(replace(data, X=X, preparation=preparation, remarks=remarks), data.schema)

    def _wanted(self, remarks: Remarks) -> list[tuple[Model, Feature]]:
        data = self.data
        media = {} if data.media is None else {c.name: c for c in data.media.columns}
        return [
            (
                Model(use.model, use.kind),
                Feature(
                    data.table, use.column, ReadOptions(), remarks, None, media.get(use.column)
                ),
            )
            for use in data.schema.media
            if use.model is not None
        ]


def load(source: Input, *, votes: Input | None = None, **options: Any) -> Dataset:
    """Read a file or a DataFrame. What was decided is in the result's ``report``.

    Raises ``LaloError`` if the data cannot be read, or could be read in more than one way.

    Parameters
    ----------
    source : path or DataFrame
        CSV or TSV (also gzipped), xlsx, Parquet, JSON Lines, ARFF, npz or MATLAB. It has one row
        to a line, or one answer to a line, or is the export of a labelling tool.
    votes : path or DataFrame, optional
        Crowd answers about the rows of ``source``, which then needs no features.
    ordered : bool or list, default=False
        Whether the classes have an order: that of the numbers in their names, or the one listed.
    """
    return read_dataset(source, ReadOptions(**options), votes)


load.__doc__ = (load.__doc__ or "").rstrip() + as_docstring(skip="ordered")


def read_dataset(source: Input, options: ReadOptions, votes: Input | None = None) -> Dataset:
    with Bar() as bar:
        return Unencoded(read_unencoded(source, options, votes)).finish(Watcher(bar))


def read_unencoded(
    source: Input, options: ReadOptions, votes: Input | None = None, files: Files | None = None
) -> Dataset:
    """The data without the features that pretrained models are still to give."""
    source, roles, remarks = opened(source), Draft(), Remarks()
    with roles.explaining(name_of(source)):
        options.check()
        table, roles.files = table_and_files(source, options, files)
        data = _read(table, None if votes is None else opened(votes), roles, options, remarks)
        data = in_order(data, options.ordered)
    return replace(data, name=name_of(source), is_reindexed=is_reindexed(source, len(data)))


def _read(
    source: Source | pd.DataFrame,
    votes: Source | pd.DataFrame | None,
    roles: Draft,
    options: ReadOptions,
    remarks: Remarks,
) -> Dataset:
    main: Answers | Table
    by_line = options.votes_id == NOT_GROUPED
    if not by_line and (exported := answers_of(source, options, remarks)) is not None:
        main, roles.layout = exported
    else:
        content, roles.layout = read_content(source, options, remarks)
        if isinstance(content, dict):
            content = normalised(content, options, remarks)
            found = (
                Recogniser(content, roles, options, remarks).recognise() if votes is None else None
            )
            if found is not None:
                return _from_arrays(found, roles, options, remarks)
            content = as_table(content)
        main = content if by_line else answers_in(content, options, remarks) or content
    if votes is not None:
        return _with_votes(main, name_of(source), votes, roles, options, remarks)
    if isinstance(main, Answers):
        return from_one_file(main, roles, options, remarks)
    if not by_line and (answers := find_answers(main, options, remarks)) is not None:
        return from_one_file(answers, roles, options, remarks)
    detect_roles(main, roles, options, remarks)
    return labelled(main, _candidates(main, roles, options, remarks), roles, options, remarks)


def _with_votes(
    main: Answers | Table,
    main_name: str,
    votes: Source | pd.DataFrame,
    roles: Draft,
    options: ReadOptions,
    remarks: Remarks,
) -> Dataset:
    votes_name = name_of(votes)
    with roles.explaining(votes_name):
        second = _read_votes(votes, options, remarks)
    if isinstance(second, Table) and _are_swapped(main, second):
        main, second, main_name, votes_name = second, main, votes_name, main_name
    if isinstance(main, Answers):
        raise LaloError(
            "Both files hold answers. Load one alone, or beside a table with one row for each item."
        )
    with roles.explaining(main_name):
        detect_roles(main, roles, options, remarks, votes=True)
        row_ids(main, roles)  # a fault in the ids must be named before the join fails on it
        return from_two_files(main, second, votes_name, roles, options, remarks)


def _read_votes(
    source: Source | pd.DataFrame, options: ReadOptions, remarks: Remarks
) -> Answers | Table:
    """Of the user's options, only those about votes apply to a second file."""
    own = ReadOptions(
        votes_id=options.votes_id,
        votes_label=options.votes_label,
        votes_annotator=options.votes_annotator,
    )
    if (exported := answers_of(source, own, remarks)) is not None:
        return exported[0]
    table = read_table(source, remarks)
    return answers_in(table, own, remarks) or table


def _are_swapped(main: Answers | Table, second: Table) -> bool:
    """Whether the answers came first, and the table of their items second."""
    if any(suggests(name, "person", "annotator") for name in second.columns):
        return False
    if isinstance(main, Answers):
        return True
    # A column such as “label” holds answers, unless the other file has more lines.
    has_labels = any(suggests(n, "vote") and not suggests(n, "truth") for n in second.columns)
    if has_labels and len(second) >= len(main):
        return False
    return any(suggests(name, "person") for name in main.columns) and has_repeated_items(main)


def _from_arrays(found: Arrays, roles: Draft, options: ReadOptions, remarks: Remarks) -> Dataset:
    candidates = Candidates(found.mask, Classes.in_order(found.classes), Form.MATRIX)
    ids = row_ids(found.table, roles)
    data = assemble(found.table, ids, candidates, found.truth, roles, options, remarks)
    holdout = found.holdout and (data.preparation.transform(found.holdout[0]), found.holdout[1])
    return replace(data, holdout=holdout, folds=tuple(found.folds))


def _candidates(table: Table, roles: Draft, options: ReadOptions, remarks: Remarks) -> Candidates:
    if not roles.named("candidates", "annotator"):
        if any(suggests(name, "voter") for name in table.columns):
            raise LaloError(
                "This looks like a list of votes, but its columns are not clear. Set "
                f"{how_to_set('votes_id')} and {how_to_set('votes_label')}."
            )
        truth = roles.named("truth")
        if not truth or (table.text(truth[0]) == "").any():
            raise LaloError(
                f"No candidates were found among {listing(table.columns, 12)}. Add a column such "
                "as “candidates” with cells like cat|dog, give columns the role “candidates” "
                "(--candidates COLUMN) or “annotator” (--annotators GLOB), or add a file of crowd "
                "votes (--votes FILE). If each line is an answer, name the columns of its item "
                "and its label (--votes-id, --votes-label)."
            )
        roles.give(truth, "candidates", Why.ONLY_LABELS)
    return from_columns(table, roles, options, remarks)
