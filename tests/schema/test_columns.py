"""Candidates, roles, features and votes."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lalo
from lalo.data.generate import Noise, false_candidates
from lalo.methods.classical import majority_accuracy
from tests.formats.writers import mat5
from tests.helpers import ANIMALS, assert_same, blob_arrays, blob_frame, read, sets

FRAME = blob_frame(40)
LISTS = FRAME["candidates"].str.split("|")
BASE = FRAME.drop(columns="candidates")
CLEAN = lalo.load(FRAME)


def via_csv(frame, **options):
    return read(frame.to_csv(index=False), **options)


def roles(data):
    return {column.name: column.role for column in data.report.columns}


@pytest.mark.parametrize(
    "write",
    [
        ";".join,
        ", ".join,
        "#".join,
        json.dumps,
        repr,
        lambda s: repr(set(s)),
        lambda s: repr(tuple(s)),
        lambda s: str(np.array(s)),
        lambda s: f"[{', '.join(s)}]",
        lambda s: repr(frozenset(s)),
        lambda s: f"c({json.dumps(s)[1:-1]})",
        lambda s: json.dumps(dict.fromkeys(s, 1)),
        "、".join,
        lambda s: " | ".join(s[::-1] * 2) + "|",
    ],
)
@pytest.mark.parametrize("name", ["candidates", "whatever"])
def test_one_cell(write, name):
    assert_same(via_csv(BASE.assign(**{name: LISTS.map(write)})), CLEAN)


@pytest.mark.parametrize(
    "prefix, yes, no", [("", 1, 0), ("cand_", True, False), ("is_", "x", ""), ("label:", 1, -1)]
)
def test_a_column_per_class(prefix, yes, no):
    marks = {prefix + name: [yes if name in row else no for row in LISTS] for name in ANIMALS}
    assert_same(via_csv(BASE.assign(**marks)), CLEAN)


def test_guess_columns():
    assert_same(via_csv(BASE.assign(guess_1=LISTS.str[0], guess_2=LISTS.str[1], guess_3="")), CLEAN)


def test_binary_features_beside_a_label_are_not_candidates():
    frame = BASE.rename(columns={"truth": "label"}).assign(is_big=[0, 1] * 20, is_small=[1, 0] * 20)
    assert via_csv(frame).X.shape == (40, 5)


def test_an_empty_cell_allows_any_class_and_is_counted():
    data = read("x,candidates\n1,a|b\n2,\n3,c\n4,[]")
    assert sets(data) == [{"a", "b"}, {"a", "b", "c"}, {"c"}, {"a", "b", "c"}]
    assert "2 rows (first on line 3)" in data.report.warnings[0]


def test_a_stray_separator_is_split_only_between_known_classes():
    assert sets(read("x,candidates\n1,a|b\n2,a;b\n3,b|c;d")) == [
        {"a", "b"},
        {"a", "b"},
        {"b", "c;d"},
    ]


def test_truth_may_be_partial_outside_the_set_or_written_as_a_float():
    data = read("x,candidates,truth\n1,1|2,1.0\n2,1|2,\n3,2,9\n4,2,NA")
    assert data.truth.tolist() == [0, -1, 2, -1]
    assert data.accuracy(np.array([0, 0, 1, 1])) == 0.5


def test_ids_row_numbers_and_give_aways_stay_out_visibly():
    frame = FRAME.assign(
        n=range(1, 41),
        user_id=[7, 8] * 20,
        photo=[f"p{n}.jpg" for n in range(40)],
        species=FRAME["truth"],
        code=CLEAN.truth * 10 + 5,
    )
    data = via_csv(frame)
    np.testing.assert_array_equal(data.X, CLEAN.X)
    assert all(c.reason for c in data.report.columns if c.role == "ignored")
    assert via_csv(frame, roles={"n": "feature"}).X.shape == (40, 4)


def test_an_unnamed_truth_column_stays_out_when_classes_are_numbers():
    frame = (
        blob_frame(40, names=list("1234"))
        .rename(columns={"truth": "v"})
        .assign(grade=np.arange(40) // 10 + 1)
    )
    assert [roles(via_csv(frame))[name] for name in ("v", "grade")] == ["ignored", "feature"]
    assert via_csv(frame, truth="V").truth is not None


def test_kinds_of_feature():
    data = read(
        "n,ok,colour,when,candidates\n"
        "1,yes,red,2024-01-01,a|b\ninf,no,Blue,2024-01-03,a\n,yes,Red,2024-01-02,b\n5,no,blue,,a"
    )
    np.testing.assert_array_equal(
        data.X[:, :4], [[1, 1, 0, 1], [3, 0, 1, 0], [3, 1, 0, 1], [5, 0, 1, 0]]
    )
    np.testing.assert_allclose(data.X[:, 4] / data.X[1, 4], [-1, 1, 0, 0])
    new = pd.DataFrame({"when": ["2024-01-03"], "colour": ["green"], "ok": [True], "n": [np.nan]})
    np.testing.assert_allclose(data.preparation.transform(new), [[3, 1, 0, 0, data.X[1, 4]]])


def test_stray_words_in_numbers_are_reported():
    frame = FRAME.astype({"x1": object})
    frame.loc[5, "x1"] = "about 3"
    data = via_csv(frame)
    assert data.X.shape == (40, 3) and data.X[5, 1] == FRAME["x1"].drop(5).median()
    assert "line 7: “about 3”" in data.report.warnings[0]


def test_a_number_in_another_unit_or_in_none_is_reported():
    data = read("mass,candidates\n1 kg,a|b\n2kg,a\n3 kg,b\n500 g,a\n4,b\n5 kg,b")
    assert data.X[:, 0].tolist() == [1, 2, 3, 3, 4, 5]
    bare, other = data.report.warnings
    assert "without the unit (first on line 6)" in bare and "line 5: “500 g”" in other
    with pytest.raises(lalo.LaloError, match="700 g"):
        data.preparation.transform(pd.DataFrame({"mass": ["700 g"]}))


def test_ordinals_and_lettered_codes_are_not_numbers_with_a_unit():
    frame = blob_frame(30).drop(columns="id")
    frame["floor"], frame["tag"] = ["4th", "5th"] * 15, [f"{1000 + n}A" for n in range(30)]
    data = lalo.load(frame)
    assert data.preparation.kinds["floor"] == "category" and data.id_name == "tag"


def test_a_remark_in_one_row_stays_out_visibly():
    frame = blob_frame(40)
    data = lalo.load(frame.assign(remark=["see photo"] + [""] * 39))
    assert data.report.named("ignored") == ["remark"]
    np.testing.assert_array_equal(data.X, lalo.load(frame).X)


def test_case_and_a_full_stop_make_no_new_category():
    X = read("place,candidates\nhedge,a|b\nHedge.,a\npond,b\npond,b").X
    assert X.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]


def test_free_text_alone_is_enough():
    rng = np.random.default_rng(0)
    words = {
        name: [f"{name[::-1]}{n}" for n in range(6)] + ["the", "a", "some,"] for name in ANIMALS
    }
    frame = blob_frame(120)[["id", "candidates", "truth"]]
    data = via_csv(
        frame.assign(caption=[" ".join(rng.choice(words[name], 8)) for name in frame["truth"]])
    )
    assert data.preparation.kinds == {"caption": "text"}
    assert data.accuracy(lalo.Project(data).fit().result.labels) > 0.95


def test_wide_sparse_features_are_reduced():
    _, Y, truth = blob_arrays(150)
    X = sparse.csr_array(
        (np.ones(300), (np.tile(np.arange(150), 2), np.r_[truth, 100 + 30 * np.arange(150)])),
        (150, 9000),
    )
    data = read(mat5(data=X, partial=Y), "a.mat")
    assert data.X.shape[1] <= 256
    assert (lalo.LALO().fit(data.X, data.candidates).transduction_ == truth).mean() > 0.95


def test_a_split_learns_its_preparation_from_the_training_rows():
    data = read("n,candidates\n1,a|b\n3,a\n100,b\n,b\n200,a")
    assert data.split(np.array([0, 1]), np.array([3]))[1].X.tolist() == [[2]]


def test_long_and_wide_votes_agree():
    features = pd.DataFrame({"id": list("abc"), "x": [0.5, 1.5, 2.5]})
    wide = lalo.load(
        features.assign(ann=["cat", "cat", "?"], bo=["cat", "dog|eel", "?"]),
        annotators="ann,bo",
        no_answer="?",
    )
    long = lalo.load(
        features,
        votes=pd.DataFrame(
            {
                "who": ["ann", "ann", "bo", "bo"],
                "item": list("abab"),
                "said": ["cat", "cat", "cat", "dog|eel"],
            }
        ),
    )
    for data in (wide, long):
        assert data.votes.counts((3, 3)).tolist() == [[2, 0, 0], [1, 0.5, 0.5], [0, 0, 0]]
        assert data.votes.names == ("ann", "bo") and data.candidates[2].all()


def test_votes_for_unknown_ids():
    with pytest.raises(lalo.LaloError, match="unknown id, first on row 2: “zz”"):
        lalo.load(BASE, votes=pd.DataFrame({"id": ["r1", "zz"], "label": ["cat", "dog"]}))


def test_the_music_votes_never_use_their_truth_column(real):
    data = lalo.load(real / "crowd/music-features.csv", votes=real / "crowd/music-votes.csv")
    assert len(data.votes.rows) == 2945
    assert majority_accuracy(data) == pytest.approx(0.709, abs=0.005)


def test_generated_candidates_follow_the_protocol():
    truth = np.arange(6000) % 6
    mask = false_candidates(truth, 6, Noise(p=0.3, r=2))
    assert mask[np.arange(6000), truth].all()
    assert np.bincount(mask.sum(axis=1)).tolist() == [0, 4200, 0, 1800]
    paired = false_candidates(truth, 6, Noise(eps=0.7))
    for c in range(6):
        assert np.sort(paired[truth == c].mean(axis=0))[-2] == pytest.approx(0.7, abs=0.05)
