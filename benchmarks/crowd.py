"""Labels from crowd answers, beside majority vote, crowd-kit and cleanlab.

Needs ``pip install crowd-kit cleanlab``. The parts are bare, features, floor, growth, scale.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import crowd, data_path, show, truth_of
from numpy.typing import NDArray
from speed import fresh, peak_gb

import lalo
from lalo.cli import main
from lalo.dataset import Dataset
from lalo.methods.classical import majority_accuracy, majority_vote
from lalo.votes import Votes

BARE = "duck product dog face relevance rte web weather-cf polarity zencrowd fact-eval leaves16"
TWO_FILES = ("dog2", "bird2", "income94")
# The classes' sizes, and how far apart their features lie.
GENERATED = {
    "noise, 2 classes": ([300] * 2, 0),
    "noise, 4 classes": ([150] * 4, 0),
    "rare classes": ([800, 140, 40, 20], 0.3),
}
SEEDS = 3  # of the draw of one answer for each row


def bare_set(name: str) -> Dataset:
    return lalo.load(data_path(f"votes/{name}-truth.csv"), votes=data_path(f"votes/{name}.csv"))


def with_features() -> Iterator[tuple[str, Dataset]]:
    for name in ("music", "labelme", "trec-rules"):
        yield name, crowd(name)
    for name in TWO_FILES:
        votes = data_path(f"crowd/{name}-votes.csv")
        yield name, lalo.load(data_path(f"crowd/{name}-features.csv"), votes=votes)
    votes = data_path("exports/crowdflower-weather.csv")
    yield "weather", lalo.load(data_path("exports/crowdflower-weather-truth.csv"), votes=votes)


def generated() -> Iterator[tuple[str, Dataset]]:
    """Useless features and rare classes. Three annotators each guess 30% of the time."""
    rng = np.random.default_rng(0)
    for name, (sizes, signal) in GENERATED.items():
        truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        X = rng.normal(size=(len(truth), 10)) + signal * rng.normal(size=(len(sizes), 10))[truth]
        careful, guesses = (
            rng.random((3, len(truth))) < 0.7,
            rng.integers(len(sizes), size=(3, len(truth))),
        )
        answers = {
            f"annotator_{n}": given for n, given in enumerate(np.where(careful, truth, guesses))
        }
        yield name, lalo.load(pd.DataFrame(X).assign(truth=truth, **answers))


def ours(data: Dataset, outside: bool | None = None) -> NDArray:
    project = lalo.Project(data, lalo.Settings.of(allow_outside=outside)).fit()
    return project.result.labels


def long_form(votes: Votes) -> pd.DataFrame:
    return pd.DataFrame({"task": votes.rows, "worker": votes.annotators, "label": votes.classes})


def crowd_kit(data: Dataset) -> NDArray:
    from crowdkit.aggregation import DawidSkene

    labels = DawidSkene().fit_predict(long_form(data.votes))
    return labels.reindex(range(len(data)), fill_value=0).to_numpy()


def cleanlab(data: Dataset) -> NDArray:
    """CROWDLAB, with a cross-validated logistic regression on the majority's labels."""
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    lines = long_form(data.votes).drop_duplicates(["task", "worker"])
    lines["label"], classes = pd.factorize(lines["label"], sort=True)
    wide = lines.pivot(index="task", columns="worker", values="label")
    tuned = LogisticRegressionCV(Cs=np.logspace(-3, 0, 7), cv=3, scoring="neg_log_loss")
    model = make_pipeline(StandardScaler(), tuned)
    shares = cross_val_predict(
        model, data.X[wide.index], get_majority_vote_label(wide), method="predict_proba"
    )
    found = get_label_quality_multiannotator(wide, shares, verbose=False)["label_quality"]
    labels = np.zeros(len(data), dtype=int)
    labels[wide.index] = classes[found["consensus_label"].to_numpy()]
    return labels


def overlaps(votes: Votes) -> bool:
    """cleanlab refuses data in which no row has two annotators."""
    return bool(long_form(votes).groupby("task")["worker"].nunique().max() > 1)


def bare() -> None:
    import crowdkit.aggregation  # noqa: F401 - here, so that it is not timed

    rows = []
    for name in BARE.split():
        data = bare_set(name)
        row = {"Data": name, "Majority vote": majority_accuracy(data)}
        for method, label in (("crowd-kit", crowd_kit), ("LALO", ours)):
            began = time.perf_counter()
            labels = label(data)
            row |= {method: data.accuracy(labels), f"{method}, s": time.perf_counter() - began}
        rows.append(row)
    means = pd.DataFrame(rows).drop(columns="Data").mean()
    show("Without features", [*rows, {"Data": "mean", **means}])
    print(
        f"Mean {means['LALO']:.4f}, in {means['LALO, s'] / means['crowd-kit, s']:.0%} of the time"
    )


