import base64
import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.features.media.faults import Fault, Unusable
from lalo.features.media.files import Archive, Folder, files_at, zipped
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.schema.report import ReadError


def with_feature(photos, **columns):
    frame = pd.read_csv(photos / "photos.csv").assign(x=[row % 7 + 0.5 for row in range(30)])
    frame.assign(**columns).to_csv(photos / "table.csv", index=False)
    return photos / "table.csv"


def as_zip(folder):
    return shutil.make_archive(folder.parent / "all", "zip", folder.parent, folder.name)


def test_metadata_does_not_switch_the_pictures_off(photos, network):
    data = lalo.load(with_feature(photos))
    assert network.encoded == 30
    assert data.accuracy(lalo.Project(data).fit().result.labels) == 1


def test_beside_an_embedding_pictures_are_shown_and_not_encoded(photos, network, colour):
    vectors = np.random.default_rng(0).normal(size=(30, 64)).tolist()
    data = lalo.load(with_feature(photos, embedding=vectors))
    assert (data.X.shape[1], network.encoded) == (65, 0)
    assert [colour(data.media.columns[0].thumbnail(row)) for row in (0, 4)] == ["red", "green"]


@pytest.mark.parametrize(
    ("form", "known", "found"),
    [
        ("https://example.invalid/images/{}.png", 30, 0),
        ("/mnt/elsewhere/{}.png", 30, 0),
        ("{}.png", 5, 0),
        ("{}.png", 30, 30),
        ("FOLDER/images/{}.png", 5, 5),
    ],
)
def test_files_around_a_table_are_not_taken_by_chance(photos, network, form, known, found):
    form = form.replace("FOLDER", str(photos))
    cells = [form.format(row if row < known else 100 + row) for row in range(30)]
    (column,) = lalo.load(with_feature(photos, file=cells)).media.columns
    assert len(list(column.usable_files())) == network.encoded == found


@pytest.mark.parametrize("tool", [False, True])
def test_data_uris_are_pictures(photos, network, colour, tmp_path, tool):
    frame = pd.read_csv(photos / "photos.csv")
    texts = [base64.b64encode((photos / name).read_bytes()).decode() for name in frame.file]
    frame["file"] = [f"data:image/png;base64,{text}" for text in texts]
    frame.loc[3, "file"] = "data:image/png;base64,A"
    if tool:
        answers = {"INPUT:file": frame.file, "OUTPUT:label": frame.truth}
        frame = pd.concat(pd.DataFrame(answers | {"ASSIGNMENT:worker_id": who}) for who in "ab")
    frame.to_csv(tmp_path / "rows.tsv", sep="\t", index=False)
    lalo.Project(lalo.load(tmp_path / "rows.tsv")).save(tmp_path / "p.lalo")
    (column,) = lalo.Project.open(tmp_path / "p.lalo").data.media.columns
    assert colour(column.thumbnail(1)) == "green" and network.encoded == 29
    assert [(file.row, file.fault) for file in column.bad_files()] == [(3, Fault.DAMAGED)]


def test_an_upload_does_not_look_around(photos, monkeypatch):
    monkeypatch.chdir(photos)
    upload = Source("table.csv", with_feature(photos).read_bytes())
    assert Origin(upload).read().media.columns[0].fault(0) is Fault.NO_FOLDER


def test_an_uploaded_zip_holds_table_and_files(photos, network, colour):
    with_feature(photos)
    with open(as_zip(photos), "rb") as stream:
        upload = Source("all.zip", stream.read())
    with pytest.raises(ReadError) as caught:
        Origin(upload).read()
    assert list(caught.value.question.choices) == ["set/photos.csv", "set/table.csv"]
    data = Origin(upload, ReadOptions(table="photos.csv")).read()
    assert colour(data.media.columns[0].picture(2)) == "blue"
    assert data.media.location is None and network.encoded == 30


def test_bytes_in_parquet(photos, network, colour, tmp_path):
    frame = pd.read_csv(photos / "photos.csv")
    frame["image"] = [{"bytes": (photos / n).read_bytes(), "path": None} for n in frame.pop("file")]
    frame.at[3, "image"] = None
    frame.to_parquet(tmp_path / "train.parquet")
    project = lalo.Project(lalo.load(tmp_path / "train.parquet"))
    assert any("(row 4)" in warning for warning in project.data.report.warnings)
    assert list(project.predict(tmp_path / "train.parquet").label[:3]) == ["red", "green", "blue"]
    project.save(tmp_path / "p.lalo")
    (column,) = lalo.Project.open((tmp_path / "p.lalo").read_bytes()).data.media.columns
    assert (column.name, colour(column.thumbnail(1))) == ("image", "green")


