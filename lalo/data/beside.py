"""Answers in a second file, beside a table of their items' features or truths."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lalo.data.media_use import will_encode
from lalo.data.rows import Content, Rows, content_of, rows_of_items, with_scores
from lalo.dataset import Dataset
from lalo.formats.inputs import name_of
from lalo.formats.names import hinted, matching, suggests
from lalo.formats.source import Source
from lalo.formats.table import Answers, Table
from lalo.messages import LaloError, count
from lalo.methods.graph import nearest
from lalo.methods.scaling import Scaling
from lalo.options import ABOUT_VOTES, ReadOptions
from lalo.schema.arrays.matrices import as_table
from lalo.schema.candidates import Candidates, from_columns
from lalo.schema.draft import Draft
from lalo.schema.find_answers import has_repeated_items, tied_answers
from lalo.schema.ids import row_ids
from lalo.schema.join import SHORT_NUMBER, Link, require_known
from lalo.schema.kinds import detect_kind
from lalo.schema.lines import Items, grouped
from lalo.schema.meanings import understood
from lalo.schema.roles import detect_roles
from lalo.schema.schema import Column, Join, Why
from lalo.schema.vote_table import count_column, from_answers, with_votes

MIN_ROWS = 30  # fewer rows prove nothing
SAMPLE_ROWS = 1000  # enough to tell agreement from chance, and quick
NEIGHBOURS = 5
# Related votes beat chance by more than this share of the way to full agreement.
WITH_TRUTH = 0.15
WITH_NEIGHBOURS = 0.03


def rows_beside(first: Content, name: str, votes: Source | pd.DataFrame, draft: Draft) -> Rows:
    """``first`` is the content of the file ``name``. The two files may come in either order."""
    votes_name = name_of(votes)
    with draft.explaining(votes_name):
        second = _read_votes(votes, draft)
    main = as_table(first) if isinstance(first, dict) else first
    if isinstance(second, Table) and _are_swapped(main, second):
        main, second, name, votes_name = second, main, votes_name, name
    if isinstance(main, Answers):
        raise LaloError(
            "Both files hold answers. Load one alone, or beside a table with one row for each item."
        )
    with draft.explaining(name):
        detect_roles(main, draft, draft.options, votes=True)
        row_ids(main, draft)  # a fault in the ids must be named before the join fails on it
    with draft.explaining(votes_name):
        return _joined(main, *tied_answers(main, second, draft), draft)


def _read_votes(source: Source | pd.DataFrame, draft: Draft) -> Answers | Table:
    """Of the user's options, only those about votes apply to a second file."""
    own = Draft(ReadOptions(**{name: getattr(draft.options, name) for name in ABOUT_VOTES}))
    content = content_of(source, own)
    if isinstance(content, dict):
        raise LaloError("This must be a table with named columns. Save it as CSV.")
    draft.remarks.include(own.remarks, name_of(source))
    return content


def _are_swapped(main: Answers | Table, second: Table) -> bool:
    """Whether the answers came first, and the table of their items second."""
    if hinted(second.columns, "person", "annotator"):
        return False
    if isinstance(main, Answers):
        return True
    # A column such as “label” holds answers, unless the other file has more lines.
    has_labels = any(suggests(n, "vote") and not suggests(n, "truth") for n in second.columns)
    if has_labels and len(second) >= len(main):
        return False
    return bool(hinted(main.columns, "person")) and has_repeated_items(main)


def _joined(table: Table, answers: Answers, found: Link, draft: Draft) -> Rows:
    if found.column is None:
        draft.remarks.warn(
            "The table has no id, so the votes were joined on its row numbers, counted from 1."
        )
    elif draft.columns[found.column].why is not Why.CHOSEN:
        _claim(table, found.column, draft)
    matched = int((found.rows >= 0).sum())
    draft.decide(join=Join(found.column, matched, found.rows_reached, len(table)))
    sets = _own_sets(table, draft)
    if not (sets or _has_features(table, draft) or will_encode(table, draft)):
        return _beside_truths(table, answers, found, draft)
    require_known(found, answers.table)
    count_name = count_column(answers, has_features=False)
    form = draft.decided.form
    voted = understood(from_answers(answers, count_name, found.rows, len(table), draft), draft)
    labels = voted if sets is None else with_votes(sets, voted)
    if labels.votes is not None and labels.votes.beside_sets:
        draft.decide(form=form)
    return with_scores(table, labels, draft)


