"""ARFF, through liac-arff. The valid forms that it does not know are rewritten for it."""

import re

import arff
import pandas as pd

from lalo.formats import limits
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Layout, Table, cells_text, header_names
from lalo.messages import LaloError, Remarks, count
from lalo.options import ReadOptions

QUOTED = r"""(?P<quoted>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
# A % that touches a digit is left alone: 50% and a%20b are often written without quotes.
COMMENT = re.compile(rf"{QUOTED}|(?:^|\s)%.*|(?<!\d)%(?!\d).*")
GAP = re.compile(rf"{QUOTED}|\s*,\s*|\s+")
WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*\{\s*[\d.]+(?:[eE][-+]?\d+)?\s*\}$")
ATTRIBUTE = rf"^((?i:@attribute)\s+(?:{QUOTED}|\S+)\s+)"
# liac-arff has no dates. They become text if their declared form is one that ``dates`` reads.
DATE_FORM = r"yyyy[-/.]M{1,2}[-/.]d|d+[-/.]M{1,2}[-/.]y|M{1,2}[-/]d+[-/]y|d+[- ]MMM+[- ]y"
DATE = re.compile(rf"{ATTRIBUTE}(?i:date)(\s+\W?({DATE_FORM}).*)?$")
INTEGER = re.compile(rf"{ATTRIBUTE}(?i:integer)$")
STRING = re.compile(rf"{ATTRIBUTE}(?i:string)$")


def read(source: Source, options: ReadOptions, remarks: Remarks) -> tuple[Table, Layout]:
    width = len(re.findall(rb"(?im)^[ \t]*@attribute", source.start()))
    limits.check_lines(source.chunks(), width, skip=b"@%")
    data = source.unpacked()
    encoding = encoding_of(data, options.encoding, remarks)
    lines = [_without_comment(line) for line in lines_of(data, encoding)]
    at_data = next((at for at, line in enumerate(lines, 1) if line.lower() == "@data"), 0)
    header = [DATE.sub(r"\1string", line.replace("\t", " ")) for line in lines[:at_data]]
    rows = lines[at_data:]
    # liac-arff fills the strings that a sparse row omits with "0", unless they are given first.
    declared = [line for line in header if re.match(ATTRIBUTE, line)]
    unknown = [f"{at} ?" for at, line in enumerate(declared) if STRING.match(line)]
    # It also rounds whole numbers through floats, which would harm long ids.
    if not any(row.startswith("{") for row in rows):
        header = [INTEGER.sub(r"\1string", line) for line in header]
    if weighted := [at for at, row in enumerate(rows) if row.endswith("}") and WEIGHT.search(row)]:
        remarks.warn(f"The instance weights of {count(len(weighted), 'row')} are not used.")
    for at in weighted:
        rows[at] = WEIGHT.sub("", rows[at])
    try:
        content = arff.load(header + [_plain_row(row, unknown) for row in rows])
    except arff.ArffException as error:
        raise LaloError(
            f"Line {error.line} cannot be read as ARFF. Declare each attribute as numeric, string, "
            "a date such as yyyy-MM-dd or a list of all its values, and give each row one value "
            "of that type for each."
        ) from error

    names = header_names(name for name, _ in content["attributes"])
    columns = {}
    for at, (name, (_, kind)) in enumerate(zip(names, content["attributes"], strict=True)):
        cells = [row[at] for row in content["data"]]
        numeric = kind in ("NUMERIC", "REAL", "INTEGER")
        columns[name] = pd.Series(cells, dtype=float) if numeric else cells_text(cells)
    return Table.of(columns, len(content["data"])), Layout("ARFF", encoding)


def _without_comment(line: str) -> str:
    return (COMMENT.sub(r"\g<quoted>", line) if "%" in line else line).strip()


def _plain_row(row: str, unknown: list[str]) -> str:
    if row.startswith("{") and row.endswith("}"):
        return "{" + ",".join(filter(None, [*unknown, row[1:-1].strip()])) + "}"
    has_gaps = "\t" in row or "," not in row
    return GAP.sub(lambda found: found["quoted"] or ",", row) if has_gaps else row
