"""Answers with numbers: a detector's confidence, a person's, and a model's columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import lalo
from tests.helpers import blob_frame

N, QUICK = 200, lalo.Settings.of(solver="projection")
ROWS = blob_frame(N, spread=4)
NAMES = np.array(sorted(set(ROWS["truth"])))
TRUTH = NAMES.searchsorted(ROWS["truth"])


def logits(skill, seed=0):
    noise = np.random.default_rng(seed).normal(size=(N, len(NAMES)))
    return noise + skill * np.eye(len(NAMES))[TRUTH]


def beside(frame, scores):
    return frame.assign(**{f"p_{name}": own for name, own in zip(NAMES, scores.T, strict=True)})


def fitted(source, **options):
    return lalo.Project(lalo.load(source, **options), QUICK).fit()


def accuracy(project):
    return project.data.accuracy(project.latest_result().labels)


def detections():
    """The right class and a wrong one for each row, in either order."""
    rng, items = np.random.default_rng(0), ROWS[["id", "truth"]]
    right = items.assign(label=NAMES[TRUTH], confidence=rng.uniform(0.6, 1, N).round(2))
    wrong = items.assign(label=NAMES[TRUTH - 1], confidence=rng.uniform(0.1, 0.4, N).round(2))
    return pd.concat([right, wrong]).sample(frac=1, random_state=0).reset_index(drop=True)


def test_a_detectors_confidence_counts():
    project = fitted(detections())
    assert accuracy(project) == 1
    assert project.annotators()[["annotator", "answers", "model"]].values.tolist() == [
        ["confidence", N, True]
    ]
    assert accuracy(fitted(detections(), votes_score="none")) < 0.8


@pytest.mark.parametrize("scale", [lambda p: 100 * p, lambda p: np.log(p / (1.01 - p))])
def test_any_column_and_scale_can_be_named(scale):
    lines = detections()
    lines["sure"] = scale(lines.pop("confidence"))
    assert accuracy(fitted(lines, votes_score="sure")) == 1


def test_a_score_that_is_no_number_is_refused():
    lines = detections().astype(str)
    lines.loc[3, "confidence"] = "high"
    with pytest.raises(lalo.LaloError, match="should hold scores, but row 4"):
        lalo.load(lines, votes_score="confidence")


def test_scores_pass_through_a_taxonomy(tmp_path):
    (tmp_path / "tree.csv").write_text("downy,woodpecker\nhairy,woodpecker\npalm,warbler")
    lines = pd.DataFrame({"id": "a", "label": ["woodpecker", "palm"], "confidence": [0.8, 0.1]})
    data = lalo.load(lines, taxonomy=tmp_path / "tree.csv", votes_id="id")
    assert data.votes.weights.tolist() == [0.4, 0.4, 0.1] and data.votes.models


def test_peoples_confidence_counts_as_far_as_it_tells():
    rng, items = np.random.default_rng(0), pd.concat([ROWS[["id", "truth"]]] * 3, ignore_index=True)
    knows = rng.random(3 * N) < 0.5
    said = items["truth"].where(knows, rng.choice(NAMES, 3 * N))
    lines = items.assign(worker=np.repeat(["ann", "bo", "cy"], N), label=said)
    plain = accuracy(fitted(lines))
    telling = lines.assign(sure=np.where(knows, 5, 3))
    assert accuracy(fitted(telling, votes_score="sure")) > plain + 0.08
    idle = lines.assign(sure=rng.choice([0.01, 1], 3 * N))
    assert accuracy(fitted(idle, votes_score="sure")) > plain - 0.03


@pytest.mark.parametrize("form", [lambda z: z, lambda z: 100 * softmax(z, axis=1)])
def test_score_columns_alone_give_the_models_choice(form):
    scores = logits(2)
    project = fitted(beside(ROWS[["id"]], form(scores)), scores="p_*")
    np.testing.assert_array_equal(project.latest_result().labels, scores.argmax(axis=1))


def test_the_features_improve_on_the_scores():
    scores = logits(1)
    project = fitted(beside(blob_frame(N).drop(columns="candidates"), scores), scores="p_*")
    assert project.data.X.shape[1] == lalo.load(ROWS).X.shape[1]
    assert accuracy(project) > (scores.argmax(axis=1) == TRUTH).mean() + 0.15


@pytest.mark.parametrize("scale", [0.2, 1])
def test_weak_features_do_not_overrule_timid_scores(scale):
    scores = scale * logits(2.5)
    project = fitted(beside(ROWS.drop(columns="candidates"), scores), scores="p_*")
    assert accuracy(project) > (scores.argmax(axis=1) == TRUTH).mean() - 0.03


@pytest.mark.parametrize("labels", ["sets", "votes"])
def test_other_labels_show_how_far_to_trust_the_scale(labels):
    rows = ROWS
    if labels == "votes":
        said = {f"annotator_{n}": NAMES[logits(1.3, n).argmax(axis=1)] for n in (1, 2, 3)}
        rows = ROWS.drop(columns="candidates").assign(**said)
    alone = fitted(rows)
    random = fitted(beside(rows, 3 * logits(0)), scores="p_*")
    assert "has no say" in random.latest_result().findings()[0]
    np.testing.assert_array_equal(random.latest_result().labels, alone.latest_result().labels)
    timid = fitted(beside(rows, logits(4) / 10), scores="p_*")
    assert accuracy(timid) > max(0.93, accuracy(alone) + 0.05)


@pytest.mark.parametrize("columns", [["candidates"], []])
def test_decisions_hold_against_the_scores(columns):
    project = fitted(beside(ROWS.drop(columns=columns), logits(2)), scores="p_*")
    for row in range(20):
        project.decide(ROWS["id"][row], ROWS["truth"][row])
    project.decide(ROWS["id"][20], "a new class")
    result = project.update_result()
    assert result.classes[result.labels[:21]].tolist() == [*ROWS["truth"][:20], "a new class"]
    assert accuracy(project) > 0.8


def test_a_batch_brings_its_scores(run):
    rows = beside(ROWS[["id"]], logits(2))
    rows[:150].to_csv("old.csv", index=False)
    rows[150:].to_csv("new.csv", index=False)
    run("run old.csv --scores p_* --project work.lalo")
    run("predict work.lalo new.csv -o predicted.csv")
    run("add work.lalo new.csv -o grown.csv")
    expected = NAMES[logits(2).argmax(axis=1)].tolist()
    assert pd.read_csv(Path("grown.csv"))["label"].tolist() == expected
    assert pd.read_csv(Path("predicted.csv"))["label"].tolist() == expected[150:]
