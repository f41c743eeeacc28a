"""Make a MATLAB v5 file safe for SciPy to read.

SciPy trusts the sizes and types of a file's elements, and crashes the process on wrong ones. It
also counts text in characters where MATLAB counts UTF-16 units, and so fails on an emoji.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lalo.formats import limits

HEADER_BYTES = 128
# The types of elements, and the classes of arrays, as the format numbers them.
UINT16, INT32, MATRIX, COMPRESSED, UTF8, UTF16 = 4, 5, 14, 15, 16, 17
PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CHAR_CLASS, SPARSE_CLASS, LAST_NUMBER_CLASS = 4, 5, 15
COMPLEX_FLAG = 0x800
MAX_UNBACKED = 1000  # blank text and structs without fields have a size but take no bytes
CHUNK = 2**14  # expands to 17 MB at most


class Element(NamedTuple):
    kind: int
    content: bytes | memoryview


def safe_for_scipy(data: bytes) -> io.BytesIO:
    """The same variables, checked and no longer compressed."""
    order = "<" if data[126:128] == b"IM" else ">"
    elements = list(_elements(memoryview(data)[HEADER_BYTES:], order))
    size = 0
    for packed in (content for kind, content in elements if kind == COMPRESSED):
        stream = zlib.decompressobj()
        for at in range(0, len(packed), CHUNK):
            size += len(stream.decompress(packed[at : at + CHUNK]))
            limits.check("bytes", size)
    file = io.BytesIO()
    file.write(data[:HEADER_BYTES])
    for kind, content in elements:
        if kind == COMPRESSED:
            kind, content = next(_elements(memoryview(zlib.decompress(content)), order))
        if kind != MATRIX:
            raise ValueError("it holds something that is not a variable")
        _write_matrix(file, content, order)
    return file


def lines_of(units: np.ndarray, codec: str) -> list[str]:
    """The rows of a matrix of code units, as text."""
    native = units.astype(units.dtype.newbyteorder("="))
    return [row.tobytes().decode(codec, "replace") for row in native]


def _elements(data: bytes | memoryview, order: str) -> Iterator[Element]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # a small element keeps its size and its value inside the tag
            yield Element(kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)])
            at += 8
            continue
        if at + 8 + size > len(data):
            raise ValueError("it ends in the middle of a variable")
        yield Element(kind, data[at + 8 : at + 8 + size])
        at += 8 + size + (0 if kind == COMPRESSED else -size % 8)


def _write_matrix(file: io.BytesIO, matrix: bytes | memoryview, order: str) -> None:
    start = file.seek(8, io.SEEK_CUR)  # room for the tag, which holds the size
    for kind, content in _checked_parts(matrix, order):
        if kind == MATRIX:
            _write_matrix(file, content, order)
        elif 0 < len(content) <= 4:
            file.write(struct.pack(order + "I4s", len(content) << 16 | kind, bytes(content)))
        else:
            tag = struct.pack(order + "II", kind, len(content))
            file.writelines([tag, content, bytes(-len(content) % 8)])
    end = file.tell()
    file.seek(start - 8)
    file.write(struct.pack(order + "II", MATRIX, end - start))
    file.seek(end)


def _checked_parts(matrix: bytes | memoryview, order: str) -> list[Element]:
    """A matrix is its flags, its shape, its name and then its values."""
    if not (parts := list(_elements(matrix, order))):
        return parts
    flags, _ = struct.unpack(order + "II", parts[0].content)
    array_class = flags & 0xFF
    if array_class > LAST_NUMBER_CLASS:  # functions and objects, which have no shape
        return parts
    shape = np.frombuffer(parts[1].content, order + "i4").tolist()
    too_large = array_class != SPARSE_CLASS and math.prod(shape) > max(len(matrix), MAX_UNBACKED)
    if len(shape) < 2 or too_large:
        raise ValueError("a variable has fewer values than its shape says")
    if array_class >= CHAR_CLASS:
        expected = (6 if array_class == SPARSE_CLASS else 4) + bool(flags & COMPLEX_FLAG)
        if len(parts) != expected or any(part.kind not in PLAIN for part in parts):
            raise ValueError("the parts of a variable do not fit its type")
    if array_class == CHAR_CLASS and (lines := _miscounted_text(parts[3], shape, order)):
        width = max(map(len, lines))
        by_column = zip(*(line.ljust(width) for line in lines), strict=True)
        parts[1] = Element(INT32, struct.pack(order + "ii", len(lines), width))
        parts[3] = Element(UTF8, "".join(map("".join, by_column)).encode())
    return parts


def _miscounted_text(text: Element, shape: list[int], order: str) -> list[str]:
    """The lines of a text whose shape counts code units. None of them, if SciPy can read it."""
    if not text.content or len(shape) > 2:
        return []
    if text.kind in (UINT16, UTF16):
        units, codec = np.frombuffer(text.content, order + "u2"), "utf-16"
    elif text.kind != UTF8 or len(str(text.content, "utf-8", "replace")) >= math.prod(shape):
        return []
    elif len(text.content) == math.prod(shape):  # Octave counts bytes
        units, codec = np.frombuffer(text.content, "u1"), "utf-8"
    else:
        units, codec = (
            np.frombuffer(str(text.content, "utf-8").encode("utf-16-le"), "<u2"),
            "utf-16",
        )
    return lines_of(units.reshape(shape, order="F"), codec)
