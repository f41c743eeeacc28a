"""From a file to one row for each item, and its candidates. Every file comes this way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lalo.features.media.files import table_and_files
from lalo.formats.inputs import name_of, read_content
from lalo.formats.names import matching, suggests
from lalo.formats.source import Source, is_bundled, tables_in, which_table
from lalo.formats.table import Answers, Layout, Table
from lalo.messages import LaloError, Question, listing, quote
from lalo.options import NOT_GROUPED, ReadOptions, how_to_set
from lalo.schema import applying, pooling, vote_table
from lalo.schema.arrays.matrices import as_table, normalised
from lalo.schema.arrays.recognise import Arrays, Recogniser
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.find_answers import find_answers
from lalo.schema.lines import Items, grouped, preview
from lalo.schema.meanings import understood
from lalo.schema.pooling import turned
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Column, Form, Why
from lalo.schema.tools import read_export
from lalo.schema.tools.export import answers_from

SEVERAL = "several files"  # in place of a format
Content = Answers | Table | dict[str, Any]


@dataclass(frozen=True, eq=False)
class Rows:
    """A file that has been understood. ``arrays`` is what a MATLAB or npz file held besides."""

    table: Table
    candidates: Candidates | None
    draft: Draft
    arrays: Arrays | None = None

    @property
    def is_answers(self) -> bool:
        """Whether the file had one answer to a line."""
        return self.draft.decided.vote_table is not None


def content_of(source: Source | pd.DataFrame, draft: Draft) -> Content:
    """The answers of a tool or of several files, a table, or named arrays."""
    options, known = draft.options, draft.known
    tables = tables_in(source, options.table) if isinstance(source, Source) else []
    if isinstance(source, Source) and len(tables) > 1:
        # Media lie beside files that were given together, and inside an archive.
        home = replace(tables[0], path=source.path) if is_bundled(source) else source
        _, draft.files = table_and_files(home, replace(options, table=tables[0].name), draft.files)
        return _pooled(tables, draft, is_meant=is_bundled(source))
    table, draft.files = table_and_files(source, options, draft.files)
    content = _content(table, draft)
    if isinstance(content, dict):
        return content
    if options.annotator is not None:
        return pooling.signed(pooling.as_answers(content, options), options.annotator)
    if known is not None and known.layout.format == SEVERAL and known.vote_table is not None:
        answers, author = pooling.as_answers(content, options), pooling.author(name_of(table))
        return answers if answers.annotator else pooling.signed(answers, author)
    return content


def _pooled(tables: list[Source], draft: Draft, is_meant: bool) -> Answers:
    """An archive may also hold unrelated tables, or the parts of one, which share no items."""
    files = {}
    try:
        for table in tables:
            own = Draft(draft.options, draft.known)
            with own.explaining(table.name):
                if isinstance(content := _content(table, own), dict):
                    raise LaloError("This must be a table with named columns. Save it as CSV.")
                files[table.name] = pooling.as_answers(content, draft.options)
            draft.remarks.include(own.remarks, table.name)
        answers = pooling.pooled(files)
    except LaloError:
        if is_meant:
            raise
        raise which_table([table.name for table in tables]) from None
    has_same_columns = len({frozenset(part.table.columns) for part in files.values()}) == 1
    if not is_meant and (answers.table.text(answers.item).is_unique or not has_same_columns):
        raise which_table(list(files))
    draft.layout = Layout(SEVERAL)
    return answers


def _content(source: Source | pd.DataFrame, draft: Draft) -> Content:
    options, remarks = draft.options, draft.remarks
    by_line = options.votes_id == NOT_GROUPED
    content, draft.layout = (read_content if by_line else read_export)(source, options, remarks)
    if isinstance(content, dict):
        return normalised(content, options, remarks)
    if isinstance(content, Table):
        return content if by_line else turned(content, options) or content
    if draft.known is None:
        return answers_from(content, options, remarks)
    return applying.answers_like(draft.known, content, options, remarks)


def _counts_alone(arrays: dict[str, Any], layout: Layout) -> Table | None:
    """A file with nothing but a matrix of counts holds the votes for each class."""
    counts = next(iter(arrays.values()), None)
    if len(arrays) > 1 or not isinstance(counts, np.ndarray) or counts.ndim != 2:
        return None
    if counts.dtype.kind not in "iuf" or not (counts == np.abs(counts).round()).all():
        return None
    columns = enumerate(counts.T, 1 if layout.format == "MATLAB" else 0)
    return Table.of({f"votes_{at}": pd.Series(column) for at, column in columns}, len(counts))


def rows_of(content: Content, draft: Draft) -> Rows:
    options, known = draft.options, draft.known
    if isinstance(content, dict):
        if (found := Recogniser(content, draft, options, draft.remarks).recognise()) is not None:
            draft.decide(form=Form.MATRIX)
            candidates = Candidates(found.mask, Classes.in_order(found.classes))
            return Rows(found.table, candidates, draft, found)
        content = _counts_alone(content, draft.layout) or as_table(content)
    if isinstance(content, Table):
        asked = applying.with_answer_columns(known, content, options) if known else options
        if asked.votes_id != NOT_GROUPED:
            content = find_answers(content, asked) or content
    if isinstance(content, Answers):
        count = vote_table.count_column(content, has_features=not (known and known.join))
        draft.begin(map(Column, content.table.columns), ReadOptions())
        return rows_of_items(grouped(content, count, options, draft.remarks), content, count, draft)

    if known is not None:
        draft.options = applying.with_roles(known, content, options)
    detect_roles(content, draft, draft.options)
    if not draft.named("candidates", "annotator"):
        return with_scores(content, None, draft)
    return with_scores(content, understood(from_columns(content, draft), draft), draft)


def with_scores(table: Table, found: Candidates | None, draft: Draft) -> Rows:
    if names := vote_table.score_columns(table, draft):
        scored = understood(vote_table.from_scores(table, names, draft), draft)
        found = scored if found is None else vote_table.with_votes(found, scored)
    return Rows(table, found, draft)


def rows_of_items(items: Items, answers: Answers, count: str | None, draft: Draft) -> Rows:
    """The options that name the answers' own columns have done their work by now."""
    table, options = items.table, draft.options
    apart = [column for column in items.settled if column.name not in table.columns]
    chosen = {
        name: role
        for name, role in options.roles.items()
        if matching(name, table.columns) or not matching(name, [c.name for c in apart])
    }
    if draft.known is not None:
        groups = [name for name in draft.known.named("group") if name in table.columns]
        chosen = dict.fromkeys([] if options.group else groups, "group") | chosen
    own_id = options.id if options.id and matching(options.id, table.columns) else None
    options = replace(options, id=own_id, candidates=None, annotators=None, roles=chosen)
    detect_roles(table, draft, options, votes=True, settled=items.settled)
    draft.add(apart, order=list(answers.table.columns))
    voted = vote_table.from_answers(answers, count, items.rows, len(table), draft)
    return with_scores(table, understood(voted, draft), draft)


