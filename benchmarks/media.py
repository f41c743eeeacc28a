"""Labels from pictures and sound, and the speed of encoding.

python benchmarks/media.py [accuracy] [speed]

Accuracy uses the ordinary cache, so only its first run takes minutes. Speed uses an empty one.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import data_path, show

import lalo
from lalo.data.dataset import Dataset
from lalo.encoders.hub import DEFAULTS, Model
from lalo.models.crowd import majority_accuracy

SPEED_ROWS, SPEED_ROUNDS = 32, 3


def scored(work: str, data: Dataset, target: float, **settings: bool) -> dict:
    result = lalo.Project(data, lalo.Settings.of(**settings)).fit().result
    return {
        "work": work,
        "without features": majority_accuracy(data) or data.random_pick_accuracy(),
        "accuracy": data.accuracy(result.labels),
        "target": target,
    }


def accuracy() -> None:
    photos, votes = data_path("media/cifar10n/photos.csv"), data_path("media/cifar10n/votes.csv")
    first_votes = pd.read_csv(votes).drop_duplicates("file")
    rows = [
        scored("CIFAR-10N, candidates", lalo.load(photos), 0.935),
        scored("CIFAR-10N, 3 votes", lalo.load(photos, votes=votes), 0.945, allow_outside=True),
        scored("CIFAR-10N, 1 vote", lalo.load(photos, votes=first_votes), 0.88, allow_outside=True),
        scored("ESC-10, candidates", lalo.load(data_path("media/esc10/clips.csv")), 0.90),
    ]
    show("Accuracy", rows)


def timed(work: Callable[[], object]) -> np.ndarray:
    """Wall and processor seconds."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return np.array([time.perf_counter(), time.process_time()]) - start


def speed() -> None:
    """A whole ``load``, with decoding and loading the model, against forward passes alone."""
    import torch

    from lalo.encoders.networks import Pictures

    photos = data_path("media/cifar10n/photos.csv")
    load = partial(lalo.load, pd.read_csv(photos)[:SPEED_ROWS], media=photos.parent)
    model = Model(DEFAULTS["image"], "image")
    network = Pictures(model.folder() or model.download(None))
    batch = torch.randn(network.batch_size, 3, network.side, network.side)

    def bare() -> None:
        with torch.inference_mode():
            for _ in range(SPEED_ROWS // network.batch_size):
                network.model(pixel_values=batch)

    times = {name: np.zeros(2) for name in ("bare model", "first load", "second load")}
    for _ in range(SPEED_ROUNDS):  # in turns, so that other work on the machine hits all alike
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, LALO_HOME=home):
            for name, work in zip(times, (bare, load, load), strict=True):
                times[name] += timed(work) / (SPEED_ROWS * SPEED_ROUNDS)
    times["speed against the bare model (target 0.9)"] = times["bare model"] / times["first load"]
    times["second against first (target 0.1)"] = times["second load"] / times["first load"]
    rows = [{"": name, "wall": wall, "processor": cpu} for name, (wall, cpu) in times.items()]
    show("Seconds a picture", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed}[part]()
