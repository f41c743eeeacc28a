"""CSV and TSV."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lalo.errors import LaloError
from lalo.formats import limits, measure
from lalo.formats.grid import table_from_grid
from lalo.formats.header import Row
from lalo.formats.layout import Layout
from lalo.formats.numbers import NUMBER
from lalo.formats.options import ReadOptions, how_to_set
from lalo.formats.source import Source
from lalo.formats.table import Table
from lalo.formats.text import encoding_of, lines_of
from lalo.wording import Remarks, quote

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
CODE_FENCE = re.compile(r"```\w*\s*")  # around a table copied from Markdown
# Enough to see past title rows, and quick to cut by each separator in turn.
SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 1_000_000


class StrayQuoteError(LaloError):
    """A cell goes on after its closing quote, which another way of quoting may explain."""


def check_size(source: Source, options: ReadOptions) -> None:
    sample = _sample(lines_of(measure.characters(source.start()), "latin-1"))
    separator = _given(options.separator) or _detect(sample)
    # The sample's last line may be cut short, and its first ones may be titles.
    width = statistics.mode([len(row) for row in _split(sample[:-1], separator)] or [1])
    measure.check_lines(source.chunks(), width, header=1, quoted=True)


def read(data: bytes, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    encoding = encoding_of(data, options.encoding, remarks)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LIMITS["characters in one line"]))
    sample = _sample(lines_of(data, encoding))
    separator = _given(options.separator) or _detect(sample)
    # R's write.table uses tabs, spaces or quotes. Elsewhere an extra field is a stray separator.
    row_names = separator in "\t " or "".join(sample).startswith('"')

    def parse(lines: Iterable[str], quoted: bool = True) -> tuple[Table, Layout]:
        rows = _rows(lines, separator, quoted)
        own = Remarks()  # an attempt that fails must leave none behind
        table, header = table_from_grid(rows, options.header_row, own, "line", False, row_names)
        remarks.notes += own.notes
        remarks.warnings += own.warnings
        return table, Layout("CSV", encoding, separator, header)

    try:
        return parse(lines_of(data, encoding))
    except StrayQuoteError:
        if any('\\"' in line for line in lines_of(data, encoding)):
            with suppress(LaloError):
                content = parse(map(_with_doubled_quotes, lines_of(data, encoding)))
                remarks.note("Quotes after a backslash were read as part of their cell.")
                return content
        if separator != "\t":
            raise
        # Many programs write TSV with no quoting at all, so a cell may begin with a quote.
        remarks.note("Quotes were read as ordinary characters.")
        return parse(lines_of(data, encoding), quoted=False)


def _with_doubled_quotes(line: str) -> str:
    """Unlike csv's ``escapechar``, this keeps other backslashes, which R does not escape."""
    return re.sub(r'\\\\|\\"', lambda found: '""' if found[0] == '\\"' else found[0], line)


def _given(separator: str | None) -> str | None:
    spelled = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
    mark = spelled.get(separator or "", separator)
    if mark is not None and (len(mark) != 1 or mark in '"\r\n'):
        raise LaloError(f"The separator must be one character or “tab”, not {quote(mark)}.")
    return mark


def _sample(lines: Iterable[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > SAMPLE_CHARACTERS:
            break
    return sample


def _split(sample: list[str], mark: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(filter(None, csv.reader(sample, delimiter=mark, skipinitialspace=True)))
    return rows


def _is_spaced(sample: list[str]) -> bool:
    """Spaces also occur in titles and after commas, so they must cut every line alike."""
    rows = _split([line.strip() for line in sample], " ")
    if len(rows) < 2 or len(rows[0]) < 2 or any(mark in sample[0] for mark in SEPARATORS):
        return False
    extra = {len(row) - len(rows[0]) for row in rows[1:]}
    has_numbers = any(NUMBER.fullmatch(cell) for cell in rows[-1])
    marked = any(cell.endswith((",", ";")) or "\t" in cell for cell in rows[1])
    return extra in ({0}, {1}) and (has_numbers or sample[0].startswith('"')) and not marked


def _detect(sample: list[str]) -> str:
    """The mark that cuts the lines most evenly, and most cleanly into numbers."""
    if sample and (declared := re.match(r"sep=([^\r\n\"])\s*$", sample[0], re.I)):
        return declared[1]
    if _is_spaced(sample):
        return " "

    def score(mark: str) -> float:
        rows = _split(sample, mark)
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
            raise StrayQuoteError(
                f"A cell on line {line} goes on after its closing quote. Double the quotes inside "
                f"quoted cells, or set {how_to_set('separator')}."
            ) from error
        raise LaloError(
            f"A quote on line {line} is never closed. Close it, or export the file again if it "
            "was cut short."
        ) from error
