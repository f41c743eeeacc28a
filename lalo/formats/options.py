"""Everything about reading a file that the user can overrule."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from lalo.errors import LaloError

ROLES = ("feature", "candidates", "annotator", "id", "truth", "group", "ignored")
SINGLE_ROLES = ("id", "truth", "group")  # each has an option of the same name
MEDIA_KINDS = ("image", "audio")
KINDS = ("number", "boolean", "category", "date", "text", "vector", *MEDIA_KINDS)


@dataclass(frozen=True)
class ReadOptions:
    """``None`` means "detect". ``lalo.load`` documents the fields."""

    candidates: str | None = None
    id: str | None = None
    truth: str | None = None
    annotators: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    votes_id: str | None = None
    votes_label: str | None = None
    votes_annotator: str | None = None
    no_answer: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    label_separator: str | None = None
    merge_case: bool = False
    transpose: str | None = None
    numbers: str | None = None
    table: str | None = None
    media: str | os.PathLike | None = None
    encoders: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    ordered: bool | Sequence[str] = False

    def __post_init__(self) -> None:
        if isinstance(self.ordered, str):
            raise LaloError("ordered must be True, or a list of the classes in their order.")
        if not isinstance(self.ordered, bool):
            object.__setattr__(self, "ordered", tuple(map(str, self.ordered)) or False)

    @property
    def single_roles(self) -> dict[str, str]:
        """The columns that the options ``id``, ``truth`` and ``group`` name, with that role."""
        return {getattr(self, r): r for r in SINGLE_ROLES if getattr(self, r) is not None}


def how_to_set(option: str) -> str:
    """Name an option for a message that the dashboard, the CLI and the library all show."""
    return f"the reading option “{option.replace('_', ' ')}” (--{option.replace('_', '-')})"
