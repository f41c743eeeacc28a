"""Decisions that were made elsewhere, in a table."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple

import pandas as pd

from lalo.dataset import Dataset
from lalo.formats.inputs import Input, name_of, opened
from lalo.formats.names import matching
from lalo.formats.outputs import as_typed
from lalo.formats.table import Answers, Table, texts, unmasked
from lalo.messages import LaloError, Remarks, count, listing, quote
from lalo.options import ReadOptions
from lalo.review.decisions import Action, Decisions
from lalo.review.verdicts import Verdict, in_words, now
from lalo.schema.applying import answers_like
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.ids import unpadded
from lalo.schema.tools import read_export
from lalo.schema.tools.export import Export
from lalo.schema.tools.records import parsed

MODEL_SOURCES = ("model", "given")
REVIEWER, WHEN, DISAGREEMENT = "reviewer", "decided_at", "disagreement"  # optional columns
CHECK = "label_check"
NEW = "new:"  # before a label, declares a new class


def label_check(id: str, label: str) -> str:
    """Exported beside a label, to show if it was edited. The letter keeps it text in a sheet."""
    return f"k{zlib.crc32(ascii((str(id), str(label))).encode()):08x}"


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for respell in (str, as_typed, classes.lookalike):
        if (spelling := respell(label)) in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


class Line(NamedTuple):
    """``saw`` is what the file showed of a disagreement about the row.

    A line that ``is_copy`` was exported as a decision, and must not undo a later one. One that
    ``corrects`` was exported as one too, and then edited.
    """

    row: int
    verdict: Verdict
    saw: str
    is_copy: bool
    corrects: bool


def read_decisions(
    source: Input, data: Dataset, known: Iterable[str], remarks: Remarks, reviewer: str = ""
) -> list[Line]:
    """Checked labels, from a table with the columns ``id`` and ``label`` or from a tool's export.

    Empty labels are passed over. ``reviewer`` made those lines that name nobody.
    """
    source, classes = opened(source), Classes(known)
    today, n_known = now(), len(classes.names)
    chosen: dict[tuple[int, str], Line] = {}
    with Draft().explaining(name_of(source)):
        table, _ = read_export(source, ReadOptions(), own := Remarks())
        remarks.include(own, name_of(source))
        if isinstance(table, dict):
            raise LaloError("This must be a table with named columns. Save it as CSV.")
        exported = isinstance(table, Export)
        if isinstance(table, Export):
            table = _as_decisions(answers_like(data.schema, table, ReadOptions(), remarks))
        cells = _cells(table, data, remarks)
        ids, filled = _Ids(data, cells["id"].tolist(), remarks), cells[cells["label"] != ""]
        for at, id, typed, who, when, saw, check, origin, runner_up in filled.itertuples():
            row, label = ids.row(id, table.place(at)), _label(typed, classes)
            is_unedited = check == label_check(data.ids[row], label)
            if is_unedited and origin.casefold() != REVIEWER:
                continue
            if label not in classes:
                # What LALO wrote, or a tool offered, is no slip of the keys.
                is_meant = exported or is_unedited or (when and not check)
                label = label if is_meant else _new_class(label, classes, table.place(at))
                classes.extend([label])
            verdict = Verdict(label, who or reviewer.strip(), when or today, name_of(source))
            was_decided = origin.casefold() == REVIEWER and bool(check) and not runner_up
            is_copy = was_decided and is_unedited
            line = Line(row, verdict, saw, is_copy, corrects=was_decided and not is_copy)
            first = chosen.setdefault((row, verdict.by.casefold()), line).verdict
            if first.label != label:
                raise LaloError(
                    f"The id {quote(data.ids[row])} has two labels, {quote(first.label)} "
                    f"and, on {table.place(at)}, {quote(label)}. Keep one."
                )
    if new := classes.names[n_known:]:
        remarks.warn(f"The decisions add new classes: {listing(new)}.")
    return list(chosen.values())


def _cells(table: Table, data: Dataset, remarks: Remarks) -> pd.DataFrame:
    """Every column that such a file can have. Labels that may be the model's are blanked."""
    names = {name.casefold(): name for name in reversed(table.plain_names())}
    # An export has the data's own id column, and may keep another one that is called id.
    id_names = [data.id_name] * (CHECK in names) + ["id", data.id_name]
    id_names = [found for name in id_names for found in matching(name, table.columns)]
    if not id_names or not (label_names := matching("label", table.columns)):
        raise LaloError(
            f"Decisions need the columns “id” and “label”, but these are {listing(table.columns)}."
        )
    cells = pd.DataFrame({"id": table.text(id_names[0]), "label": table.text(label_names[0])})
    for name in (REVIEWER, WHEN, DISAGREEMENT, CHECK, "source", "runner_up"):
        cells[name] = table.text(names[name]).map(as_typed) if name in names else ""
    if (cells["label"] == "").all():
        remarks.warn("The decisions file has no filled-in label.")
    unchecked = cells["source"].isin(MODEL_SOURCES) & (cells[CHECK] == "")
    if unchecked.any():
        remarks.warn(
            f"This export has no {CHECK}, so edits do not show in "
            f"{count(unchecked.sum(), 'label')} with the source “model” or “given”. Where you have "
            "checked or corrected one, change its source to “reviewer”."
        )
    return cells.assign(label=cells["label"].mask(unchecked, ""))


