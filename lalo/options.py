"""Everything about reading a file that the user can overrule.

Each option is declared here, once. Its flag, widget and stored form follow from ``OPTIONS``.
This module imports nothing heavy, so that ``--help`` prints at once.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from lalo.messages import LaloError, Question, listing, quote

ROLES = ("feature", "candidates", "annotator", "id", "truth", "group", "ignored")
SINGLE_ROLES = ("id", "truth", "group")  # each has an option of the same name
MEDIA_KINDS = ("image", "audio")
KINDS = ("number", "boolean", "category", "date", "text", "vector", *MEDIA_KINDS)
NOT_GROUPED = "none"  # as ``votes_id``: every line is a row of its own
# These apply to a second file, if there is one.
ABOUT_VOTES = (
    *("votes_id", "votes_label", "votes_annotator", "votes_score"),
    *("annotator", "annotators_in_rows"),
)

# The sections, by their headings.
COLUMNS = "column roles"
MEDIA = "pictures, sound and text"
VOTES = "crowd votes"
ASK = "asking a model"
READING = "reading"
MOST_SHOWN = 12  # a wide file offers hundreds of columns


@dataclass(frozen=True)
class Option:
    """How to present a field of ``ReadOptions``. ``help`` names no flag: the dashboard shows it.

    ``type`` is str, int, bool, Path for a file, or dict for a value by column. ``choices`` limit
    the value, or each value of a dict. An option that is not ``for_batches`` is settled by a
    project's first file.
    """

    name: str
    section: str
    help: str
    metavar: str | None = None
    type: Any = str
    choices: tuple[str, ...] = ()
    for_batches: bool = True

    @property
    def flag(self) -> str:
        """A dict's flag is singular, since it is repeated: ``--role a=id --role b=truth``."""
        name = self.name.removesuffix("s") if self.type is dict else self.name
        return "--" + name.replace("_", "-")

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()


def _option(
    section: str, help: str, metavar: str | None = None, default: Any = None, **more: Any
) -> Any:
    metadata = {"section": section, "help": help, "metavar": metavar, **more}
    if more.get("type") is dict:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def _for_asking(help: str, metavar: str, type: type = str) -> Any:
    return _option(ASK, help, metavar, type=type, for_batches=False)


