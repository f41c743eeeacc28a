"""JSON documents that hold a table."""

import json

import numpy as np
import pytest

import lalo
from tests.helpers import assert_same, blob_frame, read, sets

FRAME = blob_frame(12)


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("frame", [FRAME, FRAME.set_index("id")], ids=["numbered", "keyed"])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_each_orient_of_pandas(orient, frame, indent):
    assert_same(read(frame.to_json(orient=orient, indent=indent), "a.json"), lalo.load(FRAME))


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(orient="records"),
        FRAME.to_json(orient="split", index=False),
        json.dumps(FRAME.to_dict("list")),
        json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
        "[\n" + ",\n".join(FRAME.to_json(orient="records", lines=True).split()) + "\n]",
    ],
    ids=["records", "split", "lists", "header and rows", "a record a line"],
)
def test_documents_without_keys(text):
    assert_same(read(text, "a.json"), lalo.load(FRAME))


def test_values_alone_are_a_table_without_a_header():
    data = read(FRAME.to_json(orient="values"), "a.json")
    np.testing.assert_array_equal(data.X, lalo.load(FRAME).X)
    assert sets(data) == sets(lalo.load(FRAME))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_types_tell_rows_from_columns_when_names_do_not(orient):
    frame = FRAME.set_index("id").rename(columns={"candidates": "c", "truth": "t"})[:3]
    data = read(frame.to_json(orient=orient), "a.json", candidates="c", truth="t")
    assert list(data.ids) == ["r0", "r1", "r2"]


def test_one_row_with_nested_objects_stays_one_row():
    row = {"features": {"a": 1, "b": 2}, "answer": {"candidates": ["x", "y"]}}
    assert sets(read(json.dumps(row), "a.jsonl")) == [{"x", "y"}]


def test_rows_and_columns_that_look_alike_are_not_guessed():
    text = json.dumps({"u": {"p": "a|b", "q": "b"}, "v": {"p": "a", "q": "a|b"}})
    with pytest.raises(lalo.LaloError, match="could be the rows"):
        read(text, "a.json")
