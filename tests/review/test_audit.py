import numpy as np
import pytest
from scipy.stats import hypergeom

import lalo
from lalo.review.statistics import accept_threshold, accuracy_interval, calibrate


def audited(data, n):
    project = lalo.Project(data, lalo.Settings.of(solver="projection"))
    project.decide("r0", data.classes[data.truth[0]])
    project.start_audit(seed=0)
    truth = dict(zip(data.ids, data.classes[data.truth], strict=True))
    for _ in range(n):
        project.answer_audit(truth[project.next_audit_id()])
    return project


@pytest.mark.parametrize("population, checked", [(60, 20), (300, 25)])
def test_the_interval_covers_every_possible_truth(population, checked):
    bounds = np.array(
        [accuracy_interval(population, checked, wrong) for wrong in range(checked + 1)]
    )
    seen = np.arange(checked + 1)
    for total in range(population + 1):
        accuracy = 1 - (total - seen) / (population - checked)
        inside = (bounds[:, 0] - 1e-12 <= accuracy) & (accuracy <= bounds[:, 1] + 1e-12)
        assert hypergeom.pmf(seen, population, total, checked)[inside].sum() >= 0.95
    assert np.diff(bounds).max() < 0.6


def test_the_promise_is_rarely_made_when_it_would_be_false():
    rng = np.random.default_rng(0)
    scores, right = rng.random(2000), rng.random(2000) < 0.93
    samples = (rng.permutation(2000)[:100] for _ in range(120))
    thresholds = [accept_threshold(scores, s, right[s], 0.95, 0.9).threshold for s in samples]
    assert np.mean([t is not None and right[scores >= t].mean() < 0.95 for t in thresholds]) <= 0.1


def test_the_promise_stops_where_the_mistakes_begin_or_says_what_it_needs():
    scores, sample = np.linspace(0, 1, 2000), np.arange(5, 2000, 20)
    assert (
        0.25 <= accept_threshold(scores, sample, scores[sample] > 0.3, 0.95, 0.9).threshold <= 0.35
    )
    few = accept_threshold(scores, sample[::5], np.ones(20, dtype=bool), 0.95, 0.9)
    assert few.threshold is None and 22 <= few.more_checks <= 35
    assert accept_threshold(scores, sample, np.arange(100) % 2 == 0, 0.95, 0.9).more_checks is None


def test_calibration_recovers_a_known_curve():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=3000)
    chance = 1 / (1 + np.exp(-1 - 2 * scores))
    assert (
        np.abs(calibrate(scores, np.arange(400), (rng.random(3000) < chance)[:400]) - chance).mean()
        < 0.04
    )


def test_nothing_is_calibrated_before_an_audit(blobs):
    assert "probability" not in audited(blobs, 5).labels()


def test_answers_are_exported_but_never_fitted(blobs):
    project = audited(blobs, 60)
    table = project.labels()
    assert 0 not in project.audit.rows  # decided in the queue
    assert project.is_current and not project.audit_is_stale
    assert (table["source"] == "reviewer").sum() == 61
    assert table["probability"].notna().tolist() == (table["source"] == "model").tolist()
    assert (
        project.audit.right.mean()
        == (project.result.labels == blobs.truth)[project.audit.rows[:60]].mean()
    )


def test_a_refit_makes_the_audit_stale_and_undo_revives_it(blobs):
    project = audited(blobs, 30)
    project.decide(project.queue(1)["id"][0], "cat")
    assert "probability" not in project.labels() and project.audit_is_stale
    project.undo()
    assert "probability" in project.labels()


def test_a_new_audit_learns_from_the_old_one_and_leaves_its_rows_out(blobs):
    project = audited(blobs, 30)
    old = set(project.audit.answered)
    project.start_audit()
    assert old <= set(project.decisions.pins.labels) and not old & set(project.audit.rows)