def features() -> None:
    rows = [
        {
            "Data": name,
            "Majority vote": majority_accuracy(data),
            "crowd-kit": data.accuracy(crowd_kit(data)),
            "cleanlab": data.accuracy(cleanlab(data)) if overlaps(data.votes) else "–",
            "LALO": data.accuracy(ours(data)),
            "Inside the answers": data.accuracy(ours(data, outside=False)),
        }
        for name, data in with_features()
    ]
    sets = crowd("dog4")  # one set of classes for each row, and no counts
    row = {
        "LALO": sets.accuracy(ours(sets, outside=True)),
        "Inside the answers": sets.accuracy(ours(sets)),
    }
    missing = {"crowd-kit": "–", "cleanlab": "–"}
    rows.append({"Data": "dog4", "Majority vote": sets.random_pick_accuracy(), **missing, **row})
    show("With features", rows)


def one_answer(data: Dataset, seed: int) -> Dataset:
    """One annotator's answer for each row, drawn at random."""
    votes, lines = data.votes, long_form(data.votes)
    drawn = lines.sample(frac=1, random_state=seed).drop_duplicates("task").set_index("task")
    keep = (lines["worker"] == lines["task"].map(drawn["worker"])).to_numpy()
    kept = (part[keep] for part in (votes.rows, votes.classes, votes.weights, votes.annotators))
    votes = Votes(*kept, votes.names)
    candidates = votes.counts(data.candidates.shape) > 0
    candidates[~candidates.any(axis=1)] = candidates.any(axis=0)
    return replace(data, votes=votes, candidates=candidates)


def floor() -> None:
    """The worst result against majority vote, inside the candidates or outside."""

    def worst(versions: list[Dataset]) -> float:
        return 100 * min(
            data.accuracy(ours(data, outside)) - majority_accuracy(data)
            for data in versions
            for outside in (False, True)
        )

    sets = [*((name, bare_set(name)) for name in BARE.split()), *with_features(), *generated()]
    rows = [
        {
            "Data": name,
            "Rows with a truth": int((truth_of(data) >= 0).sum()),
            "All answers": worst([data]),
            "One answer a row": worst([one_answer(data, seed) for seed in range(SEEDS)]),
        }
        for name, data in sets
    ]
    show("Points above majority vote, at worst", rows)
    for name, data in generated():
        truth = truth_of(data)
        for method, labels in (
            ("LALO", ours(data)),
            ("majority", majority_vote(data.votes, data.candidates)),
        ):
            recall = np.mean([(labels[truth == c] == c).mean() for c in np.unique(truth)])
            print(f"{name}, {method}: mean recall per class {recall:.3f}")


def growth() -> None:
    """The weather tweets in two halves, with a seeded choice of each tweet's twenty answers."""
    every = pd.read_csv(data_path("exports/crowdflower-weather.csv"), dtype=str)
    truth = pd.read_csv(data_path("exports/crowdflower-weather-truth.csv"), dtype=str)
    item = "_unit_id_"
    truth_of_item = every.merge(truth, on="tweet_id").groupby(item)["truth"].first()
    items, rows = every[item].unique(), []

    def accuracy(labels: pd.DataFrame) -> float:
        found = labels.set_index(item)["label"][items[len(items) // 2 :]]
        known = found.index.intersection(truth_of_item.index)
        return (found[known] == truth_of_item[known]).mean()

    for n_answers in (2, 3, 5):
        lines = every.sample(frac=1, random_state=0).groupby(item).head(n_answers).sort_index()
        is_first = lines[item].isin(items[: len(items) // 2])
        first, second = lines[is_first], lines[~is_first]
        project = lalo.Project(lalo.load(first))
        predicted = project.predict(second)
        project.add(second)
        joined = lalo.Project(lalo.load(pd.concat([first, second]))).labels()
        rows.append(
            {
                "Answers a row": n_answers,
                "predict": accuracy(predicted),
                "add": accuracy(project.labels()),
                "One joined file": accuracy(joined),
                "Same label": (project.labels()["label"] == joined["label"]).mean(),
            }
        )
    show("Accuracy on the second batch", rows)


def run_once(path: Path) -> tuple[float, float]:
    began = time.perf_counter()
    assert main(["run", str(path), "-q", "-o", str(path.with_name("labels.csv"))]) == 0
    return time.perf_counter() - began, peak_gb()


def scale() -> None:
    """Five answers for each item, five classes, and one annotator for every 200 items."""
    rng, rows = np.random.default_rng(0), []
    for n_items in (100_000, 1_000_000):
        item = np.repeat(np.arange(n_items), 5)
        worker = rng.integers(n_items // 200, size=len(item))
        careful = rng.random(len(item)) < rng.uniform(0.2, 0.95, n_items // 200)[worker]
        label = np.where(
            careful, rng.integers(5, size=n_items)[item], rng.integers(5, size=len(item))
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "votes.csv"
            pd.DataFrame({"item": item, "worker": worker, "label": label}).to_csv(path, index=False)
            seconds, gigabytes = fresh(run_once, path)
        rows.append({"Votes": f"{len(item):,}", "Seconds": seconds, "Peak GB": gigabytes})
    show("lalo run, from CSV to CSV", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"bare": bare, "features": features, "floor": floor, "growth": growth, "scale": scale}
    for part in sys.argv[1:] or parts:
        parts[part]()
