"""A text file's bytes as characters."""

import io
import re
from collections.abc import Iterator

import charset_normalizer

from lalo.errors import LaloError
from lalo.io.options import how_to_set
from lalo.wording import Remarks, quote

# With more encodings to choose from, French and Spanish are misread.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# Tables are untidy beside prose: at the library's own threshold, Swedish ones are refused.
UNTIDINESS = 10


def encoding_of(data: bytes, chosen: str | None, remarks: Remarks) -> str:
    advice = f"set {how_to_set('encoding')}, such as utf-8, cp1251 or shift_jis"
    unreadable = LaloError(f"This cannot be read as text. Save it as UTF-8, or {advice}.")
    if chosen:
        try:
            data.decode(chosen)
        except (UnicodeError, LookupError) as error:
            raise unreadable from error
        return chosen
    match = charset_normalizer.from_bytes(
        data, threshold=UNTIDINESS, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise unreadable
    if match.encoding == "cp1252" and (odd := re.search(r"[^\0-\x7f]", str(match))):
        example = str(match)[max(0, odd.start() - 10) : odd.end() + 15]
        remarks.warn(
            f"The file was read as Windows-1252, which gives {quote(example)}. If that looks "
            f"wrong, {advice}."
        )
    return match.encoding.replace("_", "-")


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """The lines with their ends, decoded one at a time so that the text is never held twice."""
    for line in io.TextIOWrapper(io.BytesIO(data), encoding, newline=""):
        yield line.removeprefix("\ufeff")
