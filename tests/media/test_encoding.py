import io
import shutil
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import lalo
from lalo.data.loading import Origin
from lalo.features import hub
from lalo.features.embedding import cache_folder
from lalo.features.media.faults import Fault
from lalo.formats.source import Source
from lalo.messages import Cancelled
from lalo.project.autosave import Store
from tests.helpers import ROOT


def test_cancel_resumes_and_nothing_is_encoded_twice(photos, network):
    origin = Origin(Source.from_path(photos / "photos.csv"))
    with pytest.raises(Cancelled):
        origin.read(callback=lambda progress: network.encoded >= 12)
    assert [job.to_encode for job in origin.prepare().jobs()] == [18]
    data = origin.read()
    assert origin.prepare().jobs() == []
    assert np.array_equal(origin.read().X, data.X) and network.encoded == 30


def test_a_download_is_told_of_before_it_starts(photos, network, monkeypatch, run):
    def refuse(self, callback):
        raise lalo.LaloError("offline")

    monkeypatch.setattr(hub.Model, "folder", lambda self: None)
    monkeypatch.setattr(hub.Model, "download", refuse)
    (job,) = Origin(Source.from_path(photos / "photos.csv")).prepare().jobs()
    assert (job.model, job.downloads, job.to_encode) == ("facebook/dinov2-small", True, 30)
    assert "(88 MB)" in run("run -q set/photos.csv", expect=2)[1]


def test_a_mistyped_folder_is_not_taken_for_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(lalo.LaloError, match="no folder “models/dnio”"):
        hub.Model("models/dnio", "image").folder()


def test_bad_files_are_listed_and_their_rows_go_on(photos, network):
    (photos / "images/3.png").unlink()
    (photos / "images/7.png").write_bytes(b"no picture")
    data = lalo.load(photos / "photos.csv")
    missing, damaged = data.report.warnings
    assert "not found in 1 row (line 5)" in missing and "(line 9)" in damaged
    bad = [(file.row, file.fault) for file in data.media.columns[0].bad_files()]
    assert bad == [(3, Fault.MISSING), (7, Fault.DAMAGED)]
    assert len(lalo.Project(data).labels()) == 30


def test_rows_without_a_file_are_never_sure(network, tmp_path):
    vectors, truth = (part[:600] for part in load_digits(return_X_y=True))
    rng, missing = np.random.default_rng(0), np.arange(0, 600, 40)
    sets = [{t, *rng.choice(np.delete(np.arange(10), t), 2, replace=False)} for t in truth]
    network.prepare = lambda content: vectors[int(content.split()[-1])]
    text = ["" if row in missing else f"this is row {row}" for row in range(600)]
    frame = pd.DataFrame({"text": text, "candidates": [[f"c{c}" for c in own] for own in sets]})
    lalo.Project(lalo.load(frame, encoders={"text": "default"})).save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    project.settings = lalo.Settings.of(solver="projection", k=12)
    confidence = project.labels()["confidence"].to_numpy()
    assert confidence[missing].max() < 0.5
    assert np.median(confidence) > 0.95


def test_a_project_needs_neither_the_extra_nor_the_files(photos, network, no_extra, tmp_path):
    frame = pd.read_csv(photos / "photos.csv").assign(x=np.arange(30) % 7 + 0.5)
    data = lalo.load(frame, media=photos, kinds={"file": "image"})
    lalo.Project(data).save(tmp_path / "p.lalo")
    assert np.array_equal(data.preparation.transform(frame, files=data.media.files), data.X)
    no_extra()
    shutil.rmtree(photos)
    project = lalo.Project.open(tmp_path / "p.lalo")
    assert list(project.labels().label) == list(frame.truth)
    train, test = project.data.split(np.arange(20), np.arange(20, 30))
    assert np.array_equal(np.vstack([train.X, test.X]), data.X)


def test_a_projects_media_can_move_and_travel(photos, network, colour, tmp_path):
    origin = Origin(Source.from_path(photos / "photos.csv"))
    lalo.Project(origin.read(), origin=origin).save(tmp_path / "p.lalo")

    uploaded = lalo.Project.open((tmp_path / "p.lalo").read_bytes())
    slot = Store(tmp_path / "store").slot()
    slot.save(uploaded)
    for project in (uploaded, slot.load()):
        assert project.data.media.columns[0].fault(0) is Fault.NO_FOLDER
        assert project.data.media.location is None and project.origin.files is None

    project = lalo.Project.open(tmp_path / "p.lalo")
    assert project.data.media.columns[0].is_found
    moved = shutil.move(photos, tmp_path / "moved")
    with pytest.raises(lalo.LaloError, match="None of the files"):
        project.locate_media(tmp_path / "store")
    project.locate_media(moved)
    project.save(tmp_path / "whole.lalo", media=True)
    shutil.rmtree(moved)
    whole = lalo.Project.open((tmp_path / "whole.lalo").read_bytes())
    assert colour(whole.data.media.columns[0].thumbnail(1)) == "green"
    assert np.array_equal(whole.origin.read().X, project.data.X) and network.encoded == 30


def test_predict_encodes_new_files(photos, network, run, tmp_path):
    run("run set/photos.csv --project p.lalo")
    (tmp_path / "new").mkdir()
    shutil.copy(photos / "images/2.png", tmp_path / "new/a.png")
    (tmp_path / "new/rows.csv").write_text("file\na.png\n")
    assert b"a.png,blue" in run("predict p.lalo new/rows.csv")[0]


