"""The model without the data."""

import zipfile

import pandas as pd
import pytest

import lalo
from tests.helpers import blob_frame


@pytest.fixture
def frame():
    rows = blob_frame(90, spread=2)
    rows["id"] = [f"secret-{row}" for row in range(90)]
    rows["note"] = [
        f"seen near the {('old', 'new')[row % 2]} pond by secret{row}" for row in range(90)
    ]
    return rows


@pytest.mark.parametrize("preset", ["recommended", "paper"])
def test_it_predicts_as_its_project_does_and_holds_no_row(frame, preset, tmp_path):
    project = lalo.Project(lalo.load(frame), lalo.Settings.of(preset))
    project.reviewer = "secret reviewer"
    project.decide("secret-0", "a new class")
    project.model().save(path := tmp_path / "model.lalo")
    new = frame[:20].assign(x0=0.5)
    new.loc[0, "candidates"] += "|unseen"
    for rows in (new, new.drop(columns="candidates")):
        pd.testing.assert_frame_equal(lalo.Project.open(path).predict(rows), project.predict(rows))
    with zipfile.ZipFile(path) as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_it_refuses_all_that_needs_the_data(frame):
    model = lalo.Project(lalo.load(frame)).model()
    votes = pd.DataFrame({"id": frame["id"], "worker": "ann", "label": frame["truth"]})
    for use in (model.labels, model.queue, model.expected_accuracy, model.start_audit):
        with pytest.raises(lalo.LaloError, match="model without its data"):
            use()
    for use in (model.add, model.predict):
        with pytest.raises(lalo.LaloError, match="model without its data"):
            use(frame, votes=votes)
    assert "Without its data" in model._repr_html_()


def test_the_commands(run):
    said = run("run data.csv --project work.lalo --model model.lalo")[1]
    assert "does hold the training rows' features" in said
    assert run("predict model.lalo data.csv")[0] == run("predict work.lalo data.csv")[0]
    run("run work.lalo --model model.lalo")
    for line in ("run model.lalo", "report model.lalo", "add model.lalo data.csv"):
        assert "model without its data" in run(line, 2)[1]
    assert "--force" in run("run data.csv --model work.lalo", 2)[1]
    with pytest.raises(lalo.LaloError, match="force=True"):
        lalo.Project.open("model.lalo").save("work.lalo")