@pytest.mark.parametrize(
    "form",
    [
        "https://example.invalid/a%20b/{}.png?sig=1.2",
        "/data/upload/3/0a1b2c3d-{}.png",
        "/data/local-files/?d=pets/{}.png",
        "C:\\Users\\me\\{}.PNG",
        "{}.png",
    ],
)
def test_files_are_matched_by_name(photos, network, colour, form):
    table = pd.read_csv(with_feature(photos, file=[form.format(row) for row in range(30)]))
    for media in (photos, as_zip(photos)):
        assert colour(lalo.load(table, media=media).media.columns[0].thumbnail(5)) == "blue"


def test_a_name_alone_never_picks_another_rows_file():
    files = zipped([("dog/1.jpg", b"1"), ("a/2.jpg", b"2"), ("b/2.jpg", b"3")])
    assert files.find("https://example.invalid/b/2.jpg") == "b/2.jpg"
    for cell, shared in (("cat/1.jpg", False), ("2.jpg", False), ("s3://x/cat/1.jpg", True)):
        with pytest.raises(Unusable):
            files.find(cell, shared)


def test_nothing_leads_outside(photos, tmp_path):
    secret = tmp_path / "secret.png"
    shutil.copy(photos / "images/0.png", secret)
    (photos / "link.png").symlink_to(secret)
    (photos / "up").symlink_to(tmp_path)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("../secret.png", b"x")

    for files in (Folder(photos), Archive(content=stream.getvalue())):
        for cell in ("../secret.png", "..\\secret.png", "link.png", "up/secret.png", str(secret)):
            with pytest.raises(Unusable):
                files.read(files.find(cell))


def test_answers_load_as_bare_votes_without_the_extra(photos, network, no_extra):
    frame = pd.read_csv(photos / "photos.csv")
    votes = pd.concat(
        pd.DataFrame({"file": frame.file, "annotator": who, "label": frame.truth}) for who in "ab"
    )
    votes.to_csv(photos / "votes.csv", index=False)
    sources = [(photos / "votes.csv", None), (photos / "photos.csv", photos / "votes.csv")]
    for source, second in sources:
        assert lalo.load(source, votes=second).X.shape == (30, 3)
    no_extra()
    for source, second in sources:
        data = lalo.load(source, votes=second)
        assert data.X.shape == (30, 0) and data.media.columns[0].is_found
        assert any(".[media]" in note for note in data.report.notes)
    with pytest.raises(lalo.LaloError, match=r"\.\[media\]"):
        lalo.load(photos / "photos.csv")


def test_files_that_are_elsewhere_are_asked_for(photos, network, tmp_path, run):
    shutil.move(photos / "images", tmp_path / "far")
    assert "--media" in run("run set/photos.csv", expect=2)[1]
    _, said = run("run set/photos.csv --media far")
    assert "Encoding 30 pictures" in said and "Accuracy 1.000" in said


@pytest.mark.parametrize("way", ["input", "media", "batch"])
def test_a_project_keeps_of_a_zip_only_what_rows_name(photos, network, tmp_path, way):
    table = pd.read_csv(photos / "photos.csv")
    table[:20].to_csv(tmp_path / "first.csv", index=False)
    shutil.copytree(photos / "images", tmp_path / "images")
    (photos / "private").mkdir()
    for name in ("notes.txt", ".env", "private/0.png", "images/unnamed.png"):
        (photos / name).write_bytes(b"nobody's business")
    archive = Source.from_path(as_zip(photos))
    origin = {
        "input": Origin(archive),
        "media": Origin(Source.from_path(photos / "photos.csv"), files=files_at(archive.data)),
        "batch": Origin(Source.from_path(tmp_path / "first.csv")),
    }[way]
    project = lalo.Project(origin.read(), origin=origin)
    if way == "batch":
        project.add(archive.path)
    project.save(tmp_path / "p.lalo")
    stored = zipfile.ZipFile(tmp_path / "p.lalo")
    members = [io.BytesIO(stored.read(name)) for name in stored.namelist()]
    kept = [n for m in members if zipfile.is_zipfile(m) for n in zipfile.ZipFile(m).namelist()]
    named = {f"set/{name}" for name in ("photos.csv", *table.file)}
    assert len(kept) >= 30 and {name for name in kept if name.startswith("set/")} <= named
    again = lalo.Project.open(tmp_path / "p.lalo")
    assert np.array_equal(again.origin.read().X, project.data.X)
    assert not again.data.media.columns[0].bad_files()
