from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.project.autosave import Store
from lalo.review import statistics
from lalo.review.queue import sureness
from lalo.review.statistics import accept_threshold, accuracy_interval, calibrate
from tests.helpers import ROOT, blob_frame

QUICK = lalo.Settings.of(solver="projection")


def audited(data, n):
    project = lalo.Project(data, lalo.Settings.of(solver="projection"))
    project.decide("r0", data.classes[data.truth[0]])
    project.start_audit(seed=0)
    truth = dict(zip(data.ids, data.classes[data.truth], strict=True))
    for _ in range(n):
        project.answer_audit(truth[project.next_audit_id()])
    return project


def chance_of_ever(population, mistakes, happens):
    """The exact chance that ``happens(checked, wrong)`` at some point of a full audit."""
    alive, chance = np.ones(1), 0.0
    for n in range(1, population):
        slip = (mistakes - np.arange(n)) / (population - n + 1)
        alive = np.append(alive * (1 - slip), 0) + np.append(0, alive * slip)
        for wrong in np.flatnonzero(alive > 1e-12):
            if happens(n, wrong):
                chance, alive[wrong] = chance + alive[wrong], 0
    return chance


@pytest.mark.parametrize("mistakes", [2, 9, 20])
def test_the_interval_holds_at_every_look_at_once(mistakes):
    def misses(n, wrong):
        low, high = accuracy_interval(40, n, wrong, 0.8)
        return not low - 1e-9 <= 1 - (mistakes - wrong) / (40 - n) <= high + 1e-9

    assert 0.01 < chance_of_ever(40, mistakes, misses) <= 0.2


@pytest.mark.parametrize("mistakes", [5, 9, 13])
def test_the_promise_holds_for_the_rows_left_at_every_look(mistakes):
    n, wrong = np.tril_indices(60)
    counts = (np.repeat(values[:, None], 10, axis=1) for values in (np.full(len(n), 60), n, wrong))
    made = np.zeros((60, 60), dtype=bool)
    made[n, wrong] = statistics.promised(*counts, 0.8, 0.9).any(axis=1)

    def is_false(n, wrong):
        return made[n, wrong] and (mistakes - wrong) / (60 - n) > 0.2

    assert 0 < chance_of_ever(60, mistakes, is_false) <= 0.1


def test_no_choice_of_time_set_and_target_breaks_the_promise():
    rng, looks = np.random.default_rng(0), np.arange(9, 290, 8)
    broken = []
    for _ in range(100):
        scores, wrong = rng.random(300), rng.random(300) < 0.2
        inside = scores[:, None] >= statistics.thresholds(scores)
        n, slips = inside.cumsum(axis=0), (inside & wrong[:, None]).cumsum(axis=0)
        accuracy = 1 - (slips[-1] - slips[looks]) / np.maximum(n[-1] - n[looks], 1)
        just_false = accuracy + 1e-6
        broken.append(statistics.promised(n[-1], n[looks], slips[looks], just_false, 0.9).any())
    assert 0 < np.mean(broken) <= 0.1


@pytest.mark.parametrize("bet", [statistics.PROMISE_BET, statistics.INTERVAL_BET])
@pytest.mark.parametrize("wrong", [0, 1, 7, 30])
def test_ruling_out_a_number_of_mistakes_rules_out_all_larger_ones(bet, wrong):
    found = statistics.evidence(200, 30, wrong, np.arange(171), bet)
    assert (np.diff(found) >= -1e-6 * found[1:]).all() and sum(bet.values()) == pytest.approx(1)


def test_the_promise_stops_where_the_mistakes_begin_or_says_what_it_needs():
    scores, sample = np.linspace(0, 1, 2000), np.arange(5, 2000, 10)
    assert (
        0.25 <= accept_threshold(scores, sample, scores[sample] > 0.3, 0.95, 0.9).threshold <= 0.35
    )
    few = accept_threshold(scores, sample[::10], np.ones(20, dtype=bool), 0.95, 0.9)
    enough = np.linspace(0, 1999, 25 + few.more_checks).astype(int)
    assert few.threshold is None and 50 <= few.more_checks <= 90
    assert accept_threshold(scores, enough, enough >= 0, 0.95, 0.9).threshold is not None
    assert accept_threshold(scores, sample, np.arange(200) % 2 == 0, 0.95, 0.9).more_checks is None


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
    assert table["probability"].notna().tolist() == (table["source"] != "reviewer").tolist()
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


def one_candidate_each(wrong_rows):
    frame = blob_frame(200, spread=0.5)
    frame["candidates"] = frame["truth"]
    frame.loc[wrong_rows, "candidates"] = np.where(
        frame.loc[wrong_rows, "truth"] == "cat", "dog", "cat"
    )
    frame.loc[199, "candidates"] = "cat|dog|" + frame.loc[199, "truth"]
    return lalo.load(frame)


