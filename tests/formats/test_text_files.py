"""CSV as people save it."""

import csv
import gzip
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lalo
from lalo.formats import delimited
from lalo.formats.source import Source
from lalo.messages import LaloError, Remarks
from lalo.options import ReadOptions
from tests.formats.writers import saved
from tests.helpers import assert_same, blob_frame, read, read_table, sets

FRAME = blob_frame(24, names=["café", "dog", "eel", "fox"])
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def r_table(frame, separator):
    return frame.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)


SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "sep line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "title rows": lines("Survey of 2024", "Exported by,someone", "", HEADER, *LINES),
    "padded title": lines("Survey,,,,,", HEADER, *LINES),
    "group names": lines(",measures,measures,measures,labels,labels", HEADER, *LINES),
    "units": lines(HEADER, ",cm,kg,s,,", *LINES),
    "dashes for units": lines(HEADER, ",-,-,-,,", *LINES),
    "units in brackets": lines(HEADER, "[-],[cm],[kg],[s],[text],[text]", *LINES),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "write.table": r_table(FRAME.rename(lambda row: str(row + 1)), " "),
    "write.table with tabs": r_table(FRAME.rename(lambda row: str(row + 1)), "\t"),
    "write.table with row names": r_table(FRAME.set_index("id"), ","),
    "short title above tabs": "a\tb\tc\td\te\n" + FRAME.to_csv(index=False, sep="\t"),
    "empty rows": lines(HEADER, *LINES[:5], "", ",,,,,", "   ", *LINES[5:], ""),
    "empty columns": lines(*(f",{line},," for line in (HEADER, *LINES))),
    "units in the cells": FRAME.assign(x1=FRAME["x1"].astype(str) + " kg").to_csv(index=False),
    "code fence": lines("```csv", HEADER, *LINES, "```"),
    "totals": lines(HEADER, *LINES, "Total,1.5,2.5,3.5,,"),
    "header case": lines(HEADER.upper().replace(",", " , "), *LINES),
    "stray spaces": CLEAN.replace(",", ", ").replace("|", " | "),
    "padded with NUL": CLEAN.replace("dog,", "dog\0,", 1),
    "pandas index": FRAME.to_csv(),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 3),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' negatives": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_saved_another_way(form):
    assert_same(read(SAME[form]), read(CLEAN))


def test_the_clean_file_itself():
    data = read(CLEAN)
    np.testing.assert_array_equal(data.X, FRAME[["x0", "x1", "x2"]])
    assert sets(data) == [set(cell.split("|")) for cell in FRAME["candidates"]]
    assert list(data.classes[data.truth]) == list(FRAME["truth"])
    assert not data.report.warnings


def test_no_header_loses_no_row_and_leaks_no_truth():
    data = read(lines(*LINES))
    np.testing.assert_array_equal(data.X, read(CLEAN).X)
    assert sets(data) == sets(read(CLEAN))
    assert list(data.ids) == list(FRAME["id"])


def test_numbers_as_column_names():
    assert read(CLEAN.replace("x0,x1,x2", "0,1,2")).X.shape == (24, 3)


