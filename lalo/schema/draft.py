"""A ``Schema`` while a file is being read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lalo.features.media.files import Files
from lalo.formats.names import find, find_one, suggests
from lalo.formats.table import Layout, LayoutError
from lalo.messages import LaloError, Question, Remarks, listing, quote
from lalo.options import ROLES, SINGLE_ROLES, ReadOptions
from lalo.schema.report import ReadError
from lalo.schema.schema import Column, Schema, Why


class Draft:
    """The state of one reading: the user's options, the remarks, and what was decided so far.

    The user's roles come first, and then the first claim on a column stands. ``known`` is the
    schema of the project that the file is for, if any, and ``classes`` are that project's.
    """

    def __init__(
        self,
        options: ReadOptions | None = None,
        known: Schema | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        self.options, self.known, self.classes = options or ReadOptions(), known, classes
        self.remarks = Remarks()
        self.layout = Layout()
        self.files: Files | None = None  # where the media that the table names may be
        self.columns: dict[str, Column] = {}
        self.decided = Schema(taxonomy=known.taxonomy if known else None)

    def decide(self, **facts: Any) -> None:
        self.decided = replace(self.decided, **facts)

    def begin(self, columns: Iterable[Column], options: ReadOptions) -> None:
        """Start afresh with these columns, and give out the roles that the user chose."""
        self.columns = {column.name: column for column in columns}
        names = list(self.columns)
        chosen = {find_one(name, names): role for name, role in options.roles.items()}
        chosen |= {find_one(name, names): role for name, role in options.single_roles.items()}
        for role, wanted in (("candidates", options.candidates), ("annotator", options.annotators)):
            for name in [] if wanted is None else find(wanted, names):
                if name == wanted and chosen.get(name) in SINGLE_ROLES:
                    raise LaloError(f"{quote(name)} cannot be both {chosen[name]} and {role}.")
                chosen.setdefault(name, role)
        for name, role in chosen.items():
            if role not in ROLES:
                raise LaloError(f"{quote(role)} is not a role. Choose from {listing(ROLES)}.")
            self.give([name], role, Why.CHOSEN)
        for role in SINGLE_ROLES:
            if len(taken := self.named(role)) > 1:
                raise LaloError(f"Only one column can be the {role}, not {listing(taken)}.")

    def named(self, *roles: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def free(self, *meanings: str) -> list[str]:
        """The columns without a role, or those of them whose name suggests one of ``meanings``."""
        names = self.named("")
        return [name for name in names if suggests(name, *meanings)] if meanings else names

    def give(self, names: Iterable[str], role: str, why: Why) -> None:
        for name in names:
            self.columns[name] = replace(self.columns[name], role=role, why=why)

    def settle(self, columns: Iterable[Column]) -> None:
        """Give these roles to those columns that are free. There is only one id."""
        for column in columns:
            if column.name in self.columns and not self.columns[column.name].role:
                is_second_id = column.role == "id" and self.named("id")
                self.give([column.name], "ignored" if is_second_id else column.role, column.why)

    def add(self, columns: Iterable[Column], order: list[str]) -> None:
        """Take in further columns. Those that ``order`` names come first."""
        merged = self.columns | {column.name: column for column in columns}
        self.columns = {name: merged[name] for name in order if name in merged} | merged

    def set_kind(self, name: str, kind: str) -> None:
        self.columns[name] = replace(self.columns[name], kind=kind)

    def schema(self) -> Schema:
        return replace(self.decided, layout=self.layout, columns=tuple(self.columns.values()))

    @contextmanager
    def explaining(self, file_name: str) -> Iterator[None]:
        """Put the file's name before any error, and attach what had been decided by then."""
        try:
            yield
        except ReadError:
            raise
        except LaloError as error:
            if isinstance(error, LayoutError) and not self.columns:
                self.layout = error.layout
            question = error if isinstance(error, Question) else None
            raise ReadError(f"{file_name}: {error}", self.schema(), question) from error
