"""Pictures in a later batch: in the same folder, or somewhere else under the same names."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.features.embedding import cache_folder
from lalo.project import label_studio


@pytest.fixture
def halves(photos, tmp_path):
    """Two folders, whose tables name other pictures by the same ten paths."""
    table = pd.read_csv(photos / "photos.csv").assign(id=lambda t: "p" + t.index.astype(str))
    table[:20].to_csv(photos / "first.csv", index=False)
    table[20:].to_csv(photos / "second.csv", index=False)
    (tmp_path / "later" / "images").mkdir(parents=True)
    for row in range(10):
        shutil.copy(photos / f"images/{20 + row}.png", tmp_path / f"later/images/{row}.png")
    later = table[20:].assign(file=table["file"][:10].to_numpy())
    later.to_csv(tmp_path / "later" / "second.csv", index=False)
    shutil.make_archive(tmp_path / "later", "zip", tmp_path / "later")
    return table


@pytest.mark.parametrize("batch", ["set/second.csv", "later/second.csv", "later.zip"])
def test_only_new_pictures_are_encoded_and_each_row_keeps_its_own(
    photos, halves, network, colour, tmp_path, batch
):
    project = lalo.Project(lalo.load(photos / "first.csv"))
    shutil.rmtree(cache_folder())
    project.add(tmp_path / batch)
    assert network.encoded == 30
    assert "already has" in str(project.add(tmp_path / batch))
    np.testing.assert_allclose(project.data.X, lalo.load(photos / "photos.csv").X)
    assert (project.data.media.columns[0].added is None) == batch.startswith("set")
    project.save(tmp_path / "p.lalo", media=True)
    shutil.rmtree(photos), shutil.rmtree(tmp_path / "later")
    again = lalo.Project.open(tmp_path / "p.lalo")
    (column,) = again.data.media.columns
    assert [colour(column.thumbnail(row)) for row in range(30)] == list(halves["truth"])
    assert json.loads(label_studio.tasks(again))[25]["data"]["image"].startswith("data:image/")


def test_other_pictures_under_the_same_ids_are_refused(photos, halves, network, tmp_path):
    project, later = lalo.Project(lalo.load(photos / "photos.csv")), tmp_path / "later/second.csv"
    pd.read_csv(later).drop(columns="id").to_csv(later, index=False)
    with pytest.raises(lalo.LaloError, match="but other features"):
        project.add(later)
    first = json.loads(label_studio.tasks(project))[0]["data"]
    assert first["image"] == f"/data/local-files/?d={photos.name}/images/0.png"
