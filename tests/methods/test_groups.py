"""Rules within groups: both solvers, the final labels, decisions, and groups that cannot obey."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.evaluation.splits import divided, folds
from lalo.methods.groups import RuledProjection, Rules
from lalo.methods.support import Support
from tests.helpers import csv_rows, photo_frame

RULES = ("cover", "distinct", "both")


@st.composite
def grouped(draw):
    """Any candidates at all, so that many groups cannot obey."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    m, n_classes = draw(st.integers(4, 16)), draw(st.integers(3, 5))
    Y = rng.random((m, n_classes)) < 0.35
    Y[np.arange(m), rng.integers(n_classes, size=m)] = True
    groups = rng.permutation(m) // draw(st.integers(2, 4)) - 1
    return rng.normal(size=(m, 2)), Y, groups, draw(st.sampled_from(RULES))


def obeys(labels, listed, n_used, rule):
    due = set(np.nonzero(listed[listed.sum(axis=1) < n_used])[1])
    covers, distinct = due <= set(labels), len(set(labels)) == len(labels)
    return {"cover": covers, "distinct": distinct, "both": covers and distinct}[rule]


@given(grouped())
def test_just_the_groups_that_cannot_obey_are_relaxed_and_the_others_obey(problem):
    _, Y, groups, rule = problem
    support, n_used = Support.from_mask(Y), Y.any(axis=0).sum()
    rules = Rules.of(support, groups, Y, rule)
    scores = np.random.default_rng(0).random(support.n_entries)
    table = support.dense(scores)
    labels = support.cols[rules.assign(scores, scores)]
    for group in set(groups) - {-1}:
        rows = np.flatnonzero(groups == group)
        ways = itertools.product(*(np.flatnonzero(Y[row]) for row in rows))
        lawful = [way for way in ways if obeys(way, Y[rows], n_used, rule)]
        assert (group in rules.relaxed) == (not lawful)
        if lawful:
            assert tuple(labels[rows]) in lawful
            best = max(table[rows, way].sum() for way in lawful)
            assert table[rows, labels[rows]].sum() == pytest.approx(best)


@pytest.mark.filterwarnings("ignore::lalo.LaloWarning")
@given(grouped(), st.sampled_from([0, 3]))
def test_both_solvers_agree_and_the_objective_falls(problem, contrast):
    X, Y, groups, rule = problem
    options = {"mu": 0.2, "tol": 0, "max_iter": 4, "contrast": contrast, "group_rule": rule}
    first, second = (
        lalo.LALO(solver=solver, **options).fit(X, Y, groups=groups)
        for solver in ("cvxpy", "projection")
    )
    np.testing.assert_allclose(first.label_distributions_, second.label_distributions_, atol=1e-4)
    assert (np.diff(second.objective_) <= 1e-5).all()


