"""A text file's bytes as characters."""

import io
import re
from collections.abc import Iterator

import chardet

from lalo.errors import LaloError, Question
from lalo.options import how_to_set
from lalo.wording import Remarks, quote

UNICODE = ["ascii", "utf-8", "utf-8-sig"]
UNICODE += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
# What Excel saves as plain CSV in most countries. Among more, the detector misreads short tables.
WESTERN, OTHER_LEGACY = "cp1252", ["cp1251", "cp932", "gb18030", "cp949"]
# Western accents stand alone among ASCII letters, while other scripts fill whole words.
WESTERN_RUN = 1.5


def encoding_of(data: bytes, chosen: str | None, remarks: Remarks) -> str:
    """The encoding that the user chose, or else the one detected. All of ``data`` decodes."""
    among = [*UNICODE, WESTERN]
    advice = f"set {how_to_set('encoding')}, such as cp1251, shift_jis or utf-16-le"
    encoding = (
        chosen
        or chardet.detect(data, max_bytes=len(data), include_encodings=among, compat_names=False)[
            "encoding"
        ]
    )
    if encoding == WESTERN and not chosen and _mean_run(data) >= WESTERN_RUN:
        raise Question(
            f"This is not UTF-8, and does not look like Windows-1252, which gives "
            f"{_example(data.decode(WESTERN, 'replace'))}. Save it as UTF-8, or {advice}.",
            "Which of these looks right?",
            "encoding",
            {name: _example(data.decode(name, "replace")) for name in (*OTHER_LEGACY, WESTERN)},
        )
    try:
        text = data.decode(encoding or "")  # the detector names none for binary data
    except (UnicodeError, LookupError) as error:
        raise LaloError(f"This cannot be read as text. Save it as UTF-8, or {advice}.") from error
    if encoding == WESTERN and not chosen:
        remarks.warn(
            f"The file was read as Windows-1252, which gives {_example(text)}. If that looks "
            f"wrong, {advice}."
        )
    return "utf-8" if encoding in ("ascii", "utf-8-sig") else str(encoding)


def _mean_run(data: bytes) -> float:
    """How many bytes that are not ASCII stand together, on average."""
    runs = re.findall(rb"[\x80-\xff]+", data)
    return sum(map(len, runs)) / max(len(runs), 1)


def _example(text: str) -> str:
    """The text around its first character that is not ASCII."""
    at = found.start() if (found := re.search(r"[^\0-\x7f]", text)) else 0
    return quote(text[max(0, at - 10) : at + 16])


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """The lines with their ends, decoded one at a time so that the text is never held twice."""
    for line in io.TextIOWrapper(io.BytesIO(data), encoding, newline=""):
        yield line.removeprefix("\ufeff")
