"""ARFF in the forms that Weka accepts."""

from datetime import date

import numpy as np
import pytest

import lalo
from lalo.formats.parsing import parse_dates
from lalo.formats.source import Source
from lalo.messages import Remarks
from tests.helpers import read_table

HEADER = "@relation r\n@attribute x real\n@attribute note string\n@attribute c {a,b}\n@data\n"
DENSE = HEADER + "1.5,'5 % of\t{2}',b\n0,?,a\n"


def columns(text, remarks=None):
    table = read_table(Source("a.arff", text.encode()), remarks or Remarks())
    return {name: list(values) for name, values in table.columns.items()}


@pytest.mark.parametrize(
    "text",
    [
        DENSE,
        HEADER.replace(" ", "\t") + "1.5\t'5 % of\t{2}'\tb\n0,\t?\t,a\n",
        HEADER + "1.5 '5 % of\t{2}' b\n0 ? a\n",
        DENSE.replace("\n", " % it's a comment\n"),
        HEADER + "{0 1.5, 1 '5 % of\t{2}', 2 b}\n{}\n",
    ],
    ids=["plain", "tabs", "spaces", "comments", "sparse"],
)
def test_the_same_table_written_another_way(text):
    assert columns(text) == {"x": [1.5, 0], "note": ["5 % of\t{2}", ""], "c": ["b", "a"]}


def test_weights_are_reported_and_not_used():
    remarks = Remarks()
    found = columns(HEADER + "1,u,b,{5}\n{0 2}, {0.5}\n3,50%,a\n", remarks)
    assert found == {"x": [1, 2, 3], "note": ["u", "", "50%"], "c": ["b", "a", "a"]}
    assert "weights of 2 rows are not used" in remarks.warnings[0]


@pytest.mark.parametrize(
    "form, cell",
    [
        ("", "2024-02-13T00:00:00"),
        ('"dd/MM/yyyy"', "13/02/2024"),
        ("MM/dd/yy", "02/13/24"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-02-13T00:00"),
        ("'d MMM yyyy h:mm a'", "'13 Feb 2024 12:00 AM'"),
    ],
)
def test_dates_are_read_like_those_of_any_table(form, cell):
    text = f"@relation r\n@attribute 'the day' date {form}\n@data\n{cell}\n?\n"
    table = read_table(Source("a.arff", text.encode()), Remarks())
    days, _ = parse_dates(table, "the day", None)
    np.testing.assert_array_equal(days, [(date(2024, 2, 13) - date(1970, 1, 1)).days, np.nan])


@pytest.mark.parametrize("form", ["yy/MM/dd", "yyyy-dd-MM", "MM.dd.yyyy", "yyyyMMdd"])
def test_a_form_of_date_that_could_be_misread_is_refused(form):
    with pytest.raises(lalo.LaloError, match="Line 2 .*yyyy-MM-dd"):
        columns(f"@relation r\n@attribute day date {form}\n@data\n?\n")


def test_long_whole_numbers_keep_their_digits():
    text = f"@relation r\n@attribute id INTEGER\n@data\n{2**60 + 1}\n"
    assert columns(text) == {"id": [str(2**60 + 1)]}
