"""Which encoding a text file is in, and its lines."""

import codecs
import io
import re
from collections.abc import Iterator

from lalo.errors import LaloError
from lalo.io import limits
from lalo.io.options import how_to_set
from lalo.wording import Remarks, quote

BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
CHUNK = 2**22


def choose_encoding(data: bytes, chosen: str | None, remarks: Remarks) -> str:
    encoding = chosen or _declared(data)
    if encoding is None:
        encoding = "utf-8" if _first_bad_line(data, "utf-8") is None else _legacy(data, remarks)
    elif (line := _first_bad_line(data, encoding)) is not None:
        raise _undecodable(line, encoding)
    return encoding


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """The lines with their ends, whichever of LF, CRLF and CR the file uses."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    longest = limits.LIMITS["characters in one line"]
    while line := stream.readline(longest + 1):
        if len(line) > longest:
            limits.check("characters in one line", len(line))
        yield line.removeprefix("\ufeff")


def _declared(data: bytes) -> str | None:
    for mark, encoding in BOMS:
        if data.startswith(mark):
            return encoding
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 6 and min(even, odd) <= max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    if even + odd > max(2, len(start) / 50):
        raise LaloError("This is a binary file, not a table. Export the data as CSV or Parquet.")
    return None


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise LaloError(f"Unknown encoding {quote(encoding)}. Try utf-8 or cp1252.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    for at in range(0, len(data), CHUNK):
        try:
            decoder.decode(data[at : at + CHUNK], final=at + CHUNK >= len(data))
        except UnicodeError as error:
            return _line_at(data, at + getattr(error, "start", len(data)))
    return None


def _line_at(data: bytes, offset: int) -> int:
    return max(data.count(b"\n", 0, offset), data.count(b"\r", 0, offset)) + 1


def _legacy(data: bytes, remarks: Remarks) -> str:
    """Windows-1252 accepts nearly any bytes, so it is used only where the result looks Western."""
    line = _first_bad_line(data, "utf-8") or 1
    runs = [
        match[0] for _, match in zip(range(500), re.finditer(rb"[\x80-\xff]+", data), strict=False)
    ]
    partly_utf8 = any(run.decode("utf-8", "ignore").encode() == run for run in runs)
    another_script = sum(len(run) > 2 for run in runs) > len(runs) / 5
    if partly_utf8 or another_script or _first_bad_line(data, "cp1252") is not None:
        raise _undecodable(line, "UTF-8, and does not look like Windows-1252")
    example = re.search(rb"\w{0,15}[\x80-\xff][\w\x80-\xff]{0,15}", data)
    word = example[0].decode("cp1252") if example else ""
    remarks.warn(
        f"The file is not UTF-8 and was read as Windows-1252, which gives {quote(word)} on line "
        f"{line}. If that looks wrong, set {how_to_set('encoding')}."
    )
    return "cp1252"


def _undecodable(line: int, encoding: str) -> LaloError:
    return LaloError(
        f"The text on line {line} is not valid {encoding}: the file has another encoding, or is "
        f"cut short. Save it as UTF-8, or set {how_to_set('encoding')}, such as cp1251 or "
        "shift_jis."
    )
