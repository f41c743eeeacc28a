"""Decisions that were made elsewhere, in a table."""

from collections import defaultdict

import pandas as pd

from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.io.csv_writer import as_typed
from lalo.io.inputs import Input, name_of, opened, read_table
from lalo.io.names import matching
from lalo.io.table import Table
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.wording import Remarks, count, listing, quote

MODEL_SOURCES = ("model", "given")


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for spelling in (label, as_typed(label), classes.twin(label)):
        if spelling in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


def read_decisions(source: Input, data: Dataset, remarks: Remarks) -> dict[int, str]:
    """Checked labels by row, from a table with the columns ``id`` and ``label``.

    Empty labels are passed over.
    """
    source = opened(source)
    with Draft().explaining(name_of(source)):
        table = read_table(source, remarks)
        id_names = matching("id", table.columns) or matching(data.id_name, table.columns)
        label_names = matching("label", table.columns)
        if not id_names or not label_names:
            raise LaloError(
                "Decisions need the columns “id” and “label”, but these are "
                f"{listing(table.columns)}."
            )
        labels = _by_a_person(table, table.text(label_names[0]), remarks)
        ids, classes = _Ids(data, table.text(id_names[0]).tolist()), Classes(data.classes)
        chosen: dict[int, str] = {}
        for at, typed in labels[labels != ""].items():
            row, label = ids.row(at, table.place(at)), _label(typed, classes, table.place(at))
            if chosen.setdefault(row, label) != label:
                raise LaloError(
                    f"The id {quote(data.ids[row])} has two labels, {quote(chosen[row])} and, on "
                    f"{table.place(at)}, {quote(label)}. Keep one."
                )
    if ids.stripped:
        remarks.note(
            f"Matched ids that lost their leading zeros, such as {quote(ids.stripped[0])}."
        )
    if new := sorted({label for label in chosen.values() if label not in classes}):
        remarks.warn(
            f"The decisions add new classes: {listing(new)}. Check that they are not typing errors."
        )
    if not (table.text(label_names[0]) != "").any():
        remarks.warn("The decisions file has no filled-in label.")
    return chosen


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
    if len(padded := [name for name in classes.names if _unpadded(name) == label]) == 1:
        return padded[0]
    for name in classes.names:
        if name.casefold() == label.casefold():
            raise LaloError(
                f"The label {quote(label)} on {place} differs only in case from the class "
                f"{quote(name)}. Write it that way."
            )
    return label


def _unpadded(name: str) -> str:
    """What a spreadsheet makes of 007."""
    return (name.lstrip("0") or "0") if name.isascii() and name.isdigit() else name


class _Ids:
    """Finds the rows that a file's ``cells`` name."""

    def __init__(self, data: Dataset, cells: list[str]) -> None:
        self.data = data
        # A workbook's id may be written as the sheet shows it, or as the value behind that.
        values = data.table.text(data.id_name) if data.id_name in data.table.shown else ()
        self.exact = {name: row for ids in (values, data.ids) for row, name in enumerate(ids)}
        self.cells = [cell if cell in self.exact else as_typed(cell) for cell in cells]
        self.unpadded = defaultdict(list)
        for row, name in enumerate(data.ids):
            if name.startswith("0"):
                self.unpadded[_unpadded(name)].append(row)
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
