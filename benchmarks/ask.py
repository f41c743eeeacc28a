"""Asking the default models, and a model that answers at random. It needs the extra ``media``."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import crowd, data_path, real, show, truth_of
from numpy.typing import NDArray

import lalo
from lalo.dataset import Dataset
from lalo.methods.classical import majority
from lalo.votes import Votes

SEEDS = range(3)


def measured(data: Dataset) -> dict[str, float]:
    result, known = lalo.Project(data).update_result(), truth_of(data) >= 0
    confidence, right = result.confidence[known], (result.labels == data.truth)[known]
    bins = np.array_split(np.argsort(confidence), 10)
    error = np.mean([abs(confidence[own].mean() - right[own].mean()) for own in bins])
    return {"LALO": right.mean(), "Confidence": confidence.mean(), "Calibration error": error}


def line(name: str, data: Dataset, target: float | str) -> dict:
    own = data.accuracy(majority(data.votes, data.candidates.shape))
    return {"Data": name, "Rows": len(data), "The model": own, **measured(data), "Target": target}


def uneven(truth: pd.Series, kind: str, seed: int) -> NDArray:
    """Sizes that fall as 1/rank, or a tenth of the classes ten or more times as large."""
    rng, codes = np.random.default_rng(seed), pd.factorize(truth, sort=True)[0]
    n = codes.max() + 1
    rank = rng.permutation(n)
    if kind == "long tail":
        kept = max(1, n // 15) / (1 + rank)
    else:
        kept = np.where(rank < max(1, n // 10), 1, 0.04 if n > 20 else 0.1)
    return rng.random(len(codes)) < kept[codes]


def names() -> None:
    texts, folder = pd.read_csv(data_path("text/banking77.csv")), data_path("media/cifar10n")
    photos = pd.read_csv(folder / "photos.csv")[:600].drop(columns="candidates")
    sets = {
        "banking77": (texts, {"classes": data_path("text/banking77-classes.txt")}, 0.69),
        "CIFAR-10": (photos, {"classes": sorted(set(photos["truth"])), "media": folder}, 0.75),
    }
    rows = []
    for name, (frame, options, target) in sets.items():
        rows.append(line(name, lalo.load(frame, ask="default", **options), target))
        for kind in ("long tail", "few large classes"):
            for seed in SEEDS:
                some = frame[uneven(frame["truth"], kind, seed)].reset_index(drop=True)
                data = lalo.load(some, ask="default", **options)
                rows.append(line(f"{name}, {kind}, {seed}", data, "the model"))
    labels = texts["truth"].where(np.random.default_rng(0).random(len(texts)) < 0.05, "")
    few = lalo.load(texts.assign(label=labels), ask="default", **sets["banking77"][1])
    show("From the classes' names", [*rows, line("banking77, 5% labelled", few, 0.71)])


def with_random_model(data: Dataset, sure: bool) -> Dataset:
    rng, used = np.random.default_rng(0), data.candidates.any(axis=0)
    scores = np.zeros(data.candidates.shape)
    scores[:, used] = rng.dirichlet(np.ones(used.sum()), len(data))
    scores = 1.0 * (scores == scores.max(axis=1, keepdims=True)) if sure else scores
    votes = replace(Votes.scored(scores, "dice"), beside_sets=True)
    return replace(data, votes=votes if data.votes is None else data.votes.joined(votes))


def random() -> None:
    sets = {name: real(name) for name in ("Lost", "MSRCv2")}
    sets["FG-NET, ordered"] = lalo.load(data_path("benchmarks/fg-net.mat"), ordered=True)
    sets |= {name: crowd(name) for name in ("music", "trec-rules")}
    sets["News, 50 labels"] = lalo.load(data_path("text/news-fifty-labels.csv"))
    rows = [
        {"Data": name, "Without": measured(data)["LALO"]}
        | {"Random scores": measured(with_random_model(data, False))["LALO"]}
        | {"A random class": measured(with_random_model(data, True))["LALO"]}
        for name, data in sets.items()
    ]
    show("With a model that answers at random", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["names", "random"]:
        {"names": names, "random": random}[part]()
