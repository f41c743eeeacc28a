"""ARFF in the forms that Weka accepts."""

import pytest

import lalo
from lalo.formats.source import Source
from lalo.wording import Remarks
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
    "form, cell, iso",
    [
        ('"dd/MM/yyyy"', "01/02/2024", "2024-02-01"),
        ("MM/dd/yy", "01/02/24", "2024-01-02"),
        ("yyyyMMdd", "20240201", "2024-02-01"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-02-01T13:30", "2024-02-01 13:30:00"),
        ("'d MMM yyyy h:mm a'", "'1 Feb 2024 1:30 PM'", "2024-02-01 13:30:00"),
    ],
)
def test_a_date_follows_its_declared_form(form, cell, iso):
    header = f"@relation r\n@attribute 'the day' date {form}\n@data\n"
    assert columns(f"{header}{cell}\n?\n") == {"the day": [iso, ""]}
    with pytest.raises(lalo.LaloError, match="“soon”.*row 2.*declared form"):
        columns(f"{header}{cell}\nsoon\n")
