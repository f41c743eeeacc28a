"""Check a text file against the limits as it streams past, before any of it is kept.

Only the ASCII marks are counted, so the encoding need not be known yet.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from lalo.formats import limits

# UTF-16's padding and UTF-8's continuation bytes, which are not characters of their own.
FILLER = b"\0" + bytes(range(0x80, 0xC0))
LINE = "characters in one line"
# The rows of a JSON document are members of its outermost list or object, or of one just inside.
ROW_DEPTHS = (1, 2)
NOT_JSON_MARKS = bytes(set(range(256)) - set(b'[]{},"'))
SQUARE = bytes.maketrans(b"{}", b"[]")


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
        limits.check(LINE, max(map(len, [*lines, unfinished])))
        for line in filter(None, lines):
            rows += not in_quotes and line[0] not in skip
            if quoted and line.count(b'"') % 2:
                in_quotes = not in_quotes
        limits.check_shape(rows, width)


def check_json(chunks: Iterable[bytes]) -> None:
    """A JSON document may be one long line, so its commas are counted instead."""
    depth, quotes, length = 0, 0, 0
    members = dict.fromkeys(ROW_DEPTHS, 1)  # of the list or object that is open at each depth
    for chunk in _without_escapes(map(characters, chunks)):
        codes = np.frombuffer(chunk.translate(SQUARE, NOT_JSON_MARKS), np.uint8)
        is_quote = codes == ord('"')
        inside = np.logical_xor.accumulate(is_quote) ^ bool(quotes % 2)
        quotes += int(np.count_nonzero(is_quote))
        marks = codes.compress(~(inside | is_quote))
        length = 0 if len(marks) else length + len(chunk)
        limits.check(LINE, length)

        # The brackets cut the marks into runs of commas, each at one depth.
        brackets = np.flatnonzero(marks != ord(","))
        commas = np.diff(brackets, prepend=-1, append=len(marks)) - 1
        steps = np.append(0, np.where(marks[brackets] == ord("["), 1, -1))
        depths = depth + np.cumsum(steps)
        depth = depths[-1]
        for level in ROW_DEPTHS:
            here = depths == level
            sizes = 1 + np.bincount(np.cumsum(steps[here] == 1), commas[here], minlength=1)
            sizes[0] += members[level] - 1
            limits.check("rows", int(sizes.max()))
            members[level] = int(sizes[-1])


def _without_escapes(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for chunk in chunks:
        plain = pending + chunk
        if b"\\" in plain:
            plain = plain.replace(b"\\\\", b"").replace(b'\\"', b"")
        pending = b"\\" if plain.endswith(b"\\") else b""
        yield plain
