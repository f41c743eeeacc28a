"""The one shape in which other programs' exports reach the rest of the reader."""

from dataclasses import dataclass, field

from lalo.formats.table import Table


@dataclass(frozen=True, eq=False)
class Answers:
    """A table with one line per answer, and the names of its columns.

    A cell of ``label`` is one class, a JSON list of classes that form one answer, or empty where an
    item has no answer. ``keys`` are the tool's own identifiers: a second file may be joined on
    them, but they never describe an item. Any other column is the user's own data. ``left_out``
    counts the lines that were dropped, by a word such as "rejected".
    """

    table: Table
    item: str
    label: str
    annotator: str | None = None
    keys: tuple[str, ...] = ()
    tool: str | None = None
    left_out: dict[str, int] = field(default_factory=dict)