@pytest.mark.parametrize(
    "content, name, message",
    [
        (lines(HEADER, *LINES[:3], LINES[3] + ",extra"), "a.csv", "line 5 has 7 fields.*quotes"),
        (CLEAN[:-22], "a.csv", "line 25 has .* cut short"),
        (lines(HEADER, *LINES[:3], 'r9,"1,2'), "a.csv", "line 5 is never closed"),
        (CLEAN.replace("x1", "x0"), "a.csv", "Duplicate column name “x0”.*columns 2 and 3"),
        (CLEAN.replace("r5,", "r2,"), "a.csv", "Duplicate id “r2”.*line 4 and line 7"),
        (CLEAN + CLEAN, "a.csv", "header is repeated on line 26"),
        (HEADER, "a.csv", "no data rows"),
        ("", "a.csv", "empty"),
        (CLEAN, "a.xlsx", "content is plain text.*Rename"),
        (gzip.compress(CLEAN.encode())[:-20], "a.csv.gz", "cut short"),
        (CLEAN.encode() + b"\x81\xd8\xd8\xd8\x81", "a.csv", "not UTF-8.*--encoding"),
        ("id,x,candidates\nr1,1.5,a,b\nr2,2.5,b,c", "a.csv", "line 2 has 4 fields"),
        ('x,candidates\n1,"a" b\n2,b', "a.csv", "line 2 goes on after its closing quote"),
        ('n,candidates\n"1,234",a|b\n"2,500",b', "a.csv", "“1,234”.*line 2.*--decimal"),
        ("d,candidates\n01/02/2024,a|b\n03/04/2024,b", "a.csv", "01/02/2024.*line 2.*--date-order"),
        (
            'x,candidates\n1,"Smith, Jo"\n2,"Doe, Al"',
            "a.csv",
            "one name or several.*--label-separator",
        ),
        ("x,y2\n1,2\n3,4", "a.csv", "No candidates.*--candidates"),
        ("id,candidates\na,x|y\nb,y", "a.csv", "No feature columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_message_names_the_file_the_place_and_the_remedy(content, name, message):
    with pytest.raises(lalo.LaloError, match=f"^{name}: .*{message}"):
        read(content, name)


def test_every_question_has_an_option_that_answers_it():
    numbers = 'n,candidates\n"1,234",a|b\n"2,500",b'
    assert read(numbers, decimal=",").X.ravel().tolist() == [1.234, 2.5]
    assert read(numbers, decimal=".").X.ravel().tolist() == [1234, 2500]
    assert (
        "кошка" in read(CLEAN.replace("café", "кошка").encode("cp1251"), encoding="cp1251").classes
    )
    assert sets(read('x,candidates\n1,"Smith, Jo"\n2,"Doe, Al"', label_separator="none")) == [
        {"Smith, Jo"},
        {"Doe, Al"},
    ]
    assert_same(read(CLEAN.replace(",", "~"), separator="~", header_row=1), read(CLEAN))


def test_anything_but_unicode_is_said_with_an_example():
    (warning,) = read(CLEAN.encode("cp1252")).report.warnings
    assert re.search("Windows-1252.*café.*--encoding", warning)
    assert not read(CLEAN.encode("utf-16")).report.warnings


@pytest.mark.parametrize("word, encoding", [("кошка", "cp1251"), ("ねこ", "cp932")])
def test_another_legacy_encoding_is_a_question_that_shows_each_reading(word, encoding):
    content = CLEAN.replace("café", word).encode(encoding)
    with pytest.raises(lalo.LaloError, match="not UTF-8.*--encoding") as asked:
        read(content)
    assert word in asked.value.question.choices[encoding]
    assert word in read(content, encoding=encoding).classes


@pytest.mark.parametrize("encoding", ["ascii", "no such codec", "hex"])
def test_a_chosen_encoding_is_not_second_guessed(encoding):
    with pytest.raises(lalo.LaloError, match="cannot be read as text"):
        read(CLEAN, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
def test_utf16_without_a_byte_order_mark(encoding):
    assert_same(read(CLEAN.encode(encoding)), read(CLEAN))


def test_backslashes_escape_quotes_and_nothing_else():
    text = lines("x;candidates", r'1;"5\" nail|C:\new"', r'2;"C:\new"')
    assert sets(read(text)) == [{'5" nail', r"C:\new"}, {r"C:\new"}]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_multiindex_header_becomes_one_name_per_column(name):
    frame = FRAME.set_index("id")
    levels = [("size", "min"), ("size", "max"), ("n", "min"), ("candidates", ""), ("truth", "")]
    frame.columns = pd.MultiIndex.from_tuples(levels)
    content = saved(frame.to_csv if name == "a.csv" else frame.to_excel)
    assert_same(read(content, name), read(CLEAN))
    columns = read_table(Source(name, content), Remarks()).columns
    assert list(columns) == ["id", "size.min", "size.max", "n.min", "candidates", "truth"]


@pytest.mark.parametrize("word", ["café", "кошка"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stray_byte_in_utf8_is_named_and_garbles_nothing(word, encoding):
    content = CLEAN.replace("café", word).encode(encoding).replace(b"r5,", b"r5\x92,")
    with pytest.raises(lalo.LaloError, match="Line 7 is not UTF-8, at “r5�”.*retype"):
        read(content)


def test_a_bound_is_read_as_its_number():
    cells = ["<0.42", "< 0.42", "<0.42", "<0.42", "0.9", "1.5", "7", "8", ">100"]
    for unit in ("", " mg"):
        data = read(lines("level,candidates", *(f"{cell}{unit},a|b" for cell in cells)))
        assert data.X.ravel().tolist() == [0.42] * 4 + [0.9, 1.5, 7, 8, 100]


def test_a_column_of_only_bounds_holds_categories():
    data = read(lines("income,candidates", *["<=50K,a|b", ">50K,b"] * 6))
    assert data.preparation.kinds == {"income": "category"}


ODD_CELLS = [
    "a",
    "é",
    " b ",
    "",
    "id",
    '"c"',
    '" d"',
    ' "e"',
    '""',
    '"f,g"',
    '"h\ni"',
    'j"k',
    '"l"m',
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(ODD_CELLS), min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "A title\n\n"]),
)
def test_the_quick_reader_gives_what_the_careful_one_does(rows, end, title):
    lines = ["id,x,candidates", *(f"r{n},{n},a|b" for n in range(5)), *map(",".join, rows)]
    source = Source("rows.csv", (title + end.join(lines) + end).encode())

    def outcome():
        try:
            table, _ = delimited.read(source, ReadOptions(separator=","), Remarks())
        except LaloError as error:
            return str(error)
        return table.lines.tolist(), {name: list(own) for name, own in table.columns.items()}

    quick = outcome()
    with mock.patch.object(delimited, "_by_arrow", return_value=None):
        assert quick == outcome()
