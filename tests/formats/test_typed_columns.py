"""Parquet files and DataFrames."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lalo
from lalo.formats import limits
from tests.formats.writers import saved
from tests.helpers import read, sets

RNG = np.random.default_rng(0)
BASE = pd.DataFrame({"x": RNG.normal(size=30), "candidates": ["a|b", "b", "b|c"] * 10})
PICTURES = [b"\x89PNG\r\n\x1a\n" + bytes([row % 3]) for row in range(30)]


def parquet(table, **options):
    return saved(lambda file: pq.write_table(table, file, **options))


@pytest.fixture(params=["DataFrame", "Arrow DataFrame", "Parquet"])
def load(request):
    def arrow(frame):
        return pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)

    return {
        "DataFrame": lalo.load,
        "Arrow DataFrame": lambda frame: lalo.load(arrow(frame)),
        "Parquet": lambda frame: read(frame.to_parquet(), "a.parquet"),
    }[request.param]


@pytest.mark.parametrize("index", [range(30), range(100, 160, 2), RNG.permutation(30)])
@pytest.mark.parametrize("name", ["id", "clip"])
def test_a_named_index_gives_the_ids(load, index, name):
    data = load(BASE.set_axis(pd.Index(index, name=name)))
    assert list(data.ids) == [str(number) for number in index]


def test_durations_are_seconds(load):
    data = load(BASE.assign(length=pd.to_timedelta(np.arange(30) % 7, unit="min")))
    np.testing.assert_array_equal(data.X[:, 1], np.arange(30) % 7 * 60)


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(-128, 128, (30, 8), dtype="int8"),
        RNG.integers(0, 256, (30, 32), dtype="uint8"),
        RNG.integers(0, 9, (30, 2, 3)),
        RNG.normal(size=(30, 2, 2, 2)),
    ],
)
def test_regular_lists_of_numbers_are_vectors(load, values):
    cells = list(values) if values.ndim == 2 else values.tolist()
    data = load(BASE.assign(v=[*cells[:-1], None]))
    np.testing.assert_array_equal(data.X[:-1, 1:], values.reshape(30, -1)[:-1])


def test_short_lists_of_whole_numbers_are_candidates(load):
    data = load(BASE[["x"]].assign(sets=[[1, 2], [3, 2], [1, 3]] * 10))
    assert sets(data)[:2] == [{"1", "2"}, {"2", "3"}]


def test_fields_are_columns_and_binary_data_is_left_out(load):
    frame = BASE.assign(
        meta=[{"size": {"w": row % 4 + 0.5}, "bytes": data} for row, data in enumerate(PICTURES)],
        raw=PICTURES,
        frames=[[data] for data in PICTURES],
        boxes=[[[1.0, 2.0]] * (1 + row % 2) for row in range(30)],
    )
    data = load(frame)
    assert list(data.preparation.kinds) == ["x", "meta.size.w"]
    for name in ("meta.bytes", "raw", "frames", "boxes"):
        assert any(f"Left out “{name}”" in warning for warning in data.report.warnings)


def test_text_stored_as_bytes_is_text(load):
    assert sets(load(BASE.assign(candidates=BASE["candidates"].str.encode("utf-8"))))[1] == {"b"}


CLASS = {"_type": "ClassLabel", "names": ["cat", "dog", "owl"]}


@pytest.mark.parametrize(
    "feature",
    [[CLASS], {"_type": "Sequence", "feature": CLASS}, {"_type": "List", "feature": CLASS}],
)
def test_hugging_face_class_names(feature):
    columns = {
        "x": BASE["x"],
        "candidates": [[0, 1], [2], [1, 2]] * 10,
        "meta": [{"truth": number} for number in (0, 2, -1)] * 10,
    }
    features = {"x": {"_type": "Value"}, "candidates": feature, "meta": {"truth": CLASS}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    data = read(parquet(pa.table(columns, metadata=about)), "a.parquet")
    assert sets(data)[:2] == [{"cat", "dog"}, {"owl"}]
    assert list(data.truth[:3]) == [0, 2, -1]


@pytest.mark.parametrize("cell", ["a" * 1000, ["a" * 1000], {"inner": "a" * 1000}])
def test_repeated_text_is_measured_before_it_is_kept(monkeypatch, cell):
    content = parquet(pa.Table.from_pandas(BASE.assign(t=[cell] * 30)))
    monkeypatch.setitem(limits.LIMITS, "bytes", 20_000)
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(lalo.LaloError, match="limit of 20,000 bytes"):
        read(content, "a.parquet")
