"""A text file's bytes as characters."""

import io
import json
import re
from collections.abc import Iterator

import charset_normalizer

from lalo.errors import LaloError
from lalo.formats.options import how_to_set
from lalo.wording import Remarks, quote

# The library prefers the reading that looks most like prose, and so takes a table of symbols in
# UTF-8 for Windows-1252. Judging two bytes, leniently, leaves the choice to what decodes.
JUDGING: dict = {"steps": 1, "chunk_size": 2, "threshold": 10, "preemptive_behaviour": False}


def encoding_of(data: bytes, chosen: str | None, remarks: Remarks) -> str:
    advice = f"set {how_to_set('encoding')}, such as cp1251, shift_jis or utf-16-le"
    unreadable = LaloError(f"This cannot be read as text. Save it as UTF-8, or {advice}.")
    if chosen:
        try:
            data.decode(chosen)
        except (UnicodeError, LookupError) as error:
            raise unreadable from error
        return chosen
    # With more encodings to choose from, French, Spanish and even UTF-8 are misread.
    among = ["utf_8", json.detect_encoding(data), "cp1252"]
    match = charset_normalizer.from_bytes(data, cp_isolation=among, **JUDGING).best()
    if match is None or "\0" in str(match)[:4]:  # no table starts with a NUL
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
