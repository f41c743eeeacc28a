import gzip
import json
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lalo
from lalo.formats.outputs import as_typed, to_csv
from lalo.formats.source import Source
from lalo.messages import Remarks
from lalo.schema.label_lists import JSON_PIECE
from tests.formats.writers import WRITERS, mat4, mat5, mat73, npz, saved, xlsx
from tests.helpers import assert_same, blob_arrays, blob_frame, csv_rows, read, read_table, sets

FRAME = blob_frame(20)
TRICKY = [
    "NA",
    "None",
    "007",
    "7",
    "1.0",
    "C++",
    "C#",
    "AC/DC",
    "猫",
    "=1+1",
    "-1",
    "a b",
    "[x](y)",
]
LABELS = st.sampled_from(TRICKY) | st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1, max_size=8
).map(str.strip).filter(lambda label: label and not JSON_PIECE.search(label))


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_dataset(name):
    assert_same(read(WRITERS[name](FRAME), name), lalo.load(FRAME))


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=12)
@given(
    names=st.lists(LABELS, min_size=3, max_size=5, unique=True),
    form=st.sampled_from([json.dumps, repr, "|".join]),
)
def test_any_label_comes_back_as_typed(name, names, form):
    if any("|" in label for label in names):
        form = json.dumps
    wanted = [
        [names[row % len(names)], names[(row + 1) % len(names)]][: 2 - (row == 7)]
        for row in range(20)
    ]
    frame = FRAME.assign(
        candidates=[form(labels) for labels in wanted], truth=[labels[0] for labels in wanted]
    )
    data = read(WRITERS[name](frame), name)
    assert sets(data) == [set(labels) for labels in wanted]
    assert list(data.classes[data.truth]) == list(frame["truth"])
    exported = csv_rows(to_csv(lalo.Project(data, lalo.Settings(solver="projection")).labels()))
    assert all(
        as_typed(row["label"]) in labels for row, labels in zip(exported, wanted, strict=True)
    )


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl", "a.arff"])
def test_the_content_outweighs_the_extension(name):
    assert_same(read(WRITERS[name](FRAME), "a.csv"), lalo.load(FRAME))


def test_lists_and_vectors_in_typed_columns():
    frame = FRAME[["id", "truth"]].assign(
        embedding=list(FRAME.filter(like="x").to_numpy()),
        candidates=FRAME["candidates"].str.split("|"),
    )
    assert_same(lalo.load(frame), lalo.load(FRAME))
    assert_same(read(frame.to_parquet(), "a.parquet"), lalo.load(FRAME))
    assert_same(read(frame.to_json(orient="records", lines=True), "a.jsonl"), lalo.load(FRAME))
    assert_same(read(frame.to_csv(index=False)), lalo.load(FRAME))
    assert_same(lalo.load(FRAME.set_index("id")), lalo.load(FRAME))


def test_the_sheet_is_chosen_and_can_be_overruled():
    rows = [["Title"], [], list(FRAME), *FRAME.to_numpy().tolist()]
    book = xlsx(cover=[["Read me", "first"]], data=rows)
    data = read(book, "a.xlsx")
    assert_same(data, lalo.load(FRAME))
    assert "sheet “data” and not “cover”" in data.report.warnings[-1]


@pytest.mark.parametrize("extra", [[], ["note"]])
def test_sheets_with_like_columns_are_a_question(extra):
    header, rows = list(FRAME), FRAME.to_numpy().tolist()
    book = xlsx(may=[header, *rows[:15]], key=[["a", "b"]], june=[header + extra, *rows[15:]])
    with pytest.raises(lalo.LaloError, match="“may”, “june” have like columns.*--sheet") as asked:
        read(book, "a.xlsx")
    assert list(asked.value.question.choices) == ["may", "june"]
    assert len(read(book, "a.xlsx", sheet="june")) == 5
    with pytest.raises(lalo.LaloError, match="Several sheets match"):
        read(book, "a.xlsx", sheet="*")


@pytest.mark.parametrize(
    "content, name, message",
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "a.rds", "R data file.*write.csv"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "upload", "R data file"),
        (lzma.compress(b"RDX3\nX\n\0\0\0\3"), "a.RData", "R data file"),
        (b"\x89HDF\r\n\x1a\n\0\0", "a.h5ad", "AnnData.*to_parquet"),
        (b"\x89HDF\r\n\x1a\n\0\0", "a.h5", "HDF5"),
        (b"<stata_dta><header>", "a.dta", "Stata"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, name, message):
    with pytest.raises(lalo.LaloError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_list_of_labels_keeps_its_annotators(name):
    votes = [[{"worker": 7, "label": "a"}, {"worker": 9, "label": "b"}], []]
    table = read_table(Source(name, WRITERS[name](pd.DataFrame({"votes": votes}))), Remarks())
    assert list(table.text("votes")) == ['["a", "b"]', "[]"]
    assert list(table.text("votes.worker")) == ['["7", "9"]', ""]


def test_a_formula_without_a_saved_result_is_not_taken_for_an_empty_cell():
    book = openpyxl.Workbook()
    for row in (["x", "candidates"], [1, "a|b"], [2, "=B2"]):
        book.active.append(row)
    with pytest.raises(lalo.LaloError, match="Cell B3 holds a formula"):
        read(saved(book.save), "a.xlsx")


def test_pickled_arrays_are_refused():
    with pytest.raises(lalo.LaloError, match="pickled"):
        read(npz(X=np.eye(3), candidates=np.array([{1}, {2}, {1, 2}])), "a.npz")


X, Y, _ = blob_arrays(20)
FILES = {name: write(FRAME) for name, write in WRITERS.items()} | {
    "plain.mat": mat5(s={"X": X, "Y": Y, "note": "text"}),
    "packed.mat": mat5(compress=True, X=X, Y=Y),
    "old.mat": mat4(X=X, Y=Y * 1.0),
    "hdf5.mat": mat73(X=X, Y=Y),
}


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_raise_only_our_own_error(name):
    rng, refused = np.random.default_rng(0), 0
    for trial in range(40):
        content = bytearray(FILES[name])
        for at in rng.integers(len(content), size=trial % 4):
            content[at] = rng.integers(256)
        try:
            data = read(
                bytes(content if trial % 4 else content[: rng.integers(len(content))]), name
            )
            assert np.isfinite(data.X).all()
        except lalo.LaloError:
            refused += 1
    assert refused >= 5
