"""From cells of candidates to a rows × classes mask. A label is text, and stays as typed."""

import ast
import json
import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.table import Table
from lalo.messages import LaloError, Question, Remarks, listing, quote
from lalo.options import ask, how_to_set
from lalo.schema.classes import Classes, strings
from lalo.schema.tools.records import choices_in

SEPARATORS = "|;；,，、\n#"
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_ITEM = rf"(?:np\.\w+\()?({_QUOTED}|-?[\d.]+(?![\d.]))\)?"
_LITERAL_LIST = re.compile(rf"[\[{{(]\s*(?:{_ITEM}\s*+,?\s*+)*+[\]}})]?", re.S)
_COUNT = rf"({_QUOTED})\s*:\s*(\d{{1,3}}(?:\.\d+)?)"
_COUNTS = re.compile(rf"\{{(?:\s*{_COUNT}\s*+,?)++\s*\}}", re.S)
_OBJECT = re.compile(r"""\[?\s*\{\s*["'][^"']*["']\s*:""")
_BRACKETS = {"[": "]", "{": "}", "(": ")"}
_EMPTY = ("set()", "character(0)", "integer(0)", "numeric(0)")
LIST_SIGN = re.compile(rf"[{SEPARATORS}\[{{(:]")
_R_RANGE = re.compile(r"(-?\d{1,4}):(-?\d{1,4})")
_CALL = re.compile(r"(?:frozenset|set|array)\(([\[{].*[\]}])\)|c(\(.*\))", re.S)
LIST_PIECE = re.compile(r"""[\[{(]\s*["']|["']\s*[\]}):]|^: |^[\[{][^\]}]*$|^[^\[{]*[\]}]$""")
PIECES_SHARE = 0.25  # a few real names have brackets or quotes, but not this many
JSON_PIECE = re.compile(r"""^[\[{][\[{\s]*["']|["']\s*:\s*["'\[{]|["']\s*[\]}]+$""")
Where = Callable[[str], str]  # names a cell and its place, for a message


@dataclass(frozen=True, eq=False)
class Cells:
    """A column of label lists: row i holds ``lists[codes[i]]``, split at ``separator``."""

    codes: NDArray
    lists: list[list[str]]
    separator: str | None = None

    def labels(self) -> Iterable[str]:
        return (label for labels in self.lists for label in labels)

    def without(self, no_answers: set[str]) -> "Cells":
        kept = [[label for label in labels if label not in no_answers] for labels in self.lists]
        return Cells(self.codes, kept, self.separator)

    def entries(self, index: Classes) -> tuple[NDArray, NDArray]:
        """The row and the class of every label."""
        found = [sorted({index.position(label) for label in labels}) for labels in self.lists]
        entries = pd.Series(found, dtype=object).take(self.codes).reset_index(drop=True)
        entries = entries.explode().dropna()
        return entries.index.to_numpy(), entries.to_numpy(dtype=int)


def parse_list(cell: str, bare: bool = False) -> list[str] | None:
    """The items of a JSON, Python or R collection. ``bare`` also allows ``[cat, dog]``.

    An object such as ``{"cat": 2}`` lists each key that many times.
    """
    if cell in _EMPTY:
        return []
    if call := _CALL.fullmatch(cell):
        return parse_list(call[1] or call[2])
    if _BRACKETS.get(cell[:1]) != cell[-1:]:
        return None
    if _COUNTS.fullmatch(cell):
        pairs = re.findall(_COUNT, cell, re.S)
        return [_unquote(key) for key, n in pairs for _ in range(math.ceil(float(n)))]
    if _OBJECT.match(cell):
        return choices_in(cell)
    try:
        items = json.loads(cell, parse_float=str, parse_int=str, parse_constant=str)
        if isinstance(items, list) and all(isinstance(item, str | None) for item in items):
            return [item for item in items if item is not None]
    except (ValueError, RecursionError):
        pass
    if _LITERAL_LIST.fullmatch(cell):
        return [_unquote(item) for item in re.findall(_ITEM, cell, re.S)]
    if bare:
        return [_unquote(item.strip()) for item in re.findall(rf"\s*{_QUOTED}|[^,;|]+", cell[1:-1])]
    return None


def _unquote(item: str) -> str:
    if not re.fullmatch(_QUOTED, item, re.S):
        return item
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(item))  # one quoted string, so nothing can run
    except (ValueError, SyntaxError):
        return item[1:-1]


