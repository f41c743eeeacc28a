"""What was decided about a file. Code reads this; people read the ``Report`` worded from it."""

from dataclasses import dataclass
from enum import StrEnum

from lalo.formats.layout import Layout


class Why(StrEnum):
    """The evidence for a column's role. The values are part of the stored format."""

    DEFAULT = "default"
    CHOSEN = "chosen"
    NAME = "name"
    EMPTY = "empty"
    NEARLY_EMPTY = "nearly-empty"
    ID_NAME = "id-name"
    ROW_NUMBERS = "row-numbers"
    UNIQUE = "unique"
    RARELY_REPEATS = "rarely-repeats"
    ANSWER_NAME = "answer-name"
    LABELS_NAME = "labels-name"
    LISTS = "lists"
    NAMED_LISTS = "named-lists"
    SPILLED_LIST = "spilled-list"
    CLASS_MARKS = "class-marks"
    CLASS_VOTES = "class-votes"
    GUESSES = "guesses"
    SHARED_LABELS = "shared-labels"
    ONLY_LABELS = "only-labels"
    MARKS_A_CLASS = "marks-a-class"
    NAMES_A_CANDIDATE = "names-a-candidate"
    RECODED_TRUTH = "recoded-truth"
    MASK = "mask"
    MATRIX = "matrix"
    INSIDE_CANDIDATES = "inside-candidates"
    MULTI_LABEL = "multi-label"
    CLASS_NAMES = "class-names"
    SPLITS = "splits"
    TEST_PART = "test-part"
    UNUSED = "unused"
    ITEM = "item"
    ANSWERS = "answers"
    WHO_ANSWERED = "who-answered"
    VOTE_COUNTS = "vote-counts"
    VARIES = "varies"
    ABOUT_ANSWER = "about-answer"
    TOOL_KEY = "tool-key"
    JOIN_KEY = "join-key"
    CONSTANT = "constant"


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
    # As the user gave them, so that later files are read in the same way.
    no_answer: str | None = None
    merge_case: bool = False

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    @property
    def id_name(self) -> str:
        return (self.named("id") or ["row"])[0]

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns if column.role == "feature"}
