"""The one way in for the dashboard, the CLI and the library."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data import limits
from lalo.data.arrays import Recogniser, as_table
from lalo.data.candidates import Candidates, from_columns, from_long_votes
from lalo.data.dataset import UNKNOWN, Dataset, strings
from lalo.data.features import Preparation, detect_kind
from lalo.data.labels import Classes, guess_lists
from lalo.data.leaks import drop_leaks
from lalo.data.names import find_one, suggests
from lalo.data.numbers import MISSING
from lalo.data.options import KINDS, ReadOptions, how_to_set
from lalo.data.readers import delimited, excel, frames, jsonl, variables
from lalo.data.report import ReadError, Report, count, listing, quote
from lalo.data.roles import detect_roles
from lalo.data.source import Source, damaged
from lalo.data.table import Table
from lalo.errors import LaloError

Input = str | os.PathLike | pd.DataFrame | Source

TABLE_READERS = {
    "CSV": delimited.read,
    "xlsx": excel.read,
    "JSON Lines": jsonl.read,
    "Parquet": frames.read_parquet,
    "ARFF": frames.read_arff,
}
ARRAY_READERS = {"MATLAB": variables.read_matlab, "npz": variables.read_npz}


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
            first_class = int(report.decided["format"] == "MATLAB")
            found = (
                None
                if votes is not None
                else Recogniser(content, options, report, first_class).recognise()
            )
            if found is not None:
                classes = Classes(())
                for name in found.classes:
                    classes.extend([name])
                data = _assemble(
                    found.table, Candidates(found.mask, classes), found.truth, options, report
                )
                holdout = found.holdout and (
                    data.preparation.transform(found.holdout[0]),
                    found.holdout[1],
                )
                return replace(
                    data, name=name_of(source), holdout=holdout, folds=tuple(found.folds)
                )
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
        truth = _truth(content, candidates, report)
        drop_leaks(content, candidates.mask, candidates.classes, truth, report)
        return replace(_assemble(content, candidates, truth, options, report), name=name_of(source))


def opened(source: Input) -> Source | pd.DataFrame:
    if isinstance(source, Source | pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise LaloError(f"Give a path or a DataFrame, not a {type(source).__name__}.")
    return Source.from_path(source)


def name_of(source: Source | pd.DataFrame) -> str:
    return source.name if isinstance(source, Source) else "DataFrame"


@contextmanager
def explained(source: Source | pd.DataFrame, report: Report) -> Iterator[None]:
    """Put the file's name before any error, and attach what had been decided by then."""
    try:
        yield
    except ReadError:
        raise
    except LaloError as error:
        raise ReadError(f"{name_of(source)}: {error}", report) from error


def _check(options: ReadOptions) -> None:
    for value, allowed in (
        (options.decimal, (".", ",")),
        (options.date_order, ("dmy", "mdy")),
        *((kind, KINDS) for kind in options.kinds.values()),
    ):
        if value is not None and value not in allowed:
            raise LaloError(f"{quote(value)} is not one of {listing(allowed)}.")


def read_content(
    source: Source | pd.DataFrame, options: ReadOptions, report: Report
) -> Table | dict[str, Any]:
    """A table, or the named arrays of a MATLAB or npz file."""
    if isinstance(source, pd.DataFrame):
        report.decided["format"] = "DataFrame"
        table = frames.read_frame(source)
    else:
        source = source.unpacked()
        kind = report.decided["format"] = source.format()
        try:
            if kind in ARRAY_READERS:
                return ARRAY_READERS[kind](source.data)
            table = TABLE_READERS[kind](source.data, options, report)
        except LaloError:
            raise
        except Exception as error:  # the formats' libraries fail in many ways on damaged files
            raise damaged(kind) from error
    if not len(table) or not table.columns:
        raise LaloError("There are no data rows. Export the file again with its rows.")
    return table


def read_table(source: Source | pd.DataFrame, report: Report) -> Table:
    """A side file, such as votes or decisions. Its warnings join ``report``."""
    own = Report()
    content = read_content(source, ReadOptions(), own)
    if isinstance(content, dict):
        raise LaloError("This must be a table with named columns. Save it as CSV.")
    report.warnings += [f"{name_of(source)}: {warning}" for warning in own.warnings]
    return content