def _split(cell: str, marks: str) -> list[str]:
    # In C#, the mark ends a name: it separates only where something follows it.
    patterns = [r"#(?=[^#])" if mark == "#" else re.escape(mark) for mark in marks]
    return re.split("|".join(patterns), cell) if marks else [cell]


def _clean(labels: Iterable[str]) -> list[str]:
    return [label for label in (item.strip() for item in labels) if label]


def _as_lists(cells: Sequence[str]) -> dict[str, list[str]]:
    """The cells that are lists. In a column that separates by ``|``, brackets are part of names."""
    bracketed = [
        cell
        for cell in cells
        if _BRACKETS.get(cell[:1]) == cell[-1:] or cell in _EMPTY or _CALL.fullmatch(cell)
    ]
    bare = len(bracketed) > 0.9 * sum(map(bool, cells)) and any("," in c for c in bracketed)
    found = {c: items for c in bracketed if (items := parse_list(c, bare)) is not None}
    if any("|" in cell for cell in cells if cell not in found):
        certain = ('["', "['", '{"', "[{", "[]")
        return {cell: items for cell, items in found.items() if cell.startswith(certain)}
    return found | _r_ranges(cells)


def _r_ranges(cells: Sequence[str]) -> dict[str, list[str]]:
    """R writes c(1, 2, 3) as 1:3. Unlike a time or a ratio, that has R's other lists beside it."""
    ends = {cell: sorted(cell.split(":"), key=int) for cell in cells if _R_RANGE.fullmatch(cell)}
    others = set(cells)
    ends_stand_alone = ends and all(others.intersection(pair) for pair in ends.values())
    if not (ends_stand_alone or any(cell.startswith("c(") for cell in cells)):
        return {}
    return {
        cell: [str(n) for n in range(int(low), int(high) + 1)] for cell, (low, high) in ends.items()
    }


def guess_lists(cells: Sequence[str], marks: str = SEPARATORS) -> tuple[list[list[str]], str]:
    """Each cell's labels, and the separator: the first of ``marks`` that the column uses."""
    found = _as_lists(cells)
    rest = [cell for cell in cells if cell not in found]
    mark = next((m for m in marks if any(len(_split(cell, m)) > 1 for cell in rest)), "")
    return [_clean(found[cell] if cell in found else _split(cell, mark)) for cell in cells], mark


def label_lists(
    table: Table, name: str, separator: str | None, remarks: Remarks, vectors: bool = True
) -> Cells:
    """Read a column that holds a row's candidates in one cell, perhaps as 0/1 ``vectors``."""
    cells = table.text(name)

    def where(cell: str) -> str:
        return f"{quote(cell)} (column {quote(name)}, {table.place((cells == cell).argmax())})"

    found = answer_lists(cells, separator, remarks, SEPARATORS, where)
    if vectors and separator is None and (positions := _from_vectors(found.lists)) is not None:
        remarks.note(
            f"Column {quote(name)} holds one number per class. The classes are named by their "
            "position, from 0."
        )
        return Cells(found.codes, positions)
    return found


def answer_lists(
    said: pd.Series, separator: str | None, remarks: Remarks, marks: str = "|", where: Where = quote
) -> Cells:
    """Read cells of one label, or of several as a list or with one of ``marks`` between them."""
    codes, index = pd.factorize(said)
    cells = index.tolist()
    if separator is not None:
        marks = {"none": "", "space": " ", "tab": "\t"}.get(separator, separator)
        return Cells(codes, [_clean(_split(cell, marks)) for cell in cells])
    lists, mark = guess_lists(cells, marks)
    found = dict(zip(cells, lists, strict=True))
    _refuse_pieces(found, mark, where)
    literal = _as_lists(cells)
    loose = {cell: labels for cell, labels in found.items() if cell not in literal}
    several = {cell: labels for cell, labels in loose.items() if len(labels) > 1}
    if mark in (",", "，", "#", "\n") and several and _never_recombine(several.values(), lists):
        cell, parts = next(iter(several.items()))
        raise _one_or_several(cell, mark, parts)
    known = {label for labels in lists for label in labels}
    if strays := _split_strays(loose, known):
        remarks.warn(
            "Some cells use another separator and were split there too, such as "
            f"{where(next(iter(strays)))}. If those are single names, set "
            f"{how_to_set('label_separator')}."
        )
    elif all(len(labels) < 2 for labels in lists):
        _ask_about_compounds(known)
    return Cells(codes, [*(found | strays).values()], mark or None)


