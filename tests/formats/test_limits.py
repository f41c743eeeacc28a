"""Text past a limit is refused before it is unpacked, and text at the limit is read."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lalo
from lalo.formats import limits
from lalo.formats.source import Source
from tests.formats.writers import to_arff
from tests.helpers import blob_frame, read

FRAME = blob_frame(24)
FILES = {
    "a.csv": FRAME.to_csv(index=False).encode(),
    "utf-16.csv": FRAME.to_csv(index=False, lineterminator="\r\n").encode("utf-16"),
    "quoted.csv": FRAME.replace(r"\|", "\n", regex=True).to_csv(index=False).encode(),
    "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "a.arff": to_arff(FRAME),
    **{f"{o}.json": FRAME.to_json(orient=o).encode() for o in ("records", "columns", "split")},
}
CELLS = st.lists(st.text('ab ,"\\\n[]{}é', min_size=1), min_size=4, max_size=9)


def assert_refused_early(monkeypatch, name, what, limit):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    monkeypatch.delattr(Source, "unpacked")
    with pytest.raises(lalo.LaloError, match=f"limit of {limit} {what}"):
        read(gzip.compress(FILES[name]), name + ".gz")


@pytest.mark.parametrize("name", FILES)
def test_one_row_too_many(monkeypatch, name):
    monkeypatch.setitem(limits.LIMITS, "rows", 24)
    assert len(read(FILES[name], name)) == 24
    assert_refused_early(monkeypatch, name, "rows", 23)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.arff"])
@pytest.mark.parametrize(
    "what, limit", [("columns", 5), ("bytes", 700), ("values", 143), ("characters in one line", 15)]
)
def test_the_other_limits(monkeypatch, name, what, limit):
    assert_refused_early(monkeypatch, name, what, limit)


def test_too_many_classes(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "classes", 3)
    with pytest.raises(lalo.LaloError, match="limit of 3 classes"):
        read(FILES["a.csv"])


@settings(max_examples=60)
@given(cells=CELLS, size=st.integers(1, 7), as_json=st.booleans())
def test_rows_are_counted_exactly_wherever_the_chunks_end(cells, size, as_json):
    rows = [[cell, "x"] for cell in cells]
    csv.writer(table := io.StringIO()).writerows(rows)
    data = (json.dumps(rows) if as_json else table.getvalue()).encode()
    chunks = [data[at : at + size] for at in range(0, len(data), size)]

    def check():
        return limits.check_json(chunks) if as_json else limits.check_lines(chunks, quoted=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(limits.LIMITS, "rows", len(rows))
        check()
        patch.setitem(limits.LIMITS, "rows", len(rows) - 1)
        with pytest.raises(lalo.LaloError, match="rows"):
            check()
