"""What was decided about a file. Code reads this; people read the ``Report`` worded from it."""

from dataclasses import dataclass
from enum import StrEnum

from lalo.formats.table import Layout
from lalo.schema.taxonomy import Taxonomy


class Why(StrEnum):
    """The evidence for a column's role: its name in the stored format, and its words."""

    words: str

    def __new__(cls, stored: str, words: str = "") -> "Why":
        why = str.__new__(cls, stored)
        why._value_, why.words = stored, words
        return why

    DEFAULT = "default", ""
    CHOSEN = "chosen", "your choice"
    NAME = "name", "its name"
    EMPTY = "empty", "empty"
    NEARLY_EMPTY = "nearly-empty", "nearly empty"
    ID_NAME = "id-name", "its name suggests an id"
    ROW_NUMBERS = "row-numbers", "it numbers the rows"
    UNIQUE = "unique", "every row has its own value"
    RARELY_REPEATS = "rarely-repeats", "its values hardly ever repeat"
    ANSWER_NAME = "answer-name", "its name suggests the answer"
    LABELS_NAME = "labels-name", "its name suggests labels"
    LISTS = "lists", "its lists of labels"
    NAMED_LISTS = "named-lists", "its name and its lists of labels"
    SPILLED_LIST = "spilled-list", "a list spread over several cells"
    CLASS_MARKS = "class-marks", "0/1 for one class"
    CLASS_VOTES = "class-votes", "votes for one class"
    SCORES = "scores", "a model's scores, which count as its answers"
    GUESSES = "guesses", "numbered guesses"
    SHARED_LABELS = "shared-labels", "the same labels as other columns"
    ONLY_LABELS = "only-labels", "the only labels in the file"
    MARKS_A_CLASS = "marks-a-class", "it marks a class, as a true label would"
    NAMES_A_CANDIDATE = "names-a-candidate", "it names a candidate, as a true label would"
    RECODED_TRUTH = "recoded-truth", "it is the truth under other names"
    MASK = "mask", "0/1 for each row and class"
    MATRIX = "matrix", "one row of numbers per row"
    INSIDE_CANDIDATES = "inside-candidates", "one class to a row, among the candidates"
    MULTI_LABEL = "multi-label", "multi-label truth"
    CLASS_NAMES = "class-names", "names the classes"
    SPLITS = "splits", "the file's own splits"
    TEST_PART = "test-part", "the file's test part"
    UNUSED = "unused", "not needed"
    ITEM = "item", "the item that was answered"
    ANSWERS = "answers", "one answer to a line"
    WHO_ANSWERED = "who-answered", "who answered"
    VOTE_COUNTS = "vote-counts", "the votes that a line stands for"
    VARIES = "varies", "it varies between an item's answers"
    ABOUT_ANSWER = "about-answer", "it describes the answer or the annotator"
    TOOL_KEY = "tool-key", "the labelling tool's own id"
    JOIN_KEY = "join-key", "it ties the votes to the rows"
    CONSTANT = "constant", "the same everywhere"


@dataclass(frozen=True)
class Column:
    """A column, or a variable of a MATLAB or npz file, which also has a ``shape``.

    ``role`` is empty only while a file is being read. ``kind`` is empty except for features.
    """

    name: str
    role: str = ""
    why: Why = Why.DEFAULT
    kind: str = ""
    shape: tuple[int, ...] | None = None

    @property
    def reason(self) -> str:
        return self.why.words


class Form(StrEnum):
    """How a file writes its candidates. The values are part of the stored format."""

    CELL = "cell"
    MARKS = "marks"
    GUESSES = "guesses"
    MATRIX = "matrix"
    LISTED_VOTES = "listed-votes"
    COUNTED_VOTES = "counted-votes"
    ANNOTATOR_COLUMNS = "annotator-columns"
    VOTE_TABLE = "vote-table"

    @property
    def has_votes(self) -> bool:
        return self not in (Form.CELL, Form.MARKS, Form.GUESSES, Form.MATRIX)


@dataclass(frozen=True)
class VoteTable:
    """The columns of a table that has one answer to a line, and how many lines it has.

    ``tool`` wrote it. ``left_out`` counts further lines by a word, such as "rejected".
    """

    lines: int
    id: str
    label: str
    annotator: str | None = None
    count: str | None = None
    tool: str | None = None
    left_out: tuple[tuple[str, int], ...] = ()
    unanswered: int = 0  # of the lines
    score: str | None = None  # the column of each answer's confidence


@dataclass(frozen=True)
class Join:
    """How a second file was tied to a table: by its ``column``, or by row numbers if None.

    That many ``votes`` met that many ``rows``, of the table's ``table_rows``.
    """

    column: str | None
    votes: int
    rows: int
    table_rows: int


@dataclass(frozen=True)
class Gaps:
    """How many rows list no candidate, and the place of the first in the file."""

    rows: int
    first: str


@dataclass(frozen=True)
class MediaUse:
    """A column of the ``kind`` image, audio or text, and the pretrained ``model`` that encodes it.

    Without a model its files are only shown.
    """

    column: str
    kind: str
    model: str | None = None


@dataclass(frozen=True)
class Schema:
    """``generated`` names the recipe, if the candidates were made from the truth."""

    layout: Layout = Layout()
    columns: tuple[Column, ...] = ()
    form: Form | None = None
    label_separator: str | None = None
    vote_table: VoteTable | None = None
    gaps: Gaps | None = None
    generated: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    join: Join | None = None
    media: tuple[MediaUse, ...] = ()
    ordered: bool = False
    # As given or detected, so that later files are read in the same way.
    no_answer: str | None = None
    merge_case: bool | None = None
    against: str | None = None
    taxonomy: Taxonomy | None = None
    descriptions: dict[str, str] | None = None  # of the classes that the user listed

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    @property
    def id_name(self) -> str:
        return (self.named("id") or ["row"])[0]

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns if column.role == "feature"}
