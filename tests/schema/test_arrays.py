"""MATLAB and npz files, whose variables are recognised by shape and content."""

from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import lalo
from tests.formats.writers import mat5, mat73, npz
from tests.helpers import ANIMALS, blob_arrays, read, sets

X, Y, TRUTH = blob_arrays(40, features=6)
HOT = np.eye(4)[TRUTH]
FOLDS = np.eye(4)[np.arange(40) % 4]
LAYOUTS = {
    "rows first": {"a": X, "b": Y, "c": HOT},
    "classes first": {"a": X.T, "b": Y.T, "c": HOT.T},
    "sparse": {
        "a": sparse.csc_array(X),
        "b": sparse.csc_array(Y.T * 1.0),
        "c": sparse.csc_array(HOT.T),
    },
    "plus and minus one": {"a": X, "b": 2 * Y - 1, "c": 2 * HOT - 1},
    "truth from 1": {"a": X, "b": Y, "c": TRUTH + 1},
    "truth from 0": {"a": X, "b": Y, "c": TRUTH},
    "struct": {"s": {"a": X, "inner": {"b": Y, "c": HOT}, "k": 10}},
    "images first": {"a": X.reshape(40, 2, 3), "b": Y, "c": HOT},
    "images last": {"a": X.T.reshape(2, 3, 40), "b": Y.T, "c": HOT.T},
    "shares": {"a": X, "partial_target": Y.T / Y.sum(axis=1), "c": HOT.T},
    "padded numbers": {"a": X, "candidates": -np.sort(-1 * Y * np.arange(1, 5))[:, :2], "c": HOT},
    "misleading names": {"labels": X, "target": Y, "data": HOT},
    "extras": {
        "a": X,
        "b": Y,
        "c": HOT,
        "p": FOLDS,
        "q": 1 - FOLDS,
        "acc": np.arange(10.0),
        "nothing": np.zeros((40, 0)),
        "w": np.ones((6, 3)) / 3,
    },
}


@pytest.mark.parametrize("write", [mat5, mat73])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(write, layout):
    data = read(write(**LAYOUTS[layout]), "a.mat")
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.candidates, Y)
    np.testing.assert_array_equal(data.truth, TRUTH)
    assert list(data.classes) == ["1", "2", "3", "4"]


def test_candidates_as_a_cell_array_of_class_numbers():
    cells = np.empty(40, dtype=object)
    cells[:] = [np.flatnonzero(row) + 1.0 for row in Y]
    np.testing.assert_array_equal(read(mat5(X=X, sets=cells), "a.mat").candidates, Y)


def test_candidates_as_cells_of_names():
    cells = np.empty(40, dtype=object)
    cells[:] = [np.array(ANIMALS, dtype=object)[row] for row in Y]
    data = read(mat5(X=X, sets=cells), "a.mat")
    assert list(data.classes) == ANIMALS
    np.testing.assert_array_equal(data.candidates, Y)


@pytest.mark.parametrize(
    "variables",
    [
        {"a": X[:-1], "b": Y.T, "c": HOT.T},
        {"data": X, "partial_target": Y[:-1].T, "target": HOT.T},
    ],
)
def test_the_truth_never_stands_in_for_a_matrix_that_is_a_row_short(variables):
    with pytest.raises(lalo.LaloError, match="No matrix of features has as many rows.*39"):
        read(mat5(**variables), "a.mat")


SHAPES = st.lists(st.sampled_from([0, 1, 2, 3, 6, 6]), min_size=1, max_size=3).map(tuple)
VALUES = st.sampled_from([0, 0, 1, 1, 2, -1, 0.5, np.nan, np.inf])
NAMES = st.sampled_from(["X", "candidates", "target", "y", "ids", "train_idx"])


@settings(max_examples=150)
@given(st.dictionaries(NAMES, arrays(float, SHAPES, elements=VALUES), min_size=1))
def test_any_arrays_are_read_soundly_or_refused(variables):
    with suppress(lalo.LaloError):
        data = read(npz(**variables), "a.npz")
        assert np.isfinite(data.X).all() and data.candidates.any(axis=1).all()
        assert len(data.X) == len(data.candidates) == len(data.ids)


def test_npz_names_its_classes_and_rows():
    data = read(npz(X=X, Y=Y, classes=np.array(list("wxyz")), ids=np.arange(100, 140)), "a.npz")
    assert sets(data)[0] == set(np.array(list("wxyz"))[Y[0]])
    assert data.ids[0] == "100"


def test_a_real_tie_is_a_question_with_an_answer():
    other = blob_arrays(40, seed=1)[1]
    content = mat5(a=X, b=Y, c=other)
    with pytest.raises(lalo.LaloError, match="“b”, “c” fit equally well.*--candidates"):
        read(content, "a.mat")
    np.testing.assert_array_equal(read(content, "a.mat", candidates="c").candidates, other)


def test_a_split_file_keeps_its_test_part_apart():
    data = read(mat5(a=X[:25], b=Y[:25], c=X[25:], d=HOT[25:]), "a.mat")
    assert len(data) == 25 and data.truth is None
    np.testing.assert_array_equal(data.holdout[1], TRUTH[25:])


def test_data_in_other_files_is_not_followed(tmp_path):
    (tmp_path / "other.bin").write_bytes(X.T.tobytes())
    (path := tmp_path / "a.mat").write_bytes(mat73(Y=Y))
    with h5py.File(path, "a") as file:
        file.create_dataset(
            "X", X.T.shape, "f8", external=[(str(tmp_path / "other.bin"), 0, X.nbytes)]
        )
    with pytest.raises(lalo.LaloError, match="other files"):
        lalo.load(path)


@pytest.mark.parametrize(
    "file, shape, classes, has_truth, splits",
    [
        ("benchmarks/msrc-v2.mat", (1758, 48), 23, True, 0),
        ("benchmarks/fg-net.mat", (1002, 262), 78, True, 0),
        ("mat-layouts/presplit.mat", (561, 108), 16, False, 0),
        ("mat-layouts/presplit-sparse.mat", (107, 9), 6, False, 0),
        ("mat-layouts/with-fold-masks.mat", (1758, 48), 23, True, 10),
        ("mat-layouts/other-key-names.mat", (1122, 108), 16, True, 5),
        ("mat-layouts/inside-a-struct.mat", (1122, 108), 16, True, 10),
        ("mat-layouts/multi-label-lookalike.mat", (645, 260), 19, False, 5),
        ("crowd/dog4.csv", (400, 47), 4, True, 0),
        ("crowd/labelme.csv", (1000, 200), 8, True, 0),
        ("crowd/music-features.csv", (700, 124), 10, False, 0),
        ("uci/glass.csv", (214, 9), 6, False, 0),
        ("uci/dermatology.csv", (358, 34), 6, False, 0),
        ("uci/letter.csv", (20000, 16), 26, False, 0),
        ("uci/usps.csv.gz", (9298, 256), 10, False, 0),
    ],
)
def test_real_files(real, file, shape, classes, has_truth, splits):
    data = lalo.load(real / file)
    assert (data.X.shape, len(data.classes), data.truth is not None, len(data.folds)) == (
        shape,
        classes,
        has_truth,
        splits,
    )
    assert ("multi-label" in file) == any("multi-label" in text for text in data.report.warnings)


@pytest.mark.parametrize(
    "file, message",
    [
        ("expected/lost-convergence.csv", "No candidates"),
        ("expected/lost-distributions.csv", "No candidates"),
    ],
)
def test_real_files_that_are_not_datasets_are_explained(real, file, message):
    with pytest.raises(lalo.LaloError, match=message):
        lalo.load(real / file)