def merge_lines(
    earlier: Decisions,
    lines: list[Line],
    checked: Mapping[int, str],
    data: Dataset,
    remarks: Remarks,
    record: Callable[[Action], Decisions],
) -> None:
    """``record`` the new ones among ``lines`` as one step. ``remarks`` hear what changed."""
    merged, said = earlier, earlier.last_said()
    # Who was shown the very disagreement that a row has now settles it.
    settles = frozenset(
        line.row
        for line in lines
        if (line.saw and line.saw == in_words(earlier.disputes.get(line.row, ())))
        or (line.corrects and not any(v.by for v in (line.verdict, *earlier.said_of(line.row))))
    )

    def is_new(line: Line) -> bool:
        row, verdict = line.row, line.verdict
        if line.is_copy and (row in checked or row in earlier.disputes):
            return False
        is_standing = not verdict.by and earlier.pins.labels.get(row) == verdict.label
        is_repeat = said.get((row, verdict.person)) == verdict.label
        return row in settles or not (is_standing or is_repeat)

    if new := list(filter(is_new, lines)):
        labels, by, at, files, _ = zip(*(line.verdict for line in new), strict=True)
        rows = tuple(line.row for line in new)
        merged = record(Action("label", rows, labels, by=by, at=at, settles=settles, file=files[0]))
    after, touched = merged.pins.labels, {line.row for line in new} & checked.keys()
    replaced = sum(checked[row] != after[row] for row in touched & after.keys())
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


def _as_decisions(answers: Answers) -> Table:
    table = answers.table
    if (several := table.text(answers.label).map(lambda c: isinstance(parsed(c), list))).any():
        raise LaloError(
            f"The answer on {table.place(several.argmax())} names several classes, so it is no "
            "decision. Choose one, or add the file to the project as votes."
        )
    names = {"id": answers.item, "label": answers.label, REVIEWER: answers.annotator}
    names[DISAGREEMENT] = DISAGREEMENT
    columns = {ours: table.text(str(name)) for ours, name in names.items() if name in table.columns}
    return Table(columns, table.lines, table.unit)


def _label(typed: str, classes: Classes) -> str:
    if (label := class_name(typed, classes)) in classes:
        return label
    padded = [name for name in classes.names if unpadded(name) == label]
    return padded[0] if len(padded) == 1 else label


def _new_class(label: str, classes: Classes, place: str) -> str:
    """It must be declared, or a slip, a remark or a spreadsheet's rewriting would become one."""
    if label.casefold().startswith(NEW) and (name := label[len(NEW) :].strip()):
        return class_name(name, classes)
    near = get_close_matches(label, classes.names, cutoff=0.4)
    hint = f", but resembles {quote(near[0])}" if near else ""
    raise LaloError(
        f"The label {quote(label)} on {place} is no class{hint}. Correct or clear it, or write "
        f"{quote(f'{NEW} {label}')} to add it."
    )


class _Ids:
    """Finds the rows that a file's ``cells`` name."""

    def __init__(self, data: Dataset, cells: list[str], remarks: Remarks) -> None:
        self.data = data
        # A workbook's id may be written as the sheet shows it, or as the value behind that.
        values = unmasked(texts(data.ids)) if data.schema.layout.format == "xlsx" else ()
        self.exact = {name: row for ids in (values, data.ids) for row, name in enumerate(ids)}
        self.unpadded = defaultdict(list)
        for row, name in enumerate(data.ids):
            if name.startswith("0"):
                self.unpadded[unpadded(name)].append(row)
        self.stripped = [c for c in cells if c not in self.exact and c in self.unpadded]
        for cell in self.stripped[:1]:
            remarks.note(f"Matched ids that lost their leading zeros, such as {quote(cell)}.")

    def row(self, cell: str, place: str) -> int:
        name = cell if cell in self.exact else as_typed(cell)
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
