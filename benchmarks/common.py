"""What the benchmark scripts share. The real data's folder is ``LALO_DATA``."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import lalo
from lalo.data.generate import full_truth
from lalo.dataset import Dataset

ROOT = Path(__file__).parents[1]
REAL = {"Lost": "lost.mat", "MSRCv2": "msrc-v2.mat", "FG-NET": "fg-net.mat"}
UCI = {
    "glass": "glass.csv",
    "dermatology": "dermatology.csv",
    "letter": "letter.csv",
    "usps": "usps.csv.gz",
}


def data_path(name: str) -> Path:
    folder = Path(os.environ.get("LALO_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / name).exists():
        sys.exit(
            f"{name} was not found. Set LALO_DATA to the data folder: see docs/development.md."
        )
    return folder / name


def real(name: str) -> Dataset:
    return lalo.load(data_path(f"benchmarks/{REAL[name]}"))


def crowd(name: str) -> Dataset:
    if name == "music":
        return lalo.load(
            data_path("crowd/music-features.csv"), votes=data_path("crowd/music-votes.csv")
        )
    return lalo.load(data_path(f"crowd/{name}.csv"))


def from_arrays(X: NDArray, truth: NDArray, name: str) -> Dataset:
    return replace(lalo.load(pd.DataFrame({"x": list(X.astype(float)), "label": truth})), name=name)


def labelled(name: str, most: int | None = None) -> Dataset:
    """A fully labelled set, or a seeded sample of at most ``most`` of its rows."""
    if name in UCI:
        data = lalo.load(data_path(f"uci/{UCI[name]}"))
        X, truth = data.X, truth_of(data)
    else:
        from sklearn import datasets

        X, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:most])
    return from_arrays(X[rows], truth[rows], name)


def truth_of(data: Dataset) -> NDArray:
    truth = full_truth(data) if data.truth is None else data.truth
    assert truth is not None
    return truth


def show(title: str, rows: list[dict]) -> None:
    from lalo.evaluation.tables import to_markdown

    table = pd.DataFrame(rows).map(lambda v: f"{v:.3f}" if isinstance(v, float) else v)
    print(f"\n{title}\n\n{to_markdown(table)}", flush=True)
