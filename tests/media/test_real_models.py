"""The default models themselves, which are downloaded once."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import lalo
from lalo.features.hub import DEFAULTS, Model, has_extra
from tests.helpers import missing


@pytest.fixture(autouse=True)
def extra():
    if not has_extra():
        missing('the real encoders need the extra: pip install -e ".[media]"')


def nearest_is_alike(data):
    distances = np.linalg.norm(data.X[:, None] - data.X, axis=2)
    np.fill_diagonal(distances, np.inf)
    return (data.truth[distances.argmin(axis=1)] == data.truth).all()


def test_pictures_by_name_and_from_a_folder(photos):
    frame = pd.read_csv(photos / "photos.csv")[:9]
    data = lalo.load(frame, media=photos)
    assert nearest_is_alike(data)
    folder = Model(DEFAULTS["image"], "image").folder()
    local = lalo.load(frame[:3], media=photos, encoders={"file": str(folder)})
    assert np.allclose(local.X, data.X[:3], atol=1e-3)


def test_sound(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for row, rate in enumerate((16000, 22050, 44100, 48000)):
        truth = ("tone", "noise")[row % 2]
        tone = np.sin(2 * np.pi * (440 + 5 * row) * np.arange(rate) / rate)
        wave = tone if truth == "tone" else rng.uniform(-1, 1, rate)
        soundfile.write(tmp_path / f"{row}.flac", wave / 2, rate)
        rows.append({"clip": f"{row}.flac", "candidates": "tone|noise", "truth": truth})
    assert nearest_is_alike(lalo.load(pd.DataFrame(rows), media=tmp_path))


def test_sentences():
    texts = ["Rain is pouring down", "A wet and stormy day", "My puppy barks", "Dogs chase cats"]
    frame = pd.DataFrame(
        {"text": texts, "candidates": "weather|pets", "truth": ["weather"] * 2 + ["pets"] * 2}
    )
    assert nearest_is_alike(lalo.load(frame, encoders={"text": "default"}))


def test_a_folder_without_safetensors_is_refused(photos):
    (photos / "pytorch_model.bin").write_bytes(b"never opened")
    with pytest.raises(lalo.LaloError, match="safetensors"):
        lalo.load(photos / "photos.csv", encoders={"file": str(photos)})
