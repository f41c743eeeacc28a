import csv
import io
import os
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import lalo
from lalo.data.generate import Noise, false_candidates
from lalo.data.loading import load
from lalo.formats.inputs import read_content
from lalo.formats.source import Source
from lalo.messages import LaloError
from lalo.options import ReadOptions

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "assets" / "example.csv"
ANIMALS = ["cat", "dog", "eel", "fox"]


def read_table(source, remarks):
    return read_content(source, ReadOptions(), remarks)[0]


def missing(reason):
    """Skip for want of something optional. The CI script sets LALO_NO_SKIPS to forbid that."""
    if os.environ.get("LALO_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def blob_arrays(n=60, classes=4, features=3, spread=1.0, r=1, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n) % classes
    X = 3 * rng.normal(size=(classes, features))[truth] + spread * rng.normal(size=(n, features))
    return X, false_candidates(truth, classes, Noise(p=0.9, r=r, seed=seed)), truth


def blob_frame(n=60, names=ANIMALS, **options):
    X, Y, truth = blob_arrays(n, len(names), **options)
    names = np.array(names, dtype=object)
    frame = pd.DataFrame(X.round(2), columns=[f"x{at}" for at in range(X.shape[1])])
    frame.insert(0, "id", [f"r{row}" for row in range(n)])
    return frame.assign(candidates=["|".join(names[row]) for row in Y], truth=names[truth])


def pipeline(preset, **options):
    if preset == "paper":
        return make_pipeline(lalo.LALO(**options))
    return lalo.recommended().set_params(**{f"lalo__{name}": v for name, v in options.items()})


def read(content, name="data.csv", **options):
    return load(Source(name, content.encode() if isinstance(content, str) else content), **options)


def sets(data):
    return [set(data.classes[row]) for row in data.candidates]


def assert_same(data, expected):
    assert list(data.ids) == list(expected.ids)
    assert list(data.classes) == list(expected.classes)
    np.testing.assert_array_equal(data.candidates, expected.candidates)
    np.testing.assert_array_equal(data.truth, expected.truth)
    np.testing.assert_allclose(data.X, expected.X, rtol=1e-12)


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def photo_frame(n_photos=150, people=8, spread=1.3, seed=0):
    """Faces, each of which lists the names in its photo's caption."""
    looks, rng = np.random.default_rng(99).normal(size=(people, 6)), np.random.default_rng(seed)
    rows = []
    for photo in range(n_photos):
        present = rng.choice(people, rng.integers(2, 5), replace=False)
        caption = "|".join(f"name {chr(97 + person)}" for person in present)
        for person in present:
            face = (looks[person] + spread * rng.normal(size=6)).round(2)
            names = {"candidates": caption, "truth": f"name {chr(97 + person)}"}
            own = {"id": f"f{len(rows)}", "photo": f"p{photo}"}
            rows.append(own | {f"x{at}": x for at, x in enumerate(face)} | names)
    return pd.DataFrame(rows)


def question(source, **options):
    """What loading asks."""
    with pytest.raises(LaloError) as caught:
        load(source, **options)
    assert caught.value.question is not None, caught.value
    return caught.value.question
