"""The additions to the paper's method. The targets themselves are measured in benchmarks/."""

from dataclasses import replace

import numpy as np
import pandas as pd

import lalo
from lalo.methods.classical import majority_accuracy
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem
from tests.helpers import blob_arrays, blob_frame

RECIPE = lalo.Settings.of(solver="projection")


def test_the_paper_preset_is_the_plain_estimator(blobs):
    result = fit(Problem.of(blobs), lalo.Settings.of("paper"))
    P = lalo.LALO().fit(blobs.X, blobs.candidates).label_distributions_
    np.testing.assert_array_equal(result.P.toarray(), P)


def test_the_pipeline_is_what_the_dashboard_and_the_command_line_fit(blobs):
    model = lalo.recommended().fit(blobs.X, blobs.candidates)[-1]
    np.testing.assert_array_equal(
        model.transduction_, fit(Problem.of(blobs), lalo.Settings.of()).labels
    )
    assert set(model.stages_) == {1, 2}


def test_the_recipe_beats_the_paper_on_lost(lost):
    assert lost.accuracy(fit(Problem.of(lost), RECIPE).labels) > 0.92


def test_a_distractor_is_found_and_discounted():
    data = lalo.load(blob_frame(500, names=list("abcdef"), spread=3))
    mask = data.candidates.copy()
    mask[np.random.default_rng(0).random(500) < 0.6, 2] = True
    data = replace(data, candidates=mask)
    result = fit(Problem.of(data), RECIPE)
    assert result.distractors().tolist() == [2]
    assert data.accuracy(result.labels) > 0.05 + data.accuracy(
        fit(Problem.of(data), replace(RECIPE, distractor_penalty=0, evidence="fixed")).labels
    )


def test_two_columns_keep_their_radius():
    rng = np.random.default_rng(0)
    truth, angle = np.arange(300) % 3, rng.uniform(0, 2 * np.pi, 300)
    rings = (1 + 2 * truth + rng.normal(0, 0.2, 300))[:, None] * np.column_stack(
        [np.cos(angle), np.sin(angle)]
    )
    y = [{t, (t + rng.integers(1, 3)) % 3} for t in truth]
    assert (lalo.recommended().fit(rings, y)[-1].transduction_ == truth).mean() > 0.95


def test_truth_outside_is_flagged_or_recovered():
    frame = blob_frame(200, spread=0.3)
    lost_rows = np.flatnonzero(frame["truth"] == "cat")[:6]
    frame.loc[lost_rows, "candidates"] = "dog|eel"
    data = lalo.load(frame)
    flagged = set(np.flatnonzero(fit(Problem.of(data), RECIPE).preferred >= 0))
    assert flagged <= set(lost_rows) and len(flagged) >= 5
    table = lalo.Project(data, replace(RECIPE, allow_outside=True)).labels()
    assert np.flatnonzero(table["outside"]).tolist() == lost_rows.tolist()
    assert set(table["label"][lost_rows]) == {"cat"}


def test_no_breed_swallows_its_look_alike_when_labels_may_leave_their_sets(real):
    data = lalo.load(real / "crowd" / "dog4.csv")
    labels = fit(Problem.of(data), replace(RECIPE, allow_outside=True)).labels
    assert pd.Series(labels == data.truth).groupby(data.truth).mean().min() > 0.5


def test_a_careful_annotator_outweighs_two_careless_ones():
    X, _, truth = blob_arrays(300, spread=5)
    rng = np.random.default_rng(1)
    answers = {
        f"annotator_{name}": np.where(rng.random(300) < care, truth, rng.integers(4, size=300))
        for name, care in (("a", 0.3), ("b", 0.95), ("c", 0.3))
    }
    data = lalo.load(pd.DataFrame(X).assign(truth=truth, **answers))
    labels = fit(Problem.of(data), RECIPE).labels
    assert data.accuracy(labels) > majority_accuracy(data) + 0.1
    assert (labels == answers["annotator_b"]).mean() > 0.8


def test_vote_counts_decide_where_features_say_nothing():
    votes = pd.DataFrame({"id": list("aaaabbbb"), "label": list("xxxyxyyy")})
    data = lalo.load(pd.DataFrame({"id": ["a", "b"], "size": [1.5, 1.5]}), votes=votes)
    assert lalo.Project(data).labels()["label"].tolist() == ["x", "y"]


def test_the_truth_never_changes_the_labels():
    frame = blob_frame(80, spread=2)
    frame.loc[3, "candidates"] = ""
    wrong = frame.assign(truth=["aardvark", *frame["truth"][:-1]])
    settings = replace(RECIPE, allow_outside=True)
    first, *others = (
        lalo.Project(lalo.load(f), settings).labels()
        for f in (frame, wrong, frame.drop(columns="truth"))
    )
    for other in others:
        pd.testing.assert_frame_equal(first, other)
