"""Which column is the id, the candidates, the truth, and which are features."""

import numpy as np
import pandas as pd

from lalo.encoders.preparation import detect_kind
from lalo.errors import LaloError
from lalo.io.names import find, find_one, plain, suggests
from lalo.io.options import ROLES, ReadOptions
from lalo.io.table import Table
from lalo.schema.find_candidates import find_candidates, is_fractional
from lalo.schema.report import Column, Report
from lalo.wording import listing, quote


class Roles:
    """Roles being given out. The first claim on a column stands, and the user's come first."""

    def __init__(self, names: list[str], options: ReadOptions, report: Report) -> None:
        self.report = report
        self.columns = {name: Column(name, "") for name in names}
        report.columns = list(self.columns.values())
        chosen = {find_one(name, names): role for name, role in options.roles.items()}
        for role, wanted in (("id", options.id), ("truth", options.truth)):
            if wanted is not None:
                chosen[find_one(wanted, names)] = role
        for role, wanted in (("candidates", options.candidates), ("annotator", options.annotators)):
            for name in [] if wanted is None else find(wanted, names):
                if name == wanted and chosen.get(name) in ("id", "truth"):
                    raise LaloError(f"{quote(name)} cannot be both {chosen[name]} and {role}.")
                chosen.setdefault(name, role)
        for name, role in chosen.items():
            if role not in ROLES:
                raise LaloError(f"{quote(role)} is not a role. Choose from {listing(ROLES)}.")
            self.give([name], role, "your choice")
        for role in ("id", "truth"):
            if len(taken := report.named(role)) > 1:
                raise LaloError(f"Only one column can be the {role}, not {listing(taken)}.")

    def free(self, *meanings: str) -> list[str]:
        """The columns without a role, or those of them whose name suggests one of ``meanings``."""
        names = [name for name, column in self.columns.items() if not column.role]
        return [name for name in names if suggests(name, *meanings)] if meanings else names

    def give(self, names: list[str], role: str, reason: str) -> None:
        for name in names:
            self.columns[name].role, self.columns[name].reason = role, reason

    def has(self, *roles: str) -> bool:
        return any(column.role in roles for column in self.columns.values())


def detect_roles(
    table: Table, options: ReadOptions, report: Report, votes: bool = False, labelled: bool = True
) -> None:
    """Fill ``report.columns``. ``votes`` come in another file; rows to predict need no labels."""
    roles = Roles(list(table.columns), options, report)
    sample = table.sample()
    for name in roles.free():
        if (
            not table.is_matrix(name)
            and not suggests(name, "candidates")
            and _is_empty(table.columns[name])
        ):
            roles.give([name], "ignored", "empty")
    if not roles.has("truth"):
        roles.give(_plain(table, roles.free("truth"))[:1], "truth", "its name")
    if not votes and not roles.has("candidates", "annotator"):
        _find_candidates(sample, roles, labelled)
    if not roles.has("truth"):
        roles.give(_plain(table, _label_columns(sample, roles))[:1], "truth", "its name")
    answers = roles.free("truth", "about truth") + _label_columns(sample, roles)
    roles.give(answers, "ignored", "its name suggests the answer")
    roles.give(roles.free("candidates", "annotator"), "ignored", "its name suggests labels")
    _find_ids(table, roles)
    roles.give(roles.free(), "feature", "")


def _plain(table: Table, names: list[str]) -> list[str]:
    return [name for name in names if not table.is_matrix(name)]


def _is_empty(values: pd.Series) -> bool:
    return bool((values.isna() if values.dtype.kind in "iuf" else values == "").all())


def _find_candidates(table: Table, roles: Roles, labelled: bool) -> None:
    answers = roles.report.named("truth") or _plain(table, _label_columns(table, roles))
    known = {cell.casefold() for name in answers[:1] for cell in table.text(name).unique()} - {""}
    if (offer := find_candidates(table, roles.free(), known, by_content=labelled)) is not None:
        roles.give(offer.names, offer.role, offer.reason)
        roles.report.warnings += [offer.warning] * bool(offer.warning)


def _label_columns(table: Table, roles: Roles) -> list[str]:
    """Columns with a name such as label or y, unless they hold measurements, as x and y do."""
    return [
        name
        for name in roles.free("label")
        if table.is_matrix(name)
        or not (is_fractional(cells := table.text(name)) and cells.nunique() > len(cells) / 2)
    ]


def _find_ids(table: Table, roles: Roles) -> None:
    """The first column that identifies rows is the id. The others stay out of the features."""

    def claim(name: str, can_be_id: bool, reason: str) -> None:
        roles.give([name], "id" if can_be_id and not roles.has("id") else "ignored", reason)

    for name in _plain(table, roles.free("id")):
        claim(name, True, "its name suggests an id")
    for name in sorted(
        _plain(table, roles.free("maybe id")), key=lambda n: not plain(n).endswith("id")
    ):
        claim(name, _is_unique(table.text(name)), "its name suggests an id")
    start = table.take(np.arange(min(len(table), 2000)))
    for name in _plain(table, roles.free()):
        cells = start.text(name)
        hinted = suggests(name, "id if unique")
        if len(roles.free()) < 2 or not _is_unique(cells) or (len(table) < 5 and not hinted):
            continue
        if cells.str.fullmatch(r"\d{1,18}").all():
            if hinted or _counts_rows(table.text(name)):
                first = hinted or name == next(iter(table.columns))
                claim(name, first and _is_unique(table.text(name)), "it numbers the rows")
        elif _is_code(cells, hinted):
            claim(name, _is_unique(table.text(name)), "every row has its own value")


def _is_unique(cells: pd.Series) -> bool:
    return bool(cells.is_unique and (cells != "").all())


def _counts_rows(cells: pd.Series) -> bool:
    """Different whole numbers that fill their range, or that only rise."""
    if not cells.str.fullmatch(r"\d{1,18}").all():
        return False
    values = cells.astype("int64")
    fills = values.is_unique and values.max() - values.min() == len(values) - 1
    return bool(fills or (len(values) >= 20 and (np.diff(values) > 0).all()))


def _is_code(cells: pd.Series, hinted: bool) -> bool:
    kind = detect_kind(cells)
    lettered = cells.str.fullmatch(r"\d+[A-Z]+").all()  # 1001A is no number with a unit
    return bool(kind == "identifier" or lettered or (hinted and kind == "category"))
