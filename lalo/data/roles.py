"""Which column is the id, the candidates, the truth, and which are features."""

import os
import re
from itertools import groupby

import numpy as np
import pandas as pd

from lalo.data.features import detect_kind
from lalo.data.labels import guess_lists
from lalo.data.names import find, find_one, plain, suggests
from lalo.data.numbers import BOOLEANS, as_floats, looks_like_vectors, looks_numeric
from lalo.data.options import ROLES, ReadOptions
from lalo.data.report import Column, Report, listing, quote
from lalo.data.table import Table
from lalo.errors import LaloError

MARKS = {**BOOLEANS, "": 0.0, "x": 1.0, "✓": 1.0, "-1": 0.0, "-1.0": 0.0}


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
        roles.give(_plain(table, roles.free("label"))[:1], "truth", "its name")
    roles.give(
        roles.free("truth", "about truth", "label"), "ignored", "its name suggests the answer"
    )
    roles.give(roles.free("candidates", "annotator"), "ignored", "its name suggests labels")
    _find_ids(table, roles)
    roles.give(roles.free(), "feature", "")


def _plain(table: Table, names: list[str]) -> list[str]:
    return [name for name in names if not table.is_matrix(name)]


def _is_empty(values: pd.Series) -> bool:
    return bool((values.isna() if values.dtype.kind in "iuf" else values == "").all())


def _find_candidates(table: Table, roles: Roles, labelled: bool) -> None:
    texts = _plain(table, roles.free())
    by_content = [name for name in texts if _holds_lists(table, name)]
    if named := roles.free("candidates"):
        best = [name for name in named if name in by_content] or named
        _give_one(roles, [n for n in best if plain(n) == "candidates"] or best, "its name")
    elif len(family := _plain(table, roles.free("annotator"))) > 1:
        roles.give(family, "annotator", "its name")
    elif family := _guess_columns(table, roles):
        roles.give(family, "candidates", "numbered guesses")
    elif hinted := [name for name in by_content if suggests(name, "maybe candidates", "label")]:
        _give_one(roles, hinted, "its name and its lists of labels")
    elif family := _class_columns(table, roles, by_name=True):
        roles.give(family, "candidates", "0/1 for one class")
    elif not labelled:
        return
    elif by_content:
        _give_one(roles, by_content, "its lists of labels")
    elif family := _class_columns(table, roles, by_name=False):
        roles.give(family, "candidates", "0/1 for one class")
        roles.report.warnings.append(
            f"The 0/1 columns {listing(family)} were taken as one column per class. "
            "If some are features, correct their roles."
        )
    elif single := _plain(table, roles.free("maybe candidates") or roles.free("label")):
        roles.give(single[:1], "candidates", "its name")


def _give_one(roles: Roles, names: list[str], reason: str) -> None:
    if len(names) > 1:
        raise LaloError(
            f"The candidates could be in {listing(names)}. Give one of them the role "
            "“candidates” (--candidates COLUMN)."
        )
    roles.give(names, "candidates", reason)


def _holds_lists(table: Table, name: str) -> bool:
    """Several short names to a cell, drawn again and again from one vocabulary."""
    cells = table.columns[name]
    if (
        cells.dtype.kind in "iuf"
        or as_floats(cells) is not None
        or (cells := cells[cells != ""]).empty
    ):
        return False
    hinted = suggests(name, "candidates", "maybe candidates", "label")
    if not hinted and (looks_numeric(cells).mean() > 0.5 or looks_like_vectors(cells)):
        return False
    lists, mark = guess_lists(cells.tolist())
    several = [labels for labels in lists if len(labels) > 1]
    if hinted or not several:
        return bool(several)
    labels = [label for found in lists for label in found]
    short = np.mean([label.count(" ") for label in labels]) < 2.5
    recurring = len(set(labels)) <= 0.6 * len(labels)
    first, later = {s[0] for s in lists if s}, {label for s in several for label in s[1:]}
    return bool(
        short and recurring and (mark in "|" or first & later) and len(several) > len(lists) / 20
    )


def _guess_columns(table: Table, roles: Roles) -> list[str]:
    names = _plain(table, roles.free("guess"))
    stems = [re.sub(r"_?\d+$|_[a-e]$", "", plain(name)) for name in names]
    family = [name for name, stem in zip(names, stems, strict=True) if stem == stems[0]]
    if len(family) < 2 or all(is_marks(table, name) for name in family):
        return []
    values = pd.concat([table.text(name) for name in family])
    return [] if values.str.fullmatch(r"-?\d*\.\d*[1-9]\d*").mean() > 0.5 else family


def is_marks(table: Table, name: str) -> bool:
    """Whether a column only says yes or no."""
    return all(cell.lower() in MARKS for cell in table.text(name).unique().tolist())


def _class_columns(table: Table, roles: Roles, by_name: bool) -> list[str]:
    """0/1 columns that mark nearly every row: with a telling prefix, or else side by side."""
    free = set(_plain(table, roles.free()))
    marks = [name for name in table.columns if name in free and is_marks(table, name)]
    if by_name:
        stems = {name: re.split(r"_|(?=\d)", plain(name))[0] for name in marks}
        hints = [stem for stem in dict.fromkeys(stems.values()) if suggests(stem, "class prefix")]
        groups = [[name for name in marks if stems[name] == stem] for stem in hints]
    else:
        groups = [
            list(run) for is_run, run in groupby(table.columns, set(marks).__contains__) if is_run
        ]
    answers = roles.report.named("truth") or _plain(table, roles.free("label"))
    known = {cell.casefold() for name in answers[:1] for cell in table.text(name).unique()} - {""}
    for group in sorted(groups, key=len, reverse=True):
        if len(group) < 2:
            continue
        classes = {c.casefold(): name for c, name in zip(class_names(group), group, strict=True)}
        sizes = sum(marked(table, name).astype(int) for name in group)
        covers = np.mean(sizes > 0) >= (0.5 if by_name else 0.9)
        telling = by_name and not plain(group[0]).startswith("is_")
        if covers and (len(known & set(classes)) > 1 or telling or not known):
            return group
    return []


def marked(table: Table, name: str) -> np.ndarray:
    codes, cells = pd.factorize(table.text(name))
    return np.array([MARKS[cell.lower()] > 0 for cell in cells])[codes]


def class_names(columns: list[str]) -> list[str]:
    """``cand_cat`` and ``cand_dog`` stand for the classes cat and dog."""
    shared = os.path.commonprefix([name.lower() for name in columns])
    stem = re.match(r"[a-z]+(?:[_.:= ]+|(?=\d)|$)", shared)
    telling = (
        stem
        and suggests(stem[0], "class prefix", "guess")
        and not all(name[stem.end() :][:1].isalpha() and stem[0].isalpha() for name in columns)
    )
    prefix = stem if telling else re.match(r".*[_.:=]", shared)
    names = [name[prefix.end() :].strip() for name in columns] if prefix else columns
    return names if all(names) and len(set(names)) == len(names) else columns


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