def row_ids(table: Table, report: Report) -> NDArray:
    if not (named := report.named("id")):
        return strings([str(row) for row in range(1, len(table) + 1)])
    ids = table.text(named[0])
    remedy = "or give the column the role “ignored” (--role COLUMN=ignored)."
    if (empty := (ids == "").to_numpy()).any():
        raise LaloError(
            f"The id in column {quote(named[0])} is empty on {table.place(empty.argmax())}. Fill "
            f"it in, remove the row, {remedy}"
        )
    if (again := ids.duplicated().to_numpy()).any():
        value = ids[again.argmax()]
        raise LaloError(
            f"Duplicate id {quote(value)} in column {quote(named[0])}, on "
            f"{table.place((ids == value).argmax())} and {table.place(again.argmax())}. Give each "
            f"row its own id, {remedy}"
        )
    return strings(ids.tolist())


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
                "as “candidates” with cells like cat|dog, give a column that role (--candidates "
                "COLUMN), or add a file of votes (--votes FILE)."
            )
        truth[0].role, truth[0].reason = "candidates", "the only labels in the file"
    return from_columns(table, options, report)


def _truth(table: Table, candidates: Candidates, report: Report) -> NDArray | None:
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
    labels = [cell for cell in cells if cell in classes or cell.lower() not in MISSING]
    if labels and not any(label in classes for label in labels):
        report.warnings.append(
            f"No value in the truth column {quote(named[0])} ({listing(labels, 3)}) is a "
            "candidate anywhere, so no accuracy is shown. Write it with the candidates' names."
        )
        return None
    classes.extend(labels)
    return np.array([classes.position(cell) if cell in classes else UNKNOWN for cell in cells])[
        codes
    ]


def _assemble(
    table: Table,
    candidates: Candidates,
    truth: NDArray | None,
    options: ReadOptions,
    report: Report,
) -> Dataset:
    limits.check("rows", len(table))
    classes = candidates.classes
    if not candidates.mask.any():
        raise LaloError(
            "No row has a candidate. Fill them in, or check which column has that role."
        )
    limits.check("values", len(table) * len(classes.names))
    mask = np.pad(candidates.mask, ((0, 0), (0, len(classes.names) - candidates.mask.shape[1])))
    if (empty := ~mask.any(axis=1)).any():
        mask[empty, : candidates.mask.shape[1]] = True
        report.warnings.append(
            f"Empty candidates in {count(empty.sum(), 'row')} (first on "
            f"{table.place(empty.argmax())}): any class is possible there."
        )
    _describe_labels(mask, classes, truth, report)
    preparation, X = Preparation.fit_transform(
        table, _feature_kinds(table, options, report), options, report
    )
    if not X.shape[1]:
        raise LaloError(
            "The feature columns hold nothing that rows have in common. Add columns that "
            "describe the rows."
        )
    return Dataset(
        X,
        mask,
        strings(classes.names),
        row_ids(table, report),
        truth,
        table,
        preparation,
        candidates.votes,
        report,
        id_name=(report.named("id") or ["row"])[0],
    )


def _describe_labels(
    mask: NDArray, classes: Classes, truth: NDArray | None, report: Report
) -> None:
    if groups := classes.lookalikes():
        shown = "; ".join(" and ".join(map(quote, group)) for group in groups[:4])
        report.warnings.append(
            f"Some classes differ only in case or by “.0”: {shown}. To make them one, set "
            f"{how_to_set('merge_case')}."
        )
    if (mask.sum(axis=1) == 1).all():
        report.warnings.append(
            "Every row has a single candidate, so nothing is ambiguous. If the candidates are in "
            "another column, give it that role (--candidates). To experiment, generate false "
            "candidates (--generate)."
        )
    if truth is not None:
        known = np.flatnonzero(truth != UNKNOWN)
        if len(known) < len(truth):
            report.notes.append(f"The truth is known for {len(known):,} of {len(truth):,} rows.")
        if outside := int((~mask[known, truth[known]]).sum()):
            report.notes.append(
                f"The truth is outside the candidates in {count(outside, 'row')} "
                f"({outside / len(known):.0%})."
            )


def _feature_kinds(table: Table, options: ReadOptions, report: Report) -> dict[str, str]:
    chosen = {find_one(name, table.columns): kind for name, kind in options.kinds.items()}
    sample, kinds = table.sample(), {}
    for column in report.columns:
        if column.role != "feature":
            continue
        kind = chosen.get(column.name) or detect_kind(sample.columns[column.name])
        if kind == "identifier" and column.reason != "your choice":
            column.role, column.reason = "ignored", "its values hardly ever repeat"
            continue
        kinds[column.name] = "text" if kind == "identifier" else kind
        column.kind = column.kind or kinds[column.name]
    if not kinds:
        raise LaloError(
            "No feature columns were found. LALO needs columns that describe the rows: add some, "
            "or give a column the role “feature” (--role COLUMN=feature)."
        )
    return kinds
