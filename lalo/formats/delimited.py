"""CSV and TSV."""

import csv
import re
import statistics
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.grid import Row, table_from_grid
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Layout, Table
from lalo.options import ReadOptions, how_to_set
from lalo.wording import Remarks, quote

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
CODE_FENCE = re.compile(r"```\w*\s*")  # around a table copied from Markdown
SAMPLE_LINES = 100  # enough to see past title rows
SNIFFED_CHARACTERS = 100_000  # the sniffer reads them once for each dialect that it tries


class StrayQuoteError(LaloError):
    """A cell goes on after its closing quote, which another way of quoting may explain."""


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LIMITS[limits.LINE]))
    _check_size(source, options)
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    sample = list(islice(lines_of(data, encoding), SAMPLE_LINES))
    separator = _separator(sample, options)
    # R's write.table uses tabs, spaces or quotes. Elsewhere an extra field is a stray separator.
    row_names = separator in "\t " or "".join(sample).startswith('"')

    def parse(lines: Iterable[str], quote_mark: str | None = '"') -> tuple[Table, Layout]:
        rows = _rows(lines, separator, quote_mark)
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
        return parse(lines_of(data, encoding), quote_mark=None)


def _check_size(source: Source, options: ReadOptions) -> None:
    sample = list(islice(lines_of(limits.characters(source.start()), "latin-1"), SAMPLE_LINES))
    separator, width = _separator(sample, options), 1
    with suppress(csv.Error, statistics.StatisticsError):  # the reader will name the fault
        # The sample's last line may be cut short, and its first ones may be titles.
        rows = csv.reader(sample[:-1], delimiter=separator, skipinitialspace=True)
        width = statistics.mode(len(row) for row in rows if row)
    limits.check_lines(source.chunks(), width, header=1, quoted=True)


def _with_doubled_quotes(line: str) -> str:
    """Unlike csv's ``escapechar``, this keeps other backslashes, which R does not escape."""
    return re.sub(r'\\\\|\\"', lambda found: '""' if found[0] == '\\"' else found[0], line)


def _separator(sample: list[str], options: ReadOptions) -> str:
    if given := options.separator:
        spelled = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
        mark = spelled.get(given, given)
        if len(mark) != 1 or mark in '"\r\n':
            raise LaloError(f"The separator must be one character or “tab”, not {quote(mark)}.")
        return mark
    text = "".join(sample)[:SNIFFED_CHARACTERS].replace("\0", "")
    if declared := re.match(r'sep=([^\r\n"])[ \t]*[\r\n]', text, re.I):  # Excel's own hint
        return declared[1]
    # Candidates such as a|b or a;b cut the rows evenly too, but not the header.
    lines = [line for line in sample if line.strip()]
    on_every_line = [mark for mark in SEPARATORS if all(mark in line for line in lines)]
    if len(on_every_line) == 1:
        return on_every_line[0]
    import clevercsv

    may_be_texts = options.ask or not all(" " in line for line in lines)  # in the only column
    marks = [*SEPARATORS] if may_be_texts else [*SEPARATORS, " "]
    dialect = clevercsv.Sniffer().sniff(text, delimiters=on_every_line or marks)
    return (dialect and dialect.delimiter) or [*on_every_line, ","][0]


def _rows(lines: Iterable[str], separator: str, mark: str | None) -> Iterator[Row]:
    reader = csv.reader(
        lines, delimiter=separator, quotechar=mark, skipinitialspace=True, strict=True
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
