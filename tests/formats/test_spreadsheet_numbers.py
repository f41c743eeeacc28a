import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lalo.formats.outputs import apostrophe_note, as_typed, to_csv
from tests.helpers import csv_rows

AMOUNTS = ["-5%", "+2.5 %", "-$4.50", "-€1.234,50", "-4,50\u00a0€", "-1,234,567.8", "-£.5"]


def written(cell):
    return csv_rows(to_csv(pd.DataFrame({"a": [cell]})))[0]["a"]


@pytest.mark.parametrize("cell", AMOUNTS)
def test_amounts_stay_numbers(cell):
    assert written(cell) == cell


@pytest.mark.parametrize("cell", ["-$A$1", "-$E5", "-$4:$5", "-5%%", "-$", "=5%", "@5%", "-5%\n=1"])
def test_what_only_resembles_an_amount_is_text(cell):
    assert written(cell) == "'" + cell and as_typed(written(cell)) == cell


@given(
    st.sampled_from(AMOUNTS),
    st.integers(2, 12),
    st.sampled_from(["+A1", "*2", "/2", "(", "|", "!", "&", ":", ";", "\t", "\n", "SUM", "="]),
)
def test_an_amount_with_anything_else_in_it_is_text(amount, at, part):
    cell = amount[:at] + part + amount[at:]
    assert written(cell) == "'" + cell


def test_added_apostrophes_are_told_with_the_formats_that_need_none():
    table = pd.DataFrame({"id": ["a", "-Xy3"], "n": ["-1", "+2"], "label": ["@home", "b"]})
    note = apostrophe_note(table, "labels.csv")
    assert "“id”, “label”, as in “'-Xy3”" in note and ".xlsx and .parquet" in note
    assert apostrophe_note(table, "labels.xlsx") is None
    assert apostrophe_note(table[["n"]], "labels.csv") is None