@dataclass(frozen=True)
class ReadOptions:
    """``None`` means "detect"."""

    candidates: str | None = _option(
        COLUMNS, "A column, a glob such as guess_*, a list a,b,c or a range a..c.", "COL"
    )
    id: str | None = _option(COLUMNS, "Names the rows in the output.", "COL")
    truth: str | None = _option(COLUMNS, "True labels, used only to report accuracy.", "COL")
    group: str | None = _option(COLUMNS, "Says which rows share a picture or recording.", "COL")
    roles: dict[str, str] = _option(
        COLUMNS, "A column's role.", "COL=ROLE", type=dict, choices=ROLES
    )
    kinds: dict[str, str] = _option(
        COLUMNS, "What a feature holds.", "COL=KIND", type=dict, choices=KINDS, for_batches=False
    )
    # True, or the classes from lowest to highest, which the command line takes as --order.
    ordered: bool | Sequence[str] = _option(
        COLUMNS,
        "The classes are ordered by their numbers.",
        default=False,
        type=bool,
        for_batches=False,
    )
    taxonomy: Any = _option(
        COLUMNS,
        "A file with a class on each line, then its parent and any further ancestors.",
        "FILE",
        type=Path,
        for_batches=False,
    )

    media: str | os.PathLike | None = _option(
        MEDIA, "Holds the pictures or clips, if they are not beside the table.", "FOLDER|ZIP"
    )
    table: str | None = _option(MEDIA, "The table to read, if a zip archive holds several.", "NAME")
    encoders: dict[str, str] = _option(
        MEDIA,
        "A pretrained model's hub name or folder, 'default' or 'none'.",
        "COL=MODEL",
        type=dict,
        for_batches=False,
    )

    device: str | None = _option(
        MEDIA, "Where models run. Auto takes any GPU.", choices=("auto", "cpu", "cuda", "mps")
    )
    scheduler: str | None = _option(MEDIA, "Of a Dask cluster that does the heavy work.", "ADDRESS")
    votes_id: str | None = _option(
        VOTES,
        "The column of the items that were answered. With 'none', each line stays a row.",
        "COL",
    )
    votes_label: str | None = _option(
        VOTES, "The column of the answers, or the question of a tool's export.", "COL"
    )
    votes_annotator: str | None = _option(VOTES, "The column that says who answered.", "COL")
    votes_score: str | None = _option(
        VOTES, "The column of each answer's own confidence, or 'none'.", "COL"
    )
    scores: str | None = _option(VOTES, "A column of a model's scores for each class.", "GLOB")
    annotator: str | None = _option(VOTES, "Who gave all the answers in this file.", "NAME")
    annotators: str | None = _option(VOTES, "A column of answers for each annotator.", "GLOB")
    annotators_in_rows: bool | None = _option(
        VOTES, "Each row is an annotator, and each column an item.", type=bool
    )
    against: str | None = _option(
        VOTES, "Answers that begin so, such as 'not', vote against the class. Or 'none'.", "PREFIX"
    )
    numbers: str | None = _option(
        VOTES,
        "Whether numbers among the candidates count the votes for each class, or name classes.",
        choices=("counts", "classes"),
    )
    no_answer: str | None = _option(
        VOTES, "The cells that mean no answer, such as -1 or NA,Skip. Or 'empty' alone.", "VALUE"
    )
    repeated_votes: str | None = _option(
        VOTES,
        "Whether a batch's unnamed votes on old rows are the same ones again, or further ones.",
        choices=("same", "further"),
    )

    classes: Any = _for_asking(
        "A file with a class on each line, and optionally a tab and its description.", "FILE", Path
    )
    ask: str | None = _for_asking("'default', a hub name, a folder or a server's model.", "MODEL")
    ask_server: str | None = _for_asking("An OpenAI-compatible address. It gets the rows.", "URL")
    ask_limit: int | None = _for_asking("Ask only about so many rows, the most useful.", "N", int)

    separator: str | None = _option(READING, "Between fields: one character, or 'tab'.", "CHAR")
    encoding: str | None = _option(READING, "Such as utf-8, cp1252 or shift_jis.", "NAME")
    header_row: int | None = _option(READING, "Counted from 1. 0 means no header.", "N", type=int)
    sheet: str | None = _option(READING, "The sheet of an Excel workbook.", "NAME")
    decimal: str | None = _option(READING, "A point or a comma.", "MARK", choices=(".", ","))
    date_order: str | None = _option(READING, "For dates like 01/02/2024.", choices=("dmy", "mdy"))
    label_separator: str | None = _option(
        READING, "Between the labels in a cell. Also 'space' or 'none'.", "CHARS"
    )
    merge_case: bool | None = _option(
        READING, "Make one class of Cat and cat. By default, unless they differ.", type=bool
    )
    transpose: str | None = _option(
        READING, "A square matrix of a .mat or .npz file that lies the other way.", "NAME"
    )

    def __post_init__(self) -> None:
        if isinstance(self.ordered, str):
            raise LaloError("ordered must be True, or a list of the classes in their order.")
        if not isinstance(self.ordered, bool):
            object.__setattr__(self, "ordered", tuple(map(str, self.ordered)) or False)

    def check(self) -> None:
        """Refuse a value that is not among its option's choices."""
        if not self.ask and (self.ask_server, self.ask_limit) != (None, None):
            raise LaloError(f"Name the model to ask: set {how_to_set('ask')}.")
        if self.ask_limit is not None and self.ask_limit < 1:
            raise LaloError(f"Set {how_to_set('ask_limit')} to 1 or more.")
        for option in OPTIONS.values():
            given = getattr(self, option.name)
            for value in given.values() if option.type is dict else [given]:
                if option.choices and value is not None and value not in option.choices:
                    raise LaloError(f"{quote(value)} is not one of {listing(option.choices, 12)}.")

    @property
    def single_roles(self) -> dict[str, str]:
        """The columns that the options ``id``, ``truth`` and ``group`` name, with that role."""
        return {getattr(self, r): r for r in SINGLE_ROLES if getattr(self, r) is not None}


OPTIONS = {each.name: Option(each.name, **each.metadata) for each in fields(ReadOptions)}


def as_docstring(skip: str) -> str:
    lines = [""]
    for own in OPTIONS.values():
        kind = ", ".join(own.choices) or own.type.__name__
        lines += [] if own.name == skip else [f"    {own.name} : {kind}", f"        {own.help}"]
    return "\n".join(lines)


def how_to_set(name: str) -> str:
    """Name an option for a message that the dashboard, the CLI and the library all show."""
    option = OPTIONS[name]
    return f"the reading option “{option.label.lower()}” ({option.flag})"


def ask(option: str, prompt: str, choices: dict[str, str], doubt: str = "") -> Question:
    """``choices`` are the values of ``option`` that answer it, each with a preview."""
    shown = [f"{quote(value)} ({preview})" for value, preview in choices.items()]
    if len(shown) > MOST_SHOWN:
        shown[MOST_SHOWN:] = ["another"]
    message = f"{doubt} {prompt} Set {how_to_set(option)} to {' or '.join(shown)}."
    return Question(message.lstrip(), prompt, option, choices)
