"""The default models themselves, which are downloaded once."""

import json
import shutil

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


@pytest.mark.parametrize(("rate", "pitches"), [(250_000, (25, 55)), (44_100, (10, 14))])
def test_calls_above_what_the_model_hears(tmp_path, rate, pitches):
    rng, rows, time = np.random.default_rng(0), [], np.arange(rate // 4) / rate
    for row in range(4):
        kilohertz, hum = pitches[row % 2], np.sin(2 * np.pi * (300, 900)[row // 2] * time)
        pulses = np.sin(2_000 * np.pi * (kilohertz + row / 10) * time) * (time % 0.05 < 0.01)
        wave = 0.3 * pulses * np.sin(100 * np.pi * time) ** 2 + hum / 20
        soundfile.write(tmp_path / f"{row}.wav", wave + rng.normal(0, 0.003, len(time)), rate)
        rows.append(
            {"clip": f"{row}.wav", "candidates": "low|high", "truth": ("low", "high")[row % 2]}
        )
    assert nearest_is_alike(lalo.load(pd.DataFrame(rows), media=tmp_path))


def sentences(model="default"):
    texts = ["Rain is pouring down", "A wet and stormy day", "My puppy barks", "Dogs chase cats"]
    frame = pd.DataFrame(
        {"text": texts, "candidates": "weather|pets", "truth": ["weather"] * 2 + ["pets"] * 2}
    )
    return lalo.load(frame, encoders={"text": str(model)})


def test_sentences():
    assert nearest_is_alike(sentences())


@pytest.fixture
def copied(tmp_path):
    """The default text model in a folder that may be changed."""
    model = Model(DEFAULTS["text"], "text")
    return shutil.copytree(model.folder() or model.download(None), tmp_path / "model")


def test_a_text_model_is_pooled_as_it_says_or_refused(copied):
    by_mean, vectors = sentences(copied).X, []
    for about in ({"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}):
        (copied / "1_Pooling/config.json").write_text(json.dumps(about))
        vectors.append(sentences(copied).X)
    assert np.array_equal(*vectors) and not np.allclose(vectors[0], by_mean, atol=0.01)
    for about in ({"pooling_mode": "lasttoken"}, {"pooling_mode_mean_sqrt_len_tokens": True}):
        (copied / "1_Pooling/config.json").write_text(json.dumps(about))
        with pytest.raises(lalo.LaloError, match="makes its vector by"):
            sentences(copied)


def test_a_text_model_without_its_tokenizer_is_refused(copied):
    for path in (*copied.glob("tokenizer*"), *copied.glob("vocab*")):
        path.unlink()
    with pytest.raises(lalo.LaloError, match="tokenizer is missing"):
        sentences(copied)


def test_a_model_with_other_weights_is_refused(copied):
    from safetensors.numpy import save_file

    save_file({"other": np.zeros(3, np.float32)}, copied / "model.safetensors", {"format": "pt"})
    with pytest.raises(lalo.LaloError, match="weights do not fit"):
        sentences(copied)


def test_a_folder_without_safetensors_is_refused(photos):
    (photos / "pytorch_model.bin").write_bytes(b"never opened")
    with pytest.raises(lalo.LaloError, match="safetensors"):
        lalo.load(photos / "photos.csv", encoders={"file": str(photos)})


def test_the_default_models_answer_from_the_names_alone(photos):
    frame = pd.read_csv(photos / "photos.csv")[["file", "truth"]][:3]
    colours = {name: f"a plain {name} square" for name in frame["truth"]}
    pictures = lalo.load(frame, media=photos, classes=colours, ask="default")
    said = ["my card was stolen today", "please send my money back"]
    frame = pd.DataFrame({"text": said, "truth": ["lost_card", "refund"]})
    texts = lalo.load(frame, classes=["refund", "lost_card"], ask="default")
    for data in (pictures, texts):
        assert data.accuracy(data.votes.counts(data.candidates.shape).argmax(axis=1)) == 1


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_device_gives_the_processor_s_vectors_or_is_refused(device, photos, monkeypatch):
    import torch

    def vectors(device):
        monkeypatch.setenv("LALO_HOME", str(photos / device))  # so that no cache answers
        return lalo.load(pd.read_csv(photos / "photos.csv")[:3], media=photos, device=device).X

    if not {"cuda": torch.cuda, "mps": torch.backends.mps}[device].is_available():
        with pytest.raises(lalo.LaloError, match=f"no {device} device"):
            vectors(device)
        return
    exact = vectors("cpu")
    errors = np.linalg.norm(vectors(device) - exact, axis=1)
    assert (errors < 0.01 * np.linalg.norm(exact, axis=1)).all()
