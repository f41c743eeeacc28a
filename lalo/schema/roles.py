"""Which column is the id, the candidates, the truth, and which are features."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lalo.formats.names import plain, suggests
from lalo.formats.parsing import is_fractional
from lalo.formats.table import Table
from lalo.options import ReadOptions
from lalo.schema.draft import Draft
from lalo.schema.find_candidates import find_candidates
from lalo.schema.kinds import detect_kind
from lalo.schema.schema import Column, Why
from lalo.schema.vote_table import score_columns

# In fewer rows than these, a feature's values all differ, or only rise, by chance.
MIN_ROWS_FOR_UNIQUE = 5
MIN_ROWS_FOR_RISING = 20
SAMPLE_ROWS = 2000  # enough to see whether values repeat


def detect_roles(
    table: Table,
    roles: Draft,
    options: ReadOptions,
    votes: bool = False,
    settled: Iterable[Column] = (),
) -> None:
    """Give every column a role. With ``votes``, those are known and stand elsewhere."""
    roles.begin(map(Column, table.columns), options)
    roles.settle(settled)
    roles.give(score_columns(table, roles), "ignored", Why.SCORES)
    sample = table.sample()
    for name in _plain(table, roles.free()):
        if not suggests(name, "candidates") and _is_empty(table.columns[name]):
            roles.give([name], "ignored", Why.EMPTY)
    if not roles.named("truth"):
        roles.give(_plain(table, roles.free("truth"))[:1], "truth", Why.NAME)
    if not votes and not roles.named("candidates", "annotator"):
        _find_candidates(sample, roles)
    if not roles.named("truth"):
        roles.give(_plain(table, _label_columns(sample, roles))[:1], "truth", Why.NAME)
    answers = roles.free("truth", "about truth") + _label_columns(sample, roles)
    roles.give(answers, "ignored", Why.ANSWER_NAME)
    roles.give(roles.free("candidates", "annotator"), "ignored", Why.LABELS_NAME)
    if roles.named("annotator"):  # what was worked out from their votes describes no row
        roles.give(roles.free("summary", "tally", "people"), "ignored", Why.LABELS_NAME)
    _find_ids(table, roles)
    roles.give(roles.free(), "feature", Why.DEFAULT)


def _plain(table: Table, names: list[str]) -> list[str]:
    return [name for name in names if not table.is_matrix(name)]


def _is_empty(values: pd.Series) -> bool:
    return bool(values.isna().all()) if values.dtype.kind in "iuf" else not any(values.array)


def _find_candidates(table: Table, roles: Draft) -> None:
    answers = roles.named("truth") or _plain(table, _label_columns(table, roles))
    known = {cell.casefold() for name in answers[:1] for cell in table.text(name).unique()} - {""}
    # A further file may have no labels, so there only a name makes a column the candidates.
    if (offer := find_candidates(table, roles.free(), known, roles.known is None)) is not None:
        roles.give(offer.names, offer.role, offer.why)


def _label_columns(table: Table, roles: Draft) -> list[str]:
    """Columns with a name such as label or y, unless they hold measurements, as x and y do."""
    return [
        name
        for name in roles.free("label")
        if table.is_matrix(name)
        or not (is_fractional(cells := table.text(name)) and cells.nunique() > len(cells) / 2)
    ]


def _find_ids(table: Table, roles: Draft) -> None:
    """The first column that identifies rows is the id. The others stay out of the features."""

    def claim(name: str, can_be_id: bool, why: Why) -> None:
        roles.give([name], "id" if can_be_id and not roles.named("id") else "ignored", why)

    for name in _plain(table, roles.free("id")):
        claim(name, True, Why.ID_NAME)
    likely = _plain(table, roles.free("maybe id"))
    for name in sorted(likely, key=lambda name: not plain(name).endswith("id")):
        claim(name, _is_unique(table.text(name)), Why.ID_NAME)
    start = table.head(SAMPLE_ROWS)
    for name in _plain(table, roles.free()):
        cells = start.text(name)
        hinted = suggests(name, "id if unique")
        too_few_rows = len(table) < MIN_ROWS_FOR_UNIQUE and not hinted
        if too_few_rows or not _is_unique(cells):
            continue
        # Votes need no features, so beside them even the last column may be the id.
        if len(roles.free()) < 2 and not roles.named("annotator"):
            continue
        if cells.str.fullmatch(r"\d{1,18}").all():
            if hinted or _counts_rows(table.text(name)):
                first = hinted or name == next(iter(table.columns))
                claim(name, first and _is_unique(table.text(name)), Why.ROW_NUMBERS)
        elif _is_code(cells, hinted):
            claim(name, _is_unique(table.text(name)), Why.UNIQUE)


def _is_unique(cells: pd.Series) -> bool:
    return bool(cells.is_unique and (cells != "").all())


def _counts_rows(cells: pd.Series) -> bool:
    """Different whole numbers that fill their range, or that only rise."""
    if not cells.str.fullmatch(r"\d{1,18}").all():
        return False
    values = cells.astype("int64")
    fills = values.is_unique and values.max() - values.min() == len(values) - 1
    return bool(fills or (len(values) >= MIN_ROWS_FOR_RISING and (np.diff(values) > 0).all()))


def _is_code(cells: pd.Series, hinted: bool) -> bool:
    kind = detect_kind(cells)
    lettered = cells.str.fullmatch(r"\d+[A-Z]+").all()  # 1001A is no number with a unit
    return bool(kind == "identifier" or lettered or (hinted and kind == "category"))