def with_any_candidates(rows: Rows, generating: bool) -> Rows:
    """A first file needs candidates. Its truth stands in for them only if the user says so."""
    table, draft = rows.table, rows.draft
    if (listed := draft.decided.descriptions) and (rows.candidates or draft.options.ask):
        found = rows.candidates or Candidates(np.zeros((len(table), 0), dtype=bool), Classes(()))
        return replace(rows, candidates=found.among(listed)[0])
    if rows.candidates is not None:
        return rows
    if draft.options.ask:
        raise LaloError("A model needs the names of the classes. List them (--classes FILE).")
    if any(suggests(name, "voter") for name in table.columns):
        raise LaloError(
            "This looks like a list of votes, but its columns are not clear. Set "
            f"{how_to_set('votes_id')} and {how_to_set('votes_label')}."
        )
    truth = next(iter(draft.named("truth")), None)
    if truth is None or (table.text(truth) == "").any():
        raise LaloError(
            f"No candidates were found among {listing(table.columns, 12)}. Add a column such "
            "as “candidates” with cells like cat|dog, give columns the role “candidates” "
            "(--candidates COLUMN) or “annotator” (--annotators GLOB), or add a file of crowd "
            "votes (--votes FILE). If each line is an answer, name the columns of its item "
            "and its label (--votes-id, --votes-label). If each row is an annotator, say so "
            "(--annotators-in-rows). Without any labels, ask a model (--ask, --classes)."
        )
    if not generating and draft.columns[truth].why is not Why.CHOSEN:
        raise Question(
            f"The only labels found are in {quote(truth)}, which is named like the truth. Give "
            "other columns the role “candidates” (--candidates) or “annotator” (--annotators), "
            f"or add crowd votes (--votes). To check those labels themselves, give {quote(truth)} "
            "the role “candidates”.",
            f"The only labels found are in {quote(truth)}. Should they be checked for errors?",
            "candidates",
            {truth: preview(table, truth)},
        )
    draft.give([truth], "candidates", Why.ONLY_LABELS)
    return Rows(table, understood(from_columns(table, draft), draft), draft)
