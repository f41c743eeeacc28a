"""Files written by earlier releases open whole, and give what they gave then.

Only the public interface is used, so that these tests outlive any change of the internals. A refit
is today's, so nothing here pins one beyond its being sensible.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.cli import main
from lalo.project.autosave import Store
from tests.release import observe

FIXTURES = Path(__file__).parents[1] / "fixtures"
V1 = FIXTURES / "v1"
STORED = {
    "v1": "vectors wide_sparse text kinds votes_file votes_columns generated folds holdout digits "
    "low_rank unfitted no_origin workbook audit stale_audit undone autosave",
    "v2": "candidates paper votes bare_votes groups order workbook pictures grown dispute audit "
    "autosave",
}
PROJECTS = [f"{release}/{name}" for release, names in STORED.items() for name in names.split()]
AUTOSAVES = ["v1/autosave", "v2/autosave"]
LIVE_AUDITS = ["v1/audit", "v2/audit", *AUTOSAVES]
AUTOSAVE_KEY = "0123456789abcdef" * 2
TOLERANCE = 1e-4  # the last digit of an exported confidence


@pytest.fixture
def store(name, tmp_path):
    """A copy of the autosave folder, since opening it may write there."""
    return Store(shutil.copytree(FIXTURES / name / "projects", tmp_path / "projects"))


@pytest.fixture
def project(name, request):
    if name in AUTOSAVES:
        return request.getfixturevalue("store").slot(AUTOSAVE_KEY).load()
    return lalo.Project.open(FIXTURES / name / "project.lalo")


def recorded(name):
    return json.loads((FIXTURES / name / "facts.json").read_bytes())


def read_cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def assert_table(found, path, without=()):
    """Floats agree within the tolerance, and all other cells as text."""
    expected = read_cells(path)
    # A later release may show more columns.
    assert [c for c in found if c in expected] == list(expected.columns), path.name
    for column in expected.columns.difference(without):
        cells, where = found[column], f"{path.name}, column {column}"
        if cells.dtype.kind == "f":
            numbers = pd.to_numeric(expected[column])
            np.testing.assert_allclose(cells, numbers, atol=TOLERANCE, rtol=1e-6, err_msg=where)
        else:
            assert list(cells.astype(str)) == list(expected[column]), where


def assert_facts(project, name):
    expected, found = recorded(name), json.loads(json.dumps(observe.facts(project)))
    # A later release may have more settings.
    found["settings"] = {key: found["settings"][key] for key in expected["settings"]}
    for column in expected["report"]["columns"]:  # this reason no longer repeats the sets' size
        column[3] = re.sub(r"0/1, .* to a row", "0/1 for each row and class", column[3])
    for key, value in found.items():
        assert value == expected[key], key


def assert_sensible(table, name):
    """A refit keeps every person's label, and most of the release's."""
    then = read_cells(FIXTURES / name / "export.csv")
    assert list(table.iloc[:, 0]) == list(then.iloc[:, 0])
    same = table["label"] == then["label"]
    assert same[then["source"] == "reviewer"].all() and same.mean() >= 0.7


def assert_as_released(project, name):
    assert_facts(project, name)
    folder, export = FIXTURES / name, project.labels(**observe.ALL_COLUMNS)
    if not recorded(name)["is_current"]:
        assert_sensible(export, name)
        return
    if name == "v2/pictures":
        # That release took the other candidate of a picture marked as wrong for a person's label.
        marked = export["id"] == "b003"
        assert list(export.loc[marked, "source"]) == ["model"]
        export.loc[marked, "source"] = "reviewer"
    is_first = name.startswith("v1")  # which also accepted rows that no promise covered
    assert_table(export, folder / "export.csv", without=["accepted"] if is_first else [])

    # The same rows, which today's queue may rank in its own way.
    queue, order = project.queue(), read_cells(folder / "queue.csv")["id"].tolist()
    if is_first:  # which left out every row with one candidate
        queue = queue[queue["id"].isin(export[export["runner_up"] != ""].iloc[:, 0])]
    queue = queue.sort_values("id", key=lambda ids: ids.map(order.index))
    assert_table(queue, folder / "queue.csv")

    for new_rows in folder.glob("new.*"):
        # Two classes score within 1e-7 of each other there, and such ties go to the first.
        tied = ["runner_up"] if name == "v1/wide_sparse" else []
        assert_table(project.predict(new_rows), folder / "predicted.csv", without=tied)


def test_every_fixture_is_listed():
    assert {path.parent for path in FIXTURES.glob("*/*/facts.json")} == {
        FIXTURES / name for name in PROJECTS
    }


@pytest.mark.parametrize("name", PROJECTS)
def test_opens_whole(project, name):
    assert_as_released(project, name)


@pytest.mark.parametrize("name", PROJECTS)
def test_is_the_same_after_saving_again(project, name, tmp_path):
    project.save(tmp_path / "again.lalo")
    assert_as_released(lalo.Project.open(tmp_path / "again.lalo"), name)


@pytest.mark.parametrize(
    "name", [name for name in PROJECTS if name not in AUTOSAVES and recorded(name)["is_current"]]
)
def test_the_command_gives_the_labels_and_the_history(name, tmp_path):
    folder = FIXTURES / name
    path = shutil.copy(folder / "project.lalo", tmp_path)
    history, labels = tmp_path / "history.csv", tmp_path / "labels.csv"
    assert main(["run", path, "-q", "--history", str(history), "-o", str(labels)]) == 0
    for then in folder.glob("history.csv"):
        assert_table(pd.read_csv(history), then)
    assert list(read_cells(labels)["label"]) == list(read_cells(folder / "export.csv")["label"])
    assert Path(path).read_bytes() == (folder / "project.lalo").read_bytes()


@pytest.mark.parametrize("name", PROJECTS)
def test_a_further_decision_refits_with_the_stored_settings(project, name):
    settings, first = project.settings, project.queue().iloc[-1]
    project.decide(first["id"], first["suggested"])
    assert not project.is_current
    assert_sensible(project.labels(), name)
    assert project.is_current and project.settings == settings


@pytest.mark.parametrize("name", sorted(set(PROJECTS) - {"v1/no_origin", "v2/pictures"}))
def test_the_origin_reads_as_it_did(project, name, tmp_path):
    project.save(tmp_path / "again.lalo")
    for origin in (project.origin, lalo.Project.open(tmp_path / "again.lalo").origin):
        data = origin.read()
        assert observe.rows(data) == recorded(name)["rows"]
        roles = [column[:2] for column in recorded(name)["report"]["columns"]]
        assert [[column.name, column.role] for column in data.report.columns] == roles
        np.testing.assert_allclose(data.X, project.data.X, atol=TOLERANCE)


@pytest.mark.parametrize("name", LIVE_AUDITS)
def test_the_audit_goes_on(project, name):
    facts = recorded(name)
    order, answers = facts["audit"]["order"].split(), facts["audit"]["answers"]
    (low, high), (old_low, old_high) = project.audit.interval(), facts["interval"]
    # The first release's interval held only for a number of checks fixed beforehand.
    wider = 0.15 if name.startswith("v1") else TOLERANCE
    assert old_low - wider < low <= old_low and old_high <= high < old_high + wider

    project.answer_audit("wren")
    table = project.labels().set_index("id")
    assert list(table.loc[facts["next_audit_id"], ["label", "source"]]) == ["wren", "reviewer"]
    assert list(project.audit.answers) == [*answers, "wren"]
    assert project.next_audit_id() == order[len(answers) + 1]
    assert project.is_current and not project.audit_is_stale


@pytest.mark.parametrize("name", LIVE_AUDITS)
def test_the_audit_speaks_only_of_the_rows_that_it_drew_from(project, name):
    project.target = 0.5
    table = project.labels()
    drawn = table["id"].isin(recorded(name)["audit"]["order"].split())
    promised = table["accepted"] & (table["source"] != "reviewer")
    assert (table["source"] == "given").any() and not (promised & ~drawn).any()
    assert promised.sum() == len(project.audit.accepted(project.audit.guarantee(0.5)))
    assert table["accepted"][table["source"] == "reviewer"].all()


@pytest.mark.parametrize("name", LIVE_AUDITS)
def test_an_undone_decision_leaves_the_labels_and_the_audit(project, name):
    project.decide(project.next_audit_id(), "wren")
    assert project.audit_is_stale
    project.undo()
    assert project.is_current and not project.audit_is_stale


@pytest.mark.parametrize("name", ["v2/audit"])
def test_an_ended_audit_comes_back(project):
    project.end_audit()
    project.undo()
    while project.audit.answers:
        project.audit = project.audit.undo()
    project.undo()
    assert len(project.audit.answers) == 3


@pytest.mark.parametrize("name", ["v2/dispute"])
def test_a_dispute_can_be_settled(project):
    assert list(project.queue(1).loc[0, ["id", "disagreement"]]) == ["b001", "ann: wren; bo: swift"]
    project.decide("b001", "wren")
    assert "disagreement" not in project.queue()


@pytest.mark.parametrize("name", ["v2/grown"])
def test_a_grown_project_grows_on(project, name):
    project.decide("b000", "heron")
    project.add(FIXTURES / name / "new.csv")
    project.decide("b063", "swift")
    assert list(project.labels().iloc[-1][["id", "label"]]) == ["b063", "swift"]
    assert len(project.audit.answers) == 5


@pytest.mark.parametrize("name", ["v2/groups"])
def test_groups_are_kept(project, name):
    assert observe.checksum(project.data.groups) == recorded(name)["groups"]


@pytest.mark.parametrize("name", ["v2/pictures"])
def test_pictures_are_kept(project):
    (column,) = project.data.media.columns
    assert len(column.bad_files()) == 0 and column.picture(23)


@pytest.mark.parametrize("name", ["v1/undone"])
def test_undone_decisions_can_be_redone(project, name):
    facts = recorded(name)
    project.redo()
    project.redo()
    assert observe.facts(project)["done"] == facts["done"] + facts["undone"][::-1]
    assert project.is_current  # the stored model was fitted before the undoing
    assert "dipper" in set(project.labels()["label"])


@pytest.mark.parametrize("name", AUTOSAVES)
def test_the_autosave_is_listed_and_saves_in_place(store, name):
    (entry,) = store.recent()
    assert (entry.key, entry.name, entry.rows) == (AUTOSAVE_KEY, "birds.csv", 70)
    slot = store.slot(AUTOSAVE_KEY)
    project = slot.load()
    slot.save(project)
    assert_as_released(store.slot(AUTOSAVE_KEY).load(), name)

    project.answer_audit("wren")
    slot.save(project)
    assert observe.facts(store.slot(AUTOSAVE_KEY).load()) == observe.facts(project)


def compare(folder):
    options = ["--methods", "lalo,recommended,plknn", "--repeats", "3", "--jobs", "1", "-q"]
    options += ["--checkpoint", str(folder / "checkpoint.jsonl"), "-o", str(folder / "out.csv")]
    assert main(["compare", str(folder / "birds.csv"), *options]) == 0
    return read_cells(folder / "out.csv")


def test_the_checkpoint_resumes_to_the_same_table(tmp_path):
    folder = shutil.copytree(V1 / "checkpoint", tmp_path / "checkpoint")
    table = compare(folder)
    then = read_cells(folder / "finished.csv").replace("LALO", "LALO (paper)").set_index("Method")
    now = table.set_index("Method")
    for method in ("LALO (paper)", "PL-KNN"):
        assert now.loc[method, "Test accuracy"] == then.loc[method, "Test accuracy"]
        assert now.loc[method, "Training-row accuracy"] == then.loc[method, "Training-row accuracy"]
    assert now.loc["LALO (recommended)", "Splits"] == "3"
    assert now.loc["LALO (recommended) in 0.1.0", "Test accuracy"].startswith("0.652 ± 0.246")
    finished = (folder / "checkpoint.jsonl").read_bytes()
    assert finished != (V1 / "checkpoint" / "checkpoint.jsonl").read_bytes()
    assert compare(folder).equals(table)
    assert (folder / "checkpoint.jsonl").read_bytes() == finished


def test_the_checkpoint_does_not_redo_finished_cells(tmp_path):
    """The finished cells are given a time that no fit takes, which must reach the table."""
    folder = shutil.copytree(V1 / "checkpoint", tmp_path / "checkpoint")
    header, *lines = (folder / "checkpoint.jsonl").read_text().splitlines()
    entries = [json.loads(line) for line in lines]
    for entry in entries:
        entry["outcome"]["scores"]["seconds"] = 900.0
    (folder / "checkpoint.jsonl").write_text("\n".join([header, *map(json.dumps, entries)]))
    mean_seconds = compare(folder)["Fit time (s)"][:4].astype(float)
    # Two repeats of the three were finished. Today's recommended method takes none of them.
    assert list(mean_seconds) == pytest.approx([600, 0, 600, 900], abs=20)
