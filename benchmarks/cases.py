"""Every real set, and the stresses that are made from them, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import crowd, data_path, labelled, real, truth_of

import lalo
from lalo.data.generate import Noise, with_generated
from lalo.dataset import Dataset

BARE = "duck product dog face relevance rte web weather-cf polarity zencrowd fact-eval leaves16"
MODELS = ("lgbteen", "lgbteen-with-person", "wax", "cebab-stars")
VOTERS = "[lp]*"  # the columns of the models, and of the person
# No setting or constant was chosen on these. They were first run when the method was finished.
UNSEEN = (
    *("dermatology", "usps", "digits", "wine", "usps, junk columns", "MSRCv2, twins"),
    *("labelme", "income94", "bird2", "weather", "cebab-stars", "news-negative"),
    *("face", "web", "polarity", "leaves16"),
)


def file(name: str, votes: str | None = None, **options: Any) -> Dataset:
    return lalo.load(data_path(name), votes=votes and data_path(votes), **options)


def bare_set(name: str) -> Dataset:
    return file(f"votes/{name}-truth.csv", f"votes/{name}.csv")


def two_files(name: str) -> Dataset:
    return file(f"crowd/{name}-features.csv", f"crowd/{name}-votes.csv")


def generated(name: str, r: int, most: int = 1_500) -> Dataset:
    return with_generated(labelled(name, most), Noise(r=r))


def with_junk(name: str, r: int, columns: int) -> Dataset:
    data = generated(name, r)
    junk = np.random.default_rng(0).normal(size=(len(data), columns))
    return replace(data, X=np.hstack([data.X, junk]))


def twice(name: str) -> Dataset:
    data = real(name)
    return data.take(np.repeat(np.arange(len(data)), 2))


def few_labels(name: str, known: int) -> Dataset:
    data = labelled(name, 800)
    candidates = np.ones_like(data.candidates)
    candidates[:known] = np.eye(len(data.classes), dtype=bool)[truth_of(data)[:known]]
    return replace(data, candidates=candidates, truth=truth_of(data))


def copied_worker(copies: int = 5) -> Dataset:
    """rte, with one more worker who tosses a coin for every item and is entered several times."""
    votes = pd.read_csv(data_path("votes/rte.csv"), dtype=str)
    items = votes["item"].unique()
    tosses = np.random.default_rng(0).choice(votes["label"].unique(), len(items))
    more = [
        pd.DataFrame({"item": items, "worker": f"copy{n}", "label": tosses}) for n in range(copies)
    ]
    return lalo.load(data_path("votes/rte-truth.csv"), votes=pd.concat([votes, *more]))


def simulated(sizes: list[int], signal: float | None, annotators: int = 3) -> Dataset:
    """Annotators who each guess 30% of the time. ``signal`` is how far the classes lie apart."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(truth), 0 if signal is None else 10))
    X += (signal or 0) * rng.normal(size=(len(sizes), X.shape[1]))[truth]
    shape = annotators, len(truth)
    given = np.where(rng.random(shape) < 0.7, truth, rng.integers(len(sizes), size=shape))
    answers = {f"annotator_{n}": own for n, own in enumerate(given)}
    return lalo.load(pd.DataFrame(X).assign(truth=truth, **answers))


SETS: dict[str, Callable[[], Dataset]] = {
    **{name: partial(real, name) for name in ("Lost", "MSRCv2", "FG-NET")},
    "MSRCv2, groups": partial(file, "groups/msrc-v2.csv", group="picture"),
    "glass": partial(generated, "glass", 2),
    "letter": partial(generated, "letter", 5),
    "dermatology": partial(generated, "dermatology", 3),
    "usps": partial(generated, "usps", 5),
    "digits": partial(generated, "digits", 6),
    "wine": partial(generated, "wine", 1),
    "rodents": partial(file, "taxonomy/rodents-as-sets.csv"),
    "dog4": partial(file, "crowd/dog4.csv"),
    "news, one label": partial(file, "text/news-one-label.csv"),
    "news, fifty labels": partial(file, "text/news-fifty-labels.csv"),
    "digits, fifty labels": partial(few_labels, "digits", 50),
    "Lost, twins": partial(twice, "Lost"),
    "MSRCv2, twins": partial(twice, "MSRCv2"),
    "letter, junk columns": partial(with_junk, "letter", 3, 40),
    "usps, junk columns": partial(with_junk, "usps", 3, 500),
    "iris, 30 rows": partial(generated, "iris", 1, 30),
    "glass, 60 rows": partial(generated, "glass", 1, 60),
}
VOTES: dict[str, Callable[[], Dataset]] = {
    **{name: partial(bare_set, name) for name in BARE.split()},
    **{name: partial(file, f"models/{name}.csv", annotators=VOTERS) for name in MODELS},
    **{name: partial(crowd, name) for name in ("music", "labelme", "trec-rules")},
    **{name: partial(two_files, name) for name in ("dog2", "bird2", "income94")},
    "weather": partial(
        file, "exports/crowdflower-weather-truth.csv", "exports/crowdflower-weather.csv"
    ),
    "bird10": partial(file, "crowd/bird10-log.csv", votes_id="img"),
    "sms": partial(file, "rules/sms.csv.gz"),
    "news-negative": partial(file, "rules/news-negative.csv", annotators="rule_*"),
    "rte, copies": copied_worker,
    "a class of 1%": partial(simulated, [2_970, 30], None, 5),
    "classes of 2% and 5%": partial(simulated, [1_500, 1_290, 150, 60], None, 5),
    "rare classes, weak features": partial(simulated, [800, 140, 40, 20], 0.3),
    "useless features": partial(simulated, [150] * 4, 0),
}
CASES = SETS | VOTES
