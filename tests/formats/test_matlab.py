import struct

import numpy as np
import pytest
from scipy import sparse

import lalo
from lalo.formats import arrays, limits
from tests.formats.writers import mat4, mat5, mat73
from tests.helpers import blob_arrays, read

X, Y, _ = blob_arrays(40, features=6)
EXTRAS = {
    "empty struct": {},
    "nested empty struct": {"inner": {}},
    "complex sparse": sparse.csc_array(np.eye(3) * (1 + 2j)),
    "emoji": "a 🐈",
}


@pytest.mark.parametrize("write", [mat5, mat73])
@pytest.mark.parametrize("extra", EXTRAS)
def test_an_unusual_variable_does_not_spoil_the_file(write, extra):
    data = read(write(X=X, Y=Y, extra=EXTRAS[extra]), "a.mat")
    np.testing.assert_array_equal(data.X, X)


def text_variable(kind, codec, lines):
    """As MATLAB and Octave write it, with a shape that counts code units."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    unit = "u1" if codec == "utf-8" else "<u2"
    units = np.array([np.frombuffer(line.encode(codec), unit) for line in lines])
    flags, shape = struct.pack("<II", 4, 0), struct.pack("<ii", *units.shape)
    parts = (6, flags), (5, shape), (1, b"names"), (kind, units.tobytes("F"))
    return element(14, b"".join(element(*part) for part in parts))


@pytest.mark.parametrize("kind", [4, 17])
def test_text_in_utf16(kind):
    content = mat5(X=X) + text_variable(kind, "utf-16-le", ["é猫", "ab"])
    assert arrays.read_matlab(content)["names"].tolist() == ["é猫", "ab"]


@pytest.mark.parametrize("kind, codec", [(4, "utf-16-le"), (17, "utf-16-le"), (16, "utf-8")])
def test_text_that_scipy_cannot_read_is_refused_with_the_remedy(kind, codec):
    with pytest.raises(lalo.LaloError, match="emoji, save it with -v7.3"):
        read(mat5(X=X, Y=Y) + text_variable(kind, codec, ["é猫🐈"]), "a.mat")


def test_cell_arrays_read_alike_in_both_containers():
    cells = np.empty((3, 1), dtype=object)
    cells[:, 0] = [np.array([[1, 2]]), np.array([[3]]), np.array([[2, 3]])]
    for write in (mat5, mat73):
        found = arrays.read_matlab(write(s={"sets": cells}))["s.sets"]
        assert [cell.tolist() for cell in found] == [[[1, 2]], [[3]], [[2, 3]]]


def test_a_file_that_crashes_scipy_is_refused():
    content = mat5(X=X)
    values = struct.pack("<II", 9, X.nbytes)
    with pytest.raises(lalo.LaloError, match="MATLAB file could not be read"):
        read(content.replace(values, struct.pack("<II", 60_000, X.nbytes)), "a.mat")


def test_compressed_variables_are_measured_before_they_are_read(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", 20_000)
    monkeypatch.delattr(arrays, "WORKER")
    with pytest.raises(lalo.LaloError, match="limit of 20,000 bytes"):
        read(mat5(True, X=np.zeros((40, 40)), Y=np.zeros((40, 40))), "a.mat")


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_version_4(store):
    data = read(mat4(X=store(X), Y=store(Y * 1.0), note="text"), "a.mat")
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.candidates, Y)


def wide(width):
    places = np.arange(40), np.arange(40) * 2000
    return mat5(True, data=sparse.csc_array((X[:, 0], places), (40, width)), partial_target=Y)


def test_a_sparse_matrix_may_be_wide():
    assert len(read(wide(100_000), "a.mat")) == 40


@pytest.mark.parametrize("width", [2_000_001, 6_000_000])
def test_a_sparse_matrix_past_the_limit_is_refused(width):
    with pytest.raises(lalo.LaloError, match="2,000,000 sparse columns"):
        read(wide(width), "a.mat")


def test_sparse_columns_that_run_backwards_do_not_crash_the_process():
    content = mat5(X=sparse.csc_array(np.eye(3)))
    starts, broken = struct.pack("<4i", 0, 1, 2, 3), struct.pack("<4i", 0, 2**30, 2, 0)
    with pytest.raises(lalo.LaloError, match="could not be read.*sparse matrix"):
        read(content.replace(starts, broken), "a.mat")