def exported_answers(cells: pd.Series) -> Cells:
    """Read a tool's answers, which are one class or a JSON list, so that no name is split."""
    codes, answers = pd.factorize(cells)
    found = {}
    for cell in answers:
        items = parse_list(cell) if cell.startswith(('["', "[]")) else None
        found[cell] = _clean([cell] if items is None else items)
    _refuse_pieces(found, "", quote)
    return Cells(codes, [*found.values()])


def _refuse_pieces(found: dict[str, list[str]], mark: str, where: Where) -> None:
    """A list in a form that is not known falls apart into names with quotes and brackets."""
    names = {label for labels in found.values() for label in labels}
    pieces = set(filter(JSON_PIECE.search, names))
    possible = pieces.union(filter(LIST_PIECE.search, names))
    if mark in (",", ";") and len(possible) > max(1, PIECES_SHARE * len(names)):
        pieces = possible
    if pieces:
        cell = next(cell for cell, labels in found.items() if pieces.intersection(labels))
        raise LaloError(
            f"{where(cell)} would give classes that look like pieces of JSON or of a list. Write "
            'the cells as cat|dog or ["cat", "dog"]. If they are names, set '
            f"{how_to_set('label_separator')} to what separates them, or to “none”."
        )


def _from_vectors(lists: list[list[str]]) -> list[list[str]] | None:
    """The positions that are not 0, if the lists are vectors such as [1, 0, 0, 1] or of shares."""
    if len({len(items) for items in lists if items}) != 1 or all(
        len(set(items)) == len(items) for items in lists
    ):
        return None
    share = re.compile(r"true|false|1(\.0*)?|0(\.\d*)?", re.I)
    if not all(share.fullmatch(item) for items in lists for item in items):
        return None
    zero = re.compile(r"false|0(\.0*)?", re.I)
    return [[str(at) for at, x in enumerate(items) if not zero.fullmatch(x)] for items in lists]


def _never_recombine(several: Collection[list[str]], lists: list[list[str]]) -> bool:
    """“Smith, John” and “Doe, Jane”: no part ever stands alone or changes its position."""
    if any(len(labels) > 2 for labels in several):
        return False
    firsts, seconds = map(set, zip(*several, strict=True))
    alone = {labels[0] for labels in lists if len(labels) == 1}
    return not (firsts & seconds or alone & (firsts | seconds))


def _made_of_others(names: set[str], marks: str) -> dict[str, list[str]]:
    """Those of ``names`` that fall into others at these marks, with their parts."""
    marked = sorted(name for name in names if any(mark in name for mark in marks))
    split = {name: _clean(_split(name, marks)) for name in marked}
    return {name: parts for name, parts in split.items() if parts[1:] and names.issuperset(parts)}


def _split_strays(found: dict[str, list[str]], known: set[str]) -> dict[str, list[str]]:
    """The cells such as “cat;dog” in a column of “cat|dog”, split if both parts are classes."""
    strays = _made_of_others(known, ";,\n")
    return {
        cell: [part for label in labels for part in strays.get(label, [label])]
        for cell, labels in found.items()
        if strays.keys() & labels
    }


def _ask_about_compounds(known: set[str]) -> None:
    """“pop/rock” beside “pop” and “rock” may be a name of its own."""
    for mark, value in {"/": "/", " ": "space", "+": "+", "&": "&"}.items():
        if len(joined := _made_of_others(known, mark)) > 1:
            name, parts = next(iter(joined.items()))
            raise _one_or_several(name, value, parts)


def _one_or_several(cell: str, separator: str, parts: list[str]) -> Question:
    choices = {separator: listing(parts), "none": quote(cell)}
    return ask("label_separator", f"Is {quote(cell)} one name or several?", choices)


def join_labels(labels: Sequence[str]) -> str:
    """One cell for a set of labels: ``a|b``, or a JSON list where a name contains the bar."""
    if any("|" in label for label in labels):
        return json.dumps(list(labels), ensure_ascii=False)
    return "|".join(labels)


def candidate_cells(candidates: NDArray, classes: NDArray) -> NDArray:
    """``cat|dog`` for each row. Each distinct set is joined once."""
    packed = np.packbits(candidates, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return strings([join_labels(classes[candidates[row]].tolist()) for row in first])[inverse]