def _own_sets(table: Table, draft: Draft) -> Candidates | None:
    """Beside votes, a table's column holds candidates only by that very name, or by choice."""
    passed_over = [name for name, column in draft.columns.items() if column.why is Why.LABELS_NAME]
    if not draft.named("candidates"):
        draft.give(matching("candidates", passed_over), "candidates", Why.NAME)
    if not draft.named("candidates"):
        return None
    sets = understood(from_columns(table, draft), draft)
    draft.classes = [*draft.classes, *sets.classes.names]
    return sets


def _claim(table: Table, key: str, roles: Draft) -> None:
    """The column that ties the files is the id if there is no other. Only prose stays a feature."""
    is_prose = detect_kind(table.sample().columns[key]) == "text"
    if roles.named("id") != [key] and not is_prose:
        can_be_id = not roles.named("id") and (table.text(key) != "").all()
        roles.give([key], "id" if can_be_id else "ignored", Why.JOIN_KEY)


def _has_features(table: Table, roles: Draft) -> bool:
    sample = table.sample()
    return any(
        roles.columns[name].why is Why.CHOSEN or detect_kind(sample.columns[name]) != "identifier"
        for name in roles.named("feature")
    )


def _beside_truths(truths: Table, answers: Answers, found: Link, roles: Draft) -> Rows:
    """The rows are the items that have votes: first those of the table, in its order."""
    remarks = roles.remarks
    count_name = count_column(answers, has_features=True)
    items = grouped(answers, count_name, ReadOptions(), remarks)
    places = np.empty(len(items.table), dtype=np.intp)
    places[items.rows] = found.rows
    order = np.argsort(np.where(places < 0, len(truths), places), kind="stable")
    places, table = places[order], items.table.take(order)
    if unanswered := len(truths) - found.rows_reached:
        remarks.warn(f"Left out {count(unanswered, 'row')} with neither votes nor features.")

    theirs = [column for column in roles.columns.values() if column.name in truths.plain_names()]
    settled = items.settled
    if roles.named("id") and (places >= 0).all() and len(places) == found.rows_reached:
        settled = [Column(answers.item, "ignored", Why.JOIN_KEY), *settled[1:]]
    else:  # the table's ids do not name every item
        theirs = [column for column in theirs if column.name not in (found.column, answers.item)]
        theirs = [replace(c, role="ignored") if c.role == "id" else c for c in theirs]
    names = [column.name for column in theirs]
    cells = {n: truths.text(n).reindex(places, fill_value="").reset_index(drop=True) for n in names}
    table = table.without(names).with_columns(cells)
    settled = [column for column in settled if column.name not in names] + theirs
    items = Items(table, np.argsort(order)[items.rows], settled)
    roles.options = replace(roles.options, id=None, truth=None, group=None, roles={})
    return rows_of_items(items, answers, count_name, roles)


def warn_if_unrelated(data: Dataset) -> None:
    """The truth is the better witness. Without it, rows that are alike should get like votes."""
    if data.votes is None or (join := data.schema.join) is None:
        return
    counts = data.votes.counts(data.candidates.shape)
    voted, majority = counts.any(axis=1), counts.argmax(axis=1)
    rows = np.flatnonzero(voted)[:: 1 + int(voted.sum()) // SAMPLE_ROWS]
    if data.truth is not None and (known := voted & (data.truth >= 0)).sum() >= MIN_ROWS:
        ours, theirs, margin = majority[known], data.truth[known], WITH_TRUTH
        sign = "they agree with the truth about as often as chance would"
    elif data.X.shape[1] and len(rows) >= MIN_ROWS and _is_numbered(data.table, join.column):
        ours, margin = majority[rows].repeat(NEIGHBOURS), WITH_NEIGHBOURS
        scaled = Scaling.fit(data.X[rows], "standard").apply(data.X[rows])
        theirs = majority[rows][nearest(scaled, NEIGHBOURS)[1]].ravel()
        sign = "rows with like features get like votes no more often than chance would have it"
    else:
        return
    shares = [np.bincount(each, minlength=len(data.classes)) / len(each) for each in (ours, theirs)]
    chance = shares[0] @ shares[1]
    if (ours == theirs).mean() - chance < margin * (1 - chance):
        data.remarks.warn(
            f"The votes seem unrelated to their rows: {sign}. Check that the two files number "
            "their items in the same way."
        )


def _is_numbered(table: Table, key: str | None) -> bool:
    """Only plain numbers can match the wrong rows by accident."""
    if key is None or key not in table.columns:
        return True
    return bool(table.text(key)[:SAMPLE_ROWS].str.fullmatch(SHORT_NUMBER).all())
