"""Files written by release 0.1.0 open whole, and give what they gave then.

Only the public interface is used, so that these tests outlive any change of the internals.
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

V1 = Path(__file__).parents[1] / "fixtures" / "v1"
PROJECTS = [
    *("vectors", "wide_sparse", "text", "kinds", "votes_file", "votes_columns", "generated"),
    *("folds", "holdout", "digits", "low_rank", "unfitted", "no_origin", "workbook"),
    *("audit", "stale_audit", "undone", "autosave"),
]
LIVE_AUDITS = ["audit", "autosave"]
AUTOSAVE_KEY = "0123456789abcdef" * 2
TOLERANCE = 1e-4  # the last digit of an exported confidence


@pytest.fixture
def store(tmp_path):
    """A copy of the autosave folder, since opening it may write there."""
    return Store(shutil.copytree(V1 / "autosave" / "projects", tmp_path / "projects"))


@pytest.fixture
def project(name, store):
    if name == "autosave":
        return store.slot(AUTOSAVE_KEY).load()
    return lalo.Project.open(V1 / name / "project.lalo")


def recorded(name):
    return json.loads((V1 / name / "facts.json").read_bytes())


def new_rows(name):
    return next((V1 / name).glob("new.*"))


def read_cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def assert_table(found, path, without=("accepted",)):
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
    expected, found = recorded(name), observe.facts(project)
    # A later release may have more settings.
    found["settings"] = {key: found["settings"][key] for key in expected["settings"]}
    for column in expected["report"]["columns"]:  # this reason no longer repeats the sets' size
        column[3] = re.sub(r"0/1, .* to a row", "0/1 for each row and class", column[3])
    for key, value in found.items():
        assert value == expected[key], key


def assert_as_released(project, name):
    assert_facts(project, name)
    for table, found in observe.tables(project, new_rows(name)).items():
        if table == "queue":  # that release left out every row with one candidate
            ambiguous = project.data.ids[project.result.runner_up >= 0]
            found = found[found["id"].isin(ambiguous)]
            # The same rows, which today's queue ranks in its own way.
            order = read_cells(V1 / name / "queue.csv")["id"].tolist()
            found = found.sort_values("id", key=lambda ids, order=order: ids.map(order.index))
        # Two classes score within 1e-7 of each other there, and such ties go to the first.
        tied = ["runner_up"] if (name, table) == ("wide_sparse", "predicted") else []
        assert_table(found, V1 / name / f"{table}.csv", without=["accepted", *tied])


def test_every_fixture_is_listed():
    assert {path.parent.name for path in V1.glob("*/facts.json")} == set(PROJECTS)


@pytest.mark.parametrize("name", PROJECTS)
def test_opens_whole(project, name):
    assert_as_released(project, name)


@pytest.mark.parametrize("name", PROJECTS)
def test_is_the_same_after_saving_again(project, name, tmp_path):
    project.save(tmp_path / "again.lalo")
    assert_as_released(lalo.Project.open(tmp_path / "again.lalo"), name)


@pytest.mark.parametrize("name", [name for name in PROJECTS if name != "autosave"])
def test_the_command_gives_the_labels_and_the_history(name, tmp_path):
    path = shutil.copy(V1 / name / "project.lalo", tmp_path)
    history, labels = tmp_path / "history.csv", tmp_path / "labels.csv"
    assert main(["run", path, "-q", "--history", str(history), "-o", str(labels)]) == 0
    # That release left out the path before the decisions, which a refit now puts first.
    steps = pd.read_csv(history).tail(len(read_cells(V1 / name / "history.csv")))
    assert_table(steps, V1 / name / "history.csv", without=["iteration"])
    assert list(read_cells(labels)["label"]) == list(read_cells(V1 / name / "export.csv")["label"])
    assert Path(path).read_bytes() == (V1 / name / "project.lalo").read_bytes()


@pytest.mark.parametrize("name", PROJECTS)
def test_refits_after_a_further_decision(project, name):
    project.fit().decide(*recorded(name)["further_decision"])
    assert not project.is_current
    assert_table(project.labels(), V1 / name / "refitted.csv")
    assert project.is_current


@pytest.mark.parametrize("name", [name for name in PROJECTS if name != "no_origin"])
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
    # That release's interval held only for a number of checks fixed beforehand.
    (low, high), (old_low, old_high) = project.audit.interval(), facts["interval"]
    assert old_low - 0.15 < low <= old_low and old_high <= high < old_high + 0.15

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


@pytest.mark.parametrize("name", ["stale_audit"])
def test_a_stale_audit_revives_when_the_decision_is_undone(project):
    project.undo()
    assert not project.fit().audit_is_stale


@pytest.mark.parametrize("name", ["undone"])
def test_undone_decisions_can_be_redone(project, name):
    facts = recorded(name)
    project.redo()
    project.redo()
    assert observe.facts(project)["done"] == facts["done"] + facts["undone"][::-1]
    assert project.is_current  # the stored model was fitted before the undoing
    assert "dipper" in set(project.labels()["label"])


def test_the_autosave_is_listed_and_saves_in_place(store):
    (entry,) = store.recent()
    assert (entry.key, entry.name, entry.rows) == (AUTOSAVE_KEY, "birds.csv", 70)
    slot = store.slot(AUTOSAVE_KEY)
    project = slot.load()
    slot.save(project)
    assert_as_released(store.slot(AUTOSAVE_KEY).load(), "autosave")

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
    then = read_cells(folder / "finished.csv").set_index("Method")
    now = table.set_index("Method")
    for method in ("LALO", "PL-KNN"):
        assert now.loc[method, "Test accuracy"] == then.loc[method, "Test accuracy"]
        assert now.loc[method, "Training-row accuracy"] == then.loc[method, "Training-row accuracy"]
    assert now.loc["LALO recommended", "Splits"] == "3"
    assert now.loc["LALO recommended (0.1.0)", "Test accuracy"].startswith("0.652 ± 0.246")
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
