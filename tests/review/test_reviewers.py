"""Several people: who decided when, a queue for each, and what happens where they disagree."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

import lalo
from tests.helpers import csv_rows


def said(**labels):
    return pd.DataFrame({"id": list(labels), "label": list(labels.values())})


def line(project, id):
    return project.labels(details=True).set_index("id").loc[id]


@pytest.fixture
def disputed(blobs):
    project = lalo.Project(blobs)
    project.import_decisions(said(r7="cat", r8="dog"), "ann")
    (warning,) = project.import_decisions(said(r7="eel", r8="dog"), "bo")
    assert "disagree on 1 row: “r7”" in warning
    return project


def test_a_decision_records_who_and_when(blobs, tmp_path):
    project, began = lalo.Project(blobs, reviewer="Zoë"), datetime.now(UTC).replace(microsecond=0)
    project.decide("r3", "cat")
    project.save(tmp_path / "p.lalo")
    shown = line(lalo.Project.open(tmp_path / "p.lalo"), "r3")
    assert shown["reviewer"] == "Zoë"
    assert began <= datetime.fromisoformat(shown["decided_at"]) <= datetime.now(UTC)
    assert "reviewer" not in project.labels()


def test_a_disagreement_keeps_both_answers_and_comes_first(disputed, tmp_path):
    disputed.accept(["r7"])
    disputed.save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    first = project.queue().iloc[0]
    assert (first["id"], first["disagreement"]) == ("r7", "ann: cat; bo: eel")
    assert line(project, "r7")["source"] != "reviewer"
    assert line(project, "r8")["reviewer"] == "ann|bo"
    project.undo()
    assert line(project, "r7")["label"] == "cat"


def test_a_third_answer_settles_only_if_it_saw_the_others(disputed):
    seen = disputed.queue(1).assign(label="eel")
    disputed.import_decisions(said(r7="cat"), "cy")
    disputed.import_decisions(seen, "di")  # which has not seen cy's answer
    assert disputed.queue()["disagreement"][0] == "ann: cat; bo: eel; cy: cat; di: eel"
    disputed.import_decisions(disputed.queue(1).assign(label="eel"), "di")
    disputed.import_decisions(said(r7="cat", r8="dog"), "ann")  # her old file, once more
    assert list(line(disputed, "r7")[["label", "reviewer", "disagreement"]]) == ["eel", "di", ""]


def test_people_may_change_their_own_minds_but_not_each_others(disputed):
    disputed.import_decisions(said(r7="cat"), "Bo")
    assert line(disputed, "r7")["reviewer"] == "ann|Bo"
    disputed.reviewer = "cy"
    disputed.decide("r8", "fox")
    assert line(disputed, "r8")["disagreement"] == "ann: dog; bo: dog; cy: fox"
    disputed.decide("r8", "fox")
    assert list(line(disputed, "r8")[["label", "source"]]) == ["fox", "reviewer"]


def test_the_queue_is_split_and_merged_on_the_command_line(run):
    run("run data.csv --project p.lalo --queue all.csv")
    run("run p.lalo --queue q.csv --split 'ann, B/o'")
    whole, ann, bo = (
        pd.read_csv(name, dtype=str) for name in ("all.csv", "q-ann.csv", "q-B-o.csv")
    )
    assert list(ann["id"]) == list(whole["id"][::2]) and list(bo["id"]) == list(whole["id"][1::2])
    ann[:2].assign(label="cat").to_csv("q-ann.csv", index=False)
    pd.concat([bo[:1], ann[:1]]).assign(label="dog", reviewer="B/o").to_csv(
        "q-B-o.csv", index=False
    )
    assert "filled-in" in run("run p.lalo --queue q.csv --split 'ann, B/o'", 2)[1]
    out, told = run(
        "run p.lalo --decisions q-ann.csv --decisions q-B-o.csv --project p.lalo --details"
    )
    rows = {row["id"]: row for row in csv_rows(out)}
    assert [rows[id]["reviewer"] for id in whole["id"][:3]] == ["", "B/o", "ann"]
    assert "Reviewers disagree on 1 row" in told
    assert "4 decisions that would be lost" in run("run data.csv --project p.lalo", 2)[1]
    run("run p.lalo --queue q.csv --split 'ann, B/o'")
    assert csv_rows(Path("q-ann.csv").read_bytes())[0]["disagreement"] == "ann: cat; B/o: dog"


def test_reviewers_are_named_once_or_for_each_file(run):
    said(r1="cat").to_csv("a.csv", index=False)
    said(r1="dog").to_csv("b.csv", index=False)
    both = "run data.csv --decisions a.csv --decisions b.csv "
    assert "1 replaced earlier" in run(both + "--reviewer ann")[1]
    assert "now disagree" in run(both + "--reviewer ann --reviewer bo")[1]
    assert "once for each" in run(both + "--reviewer a --reviewer b --reviewer c", 2)[1]
    assert "another name for each" in run("run data.csv --queue q.csv --split a,A", 2)[1]
