import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from lalo.data import media_use
from lalo.features import batches, embedding, hub
from lalo.features.media import pictures

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture
def photos(tmp_path):
    """A folder with photos.csv and 30 pictures, whose colour is their class."""
    folder, rng, names = tmp_path / "set", np.random.default_rng(0), list(COLOURS)
    (folder / "images").mkdir(parents=True)
    rows = []
    for row in range(30):
        truth, other = names[row % 3], names[(row + 1 + row // 3 % 2) % 3]
        pixels = COLOURS[truth] + rng.integers(-25, 25, (16, 16, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"images/{row}.png")
        rows.append((f"images/{row}.png", "|".join(sorted([truth, other])), truth))
    frame = pd.DataFrame(rows, columns=["file", "candidates", "truth"])
    frame.to_csv(folder / "photos.csv", index=False)
    return folder


@pytest.fixture
def colour():
    def of(content):
        return list(COLOURS)[np.asarray(Image.open(io.BytesIO(content))).mean((0, 1)).argmax()]

    return of


class MeanColour:
    """Stands in for a network, and counts its work."""

    batch_size, encoded = 4, 0

    def load(self, kind, folder, recipe, device):
        self.recipe, self.device = recipe, device
        return self

    def prepare(self, content):
        picture = pictures.decode(content, 16, self.recipe.levels, self.recipe.backgrounds)
        return np.asarray(picture).mean(axis=(0, 1))

    def embed(self, batch):
        self.encoded += len(batch)
        return np.array(batch)


@pytest.fixture
def network(monkeypatch, tmp_path):
    stand_in = MeanColour()
    for module in (media_use, embedding):
        monkeypatch.setattr(module, "has_extra", lambda: True)
    monkeypatch.setattr(hub.Model, "folder", lambda self: tmp_path / "commit")
    monkeypatch.setattr(batches, "load_network", stand_in.load)
    return stand_in


@pytest.fixture
def no_extra(monkeypatch):
    def remove():
        for module in (media_use, embedding):
            monkeypatch.setattr(module, "has_extra", lambda: False)

    return remove
