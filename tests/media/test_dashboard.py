"""Pictures and sound on the pages."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import lalo
from lalo.data.loading import Origin
from lalo.features import embedding, hub
from lalo.features.media.files import zipped
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.rereading import carried_over
from tests.ui.test_pages import App


@pytest.fixture
def project(photos):
    """With a number as its feature, and no model."""
    frame = pd.read_csv(photos / "photos.csv").assign(hue=np.arange(30) % 3 + np.arange(30) / 99)
    frame.loc[0, "candidates"] = "red"
    frame.to_csv(photos / "photos.csv", index=False)
    origin = Origin(Source.from_path(photos / "photos.csv"), ReadOptions(encoders={"file": "none"}))
    return lalo.Project(origin.read(), lalo.Settings.of(solver="projection"), origin)


def captions(page):
    return " ".join(caption.value for caption in page.caption).replace("\\", "")


def test_a_gallery_step_is_one_step_that_is_saved_and_carried(project, tmp_path):
    project.label_rows("red", [0, 3, 6], wrong=[0, 3])
    project.save(tmp_path / "p.lalo")
    again = carried_over(project, project.origin, project.origin.read())
    for version in (project, lalo.Project.open(tmp_path / "p.lalo"), again):
        assert version.checked.labels == {6: "red"}
        assert version.checked.ruled_out == {0: {"red"}, 3: {"red"}}
        assert "red" not in version.labels()["label"][[0, 3]].tolist()
        version.undo()
        assert not version.checked.labels


def test_the_gallery_accepts_only_unmarked_pictures_that_it_showed(project, photos):
    (photos / "images/9.png").unlink()
    app = App(project)
    app.show("pages/review.py").segmented_control(key=app.session.key("Part")).set_value("Gallery")
    app.show().selectbox[0].set_value("red")
    marks = {int(box.key.split("-")[2]): box for box in app.show().checkbox}
    assert sorted(marks) == [row for row in range(0, 30, 3) if row != 9]
    marks[3].check()
    app.press("Accept the unmarked")
    labels = app.session.project.checked.labels
    assert labels == dict.fromkeys(marks.keys() - {3}, "red")
    app.session.project.fit()
    app.press("Undo")
    assert len(app.show().checkbox) == len(marks)


def test_lost_files_are_named_and_can_be_found_again(project, photos):
    app = App(project)
    shutil.move(photos, photos.with_name("moved"))
    project.save(photos.with_name("p.lalo"))
    app.session.open(lalo.Project.open(photos.with_name("p.lalo")), save=False)
    assert "No picture" in captions(app.show("pages/review.py"))
    app.show("app.py").text_input(key=app.session.key("folder")).set_value(
        str(photos.with_name("moved"))
    )
    app.show()
    app.press("Look there")
    assert "No picture" not in captions(app.show("pages/review.py"))
    assert len(app.show("pages/export.py").get("download_button")) == 7


def test_a_visitor_cannot_name_a_folder(project, photos, monkeypatch):
    monkeypatch.setenv("LALO_SHARED", "1")
    project.save(photos / "p.lalo")
    app = App(lalo.Project.open((photos / "p.lalo").read_bytes()))
    assert "No picture" in captions(app.show())
    assert not [box for box in app.test.text_input if "folder" in box.label]


def test_the_page_asks_before_it_encodes(photos, network, blobs, monkeypatch):
    monkeypatch.setitem(embedding.SECONDS_EACH, "image", 1.0)
    app = App(lalo.Project(blobs))
    app.session.take(Source.from_path(photos / "photos.csv"))
    assert hub.DEFAULTS["image"] in app.show().text[0].value
    assert network.encoded == 0 and app.session.project.data is blobs
    app.press("Encode")
    assert network.encoded == len(app.session.project.data) == 30
    app.session.take(Source.from_path(photos / "photos.csv"))
    assert app.session.draft is None and network.encoded == 30


def test_clips_play_with_a_spectrogram(tmp_path):
    for row in range(6):
        soundfile.write(tmp_path / f"{row}.wav", np.sin(np.arange(4000) * (1 + row % 2)), 8000)
    rows = {"file": [f"{row}.wav" for row in range(6)], "x": np.arange(6) / 4, "candidates": "a|b"}
    app = App(
        lalo.Project(lalo.load(pd.DataFrame(rows), media=tmp_path, encoders={"file": "none"}))
    )
    page = app.show("pages/review.py")
    assert len(page.get("audio")) == 4 and "heatmap" in page.get("plotly_chart")[0].proto.spec
    assert "#000004" not in page.get("plotly_chart")[0].proto.spec.split('"layout"')[0]


def send(app, name, content):
    app.test.run().file_uploader(key=app.session.key("upload")).set_value((name, content, "x/y"))
    app.test.run()
    return [error.value.replace("\\", "") for error in app.test.error]


def zip_of(photos, rows):
    files = [(f"{row}.png", (photos / f"images/{row}.png").read_bytes()) for row in rows]
    return zipped([*files, ("README.txt", b"Some photos.")]).content


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("metadata", [{}, {"camera": ["a", "b"] * 15}])
def test_a_table_and_its_zip_come_one_after_the_other(photos, network, blobs, order, metadata):
    table = pd.read_csv(photos / "photos.csv").assign(**metadata).to_csv(index=False).encode()
    first, second = [("t.csv", table), ("all.zip", zip_of(photos, range(30)))][::order]
    app = App(lalo.Project(blobs))
    send(app, *first)
    assert send(app, *second) == []
    assert network.encoded == 30 and app.session.project.data.name == "t.csv"


@pytest.mark.parametrize("together", [False, True])
def test_a_partial_zip_is_completed_and_the_work_stays(photos, network, blobs, together):
    app = App(lalo.Project(blobs))
    if together:
        names = ["photos.csv", *(f"images/{row}.png" for row in range(20))]
        files = [(f"set/{name}", (photos / name).read_bytes()) for name in names]
        send(app, "some.zip", zipped(files).content)
    else:
        send(app, "t.csv", (photos / "photos.csv").read_bytes())
        send(app, "some.zip", zip_of(photos, range(20)))
    assert any("10 rows were not found" in part.label for part in app.test.expander)
    app.session.change(lambda project: project.label_rows("red", [0], wrong=[]))
    assert send(app, "rest.zip", zip_of(photos, range(18, 30))) == []
    project = app.session.project
    assert np.array_equal(project.data.X, lalo.load(photos / "photos.csv").X)
    assert project.checked.labels == {0: "red"} and not project.data.report.warnings
    assert np.array_equal(app.session.slot.load().origin.read().X, project.data.X)


def test_a_folder_that_moves_under_an_open_project_is_asked_for(photos, network):
    origin = Origin(Source.from_path(photos / "photos.csv"))
    app = App(lalo.Project(origin.read(), lalo.Settings.of(solver="projection"), origin))
    X = app.session.project.data.X
    app.show()
    moved = shutil.move(photos, photos.with_name("moved"))
    app.show().text_input(key=app.session.key("folder")).set_value(str(moved))
    app.show()
    app.press("Look there")
    data = app.session.project.data
    assert data.X is X and not data.media.columns[0].bad_files()


def test_an_upload_shows_only_its_own_error(blobs):
    app = App(lalo.Project(blobs))
    for name in ("first.csv", "second.lalo", "third.csv"):
        (error,) = send(app, name, b"%PDF")
        assert name in error or ".csv" not in error
