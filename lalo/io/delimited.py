"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lalo.errors import LaloError
from lalo.io import limits
from lalo.io.grid import NUMBER, Row, table_from_grid
from lalo.io.layout import Layout
from lalo.io.options import ReadOptions, how_to_set
from lalo.io.table import Table
from lalo.io.text import encoding_of, lines_of
from lalo.wording import Remarks, quote

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
CODE_FENCE = re.compile(r"```\w*\s*")  # around a table copied from Markdown


class QuoteError(LaloError):
    pass


def read(data: bytes, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    encoding = encoding_of(data, options.encoding, remarks)
    if b'"' not in data:
        limits.check("rows", max(data.count(b"\n"), data.count(b"\r")) - 200)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LIMITS["characters in one line"]))
    separator = _given(options.separator) or _detect(lines_of(data, encoding))

    def parse(quoted: bool) -> tuple[Table, Layout]:
        rows = _rows(lines_of(data, encoding), separator, quoted)
        table, header = table_from_grid(rows, options.header_row, remarks, "line", padded=False)
        return table, Layout("CSV", encoding, separator, header)

    try:
        return parse(quoted=True)
    except QuoteError as error:
        # Many programs write TSV with no quoting at all, so a cell may begin with a quote.
        if separator != "\t" or "never closed" in str(error):
            raise
        remarks.note("Quotes were read as ordinary characters.")
        return parse(quoted=False)


def _given(separator: str | None) -> str | None:
    spelled = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
    mark = spelled.get(separator or "", separator)
    if mark is not None and (len(mark) != 1 or mark in '"\r\n'):
        raise LaloError(f"The separator must be one character or “tab”, not {quote(mark)}.")
    return mark


def _detect(lines: Iterable[str]) -> str:
    """The mark that cuts the lines most evenly, and most cleanly into numbers."""
    sample, size = [], 0
    for line in islice(lines, 100):
        sample.append(line)
        if (size := size + len(line)) > 1_000_000:
            break
    if sample and (declared := re.match(r"sep=([^\r\n\"])\s*$", sample[0], re.I)):
        return declared[1]

    def score(mark: str) -> float:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(r for r in csv.reader(sample, delimiter=mark, skipinitialspace=True) if r)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        cells = [cell.strip() for row in rows for cell in row[:50]]
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / len(cells)
        # Candidates such as a|b or a;b can cut the data evenly too, but not the header.
        even = widths.most_common(1)[0][1] / len(rows)
        return even + numbers / 2 + (len(rows[0]) > 1) / 2 - (mark == "|") / 10

    best = max(SEPARATORS, key=score)
    return best if score(best) > 0 else ","


def _rows(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            if len(cells) != 1 or not CODE_FENCE.fullmatch(cells[0]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "expected after" in str(error):
            raise QuoteError(
                f"A cell on line {line} goes on after its closing quote. Double the quotes inside "
                f"quoted cells, or set {how_to_set('separator')}."
            ) from error
        raise QuoteError(
            f"A quote on line {line} is never closed. Close it, or export the file again if it "
            "was cut short."
        ) from error
