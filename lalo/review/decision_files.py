"""Decisions that were made elsewhere, in a table."""

from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.io.csv_writer import as_typed
from lalo.io.inputs import Input, name_of, opened, read_table
from lalo.io.names import matching
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.wording import Remarks, listing, quote


def class_name(label: str, classes: Classes) -> str:
    """The class that a typed label means, or the label itself if it is a new one."""
    for spelling in (label, as_typed(label), classes.twin(label)):
        if spelling in classes:
            return classes.names[classes.position(spelling)]
    return as_typed(label)


def read_decisions(source: Input, data: Dataset, remarks: Remarks) -> Action:
    """Checked labels from a table with the columns ``id`` and ``label``.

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
        position = {name: row for row, name in enumerate(data.ids)}
        classes, folded = Classes(data.classes), {name.casefold(): name for name in data.classes}
        chosen: dict[int, str] = {}
        for at, (name, typed) in enumerate(
            zip(table.text(id_names[0]), table.text(label_names[0]), strict=True)
        ):
            if not typed:
                continue
            if (row := position.get(name, position.get(as_typed(name)))) is None:
                raise LaloError(
                    f"Unknown id {quote(name)} on {table.place(at)}. Use the ids of {data.name}, "
                    "or remove that line."
                )
            label = class_name(typed, classes)
            if label not in classes and label.casefold() in folded:
                raise LaloError(
                    f"The label {quote(label)} on {table.place(at)} differs only in case from the "
                    f"class {quote(folded[label.casefold()])}. Write it that way."
                )
            if chosen.setdefault(row, label) != label:
                raise LaloError(
                    f"The id {quote(name)} has two labels, {quote(chosen[row])} and, on "
                    f"{table.place(at)}, {quote(label)}. Keep one."
                )
    if new := sorted({label for label in chosen.values() if label not in classes}):
        remarks.warn(
            f"The decisions add new classes: {listing(new)}. Check that they are not typing errors."
        )
    if not chosen:
        remarks.warn("The decisions file has no filled-in label.")
    return Action("label", tuple(chosen), tuple(chosen.values()))
