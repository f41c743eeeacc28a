"""The recommended mode knows when it is wrong, and ordinary data does not make it collapse."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.methods.learners.forest import Forest
from tests.helpers import blob_frame

QUICK = lalo.Settings.of(solver="projection")


def fitted(frame, settings=QUICK, **options):
    return lalo.Project(lalo.load(frame, **options), settings).fit()


def accuracy(project):
    return project.data.accuracy(project.result.labels)


def votes(accuracies, n=500, shares=(0.5, 0.5), seed=0):
    """A column for each annotator, who otherwise picks another class."""
    rng = np.random.default_rng(seed)
    truth, names = rng.choice(len(shares), n, p=shares), np.array(list("abcd"))
    columns = {"truth": names[truth]}
    for number, own in enumerate(accuracies):
        wrong = (truth + rng.integers(1, len(shares), n)) % len(shares)
        columns[f"annotator_{number}"] = names[np.where(rng.random(n) < own, truth, wrong)]
    return pd.DataFrame(columns)


@pytest.mark.parametrize("spread", [2, 4, 1000])
def test_the_expected_accuracy_is_near_the_real_one(spread):
    project = fitted(blob_frame(500, spread=spread, r=2))
    assert project.expected_accuracy() == pytest.approx(accuracy(project), abs=0.08)
    last = project.result.trace.frames[-1].P
    np.testing.assert_allclose(last.toarray(), project.result.P.toarray(), atol=1e-6)


def test_weak_features_among_junk_do_not_empty_a_class():
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(5), 120)
    X = rng.normal(size=(600, 48))
    X[:, :8] += 0.6 * rng.normal(size=(5, 8))[truth]
    false = truth[:, None] + rng.permuted(np.tile([1, 2, 3, 4], (600, 1)), axis=1)[:, :2]
    sets = [[f"c{c}" for c in own] for own in np.column_stack([truth, false % 5])]
    project = fitted(pd.DataFrame(X).add_prefix("x").assign(candidates=sets))
    assert np.bincount(project.result.labels, minlength=5).min() > 50


def test_new_rows_get_probabilities_also_after_saving(tmp_path):
    frame = blob_frame(900, spread=4)
    project, new = fitted(frame[:400]), frame[400:].drop(columns=["candidates", "truth"])
    table = project.predict(new)
    right = table["label"].to_numpy() == frame["truth"][400:]
    assert table["confidence"].mean() == pytest.approx(right.mean(), abs=0.08)
    project.save(tmp_path / "p.lalo")
    pd.testing.assert_frame_equal(lalo.Project.open(tmp_path / "p.lalo").predict(new), table)


def test_a_stored_forest_predicts_as_the_grown_one_and_cannot_loop():
    rng = np.random.default_rng(0)
    X, P, rows = rng.normal(size=(90, 4)), rng.dirichlet(np.ones(3), 60), np.arange(60)
    forest = Forest(X, rows, rows, P, seed=0, trees=20)
    stored = forest.fit(P)
    np.testing.assert_allclose(stored.predict(X[60:]), forest.held_out(P)[60:], atol=2e-3)
    with pytest.raises(ValueError, match="never end"):
        replace(stored, left=np.r_[0, stored.left[1:]])


def test_twins_do_not_vouch_for_each_other():
    frame = blob_frame(200, spread=3, r=2).drop(columns="id")
    once, twice = fitted(frame), fitted(pd.concat([frame, frame], ignore_index=True))
    assert twice.expected_accuracy() == pytest.approx(once.expected_accuracy(), abs=0.03)
    assert accuracy(twice) == pytest.approx(accuracy(once), abs=0.03)


def test_unlabelled_rows_do_not_outvote_the_labelled():
    frame = blob_frame(500, spread=2)
    frame["candidates"] = frame["truth"].where(frame.index < 40, "")
    project = fitted(frame)
    assert accuracy(project) > 0.8
    assert project.expected_accuracy() == pytest.approx(accuracy(project), abs=0.1)


def test_rules_that_are_mostly_silent_do_not_call_everything_by_the_rare_class():
    rng = np.random.default_rng(0)
    is_spam, fires = rng.random(800) < 0.12, rng.random(800) < 0.4
    frame = pd.DataFrame(rng.normal(size=(800, 3)) * 0.3 + is_spam[:, None]).add_prefix("x")
    frame["greeting"] = 3.0 * (fires & ~is_spam)
    frame["rule_greets"] = np.where(fires & ~is_spam, "ham", "")
    frame["rule_prize"] = np.where(is_spam & (rng.random(800) < 0.6), "spam", "")
    frame["truth"] = np.where(is_spam, "spam", "ham")
    assert accuracy(fitted(frame, annotators="rule_*")) > 0.93


def test_copies_count_as_one_and_are_named_but_experts_are_not():
    frame = votes([0.85, 0.8, 0.8, 0.55])
    copied = fitted(frame.assign(**{f"annotator_{c}": frame["annotator_3"] for c in "xyz"}))
    assert accuracy(copied) == pytest.approx(accuracy(fitted(frame)), abs=0.01)
    assert (copied.annotators()["answers"] == 500).all()
    (note,) = copied.result.notes
    assert "annotator_3" in note and "annotator_z" in note and "annotator_0" not in note
    assert not fitted(votes([0.99, 0.99, 0.7, 0.7, 0.7])).result.notes


def test_a_rare_class_is_called_about_as_often_as_it_occurs():
    frame = votes([0.8] * 5, 3000, (0.98, 0.02))
    called = (fitted(frame).labels()["label"] == "b").sum()
    assert 1 / 1.5 < called / (frame["truth"] == "b").sum() < 1.5


def test_checks_show_who_is_right_where_the_others_err_together():
    frame = votes([0.95, 0.6], shares=[0.25] * 4)
    rng = np.random.default_rng(1)
    for name in "xyz":
        frame[f"annotator_{name}"] = frame["annotator_1"].mask(
            rng.random(500) < 0.2, frame["truth"]
        )
    project = fitted(frame.drop(columns="truth"))

    def right():
        return (project.labels()["label"] == frame["truth"])[60:].mean()

    before = right()
    for row in range(60):
        project.decide(project.data.ids[row], frame["truth"][row])
    assert right() > max(before + 0.08, 0.9)
    table = project.annotators().set_index("annotator")
    assert table["accuracy"].idxmax() == "annotator_0"


def test_corrections_alone_do_not_turn_the_fit_against_itself():
    frame = votes([0.75] * 3)
    project = fitted(frame)
    before = project.labels()["label"]
    wrong = np.flatnonzero(before != frame["truth"])[:40]
    for row in wrong:
        project.decide(project.data.ids[row], frame["truth"][row])
    assert (project.labels()["label"] != before).sum() == len(wrong) == 40


def test_wrong_single_labels_are_found_by_default_and_marked():
    frame = blob_frame(300, spread=0.7)
    frame["candidates"] = frame["truth"].mask(frame.index % 10 == 0, frame["truth"].shift(-1))
    is_wrong = frame["candidates"] != frame["truth"]
    table = fitted(frame).labels()
    assert list(table)[-2] == "outside" and (table["outside"] == is_wrong).mean() > 0.98
    kept = fitted(frame, replace(QUICK, allow_outside=False)).labels()
    assert "outside" not in kept and (kept["label"] == frame["candidates"]).all()


def test_the_command_line_can_keep_labels_among_the_answers(run, tmp_path):
    votes([0.8] * 3, 50).to_csv(tmp_path / "votes.csv", index=False)
    out, err = run("run votes.csv")
    assert b"outside" in out and "Expected accuracy 0." in err
    assert b"outside" not in run("run votes.csv --no-allow-outside")[0]