def test_doubtful_rows_with_one_candidate_reach_the_queue_and_sound_ones_do_not():
    queue = lalo.Project(one_candidate_each([3, 50, 121]), QUICK).queue()
    assert set(queue["id"][:3]) == {"r3", "r50", "r121"} and len(queue) < 10


def test_more_votes_that_agree_make_a_row_surer(blobs):
    rows = blob_frame(60).drop(columns="candidates")
    votes = rows[["id", "truth"]].rename(columns={"truth": "label"})
    votes = pd.concat([votes.assign(annotator="a"), votes[:30].assign(annotator="b")])
    data = lalo.load(rows, votes=votes)
    result = lalo.Project(data, replace(QUICK, evidence="fixed")).fit().result
    gain = sureness(result, data.votes) - sureness(result, None)
    assert (gain[:30] > 0.2).all() and (gain[30:] == 0).all()


def test_accepted_is_checked_or_promised_also_with_one_candidate():
    project = audited(one_candidate_each(list(range(0, 199, 2))), 30)
    table = project.labels()
    assert len(project.audit.rows) == 199 and project.n_outside_audit == 0
    assert table["accepted"].tolist() == (table["source"] == "reviewer").tolist()
    sound = audited(one_candidate_each([3]), 60)
    sound.target = 0.8
    assert sound.labels()["accepted"].all()


def test_an_early_audit_knows_what_it_left_out():
    project = lalo.Project.open(ROOT / "tests" / "fixtures" / "project-v2.lalo")
    assert project.n_outside_audit == (project.labels()["source"] == "given").sum() > 0
    project.start_audit()
    assert project.n_outside_audit == 0


def test_cannot_tell_counts_against_the_promise_and_is_never_a_label(blobs, tmp_path):
    project = audited(blobs, 40)
    project.target, before, unclear = 0.7, project.audit, []
    assert project.audit.guarantee(0.7).threshold is not None
    for _ in range(60):
        unclear.append(project.next_audit_id())
        project.answer_audit(None)
    project.save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    (low, high), table = project.audit.interval(), project.labels().set_index("id").loc[unclear]
    assert project.audit.guarantee(0.7).threshold is None
    assert low < 0.4 and high >= before.right.mean()
    assert not table["accepted"].any() and "reviewer" not in set(table["source"])
    assert table["label"].isin(blobs.classes).all()
    project.end_audit()
    assert len(project.decisions.pins.labels) == 41


@pytest.mark.parametrize("through", ["memory", "file", "autosave"])
def test_undo_brings_an_ended_audit_back(blobs, tmp_path, through):
    project = audited(blobs, 30)
    project.answer_audit(None)
    answers, before = project.audit.answers, project.labels()
    project.end_audit()
    project.fit().skip("r1")
    if through == "file":
        project.save(tmp_path / "p.lalo")
        project = lalo.Project.open(tmp_path / "p.lalo")
    elif through == "autosave":
        slot = Store(tmp_path).slot()
        slot.save(project)
        project = Store(tmp_path).slot(slot.key).load()
    project.undo()
    project.undo()
    project.skip("r2")  # this clears what could be redone
    assert project.audit.answers == answers
    pd.testing.assert_frame_equal(project.labels(), before)


def test_redo_ends_the_audit_with_the_answers_given_since(blobs, tmp_path):
    project = audited(blobs, 5)
    project.end_audit()
    project.undo()
    project.answer_audit("yak")
    project.save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    project.redo()
    assert project.audit is None and "yak" in project.decisions.pins.labels.values()
    project.undo()
    assert len(project.audit.answers) == 6


def test_an_audit_without_a_label_can_come_back_too(blobs):
    project = audited(blobs, 0)
    project.answer_audit(None)
    project.end_audit()
    project.undo()
    assert project.audit.unclear == 1 and 0 in project.decisions.pins.labels


def test_undo_never_trades_a_later_audit_for_an_earlier_one(blobs):
    project = audited(blobs, 5)
    project.start_audit()
    project.answer_audit("cat")
    with pytest.raises(lalo.LaloError, match="would be lost"):
        project.undo()
    assert project.audit.answers == ("cat",) and len(project.decisions.pins.labels) == 6


@pytest.mark.parametrize("outside, settled", [(False, True), (True, False)])
def test_a_row_ruled_down_counts_the_same_everywhere(blobs, tmp_path, outside, settled):
    project = lalo.Project(blobs, replace(QUICK, allow_outside=outside)).fit()
    row = np.flatnonzero(blobs.candidates.sum(axis=1) == 2)[0]
    project.rule_out(blobs.ids[row], blobs.classes[blobs.candidates[row]][0])
    Store(tmp_path).slot().save(project)
    assert (row in project.checked.labels) == settled
    assert Store(tmp_path).recent()[0].checked == settled
    assert (project.labels()["source"][row] == "reviewer") == settled
    assert (blobs.ids[row] not in set(project.queue()["id"])) == settled
