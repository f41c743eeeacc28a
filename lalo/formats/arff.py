"""ARFF, through liac-arff. The valid forms that it does not know are rewritten for it."""

import re

import arff
import pandas as pd

from lalo.errors import LaloError
from lalo.formats import limits, measure
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Layout, Table, cells_text, header_names
from lalo.options import ReadOptions
from lalo.wording import Remarks, count, quote

QUOTED = r"""(?P<quoted>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
# A % that touches a digit is left alone: 50% and a%20b are often written without quotes.
COMMENT = re.compile(rf"{QUOTED}|(?:^|\s)%.*|(?<!\d)%(?!\d).*")
TAB = re.compile(rf"{QUOTED}|\t")
GAP = re.compile(rf"{QUOTED}|\s*,\s*|\s+")
WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*\{\s*[\d.]+(?:[eE][-+]?\d+)?\s*\}$")
DECLARATION = re.compile(
    rf"(?P<start>@attribute\s+(?:{QUOTED}|\S+)\s+)(?P<type>\w*)(?P<rest>.*)", re.I
)
# Dates are declared in the letters of Java's SimpleDateFormat.
DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p",
    "Z": "%z", "X": "%z", "z": "%Z", "y": "%Y",
}  # fmt: skip


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    width = len(re.findall(rb"(?im)^[ \t]*@attribute", source.start()))
    measure.check_lines(source.chunks(), width, skip=b"@%")
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    lines = [_without_comment(line) for line in lines_of(data, encoding)]
    at_data = next((at for at, line in enumerate(lines, 1) if line.lower() == "@data"), 0)
    header = [_replace(TAB, " ", line) for line in lines[:at_data]]
    rows = lines[at_data:]
    declared = [found for found in map(DECLARATION.match, header) if found]
    types = [found["type"].lower() for found in declared]
    limits.check_shape(sum(map(bool, rows)), len(declared))

    # liac-arff has no dates, and rounds whole numbers through floats, which would harm long ids.
    is_sparse = any(row.startswith("{") for row in rows)
    as_text = ("date",) if is_sparse else ("date", "integer")
    header = [_declared_as_string(line, as_text) for line in header]
    # It also fills omitted strings with "0", unless they are given as unknown first.
    unknown = [f"{at} ?" for at, kind in enumerate(types) if kind in ("string", "date")]
    if weighted := [at for at, row in enumerate(rows) if row.endswith("}") and WEIGHT.search(row)]:
        remarks.warn(f"The instance weights of {count(len(weighted), 'row')} are not used.")
    for at in weighted:
        rows[at] = WEIGHT.sub("", rows[at])
    content = _load(header + [_plain_row(row, unknown) for row in rows])

    names = header_names(name for name, _ in content["attributes"])
    table = Table.of({}, len(content["data"]))
    for at, (name, (_, kind)) in enumerate(zip(names, content["attributes"], strict=True)):
        cells = [row[at] for row in content["data"]]
        numeric = kind in ("NUMERIC", "REAL", "INTEGER")
        table.columns[name] = pd.Series(cells, dtype=float) if numeric else cells_text(cells)
        if types[at] == "date" and (pattern := declared[at]["rest"].strip()):
            table.columns[name] = _iso_dates(table, name, pattern)
    return table, Layout("ARFF", encoding)


def _replace(pattern: re.Pattern, new: str, line: str) -> str:
    return pattern.sub(lambda found: found["quoted"] or new, line)


def _without_comment(line: str) -> str:
    return (_replace(COMMENT, "", line) if "%" in line else line).strip()


def _declared_as_string(line: str, types: tuple[str, ...]) -> str:
    found = DECLARATION.match(line)
    return found["start"] + "string" if found and found["type"].lower() in types else line


def _plain_row(row: str, unknown: list[str]) -> str:
    if row.startswith("{") and row.endswith("}"):
        return "{" + ",".join(filter(None, [*unknown, row[1:-1].strip()])) + "}"
    return _replace(GAP, ",", row) if "\t" in row or "," not in row else row


def _load(lines: list[str]) -> dict:
    try:
        return arff.load(lines)
    except arff.ArffException as error:
        try:
            cause = str(error)
        except (TypeError, ValueError):  # liac-arff cannot format a message that contains a %
            cause = f"Bad data on line {error.line}."
        raise LaloError(
            f"Not valid ARFF: {cause[:200]} Mend that line, or export again."
        ) from error


def _iso_dates(table: Table, name: str, pattern: str) -> pd.Series:
    def directive(found: re.Match) -> str:
        field = found[0]
        return DATE_FIELDS.get(field) or DATE_FIELDS.get(field[0]) or field.strip("'")

    bare = pattern[1:-1].replace("\\", "") if pattern[0] in "'\"" else pattern
    layout = re.sub(r"'[^']*'|([A-Za-z])\1*", directive, bare)
    cells = table.columns[name]
    dates = pd.to_datetime(cells, format=layout, errors="coerce", utc=True)
    if (wrong := (dates.isna() & (cells != "")).to_numpy()).any():
        raise LaloError(
            f"{quote(cells[wrong.argmax()])} in column {quote(name)}, "
            f"{table.place(wrong.argmax())}, is not a date of the declared form {quote(bare)}. "
            "Mend it, or declare the attribute as a string."
        )
    return dates.dt.tz_localize(None).astype("str").fillna("")
