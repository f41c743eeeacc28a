"""Decisions that were made elsewhere, in a table."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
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
CHECK = "label_check"
NEW = "new:"  # before a label, says that it is no slip of the keys


def label_check(id: str, label: str) -> str:
    """Exported beside a label, to show if it was edited. The letter keeps it text in a sheet."""
    return f"k{zlib.crc32(ascii((str(id), str(label))).encode()):08x}"


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for respell in (str, as_typed, classes.twin, classes.lookalike):
        if (spelling := respell(label)) in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


class Line(NamedTuple):
    """``saw`` is what the file showed of a disagreement about the row."""

    row: int
    verdict: Verdict
    saw: str


def read_decisions(
    source: Input, data: Dataset, added: Iterable[str], remarks: Remarks, reviewer: str = ""
) -> list[Line]:
    """Checked labels, from a table with the columns ``id`` and ``label`` or from a tool's export.

    Empty labels are passed over. ``reviewer`` made those lines that name nobody. Earlier
    decisions have ``added`` classes to the data's.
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
        labels, classes = table.text(label_names[0]), Classes({*data.classes, *added})
        ids = _Ids(data, table.text(id_names[0]).tolist())
        who, when, saw, checks, sources = (
            _cells(table, name) for name in (REVIEWER, WHEN, DISAGREEMENT, CHECK, "source")
        )
        if not any(checks) and (unchecked := sum(map(MODEL_SOURCES.__contains__, sources))):
            remarks.warn(
                f"This export has no column {CHECK}, so edits do not show in "
                f"{count(unchecked, 'label')} with the source “model” or “given”. Where you have "
                "checked or corrected one, change its source to “reviewer”."
            )
        chosen: dict[tuple[int, str], Line] = {}
        today, n_known = now(), len(classes.names)
        for at, typed in labels[labels != ""].items():
            if sources[at] in MODEL_SOURCES and not checks[at]:
                continue
            row, label = ids.row(at, table.place(at)), _label(typed, classes)
            is_unedited = checks[at] == label_check(data.ids[row], label)
            if is_unedited and sources[at] in MODEL_SOURCES:
                continue
            if label not in classes:
                is_ours = is_unedited or (when[at] and not checks[at])
                label = label if is_ours else _new_class(label, classes, table.place(at))
                classes.extend([label])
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
    if new := classes.names[n_known:]:
        remarks.warn(f"The decisions add new classes: {listing(new)}.")
    if not (labels != "").any():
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


def _label(typed: str, classes: Classes) -> str:
    if (label := class_name(typed, classes)) in classes:
        return label
    padded = [name for name in classes.names if unpadded(name) == label]
    return padded[0] if len(padded) == 1 else label


def _new_class(label: str, classes: Classes, place: str) -> str:
    """A name that resembles a class, or holds one as “cat?” does, must be declared to be new."""
    if label.casefold().startswith(NEW) and (name := label[len(NEW) :].strip()):
        return class_name(name, classes)
    names = {name.casefold(): name for name in classes.names}
    parts = [part.strip() for part in re.split(r"[|,;/?]| or ", label.casefold())]
    if near := [part for part in parts if part in names] or get_close_matches(parts[0], names):
        raise LaloError(
            f"The label {quote(label)} on {place} is no class, but resembles "
            f"{quote(names[near[0]])}. Correct it, or write {quote(f'{NEW} {label}')} to add it."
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
