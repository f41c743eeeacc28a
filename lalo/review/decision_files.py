"""Decisions that were made elsewhere, in a table."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from lalo.data.incoming import exported_answers
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.formats.inputs import Input, name_of, opened, read_table
from lalo.formats.names import matching
from lalo.formats.outputs import as_typed
from lalo.formats.source import Source
from lalo.formats.table import Table, texts, unmasked
from lalo.options import ReadOptions
from lalo.review.decisions import Action, Decisions, Verdict, in_words, now
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.ids import unpadded
from lalo.schema.tools.records import parsed
from lalo.wording import Remarks, count, listing, quote

MODEL_SOURCES = ("model", "given")
REVIEWER, WHEN, DISAGREEMENT = "reviewer", "decided_at", "disagreement"  # optional columns


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for spelling in (label, as_typed(label), classes.twin(label)):
        if spelling in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


class Line(NamedTuple):
    """``saw`` is what the file showed of a disagreement about the row."""

    row: int
    verdict: Verdict
    saw: str


def read_decisions(
    source: Input, data: Dataset, remarks: Remarks, reviewer: str = ""
) -> list[Line]:
    """Checked labels, from a table with the columns ``id`` and ``label`` or from a tool's export.

    Empty labels are passed over. ``reviewer`` made those lines that name nobody.
    """
    source = opened(source)
    with Draft().explaining(name_of(source)):
        table = _table(source, data, remarks)
        id_names = matching("id", table.columns) or matching(data.id_name, table.columns)
        label_names = matching("label", table.columns)
        if not id_names or not label_names:
            raise LaloError(
                "Decisions need the columns “id” and “label”, but these are "
                f"{listing(table.columns)}."
            )
        labels = _by_a_person(table, table.text(label_names[0]), remarks)
        ids, classes = _Ids(data, table.text(id_names[0]).tolist()), Classes(data.classes)
        who, when, saw = (_cells(table, name) for name in (REVIEWER, WHEN, DISAGREEMENT))
        chosen: dict[tuple[int, str], Line] = {}
        today = now()
        for at, typed in labels[labels != ""].items():
            row, label = ids.row(at, table.place(at)), _label(typed, classes, table.place(at))
            verdict = Verdict(label, who[at] or reviewer.strip(), when[at] or today)
            line = chosen.setdefault((row, verdict.by.casefold()), Line(row, verdict, saw[at]))
            if line.verdict.label != label:
                raise LaloError(
                    f"The id {quote(data.ids[row])} has two labels, {quote(line.verdict.label)} "
                    f"and, on {table.place(at)}, {quote(label)}. Keep one."
                )
    if ids.stripped:
        remarks.note(
            f"Matched ids that lost their leading zeros, such as {quote(ids.stripped[0])}."
        )
    named = {line.verdict.label for line in chosen.values()}
    if new := sorted(label for label in named if label not in classes):
        remarks.warn(
            f"The decisions add new classes: {listing(new)}. Check that they are not typing errors."
        )
    if not (table.text(label_names[0]) != "").any():
        remarks.warn("The decisions file has no filled-in label.")
    return list(chosen.values())


def merge_lines(
    earlier: Decisions,
    lines: list[Line],
    checked: Mapping[int, str],
    data: Dataset,
    remarks: Remarks,
) -> Decisions:
    """The log with the new ones among ``lines`` as one more step. ``remarks`` hear what changed."""
    merged, said = earlier, earlier.last_said()
    # Who was shown the very disagreement that a row has now settles it.
    settles = frozenset(
        line.row
        for line in lines
        if line.saw and line.saw == in_words(earlier.disputes.get(line.row, ()))
    )

    def is_new(row: int, verdict: Verdict) -> bool:
        is_standing = not verdict.by and earlier.pins.labels.get(row) == verdict.label
        is_repeat = said.get((row, verdict.by.casefold())) == verdict.label
        return row in settles or not (is_standing or is_repeat)

    if new := [line for line in lines if is_new(line.row, line.verdict)]:
        labels, by, at = zip(*(line.verdict for line in new), strict=True)
        rows = tuple(line.row for line in new)
        merged = earlier.then(Action("label", rows, labels, by=by, at=at, settles=settles))
    after = merged.pins.labels
    replaced = sum(
        checked.get(row, after[row]) != after[row] for row in {n.row for n in new} & after.keys()
    )
    summary = f"Applied {count(len(new), 'decision')}, of which {replaced:,} replaced earlier ones."
    if len(new) < len(lines):
        summary += f" The project already had the other {len(lines) - len(new):,}."
    if replaced:
        remarks.warn(summary)
    else:
        remarks.note(summary)
    if disputed := sorted(merged.disputes.keys() - earlier.disputes.keys()):
        remarks.warn(
            f"Reviewers now disagree on {count(len(disputed), 'row')}: "
            f"{listing(data.ids[disputed], 3)}. Both answers are kept, and such rows come "
            "first in the queue."
        )
    return merged


def _cells(table: Table, name: str) -> list[str]:
    found = [column for column in table.plain_names() if column.casefold() == name]
    return list(map(as_typed, table.text(found[0]))) if found else [""] * len(table)


def _table(source: Source | pd.DataFrame, data: Dataset, remarks: Remarks) -> Table:
    if (exported := exported_answers(source, data, ReadOptions(), remarks)) is None:
        return read_table(source, remarks)
    answers = exported[0]
    table = answers.table
    if (several := table.text(answers.label).map(lambda c: isinstance(parsed(c), list))).any():
        raise LaloError(
            f"The answer on {table.place(several.argmax())} names several classes, so it is no "
            "decision. Choose one, or add the file to the project as votes."
        )
    names = {"id": answers.item, "label": answers.label, REVIEWER: answers.annotator}
    names[DISAGREEMENT] = DISAGREEMENT
    columns = {
        ours: table.text(name) for ours, name in names.items() if name and name in table.columns
    }
    return Table(columns, table.lines, table.unit)


def is_export(table: Table) -> bool:
    return "source" in table.columns and table.text("source").isin(MODEL_SOURCES).any()


def _by_a_person(table: Table, labels: pd.Series, remarks: Remarks) -> pd.Series:
    """In our own export, most labels are the model's, and nobody has checked them."""
    if not is_export(table):
        return labels
    unchecked = table.text("source").isin(MODEL_SOURCES)
    remarks.warn(
        f"This file is an export, so {count(int(unchecked.sum()), 'label')} with the source "
        "“model” or “given” did not become decisions. Where you have checked or corrected one, "
        "change its source to “reviewer”."
    )
    return labels.mask(unchecked, "")


