"""The names of a tool's columns, which people respell, and which have the tool's prefixes."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from lalo.formats.names import matching
from lalo.formats.table import Table, texts

PREFIX = re.compile(r"^((?i:input|answer|output|assignment)[.:]|data\.|fields\.)(?=.)")


def letters(name: str) -> str:
    """The same for “WorkerId” and “worker id”. A leading underscore is CrowdFlower's mark."""
    return re.sub(r"(?<!^)[\W_]", "", name.lower())


def spelled(names: Collection[str], *own: str) -> str | None:
    """How the file spells the first of the tool's ``own`` names that it has."""
    spellings = {letters(name): name for name in names}
    found = (name if name in names else spellings.get(letters(name)) for name in own)
    return next(filter(None, found), None)


def cells_of(table: Table, own: str) -> pd.Series:
    """One of the tool's own columns. It is empty if the file lacks it."""
    name = spelled(table.columns, own)
    return table.text(name) if name else texts([""] * len(table))


def prefixed(names: Iterable[str], prefix: str) -> list[str]:
    return [name for name in names if name.lower().startswith(prefix.lower())]


def short_name(name: str) -> str:
    return PREFIX.sub("", name)


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """The name that the user means, with or without the tool's prefix."""
    spellings = {short_name(name): name for name in names} | {name: name for name in names}
    found = {spellings[spelling] for spelling in matching(wanted, spellings)}
    return found.pop() if len(found) == 1 else None
