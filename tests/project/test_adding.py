"""A project that grows gives what one file of everything would, and loses nothing on the way."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.project.rereading import carried_over
from tests.helpers import blob_frame, csv_rows, sets

NOTHING_NEW = "The project already has all of this."
ALL = {"distributions": True, "keep_columns": True}


def answers(n=80, per=3, seed=0):
    rng, items = np.random.default_rng(seed), blob_frame(n, spread=2).drop(columns="candidates")
    lines = items.loc[items.index.repeat(per)].reset_index(drop=True)
    guesses = rng.choice(["cat", "dog", "eel", "fox"], len(lines))
    return lines.assign(
        worker=[f"w{who}" for _ in range(n) for who in rng.choice(9, per, replace=False)],
        answer=lines["truth"].where(rng.random(len(lines)) < 0.65, guesses),
    )


def project_of(source, **options):
    if isinstance(source, pd.DataFrame):
        source = source.reset_index(drop=True)
    return lalo.Project(lalo.load(source, **options))


def assert_equal(grown, whole):
    first, second = (p.labels(**ALL) for p in (grown, whole))
    first, second = (t.sort_values(t.columns[0], ignore_index=True) for t in (first, second))
    pd.testing.assert_frame_equal(first, second, atol=2e-4, check_like=True)


def test_new_rows_and_classes_give_what_one_file_would():
    frame = blob_frame(120, spread=2).assign(place=["hill", "lake", "wood"] * 40)
    frame.loc[[3, 100], "candidates"] = ""
    early = frame[:70][~frame["candidates"][:70].str.contains("dog")]
    project = project_of(early)
    added = project.add(frame.drop(early.index))
    assert f"{120 - len(early)} new rows." in added.summary and "“dog”" in str(added)
    assert_equal(project, project_of(frame))
    assert list(project.data.ids[: len(early)]) == list(early["id"])


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_answers_in_any_two_batches_give_what_one_file_would(seed, is_whole_again, with_features):
    lines = answers(30)
    lines = lines if with_features else lines.drop(columns=["x0", "x1", "x2"])
    is_early = np.random.default_rng(seed).random(len(lines)) < 0.7
    project, later = project_of(lines[is_early]), lines if is_whole_again else lines[~is_early]
    assert f"{(~is_early).sum()} new votes" in str(project.add(later))
    assert_equal(project, project_of(lines))
    data = project.data
    for again in (later, lines[is_early], lines):
        assert str(project.add(again)) == "The project already has all of this."
        assert project.data is data


def test_a_table_and_its_votes_come_in_two_files_or_one_by_one():
    lines = answers()
    items = lines.drop(columns=["worker", "answer"]).drop_duplicates("id")
    votes = lines[["id", "worker", "answer"]]
    together, apart = (project_of(items[:50], votes=votes[:140]) for _ in range(2))
    with pytest.raises(lalo.LaloError, match="“r50” is a new row, and the file lacks its feature"):
        together.add(votes[140:])
    together.add(votes[140:], votes=items[50:])  # in either order
    apart.add(items[50:])
    apart.add(votes[140:])
    assert_equal(together, project_of(items, votes=votes))
    assert_equal(apart, together)


def test_new_annotators_may_come_as_new_columns():
    lines = answers().assign(worker=lambda t: "annotator_" + t["worker"].str[1:])
    wide = lines.pivot(index=["id", "x0", "x1", "x2"], columns="worker", values="answer")
    wide = wide.reset_index().rename_axis(columns=None)
    project = project_of(wide[:60].drop(columns="annotator_8"))
    assert "1 new annotator: “annotator_8”." in project.add(wide).summary
    assert_equal(project, project_of(wide))


def test_an_annotators_later_answer_replaces_the_earlier():
    lines = answers()
    project, again = project_of(lines), lines[:1].assign(answer="yak")
    assert "replaced 1 time" in str(project.add(again))
    assert_equal(project, project_of(pd.concat([again, lines[1:]])))


def test_bare_votes_about_other_items_with_the_same_ids_are_refused():
    first, second = (answers(seed=seed)[["id", "worker", "answer"]] for seed in (0, 1))
    with pytest.raises(lalo.LaloError, match="If it is about other items"):
        project_of(first).add(second)


def test_a_later_file_is_read_with_the_projects_options(tmp_path):
    lines = answers()
    project_of(lines[:150], no_answer="?").save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    project.add(lines[150:].replace("fox", "?"))
    assert "?" not in project.data.classes[project.data.candidates.any(axis=0)]


def test_unnamed_votes_are_a_grown_whole_or_further_ones():
    def counts(*rows):
        return pd.DataFrame(rows, columns=["id", "votes_cat", "votes_dog"])

    project = project_of(counts(("a", 2, 1), ("b", 0, 3)))
    project.add(counts(("a", 0, 4), ("b", 1, 0)))  # neither holds the other
    grown = counts(("a", 3, 5), ("b", 1, 3), ("c", 1, 1))
    with pytest.raises(lalo.LaloError, match="could be the project's own again or further"):
        project.add(grown)
    project.add(grown, repeated_votes="same")
    project.add(counts(("c", 1, 1)), repeated_votes="further")
    assert project.data.votes.counts((3, 2)).tolist() == [[3, 5], [1, 3], [2, 2]]

    many = counts(*((f"r{n}", 1 + n % 3, 1 + n % 2) for n in range(30)))
    project = project_of(many[:20])
    assert project.add(many).summary[0] == "10 new rows."
    assert project.add(many).summary[0] == NOTHING_NEW


def test_rows_without_ids_are_known_by_their_cells(tmp_path):
    frame = blob_frame(90).drop(columns="id")
    frame = pd.concat([frame, frame[:1]], ignore_index=True)  # one row is there twice
    project = project_of(frame[:60])
    frame.to_csv(tmp_path / "all.csv", index=False, sep=";", decimal=",")
    assert project.add(tmp_path / "all.csv").summary[0] == "31 new rows."
    np.testing.assert_allclose(project.data.X, lalo.load(frame).X)
    assert sets(project.data) == sets(lalo.load(frame))
    assert project.add(frame).summary[0] == "The project already has all of this."


def test_corrections_are_shown_and_ids_that_start_again_are_refused():
    frame = blob_frame(60)
    project, mended = project_of(frame), frame.copy()
    mended.loc[4, "x1"], mended.loc[5, "candidates"] = 99, "fox"
    shown = project.add(mended, dry_run=True).summary
    assert shown == ["Other candidates for 1 old row.", "Other cells in 1 old row: “r4”."]
    assert project.data.X.max() < 99
    project.add(mended)
    assert_equal(project, project_of(mended))
    with pytest.raises(lalo.LaloError, match="the id of a row of the project but other features"):
        project.add(blob_frame(20, seed=5))
    project.add(blob_frame(20, seed=5), force=True)
    assert project.data.X[0, 0] == blob_frame(20, seed=5)["x0"][0]


def test_ids_that_lost_their_zeros_are_not_taken_for_new_rows():
    frame = blob_frame(30).assign(id=[f"{n:03}" for n in range(30)])
    with pytest.raises(lalo.LaloError, match="without its leading zeros"):
        project_of(frame).add(frame.assign(id=range(30)))


def test_decisions_stay_and_the_audit_goes_on_over_its_own_rows(tmp_path):
    frame = blob_frame(300, spread=2.4)
    truth, project = frame.set_index("id")["truth"], project_of(frame[:150])
    project.decide("r1", "yak")
    project.target = 0.7
    project.start_audit(0)
    for _ in range(60):
        project.answer_audit(truth[project.next_audit_id()])
    before, waiting = project.labels(), project.next_audit_id()
    added = project.add(frame[150:])
    project.save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    after = project.labels()
    assert not project.audit_is_stale and project.next_audit_id() == waiting
    assert after["label"][1] == "yak" and "says nothing of the other 150" in str(added)
    assert after["accepted"][:150].sum() > 61 and not after["accepted"][150:].any()
    moved = before["label"] != after["label"][:150]
    assert moved.any() and list(added.changed["id"]) == list(before["id"][moved])
    assert list(added.changed["after"]) == list(after["label"][:150][moved])


def test_a_row_keeps_a_candidate_when_the_only_one_left_is_ruled_out():
    frame = blob_frame(40)
    frame.loc[0, "candidates"] = "cat|dog|eel"
    project = project_of(frame)
    project.rule_out("r0", "cat")
    project.add(frame[:1].assign(candidates="cat"))
    assert project.labels()["label"][0] != "cat"


def test_ordered_classes_take_a_new_one_in_its_place():
    frame = blob_frame(60, names=["1", "2", "3", "10"])
    project = project_of(frame[~frame["candidates"].str.contains("2")], ordered=True)
    project.add(frame)
    assert list(project.data.classes) == ["1", "2", "3", "10"] and project.data.ordered


def test_the_command_updates_in_place_and_a_failure_changes_nothing(run):
    lines = answers()
    lines[:150].to_csv("week1.csv", index=False)
    lines[150:].to_csv("week2.csv", index=False)
    lines[150:].drop(columns="x1").to_csv("bad.csv", index=False)
    lines.to_csv("all.csv", index=False)
    run("run week1.csv --project p.lalo")
    stored = Path("p.lalo").read_bytes()
    assert "30 new rows." in run("add p.lalo week2.csv --dry-run")[1]
    assert "lacks its feature “x1”" in run("add p.lalo bad.csv", 2)[1]
    assert "already has" in run("add p.lalo week1.csv")[1]
    predicted = csv_rows(run("predict p.lalo week2.csv")[0])
    assert Path("p.lalo").read_bytes() == stored
    said = run("add p.lalo week2.csv --changes changes.csv -o labels.csv")[1]
    assert f"changed in {len(pd.read_csv('changes.csv'))} of the 50 old rows" in said
    assert Path("labels.csv").read_bytes() == run("run all.csv")[0] == run("run p.lalo")[0]
    assert predicted == csv_rows(Path("labels.csv").read_bytes())[50:]


def test_a_grown_project_can_be_read_again_with_other_roles(run):
    frame = blob_frame(90)
    frame[:60].to_csv("a.csv", index=False)
    frame[50:].to_parquet("b.parquet")
    run("run a.csv --project p.lalo")
    run("add p.lalo b.parquet")
    project = lalo.Project.open("p.lalo")
    project.decide("r80", "yak")
    origin = project.origin
    origin.options.roles["x2"] = "ignored"
    again = carried_over(project, origin, origin.read())
    np.testing.assert_allclose(again.data.X, frame[["x0", "x1"]])
    assert again.labels()["label"][80] == "yak"


def test_a_tools_answers_for_sets_of_candidates_are_votes_and_no_decisions(run):
    pd.DataFrame(
        {"id": [1], "annotator": 1, "annotation_id": 1, "lalo_id": "r1", "label": "cat"}
    ).to_csv("t.csv", index=False)
    run("run data.csv --project p.lalo")
    assert "import them as decisions" in run("add p.lalo t.csv")[1]
    assert not lalo.Project.open("p.lalo").checked.labels


def test_the_second_half_of_a_real_export(real):
    lines = pd.read_csv(real / "exports" / "crowdflower-weather.csv", dtype=str).fillna("")
    lines = lines.groupby("tweet_id").head(3)
    truths = pd.read_csv(real / "exports" / "crowdflower-weather-truth.csv", dtype=str)
    is_early = lines["tweet_id"].isin(lines["tweet_id"].unique()[:500])
    project = project_of(lines[is_early])
    project.add(lines[~is_early])
    assert_equal(project, project_of(pd.concat([lines[is_early], lines[~is_early]])))
    beside = project_of(lines[is_early], votes=truths)
    beside.add(lines)
    assert len(beside.data) == 1000 and len(beside.data.votes.rows) == 3000


@pytest.mark.filterwarnings("ignore:.*without the unit")
@pytest.mark.parametrize("n_first", [10, 50])
@pytest.mark.parametrize(("ours", "theirs"), [("{}", "{} kg"), ("{} kg", "{}"), ("{}kg", "{} kg")])
def test_a_batch_with_or_without_a_unit_keeps_every_number(ours, theirs, n_first):
    weights = np.random.default_rng(0).integers(10, 900, 60) / 10
    frame = blob_frame(60).assign(weight=weights)
    first, second = frame[:n_first], frame[n_first:]
    project = project_of(first.assign(weight=first["weight"].map(ours.format)))
    batch = second.assign(weight=second["weight"].map(theirs.format))
    project.add(batch)
    np.testing.assert_allclose(project.data.X, lalo.load(frame).X)
    assert project.add(batch).summary[0] == NOTHING_NEW


@pytest.mark.parametrize("ours", ["%d/%m/%Y", "%Y-%m-%d"])
@pytest.mark.parametrize("theirs", ["%m/%d/%Y", "%d/%m/%Y", "%Y-%m-%d"])
def test_a_batch_may_spell_its_dates_in_another_order(ours, theirs):
    days = pd.date_range("2024-01-01", periods=60, freq="5D")
    frame = blob_frame(60).assign(seen=days.strftime("%Y-%m-%d"))
    project = project_of(frame.assign(seen=days.strftime(ours))[:30])
    batch = frame.assign(seen=days.strftime(theirs))[30:]
    project.add(batch)
    np.testing.assert_allclose(project.data.X, lalo.load(frame).X)
    assert project.add(batch).summary[0] == NOTHING_NEW


def test_names_in_another_unicode_form_are_the_same_rows_and_annotators():
    lines = answers(20)
    lines = lines.assign(id="é" + lines["id"], worker="José " + lines["worker"])
    apart = {name: lines[name].str.normalize("NFD") for name in ("id", "worker")}
    assert project_of(lines).add(lines.assign(**apart)).summary[0] == NOTHING_NEW


def test_a_batch_of_answers_that_are_all_empty_is_refused():
    lines = answers(20)
    with pytest.raises(lalo.LaloError, match="No line has an answer"):
        project_of(lines[:30]).add(lines[30:].assign(answer=""))
