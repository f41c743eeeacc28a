"""The fit from votes, and weighing the features. The targets are measured in benchmarks/."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.methods.classical import majority_accuracy
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem
from lalo.votes import Votes
from tests.helpers import blob_arrays, blob_frame, csv_rows

OUTSIDE = lalo.Settings.of(allow_outside=True)


def crowd(cares, spread=1.0, n=400, noise=False):
    """One column of answers for each annotator, who guesses when not careful."""
    X, _, truth = blob_arrays(n, spread=spread)
    rng = np.random.default_rng(1)
    answers = {
        f"annotator_{at}": np.where(rng.random(n) < care, truth, rng.integers(4, size=n))
        for at, care in enumerate(cares)
    }
    frame = pd.DataFrame(rng.normal(size=X.shape) if noise else X).assign(truth=truth, **answers)
    return lalo.load(frame, annotators="annotator_*")


def bare(data):
    return replace(data, X=data.X[:, :0])


def fitted(data, settings=None):
    return fit(Problem.of(data), settings or lalo.Settings.of())


@pytest.mark.parametrize("preset", ["paper", "recommended"])
def test_without_features_a_careful_annotator_counts_more(preset):
    data = bare(crowd([0.9, 0.3, 0.3, 0.3, 0.8]))
    result = fitted(data, lalo.Settings.of(preset))
    assert data.accuracy(result.labels) > majority_accuracy(data) + 0.05
    assert result.converged and result.neighbours is None


def test_useless_features_are_left_out_and_named():
    data = crowd([0.6, 0.6, 0.6], noise=True)
    result = fitted(data)
    np.testing.assert_array_equal(result.labels, fitted(bare(data)).labels)
    assert "could not be shown to help" in result.remarks()[0]


def test_useless_features_are_named_for_plain_sets_too():
    blobs = lalo.load(blob_frame(400, spread=2.2))
    noise = replace(blobs, X=np.random.default_rng(0).normal(size=(len(blobs), 8)))
    result = fitted(noise, lalo.Settings.of(solver="projection"))
    assert "could not be shown to help" in result.remarks()[0]
    assert result.confidence[noise.candidates.sum(axis=1) == 2].max() < 0.7
    assert "help" in fitted(blobs, lalo.Settings.of(solver="projection")).findings()[-1]


def test_a_few_wide_sets_cannot_condemn_the_features():
    data = lalo.load(blob_frame(110, names=list("abcdef"), r=4, spread=2))
    assert fitted(data, lalo.Settings.of(solver="projection")).feature_weight != 0


@pytest.mark.parametrize("rows, spread, seed", [(40, 1, 2), (70, 2, 0)])
def test_too_few_rows_to_tell_are_not_blamed_on_the_features(rows, spread, seed):
    data = lalo.load(blob_frame(rows, names=list("abcdef"), r=4, spread=spread, seed=seed))
    result = fitted(data, lalo.Settings.of(solver="projection"))
    assert data.accuracy(result.labels) > 2 * data.random_pick_accuracy()
    (remark,) = result.remarks()
    assert "too few" in remark and "nothing" not in remark and "guess" not in remark


def test_good_features_mend_lone_answers_unless_forbidden():
    data = crowd([0.8])
    inside, outside = fitted(data, lalo.Settings.of(allow_outside=False)), fitted(data)
    assert not inside.outside(data.candidates).any() and inside.truth_often_outside
    assert data.accuracy(outside.labels) > majority_accuracy(data) + 0.08


@pytest.mark.parametrize("spread", [3, 6, 12])
def test_weak_features_do_not_overrule_a_flawless_annotator(spread):
    data = crowd([1.0], spread)
    assert data.accuracy(fitted(data, OUTSIDE).labels) >= 0.98


def test_a_truth_that_is_often_missing_from_plain_sets_is_noticed():
    frame, settings = blob_frame(300, spread=0.7), lalo.Settings.of(solver="projection")
    assert not fitted(lalo.load(frame), settings).truth_often_outside
    frame.loc[::7, "candidates"] = np.where(
        frame["truth"][::7].isin(["cat", "dog"]), "eel|fox", "cat|dog"
    )
    assert fitted(lalo.load(frame), settings).truth_often_outside


def test_several_lines_by_one_annotator_are_one_answer():
    lines = [
        ("a", "w1", "x"),
        ("a", "w1", "x"),
        ("a", "w1", "x"),
        ("a", "w2", "y"),
        ("a", "w3", "y"),
    ]
    lines += [(item, who, item) for item in "xy" for who in ("w1", "w2", "w3")]
    data = lalo.load(pd.DataFrame(lines, columns=["item", "worker", "label"]))
    assert list(lalo.Project(data).labels()["label"]) == ["y", "x", "y"]


@pytest.mark.parametrize("features", [True, False])
def test_review_audit_and_saving_work(features, tmp_path):
    data = crowd([0.7, 0.6, 0.5], spread=3, n=120)
    project = lalo.Project(data if features else bare(data))
    first = project.queue()["id"][0]
    project.decide(first, "a new class")
    project.start_audit(seed=0)
    project.answer_audit("0")
    project.save(tmp_path / "p.lalo")
    opened = lalo.Project.open(tmp_path / "p.lalo")
    pd.testing.assert_frame_equal(opened.labels(details=True), project.labels(details=True))
    assert opened.is_current and not opened.audit_is_stale
    steps, row = opened.result.trace.steps, list(data.ids).index(first)
    assert not steps[0].decided and steps[-1].decided
    assert opened.result.shares(row) == {4: 1.0}


def test_one_file_of_answers_on_the_command_line(run):
    lines = [
        (f"i{n}", who, "ab"[(n + (who == "w3" and n % 3 == 0)) % 2])
        for n in range(12)
        for who in ("w1", "w2", "w3")
    ]
    pd.DataFrame(lines, columns=["item", "worker", "label"]).to_csv("answers.csv", index=False)
    out, err = run("run answers.csv --k 3 --project p.lalo")
    assert [row["label"] for row in csv_rows(out)] == list("ab" * 6)
    assert "no use for --k" in err and "Accuracy" not in err
    predicted = csv_rows(run("predict p.lalo answers.csv")[0])
    assert [row["label"] for row in predicted] == list("ab" * 6)
    assert "new rows need votes" in run("predict p.lalo data.csv --role candidates=ignored", 2)[1]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 5),
            st.integers(0, 2),
            st.integers(-1, 2),
            st.sampled_from([0.5, 1.0, 900.0]),
        ),
        min_size=1,
    ),
    st.booleans(),
    st.sampled_from([0, 2]),
)
def test_any_votes_give_distributions_on_the_candidates(entries, outside, n_features):
    rows, classes, who, weights = map(np.array, zip(*entries, strict=True))
    votes = Votes(rows, classes, weights, who)
    candidates = votes.counts((6, 3)) > 0
    candidates[~candidates.any(axis=1)] = candidates.any(axis=0)
    X = np.random.default_rng(0).normal(size=(6, n_features))
    result = fit(
        Problem(X, candidates, np.arange(3), votes), lalo.Settings.of(allow_outside=outside)
    )
    P = result.P.toarray()
    np.testing.assert_allclose(P.sum(axis=1), 1)
    assert P.min() >= 0 and (outside or not P[~candidates].any())
    assert np.isfinite([step.objective for step in result.trace.steps]).all()