@pytest.mark.parametrize("rule", RULES)
def test_large_groups_are_projected_exactly_in_a_few_passes(rule, monkeypatch):
    Y, passes, project = np.ones((240, 61), dtype=bool), [], Support.project
    Y[:120, 0] = Y[120:, 1] = False
    support = Support.from_mask(Y)
    rules = Rules.of(support, np.arange(240) // 60, Y, rule)
    target = np.random.default_rng(0).random(support.n_entries) + (support.cols < 9)
    monkeypatch.setattr(Support, "project", lambda *given: passes.append(1) or project(*given))
    values = RuledProjection(rules)(target, support.uniform())
    np.testing.assert_allclose(np.bincount(rules.cell, values), 1, atol=1e-6)
    assert len(passes) < 40


@given(st.lists(st.integers(-1, 8), min_size=6), st.integers(0, 9))
def test_splits_keep_groups_whole(numbers, seed):
    groups = np.array([*numbers, 20, 21, 22])
    first, second = divided(len(groups), len(groups) // 2, seed, groups)
    assert sorted([*first, *second]) == list(range(len(groups))) and len(first) and len(second)
    assert not set(groups[first]) & set(groups[second]) - {-1}
    fold_of = folds(len(groups), 3, groups)
    assert all(len(set(fold_of[groups == group])) == 1 for group in set(groups) - {-1})


@pytest.fixture(scope="module")
def photos():
    return photo_frame()


def repeats(frame, labels):
    return int(pd.DataFrame({"photo": frame["photo"], "label": labels}).duplicated().sum())


@pytest.mark.parametrize("rank", ["auto", 60])
def test_distinct_faces_never_repeat_and_gain(photos, rank):
    plain = lalo.Project(lalo.load(photos.drop(columns="photo"))).labels()["label"]
    settings = lalo.Settings.of(group_rule="distinct", rank=rank)
    ruled = lalo.Project(lalo.load(photos, group="photo"), settings).labels()["label"]
    assert repeats(photos, plain) > 0 == repeats(photos, ruled)
    assert (ruled == photos["truth"]).mean() > (plain == photos["truth"]).mean() + 0.03


def test_a_decision_spreads_through_its_group_and_outranks_the_rule(photos, tmp_path):
    project = lalo.Project(lalo.load(photos, group="photo"), lalo.Settings.of(group_rule="both"))
    pair = photos[photos.groupby("photo")["id"].transform("size") == 2].head(2)
    first, second = project.labels()["label"][pair.index]
    project.decide(pair["id"].iloc[0], second)
    assert list(project.labels()["label"][pair.index]) == [second, first]
    project.decide(pair["id"].iloc[1], second)
    project.fit().save(tmp_path / "p.lalo")
    again = lalo.Project.open(tmp_path / "p.lalo")
    assert again.is_current and again.labels().equals(project.labels())
    assert list(again.labels()["label"][pair.index]) == [second, second]
    assert f"1 group (“{pair['photo'].iloc[0]}”)" in again.result.remarks(again.data)[0]


def test_votes_and_new_rows_obey_too(photos):
    rng, settings = np.random.default_rng(0), lalo.Settings.of(group_rule="distinct")
    lines = photos.assign(label=photos["candidates"].str.split("|")).explode("label")
    lines = lines[["id", "photo", "label"]].assign(worker=rng.integers(9, size=len(lines)))
    voted = lalo.Project(lalo.load(lines, group="photo", votes_annotator="worker"), settings)
    assert repeats(photos, voted.labels()["label"]) == 0
    new = photo_frame(seed=1)
    project = lalo.Project(lalo.load(photos, group="photo"), settings)
    assert repeats(new, project.predict(new)["label"]) == 0


def test_a_group_column_is_suggested_and_never_assumed(run, photos):
    photos.to_csv("photos.csv", index=False)
    plain, said = run("run photos.csv")
    assert "the same “photo” have the same candidates" in said
    ruled, said = run("run photos.csv --group photo --group-rule distinct")
    assert "--group" not in said and "group: “photo”" in said
    assert repeats(photos, [row["label"] for row in csv_rows(plain)]) > 0
    assert repeats(photos, [row["label"] for row in csv_rows(ruled)]) == 0
    assert "--group" not in run("run data.csv")[1]
    assert "nothing without groups" in run("run data.csv --group-rule both")[1]


def test_an_audit_of_grouped_rows_stays_live_when_reopened(photos, tmp_path):
    project = lalo.Project(lalo.load(photos, group="photo"), lalo.Settings.of(group_rule="both"))
    project.start_audit(0)
    before = project.result
    project.answer_audit(photos.set_index("id")["truth"][project.next_audit_id()])
    project.save(tmp_path / "p.lalo")
    assert project.fit().result is before  # the answer spreads to no other row
    assert not lalo.Project.open(tmp_path / "p.lalo").audit_is_stale


def test_rows_that_the_rule_moved_from_their_largest_share_are_known(photos):
    settings = lalo.Settings.of(group_rule="distinct")
    result = lalo.Project(lalo.load(photos, group="photo"), settings).fit().result
    behind = result.P.toarray().max(axis=1) - result.confidence > 1e-4
    assert behind.any() and (result.overruled == behind).all()
