import pandas as pd
import pytest

import lalo
from lalo.formats.outputs import as_typed, to_csv
from tests.helpers import csv_rows, read

CONTENT = (
    "Photo "
    "ID,size,source,candidates\n007,1.50,web,a\n08,1.6,web,a|b\n9,8,book,b\n10,8.1,book,b|a|c\n"
)


def test_the_table_has_the_documented_columns_in_input_order():
    table = lalo.Project(read(CONTENT)).labels()
    always = ["Photo ID", "label", "confidence", "runner_up", "candidates", "source"]
    assert list(table) == [*always, "label_check"]
    assert table.drop(columns=["confidence", "runner_up", "label_check"]).to_numpy().tolist() == [
        ["007", "a", "a", "given"],
        ["08", "a", "a|b", "model"],
        ["9", "b", "b", "given"],
        ["10", "a", "a|b|c", "model"],
    ]
    assert table["runner_up"][:2].tolist() == ["", "b"]


def test_options_add_columns_without_overwriting_any():
    table = lalo.Project(read(CONTENT)).labels(distributions=True, keep_columns=True)
    assert table.filter(like="p_").drop(columns="runner_up", errors="ignore").sum(
        axis=1
    ).tolist() == pytest.approx([1] * 4, abs=1e-5)
    assert table.loc[0, ["size", "source", "source_input"]].tolist() == ["1.50", "given", "web"]


def test_unsure_labels_are_left_blank(blobs):
    table = lalo.Project(blobs).labels(min_confidence=0.8)
    assert ((table["label"] == "") == (table["confidence"] < 0.8)).all() and (
        table["label"] == ""
    ).any()


def test_ties_are_flagged():
    assert lalo.Project(read("x,candidates\n1.5,a|b\n2.5,a|b")).labels(details=True)["tied"].all()


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1|2", "\rx"])
def test_formulas_become_text_in_cells_and_headers(cell):
    (row,) = csv_rows(to_csv(pd.DataFrame({cell: [cell]})))
    assert row == {"'" + cell: "'" + cell}
    assert as_typed("'" + cell) == cell


@pytest.mark.parametrize("cell", ["-1", "+2.5", "-1e-3", "a=b", "007", "'x"])
def test_plain_cells_are_left_alone(cell):
    assert csv_rows(to_csv(pd.DataFrame({"a": [cell]}))) == [{"a": cell}]
