"""Labels from pictures and sound, and the speed of encoding.

python benchmarks/media.py [accuracy] [speed] [dashboard]

Accuracy uses the ordinary cache, so only its first run takes minutes. Speed uses an empty one.
"""

import io
import os
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from common import ROOT, data_path, show
from PIL import Image

import lalo
from lalo.dataset import Dataset
from lalo.features.hub import DEFAULTS, Model, Recipe
from lalo.methods.classical import majority_accuracy

SPEED_ROWS, SPEED_ROUNDS = 32, 3
MANY = 20_000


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

    from lalo.features.networks import Pictures

    photos = data_path("media/cifar10n/photos.csv")
    load = partial(lalo.load, pd.read_csv(photos)[:SPEED_ROWS], media=photos.parent)
    model = Model(DEFAULTS["image"], "image")
    network = Pictures(model.folder() or model.download(None), Recipe(), "auto")
    batch = torch.randn(network.batch_size, 3, network.side, network.side).to(network.model.device)

    def bare() -> None:
        with torch.inference_mode():
            for _ in range(SPEED_ROWS // network.batch_size):
                network.model(pixel_values=batch).last_hidden_state.cpu()  # which waits for a GPU

    times = {name: np.zeros(2) for name in ("bare model", "first load", "second load")}
    for _ in range(SPEED_ROUNDS):  # in turns, so that other work on the machine hits all alike
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, LALO_HOME=home):
            for name, work in zip(times, (bare, load, load), strict=True):
                times[name] += timed(work) / (SPEED_ROWS * SPEED_ROUNDS)
    times["speed against the bare model (target 0.9)"] = times["bare model"] / times["first load"]
    times["second against first (target 0.1)"] = times["second load"] / times["first load"]
    rows = [{"": name, "wall": wall, "processor": cpu} for name, (wall, cpu) in times.items()]
    show("Seconds a picture", rows)


def dashboard() -> None:
    """20,000 small pictures in Chromium. A number is their only feature."""
    sys.path.insert(0, str(ROOT))
    from tests.browser.driver import Server, Tab, chromium

    def until_new_picture(tab: Tab, act: Callable[[], object]) -> float:
        first = "document.querySelector('[data-testid=stMain] [data-testid=stImage] img')"
        before, began = tab.idle().page.evaluate(f"{first}.src"), time.perf_counter()
        act()
        changed = f"old => {first}?.complete && {first}.src !== old"
        tab.page.wait_for_function(changed, arg=before, polling=20)
        return time.perf_counter() - began

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as window:
        lines = ["file,x,candidates"]
        with zipfile.ZipFile(Path(home) / "many.zip", "w") as archive:
            for row in range(MANY):
                content = io.BytesIO()
                Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(
                    content, "JPEG"
                )
                archive.writestr(f"{row}.jpg", content.getvalue())
                truth, other = rng.permutation(5)[:2]
                lines.append(f"{row}.jpg,{truth + rng.normal(0, 0.4):.3f},c{truth}|c{other}")
            archive.writestr("rows.csv", "\n".join(lines))
        tab = Tab(window.new_context(viewport={"width": 1366, "height": 768}), server)
        tab.open().send(Path(home) / "many.zip").click("Go on without encoding").sees("20,000 rows")
        tab.go("Review").sees("Which is right?")
        press = partial(tab.page.keyboard.press, "1")
        rows = [until_new_picture(tab, press) for _ in range(5)]
        tab.click("Gallery", "radio").sees("least sure first.")
        accept = tab.page.get_by_role("button", name="Accept the unmarked").click
        pages = [until_new_picture(tab, accept) for _ in range(5)]
        memory = psutil.Process(server.process.pid).memory_info().rss / 1e9
    row = {"Next row, s": np.median(rows), "Next page, s": np.median(pages), "Server, GB": memory}
    show("After a decision, with its refit under way: the median of five", [row])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "speed", "dashboard"]:
        {"accuracy": accuracy, "speed": speed, "dashboard": dashboard}[part]()
