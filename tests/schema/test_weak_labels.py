"""Answers as people hold them: a file each, a form, counts, coarse names, and votes against."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.formats.source import Source
from lalo.project.command import run_command
from lalo.project.tables import ExportOptions
from tests.helpers import csv_rows, question, read, sets

N, TREES, PEOPLE = 40, np.array(["ash", "elm", "oak"]), ["ann", "bo", "cy"]
RNG = np.random.default_rng(2)
TRUTH = RNG.integers(3, size=N)
SAID = np.where(RNG.random((N, 3)) < 0.75, TRUTH[:, None], RNG.integers(3, size=(N, 3)))
COUNTS = np.stack([np.bincount(row, minlength=3) for row in SAID])
ITEMS = pd.DataFrame({"id": range(N), "text": [f"a tall tree on plot {n}" for n in range(N)]})
BIRDS = (
    "name,parent,top\ndowny,woodpecker,bird\nhairy,woodpecker\npalm,warbler,bird\nyellow,warbler"
)


def counts(data):
    return data.votes.counts(data.candidates.shape)


@pytest.fixture
def files(run):
    Path("answers").mkdir()
    for at, name in enumerate(PEOPLE):
        ITEMS.assign(label=TREES[SAID[:, at]]).to_csv(f"answers/{name}.csv", index=False)
    with zipfile.ZipFile("answers.zip", "w") as archive:
        for name in PEOPLE:
            archive.write(f"answers/{name}.csv")
    return [f"answers/{name}.csv" for name in PEOPLE]


def test_each_file_is_an_annotator(files):
    beside = lalo.load(ITEMS.assign(size=TRUTH + RNG.random(N)), votes=files)
    for data in (*map(lalo.load, (files, "answers", "answers.zip")), beside):
        assert data.votes.names == tuple(PEOPLE)
        np.testing.assert_array_equal(counts(data), COUNTS)


def test_files_come_at_once_or_one_by_one(files, run):
    ITEMS.to_csv("items.csv", index=False)
    whole = run(f"run {' '.join(files)}")[0]
    assert run(f"run items.csv {' '.join(f'--votes {file}' for file in files)}")[0] == whole
    run(f"run {files[0]} {files[1]} --project p.lalo")
    assert "1 new annotator: “cy”" in run(f"add p.lalo {files[2]} --dry-run")[1]
    assert "1 new annotator: “di”" in run(f"add p.lalo {files[2]} --annotator di")[1]
    assert run("run p.lalo")[0] == whole
    assert lalo.Project.open("p.lalo").origin.read().votes.names == ("ann", "bo", "di")


def test_the_parts_of_one_table_in_an_archive_are_no_annotators(run):
    with zipfile.ZipFile("parts.zip", "w") as archive:
        table = ITEMS.assign(label=TREES[TRUTH])
        archive.writestr("train.csv", table[:30].to_csv(index=False))
        archive.writestr("test.csv", table[30:].to_csv(index=False))
    assert question("parts.zip").option == "table"


@pytest.mark.parametrize("name, column", [("truth.csv", "label"), ("key.csv", "gold")])
def test_the_truth_in_a_folder_of_answers_is_no_annotator(files, name, column):
    ITEMS.assign(**{column: TREES[TRUTH]}).to_csv(f"answers/{name}", index=False)
    with pytest.raises(lalo.LaloError, match=f"{name} seems to hold truths"):
        lalo.load("answers")


def test_a_labelled_table_of_features_is_no_annotator(files):
    ITEMS.assign(size=TRUTH / 7, **{"class": TREES[TRUTH]}).to_csv("table.csv", index=False)
    with pytest.raises(lalo.LaloError, match="table.csv seems to hold.*--votes"):
        lalo.load(["table.csv", *files])


def test_an_export_in_a_folder_of_answers_is_no_annotator(files, run):
    run("run answers -o answers/labels.csv")
    assert "labels.csv" in run("run answers", 2)[1]


def test_the_equivalent_command_names_every_file(files, run):
    Path("tree.csv").write_text("\n".join(f"{tree},tree" for tree in TREES))
    run(f"run {' '.join(files)} --taxonomy tree.csv --project p.lalo")
    project = lalo.Project.open("p.lalo")
    command = run_command(project, ExportOptions())
    assert command.startswith("lalo run ann.csv bo.csv cy.csv --taxonomy tree.csv ")


def test_prodigys_binary_tasks_are_votes_for_and_against():
    verdicts = [
        (1, "ash", "reject"),
        (1, "elm", "reject"),
        (2, "oak", "accept"),
        (2, "ash", "reject"),
    ]
    tasks = [{"_input_hash": n, "label": label, "answer": a} for n, label, a in verdicts]
    text = "\n".join(json.dumps(task | {"_session_id": "ann"}) for task in tasks)
    assert sets(read(text, "a.jsonl")) == [{"oak"}, {"oak"}]
    assert list(read(text, "a.jsonl", votes_label="ash").classes) == ["reject"]


def test_copies_of_a_tool_that_each_number_users_and_tasks_anew():
    def export(at, order):
        def task(number, row):
            value = {"choices": [TREES[SAID[row, at]]]}
            result = [{"from_name": "tree", "type": "choices", "value": value}]
            answer = {"id": number, "completed_by": 1, "result": result}
            return {"id": number, "data": {"text": ITEMS["text"][row]}, "annotations": [answer]}

        tasks = [task(number, row) for number, row in enumerate(order, 1)]
        return Source(f"{PEOPLE[at]}.json", json.dumps(tasks).encode())

    data = lalo.load([export(0, range(N)), *(export(at, RNG.permutation(N)) for at in (1, 2))])
    assert data.votes.names == tuple(PEOPLE)
    np.testing.assert_array_equal(counts(data), COUNTS)


def test_annotators_in_rows():
    form = pd.DataFrame(TREES[SAID].T, columns=[f"Which tree is {n}?" for n in range(N)])
    form = form.assign(Name=PEOPLE, Age=[31, 45, 52], Timestamp=["1:00", "2:00", "3:00"])
    data = lalo.load(form)
    assert data.votes.names == tuple(PEOPLE) and data.ids[1] == "Which tree is 1?"
    np.testing.assert_array_equal(counts(data), COUNTS)
    ratings = pd.DataFrame(SAID.T + 1).add_prefix("item ").assign(rater=PEOPLE)
    np.testing.assert_array_equal(counts(lalo.load(ratings, annotators_in_rows=True)), COUNTS)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_a_bare_array_of_counts(save, tmp_path):
    save(tmp_path / "counts", COUNTS)
    np.testing.assert_array_equal(counts(lalo.load(next(tmp_path.iterdir()))), COUNTS)


@pytest.mark.parametrize(("prefix", "choice"), [("not ", "not"), ("!", "!"), ("NOT_", "not")])
def test_votes_against_a_class_are_the_set_of_the_others(prefix, choice):
    lines = "id,worker,label\n1,a,~ash\n1,b,elm\n2,a,~ash\n2,a,~elm\n3,a,oak\n3,a,~elm\n4,a,ash"
    source = Source("a.csv", lines.replace("~", prefix).encode())
    assert list(question(source).choices) == [choice, "none"]
    data = lalo.load(source, against=choice)
    assert counts(data).tolist() == [[0, 1.5, 0.5], [0, 0, 1], [0, 0, 1], [1, 0, 0]]
    assert len(lalo.load(source, against="none").classes) == 5
    project = lalo.Project(data)
    project.add(pd.DataFrame({"id": [5], "worker": "a", "label": f"{prefix}oak"}))
    assert sets(project.data)[4] == {"ash", "elm"}


def test_a_lone_twin_is_a_class():
    data = read("id,worker,label\n1,a,hateful\n1,b,not hateful\n2,a,notebook")
    assert list(data.classes) == ["hateful", "not hateful", "notebook"]


def birds(labels, taxonomy=BIRDS):
    frame = pd.DataFrame({"mass": np.arange(len(labels)) / 3, "label": labels})
    return lalo.load(frame, taxonomy=Source("birds.csv", taxonomy.encode()))


def test_coarse_labels_stand_for_their_descendants():
    data = birds(["downy", "Woodpecker", "bird", "warbler"])
    every = {"downy", "hairy", "palm", "yellow"}
    assert sets(data) == [{"downy"}, {"downy", "hairy"}, every, {"palm", "yellow"}]
    project = lalo.Project(data)
    project.add(pd.DataFrame({"mass": [9.5], "label": ["warbler"]}))
    assert sets(project.data)[4] == {"palm", "yellow"}


def test_a_broken_taxonomy_is_refused():
    with pytest.raises(lalo.LaloError, match="does not have “robin”"):
        birds(["downy", "robin"])
    with pytest.raises(lalo.LaloError, match="has a cycle"):
        birds(["downy", "palm"], BIRDS + "\nbird,downy")


def test_an_unsure_row_gets_the_deepest_ancestor_that_is_sure(run):
    # Mass tells woodpeckers from warblers, and the two warblers apart, but not the woodpeckers.
    species = np.tile(["downy", "hairy", "palm", "yellow"], 40)
    mass = np.tile([30, 30, 10, 0], 40) + np.random.default_rng(0).normal(size=160)
    labels = [*species[:-4], "bird", "woodpecker", "warbler", "bird"]
    pd.DataFrame({"mass": mass, "label": labels}).to_csv("birds.csv", index=False)
    Path("tree.csv").write_text(BIRDS)
    run("run birds.csv --taxonomy tree.csv --project p.lalo")
    Path("tree.csv").unlink()
    last = csv_rows(run("run p.lalo --min-confidence 0.95")[0])[-4:]
    assert [row["label"] for row in last] == ["woodpecker", "woodpecker", "palm", "yellow"]
    assert all(float(row["confidence"]) >= 0.95 for row in last)
    assert len(lalo.Project.open("p.lalo").origin.read().classes) == 4
