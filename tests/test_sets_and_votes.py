"""Votes beside candidate sets: the sets constrain, and the votes are evidence."""

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.project.project import Project
from tests.helpers import blob_frame, sets

ROWS = blob_frame(120, spread=6)
QUICK = lalo.Settings.of(solver="projection")


def answers(*cares):
    rng, names = np.random.default_rng(0), ROWS["truth"].unique()
    return pd.concat(
        ROWS[["id"]].assign(
            worker=f"w{at}",
            label=ROWS["truth"].where(rng.random(120) < care, rng.choice(names, 120)),
        )
        for at, care in enumerate(cares)
    ).reset_index(drop=True)


def accuracy(project):
    return project.data.accuracy(project.update_result().labels)


@pytest.fixture(scope="module")
def alone():
    return Project(lalo.load(ROWS), QUICK).fit()


@pytest.mark.parametrize("columns", [list(ROWS), ["id", "candidates", "truth"]])
def test_votes_choose_among_the_candidates_and_never_beyond(alone, columns):
    project = Project(lalo.load(ROWS[columns], votes=answers(0.7, 0.7)), QUICK)
    assert sets(project.data) == sets(alone.data)
    assert accuracy(project) > accuracy(alone) + 0.15
    assert not project.latest_result().outside(project.data.candidates).any()


def test_the_sets_show_which_annotator_guesses():
    project = Project(lalo.load(ROWS, votes=answers(0.95, 0)), QUICK)
    assert accuracy(project) > 0.9


def test_candidates_that_only_repeat_the_votes_add_nothing():
    votes = answers(0.7, 0.7)
    repeated = ROWS.assign(candidates=ROWS["id"].map(votes.groupby("id")["label"].agg("|".join)))
    assert not lalo.load(repeated, votes=votes).votes.beside_sets
    assert not lalo.load(ROWS, votes=votes, roles={"candidates": "ignored"}).votes.beside_sets


def test_the_papers_method_says_that_it_leaves_the_votes_out():
    project = Project(lalo.load(ROWS, votes=answers(0.7)), lalo.Settings.of("paper"))
    assert "candidates alone" in project.update_result().warnings[0]


def test_votes_and_further_sets_can_be_added(run):
    ROWS[:100].to_csv("old.csv", index=False)
    ROWS[100:].to_csv("new.csv", index=False)
    votes = answers(0.7, 0.7)
    votes[votes["id"].isin(ROWS["id"][:100])].to_csv("first.csv", index=False)
    votes.to_csv("all.csv", index=False)
    run("run old.csv --project work.lalo --solver projection")
    assert "200 new votes" in run("add work.lalo first.csv")[1]
    run("add work.lalo new.csv")
    run("add work.lalo all.csv -o grown.csv")
    whole = Project(lalo.load(ROWS, votes=votes), QUICK).labels()
    assert sets(Project.open("work.lalo").data) == sets(lalo.load(ROWS))
    assert pd.read_csv("grown.csv")["label"].tolist() == whole["label"].tolist()
    assert "already has all" in run("add work.lalo all.csv")[1]
