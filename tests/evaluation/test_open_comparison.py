"""Comparing with the user's own estimators."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import lalo
from lalo.baselines import PRODEN


def test_any_estimator_that_takes_a_matrix_of_candidates(blobs):
    methods = {
        "ours": "recommended",
        "pipeline": lalo.recommended().set_params(lalo__solver="projection"),
        "ridge": Ridge(),
        "forest": RandomForestClassifier(10, random_state=0),
    }
    table = lalo.compare(blobs, methods, repeats=2, test_size=0.25)
    assert list(table.columns[:4]) == ["method", "repeat", "train", "test"] and len(table) == 8
    scores = table.set_index("method")[["train", "test"]]
    np.testing.assert_array_equal(scores.loc["ours"], scores.loc["pipeline"])
    order = np.random.default_rng(1).permutation(240)
    ridge = Ridge().fit(blobs.X[order[:180]], blobs.candidates[order[:180]])
    right = ridge.predict(blobs.X[order[180:]]).argmax(axis=1) == blobs.truth[order[180:]]
    assert scores.loc["ridge", "test"].iloc[1] == right.mean()
    forest = methods["forest"].fit(blobs.X[order[:180]], blobs.candidates[order[:180]])
    shares = np.array(forest.predict_proba(blobs.X[order[180:]]))[:, :, 1]
    right = shares.argmax(axis=0) == blobs.truth[order[180:]]
    assert scores.loc["forest", "test"].iloc[1] == right.mean()


def test_a_checkpoint_never_stands_in_for_the_users_code(run):
    line = "compare data.csv --methods edited:make --repeats 1 --jobs 1 --checkpoint cells.jsonl"
    Path("edited.py").write_text("from lalo.baselines import PLKNN\nk = 3\nmake = lambda: PLKNN(k)")
    run(f"{line} -o first.csv")
    sys.modules["edited"].k = 29
    run(f"{line} -o second.csv")
    first, second = (pd.read_csv(f"{name}.csv")["Test accuracy"][0] for name in ("first", "second"))
    assert first != second


def test_a_file_and_a_list_of_names_will_do(run):
    assert list(lalo.compare("data.csv", ["plknn"], repeats=1)["method"]) == ["plknn"]


def test_a_failing_estimator_warns_and_bad_arguments_are_refused(blobs):
    with pytest.warns(lalo.LaloWarning, match="mine failed"):
        table = lalo.compare(blobs, {"mine": LogisticRegression(), "knn": "plknn"}, repeats=1)
    assert table["test"].isna().tolist() == [True, False]
    with pytest.raises(lalo.LaloError, match="no method “deep”"):
        lalo.compare(blobs, {"mine": "deep"})
    with pytest.raises(lalo.LaloError, match="test size"):
        lalo.compare(blobs, test_size=10)


def test_the_command_takes_a_class_from_the_working_folder(run):
    Path("my_method.py").write_text("from lalo.baselines import PLKNN as Mine")
    line = "compare data.csv --methods plknn,my_method:Mine --repeats 2 --test-size 0.2 --jobs 2"
    run(f"{line} -o out.csv")
    table = pd.read_csv("out.csv", index_col="Method")["Test accuracy"]
    assert table["my_method:Mine"] == table["PL-KNN"]
    assert "gives no estimator" in run("compare data.csv --methods my_method:Other", 2)[1]


def test_annotators_who_are_left_out_count_for_no_method(run):
    said = {"good": "ab" * 10, "bad1": "ba" * 10, "bad2": "ba" * 10, "truth": "ab" * 10}
    pd.DataFrame({name: list(own) for name, own in said.items()}).to_csv("v.csv", index=False)
    data = lalo.load("v.csv", annotators="good,bad1,bad2")
    assert (lalo.compare(data, {"vote": "majority"}, repeats=1)["train"] == 0).all()
    project = lalo.Project(data, lalo.Settings.of(left_out=["bad1", "bad2"]))
    assert (lalo.compare(project, repeats=1)["train"] == 1).all()
    project.save("p.lalo")
    assert b"Majority vote,1.000" in run("compare p.lalo --repeats 1 --jobs 1 --format csv")[0]


def test_proden_reaches_the_known_accuracy_on_lost(lost):
    labels = PRODEN().fit(lost.X, lost.candidates).transduction_
    assert lost.accuracy(labels) == pytest.approx(0.78, abs=0.04)