def _label(typed: str, classes: Classes, place: str) -> str:
    label = class_name(typed, classes)
    if label in classes:
        return label
    if len(padded := [name for name in classes.names if unpadded(name) == label]) == 1:
        return padded[0]
    for name in classes.names:
        if name.casefold() == label.casefold():
            raise LaloError(
                f"The label {quote(label)} on {place} differs only in case from the class "
                f"{quote(name)}. Write it that way."
            )
    return label


class _Ids:
    """Finds the rows that a file's ``cells`` name."""

    def __init__(self, data: Dataset, cells: list[str]) -> None:
        self.data = data
        # A workbook's id may be written as the sheet shows it, or as the value behind that.
        values = unmasked(texts(data.ids)) if data.schema.layout.format == "xlsx" else ()
        self.exact = {name: row for ids in (values, data.ids) for row, name in enumerate(ids)}
        self.cells = [cell if cell in self.exact else as_typed(cell) for cell in cells]
        self.unpadded = defaultdict(list)
        for row, name in enumerate(data.ids):
            if name.startswith("0"):
                self.unpadded[unpadded(name)].append(row)
        self.stripped = [c for c in self.cells if c not in self.exact and c in self.unpadded]

    def row(self, at: int, place: str) -> int:
        name = self.cells[at]
        rows = {self.exact[name]} if name in self.exact else set()
        if self.stripped:  # then even an id that exists may be another one without its zeros
            rows.update(self.unpadded.get(name, ()))
        if len(rows) > 1:
            raise LaloError(
                f"The ids have lost their leading zeros, so {quote(name)} on {place} could be "
                f"{listing(self.data.ids[sorted(rows)])}. Write the ids in full, as text."
            )
        if not rows:
            raise LaloError(
                f"Unknown id {quote(name)} on {place}. Use the ids of {self.data.name}, or remove "
                "that line."
            )
        return rows.pop()
