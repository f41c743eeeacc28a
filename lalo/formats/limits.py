"""How large a file may be. Every reader checks before it allocates.

A text file is checked as it streams past. Only the ASCII marks are counted, so the encoding need
not be known yet.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from lalo.messages import LaloError

LIMITS = {
    "bytes": 2 * 1024**3,
    "rows": 5_000_000,
    "columns": 20_000,
    "sparse columns": 2_000_000,
    "classes": 5_000,
    "values": 500_000_000,
    "characters in one line": 16_000_000,
}
REMEDIES = {
    "bytes": "The limit applies after decompression. Split the file, or drop unused columns.",
    "rows": "Split the file.",
    "columns": "Drop unused columns, or check the separator.",
    "sparse columns": "Drop the rarest columns, or hash them into fewer.",
    "classes": "Check that the candidates column is the right one, and not an id or free text.",
    "values": "That is rows × columns, or rows × classes. Split the file, or use fewer columns.",
    "characters in one line": "Check that this is a table with one row per line.",
}
# UTF-16's padding and UTF-8's continuation bytes, which are not characters of their own.
FILLER = b"\0" + bytes(range(0x80, 0xC0))
LINE = "characters in one line"
NOT_JSON_MARKS = bytes(set(range(256)) - set(b"[]{},"))
SQUARE = bytes.maketrans(b"{}", b"[]")


def check(what: str, amount: int) -> None:
    if amount > LIMITS[what]:
        raise LaloError(f"The data exceeds the limit of {LIMITS[what]:,} {what}. {REMEDIES[what]}")


def check_shape(rows: int, columns: int) -> None:
    check("rows", rows)
    check("columns", columns)
    check("values", rows * columns)


def characters(chunk: bytes) -> bytes:
    """One byte for each character."""
    return chunk if chunk.isascii() and b"\0" not in chunk else chunk.translate(None, FILLER)


def check_lines(
    chunks: Iterable[bytes],
    width: int = 1,
    header: int = 0,
    quoted: bool = False,
    skip: bytes = b"",
) -> None:
    """A row is a line that is not empty and starts with none of the characters in ``skip``.

    With ``quoted``, a line break between double quotes does not end the row.
    """
    rows, unfinished, in_quotes = -header, b"", False
    for chunk in chain(map(characters, chunks), [b"\n"]):
        *lines, unfinished = (unfinished + chunk.replace(b"\r", b"\n")).split(b"\n")
        check(LINE, max(map(len, [*lines, unfinished])))
        for line in filter(None, lines):
            rows += not in_quotes and line[0] not in skip
            if quoted and line.count(b'"') % 2:
                in_quotes = not in_quotes
        check_shape(rows, width)


def check_json(chunks: Iterable[bytes]) -> None:
    """A JSON document may be one long line, so the commas outside its strings are counted instead.

    Its rows are the members of its outermost list or object, or of one just inside.
    """
    depth, unfinished = 0, b""
    commas = {1: b"", 2: b""}  # of the list or object that is still open at each depth
    for chunk in map(characters, chunks):
        pieces = (unfinished + chunk).replace(b"\\\\", b"_").replace(b'\\"', b"_").split(b'"')
        check(LINE, max(map(len, pieces[1::2]), default=0))
        unfinished = b"" if len(pieces) % 2 else b'"' + pieces[-1]
        marks = np.frombuffer(b"".join(pieces[::2]).translate(SQUARE, NOT_JSON_MARKS), np.uint8)
        steps = (marks == ord("[")).astype(int) - (marks == ord("]"))
        depths, depth = depth + steps.cumsum(), depth + steps.sum()
        for level, so_far in commas.items():
            runs = (so_far + marks[depths == level].tobytes().replace(b"]", b"")).split(b"[")
            check("rows", max(map(len, runs)) + 1)
            commas[level] = runs[-1]
