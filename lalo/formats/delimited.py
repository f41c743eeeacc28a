"""CSV and TSV."""

import csv
import re
import statistics
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lalo.formats import limits
from lalo.formats.grid import AtOnce, Row, table_from_grid
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Layout, Table
from lalo.messages import LaloError, Remarks, quote
from lalo.options import ReadOptions, how_to_set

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
    lines = partial(lines_of, data, encoding)
    sample = list(islice(lines(), SAMPLE_LINES))
    separator = _separator(sample, options)
    # R's write.table uses tabs, spaces or quotes. Elsewhere an extra field is a stray separator.
    row_names = separator in "\t " or "".join(sample).startswith('"')
    is_plain = encoding == "utf-8" and separator in SEPARATORS
    is_plain = is_plain and all(data.find(mark, 1) < 0 for mark in (BOM_UTF8, b"\0", b"```"))

    def parse(rows: Iterator[Row], at_once: AtOnce | None = None) -> tuple[Table, Layout]:
        own = Remarks()  # an attempt that fails must leave none behind
        table, header = table_from_grid(
            rows, options.header_row, own, "line", False, row_names, at_once
        )
        remarks.notes += own.notes
        remarks.warnings += own.warnings
        return table, Layout("CSV", encoding, separator, header)

    try:
        at_once = partial(_by_arrow, data, separator) if is_plain else None
        return parse(_rows(lines(), separator), at_once)
    except StrayQuoteError:
        if any('\\"' in line for line in lines()):
            with suppress(LaloError):
                content = parse(_rows(map(_with_doubled_quotes, lines()), separator))
                remarks.note("Quotes after a backslash were read as part of their cell.")
                return content
        if separator != "\t":
            raise
        # Many programs write TSV with no quoting at all, so a cell may begin with a quote.
        remarks.note("Quotes were read as ordinary characters.")
        return parse(_rows(lines(), separator, mark=None))


def _by_arrow(data: bytes, separator: str, line: int, width: int) -> list[pa.ChunkedArray] | None:
    """Ten times as quick as ``_rows``, for files whose cells hold no separator, break or quote."""
    names = [str(at) for at in range(width)]
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(skip_rows=line - 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).columns
    except pa.ArrowInvalid:
        return None
    for at, cells in enumerate(columns):
        if pc.any(pc.match_substring(cells, '"')).as_py():
            if not pc.all(pc.match_substring_regex(cells, '^("[^"]*"|[^"]*)$')).as_py():
                return None
            cells = pc.ascii_trim(cells, '"')
        columns[at] = pc.utf8_trim_whitespace(cells)
    return columns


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


def _rows(lines: Iterable[str], separator: str, mark: str | None = '"') -> Iterator[Row]:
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