@pytest.mark.parametrize("useful", ["table", "embedding"])
def test_neither_block_drowns_the_other(network, monkeypatch, useful):
    rng, n = np.random.default_rng(0), 300
    truth = np.arange(n) % 6
    other = (truth[:, None] + rng.permuted(np.tile(np.arange(1, 6), (n, 1)), axis=1)[:, :3]) % 6
    table, latent = rng.normal(size=(n, 3)), rng.normal(size=(n, 60))
    if useful == "table":
        table += 3.5 * np.vstack([np.eye(3), -np.eye(3)])[truth]
    else:
        latent += 4.5 * np.eye(60)[truth]
    vectors = latent @ rng.normal(size=(60, 384))
    network.prepare = lambda content: vectors[int(content.split()[-1])]
    frame = pd.DataFrame(table, columns=["a", "b", "c"]).assign(
        text=[f"this is row {row}" for row in range(n)],
        candidates=[[f"c{c}" for c in sorted([t, *o])] for t, o in zip(truth, other, strict=True)],
        truth=[f"c{c}" for c in truth],
    )
    data = lalo.load(frame, encoders={"text": "default"})

    def accuracy(X):
        return data.accuracy(lalo.recommended().fit(X, data.candidates)[-1].transduction_)

    alone, plain = (
        accuracy(table if useful == "table" else vectors),
        accuracy(np.hstack([table, vectors])),
    )
    assert accuracy(data.X) >= alone - 0.08
    if useful == "table":
        assert accuracy(data.X) > plain + 0.2


@pytest.mark.parametrize("damage", ["no folder", "garbled"])
def test_a_cache_that_cannot_be_used_costs_only_time(photos, network, damage):
    X = lalo.load(photos / "photos.csv").X
    if damage == "garbled":
        for path in cache_folder().glob("*/*"):
            path.write_bytes(b"no database" * 100)
    else:
        shutil.rmtree(cache_folder())
        cache_folder().touch()
    data = lalo.load(photos / "photos.csv")
    assert np.array_equal(data.X, X) and network.encoded == 60
    assert "cannot be used" in data.report.warnings[0]


def test_rows_with_one_picture_share_its_vector_and_its_packed_copy(photos, network, tmp_path):
    frame = pd.read_csv(photos / "photos.csv")
    data = lalo.load(pd.concat([frame, frame[:2]], ignore_index=True), media=photos)
    assert network.encoded == 30 and np.array_equal(data.X[30:], data.X[:2])
    lalo.Project(data).save(tmp_path / "p.lalo", media=True)
    packed = lalo.Project.open(tmp_path / "p.lalo").data.media.files.content
    assert len(zipfile.ZipFile(io.BytesIO(packed)).namelist()) == 30


def table_of(folder, pictures):
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.png")
    return pd.DataFrame({"file": [f"{name}.png" for name in pictures], "candidates": "a|b"})


def deep(value):
    return Image.fromarray(np.full((8, 8), value, dtype=np.uint16))


def test_deep_pictures_share_one_range_also_with_later_rows(network, tmp_path):
    frame = table_of(tmp_path, {value: deep(value) for value in (500, 1000, 4000)})
    lalo.Project(lalo.load(frame, media=tmp_path)).save(tmp_path / "p.lalo")
    project = lalo.Project.open(tmp_path / "p.lalo")
    project.add(table_of(tmp_path, {"later": deep(2000)}), media=tmp_path)
    assert project.data.X[:, 0].tolist() == [31, 62, 249, 125]
    assert (
        Image.open(io.BytesIO(project.data.media.columns[0].thumbnail(0))).getpixel((0, 0))[0] == 31
    )
    assert lalo.load(frame[:2], media=tmp_path).X[:, 0].tolist() == [125, 249]  # not from the cache


def test_an_earlier_project_encodes_new_rows_as_it_did_its_own(network, tmp_path):
    project = lalo.Project.open(ROOT / "tests/fixtures/v2/pictures/project.lalo")
    X, white = project.data.X, Image.new("LA", (8, 8))
    white.paste((255, 255), (0, 0, 4, 8))
    frame = table_of(tmp_path, {"white": white, "dim": deep(500)})
    assert lalo.load(frame, media=tmp_path).X[0, 0] < 130
    project.add(frame.assign(id=["n1", "n2"], candidates="wren"), media=tmp_path)
    assert np.array_equal(project.data.X, np.vstack([X, np.full((2, 3), 255)]))


def test_batches_shrink_when_memory_runs_out(photos, network, monkeypatch):
    embed, sizes = network.embed, []

    def cramped(batch):
        sizes.append(len(batch))
        if len(batch) > room:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")
        return embed(batch)

    monkeypatch.setattr(network, "embed", cramped)
    room = 0
    with pytest.raises(lalo.LaloError, match="does not fit in memory"):
        lalo.load(photos / "photos.csv")
    room, network.batch_size, sizes = 3, 8, []
    data = lalo.load(photos / "photos.csv")
    assert sizes == [8, 4] + [2] * 15
    assert (data.classes[data.truth] == np.array(["red", "green", "blue"])[data.X.argmax(1)]).all()


def test_the_next_batch_is_decoded_while_the_network_works(photos, network, monkeypatch):
    prepare, embed, decoded = network.prepare, network.embed, threading.Semaphore(0)

    def waiting(batch):
        if not network.encoded:
            assert all(decoded.acquire(timeout=30) for _ in range(2 * network.batch_size))
        return embed(batch)

    monkeypatch.setattr(network, "prepare", lambda content: decoded.release() or prepare(content))
    monkeypatch.setattr(network, "embed", waiting)
    assert len(lalo.load(photos / "photos.csv")) == network.encoded == 30


def test_a_project_keeps_no_device_and_no_scheduler(photos, network, run):
    run("run set/photos.csv --device cpu --project work.lalo")
    assert network.device == "cpu" and lalo.Project.open("work.lalo").origin.options.device is None
