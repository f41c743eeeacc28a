"""A ``Schema`` in words."""

from dataclasses import dataclass, replace

from lalo.messages import LaloError, Question, Remarks, count, quote
from lalo.schema.schema import Column, Form, Schema

FORMS = {
    Form.CELL: "one cell",
    Form.MARKS: "one 0/1 column per class",
    Form.GUESSES: "one guess per column",
    Form.LISTED_VOTES: "votes, listed in one cell",
    Form.COUNTED_VOTES: "votes, counted in one column per class",
}
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


@dataclass(frozen=True)
class Report:
    """What the reader decided, and why. ``warnings`` need a look; ``notes`` only inform."""

    decided: dict[str, str]
    columns: list[Column]
    notes: list[str]
    warnings: list[str]
    sheets: list[str]

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]


class ReadError(LaloError):
    """A file that could not be read, with what had been decided by then."""

    def __init__(
        self, message: str, schema: Schema | None = None, question: Question | None = None
    ) -> None:
        super().__init__(message)
        self.schema, self.question = schema or Schema(), question

    @property
    def report(self) -> Report:
        return worded(self.schema, Remarks())


def worded(schema: Schema, remarks: Remarks) -> Report:
    columns = [replace(column, kind=kind_or_shape(column)) for column in schema.columns]
    notes, sheets = remarks.notes, list(schema.layout.sheets)
    return Report(_decided(schema), columns, notes, remarks.warnings, sheets)


def kind_or_shape(column: Column) -> str:
    if column.shape is None:
        return column.kind
    return " × ".join(f"{size:,}" for size in column.shape) or "scalar"


def _decided(schema: Schema) -> dict[str, str]:
    layout, votes = schema.layout, schema.vote_table
    header = None
    if layout.header_row is not None:
        unit = "line" if layout.sheet is None else "row"
        header = f"{unit} {layout.header_row}" if layout.header_row else "none"
    facts = {
        "format": layout.format,
        "tool": votes and votes.tool,
        "encoding": layout.encoding,
        "separator": layout.separator and SEPARATORS.get(layout.separator, layout.separator),
        "sheet": layout.sheet,
        "header": header,
        "label separator": schema.label_separator
        and schema.label_separator.replace("\n", "line break"),
        "candidates": _candidates(schema),
        "vote counts": quote(votes.count) if votes and votes.count else None,
        "confidence": quote(votes.score) if votes and votes.score else None,
        "answers left out": votes and ", ".join(f"{n:,} {word}" for word, n in votes.left_out),
        "join": _join(schema),
        "pictures": _media(schema, "image"),
        "sound": _media(schema, "audio"),
        "sentences": _media(schema, "text"),
        "decimal mark": "comma" if schema.decimal == "," else None,
        "date order": schema.date_order,
    }
    return {what: value for what, value in facts.items() if value}


def _media(schema: Schema, kind: str) -> str:
    return ", ".join(
        f"{quote(use.column)} ({f'encoded by {use.model}' if use.model else 'not encoded'})"
        for use in schema.media
        if use.kind == kind
    )


def _join(schema: Schema) -> str | None:
    join, votes = schema.join, schema.vote_table
    if join is None or votes is None:
        return None
    column = "the row numbers" if join.column is None else quote(join.column)
    lines = count(votes.lines, "line" if votes.unanswered else "vote")
    return (
        f"{quote(votes.id)} to {column}, matching {join.votes:,} of {lines} "
        f"and {join.rows:,} of {count(join.table_rows, 'row')}"
    )


def _candidates(schema: Schema) -> str | None:
    if schema.generated is not None:
        return f"generated ({schema.generated})"
    if (votes := schema.vote_table) is not None:
        who = f"annotator in {quote(votes.annotator)}" if votes.annotator else "annotators unnamed"
        columns = f"id in {quote(votes.id)}, label in {quote(votes.label)}, {who}"
        silent = f", and {votes.unanswered:,} unanswered" if votes.unanswered else ""
        own = f"{FORMS[schema.form]}, and " if schema.form in FORMS else ""
        return f"{own}{count(votes.lines - votes.unanswered, 'vote')}{silent}: {columns}"
    if schema.form is Form.ANNOTATOR_COLUMNS:
        return f"votes of {count(len(schema.named('annotator')), 'annotator')}, one to a column"
    return schema.form and FORMS.get(schema.form)
