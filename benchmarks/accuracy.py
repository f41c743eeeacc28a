"""Accuracy: the paper's figures, the recommended recipe, doing no harm, and tuning.

python benchmarks/accuracy.py [paper] [recipe] [groups] [order] [harm] [tuning]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import REAL, UCI, crowd, data_path, labelled, real, show, truth_of
from joblib import Parallel, delayed

import lalo
from lalo.data.generate import Noise, with_generated
from lalo.dataset import Dataset
from lalo.evaluation.splits import divided
from lalo.evaluation.tuning import tune
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem
from lalo.settings import Settings

# Both solvers give the same answer; this one gives it sooner.
PAPER = Settings.of("paper", solver="projection")
RECIPE = Settings.of("recommended", solver="projection")
CONDITIONS = {
    "r = 1": Noise(r=1),
    "r = 2": Noise(r=2),
    "r = 3": Noise(r=3),
    "ε = .7": Noise(eps=0.7),
    "skewed": Noise(r=2),
}
BAD = {
    "λ = 100": {"lam": 100.0},
    "bandwidth = 0.1": {"bandwidth": 0.1},
    "μ = 10, k = 50": {"mu": 10.0, "k": 50},
}
parallel = Parallel(n_jobs=-1)


def one_split(data: Dataset, settings: Settings, repeat: int) -> list[float]:
    """Test accuracy, training-row accuracy, and test accuracy within 3 and within 5."""
    train, test = data.split(*divided(len(data), len(data) // 2, repeat, None))
    result = fit(Problem.of(train), settings)
    off = np.abs(result.scores(test.X).argmax(axis=1) - truth_of(test))
    return [
        (off == 0).mean(),
        (result.labels == train.truth).mean(),
        (off <= 3).mean(),
        (off <= 5).mean(),
    ]


def ten_splits(data: Dataset, settings: Settings) -> np.ndarray:
    return np.mean(parallel(delayed(one_split)(data, settings, r) for r in range(10)), axis=0)


def accuracy(data: Dataset, settings: Settings) -> float:
    return data.accuracy(fit(Problem.of(data), settings).labels) or 0.0


def paper() -> None:
    ours = {name: ten_splits(real(name), PAPER) for name in REAL}
    published = [
        ("Lost", ours["Lost"][0], 0.693, 0.024),
        ("MSRCv2", ours["MSRCv2"][0], 0.465, 0.013),
        ("FG-NET", ours["FG-NET"][0], 0.073, 0.006),
        ("FG-NET within 3", ours["FG-NET"][2], 0.424, 0.011),
        ("FG-NET within 5", ours["FG-NET"][3], 0.569, 0.020),
    ]
    rows = [
        {
            "Data": name,
            "Ours": value,
            "Paper": f"{mean:.3f} ± {sd:.3f}",
            "Standard deviations apart": f"{abs(value - mean) / sd:.1f}",
        }
        for name, value, mean, sd in published
    ]
    show("The paper's method: test accuracy over ten splits", rows)


def recipe() -> None:
    rows = []
    for name in REAL:
        data = real(name)
        pairs = {
            title: "{:.3f} / {:.3f}".format(*ten_splits(data, settings))
            for title, settings in (("Paper mode", PAPER), ("Recommended", RECIPE))
        }
        whole = {
            "All rows: random candidate": data.random_pick_accuracy(),
            "paper mode": accuracy(data, PAPER),
            "recommended": accuracy(data, RECIPE),
            "outside allowed": accuracy(data, replace(RECIPE, allow_outside=True)),
        }
        rows.append({"Data": name, **pairs, **whole})
    show("Test / training rows over ten splits; then one fit on all rows", rows)


def photos(n_photos: int = 400, people: int = 20) -> pd.DataFrame:
    """Generated faces. Each lists the names in its photo's caption, of which one may be absent."""
    rng, rows = np.random.default_rng(0), []
    looks, fame = rng.normal(size=(people, 12)), 1 / np.arange(2, people + 2)
    for photo in range(n_photos):
        named = rng.choice(people, rng.integers(2, 6), replace=False, p=fame / fame.sum())
        caption = [f"name {person}" for person in named]
        for person in rng.permutation(named)[rng.integers(2) :]:
            face = looks[person] + 2 * rng.normal(size=12)
            rows.append(
                {"photo": photo, "x": face, "candidates": caption, "truth": f"name {person}"}
            )
    return pd.DataFrame(rows)


def groups() -> None:
    rows = []
    for name, source, column, rule in (
        ("MSRCv2", data_path("groups/msrc-v2.csv"), "picture", "cover"),
        ("Generated faces", photos(), "photo", "distinct"),
    ):
        data, row = lalo.load(source, group=column), {"Data": name, "Rule": rule}
        for title, used in (("Without groups", None), ("With them", data.groups)):
            problem = replace(Problem.of(data), groups=used)
            labels = fit(problem, replace(RECIPE, group_rule=rule)).labels
            row[title] = data.accuracy(labels)
            if rule == "distinct":
                repeats = pd.DataFrame({"group": data.groups, "label": labels}).duplicated().sum()
                print(f"{title}: {repeats} of {len(data):,} faces repeat a name in their photo")
        rows.append(row)
    show("Groups, in one fit on all rows", rows)


def order() -> None:
    web = {"source": data_path("votes/web-truth.csv"), "votes": data_path("votes/web.csv")}
    rows = []
    for name, given in (("FG-NET", {"source": data_path("benchmarks/fg-net.mat")}), ("web", web)):
        for ordered in (False, True):
            data = lalo.load(**given, ordered=ordered)
            truth = truth_of(data)
            off = np.abs(fit(Problem.of(data), RECIPE).labels - truth)[truth >= 0]
            row = {
                "Data": name,
                "Ordered": ordered,
                "Exact": (off == 0).mean(),
                "Mean error": off.mean(),
            }
            if data.X.shape[1]:
                row |= {
                    "Within 3": (off <= 3).mean(),
                    "Test rows within 3": ten_splits(data, RECIPE)[2],
                }
            rows.append(row)
    show("Ordered classes, in one fit on all rows; test rows over ten splits", rows)


def harm_once(data: Dataset, condition: str, repeat: int) -> list[list[float]]:
    if condition == "skewed":  # the first class keeps all its rows, the others a quarter
        data = data.take(
            np.flatnonzero(
                (data.truth == 0) | (np.random.default_rng(repeat).random(len(data)) < 0.25)
            )
        )
    noise = CONDITIONS[condition]
    data = with_generated(data, replace(noise, r=min(noise.r, len(data.classes) - 2), seed=repeat))
    return [
        one_split(data, s, repeat)[:2] for s in (PAPER, replace(PAPER, scaling="standard"), RECIPE)
    ]


def harm() -> None:
    rows, gains = [], []
    for name in (*UCI, "digits", "iris", "wine"):
        data, row = labelled(name, 4000), {"Data": name}
        for condition in CONDITIONS:
            repeats = range(10 if len(data) < 1000 else 2)
            raw, standard, ours = np.mean(
                parallel(delayed(harm_once)(data, condition, r) for r in repeats), axis=0
            )
            gains.append(100 * (ours - np.maximum(raw, standard)))
            row[condition] = "{:+.1f} / {:+.1f}".format(*gains[-1])
        rows.append(row)
    show(
        "The recipe minus the better of raw and standardised plain LALO, in points: test / "
        "training",
        rows,
    )
    print("mean", np.mean(gains, axis=0).round(2), "worst", np.min(gains, axis=0).round(2))


def tuned(data: Dataset, start: Settings) -> str:
    chosen = tune(data, start).chosen or start
    return f"{accuracy(data, start):.3f} → " + (
        "kept" if chosen == start else f"{accuracy(data, chosen):.3f}"
    )


def tuning() -> None:
    starts = {"Recommended": RECIPE, "Paper mode": PAPER} | {
        title: replace(RECIPE, **change) for title, change in BAD.items()
    }
    rows = []
    for name in (*REAL, "music", "labelme", "dog4"):
        data = real(name) if name in REAL else crowd(name)
        found = parallel(delayed(tuned)(data, start) for start in starts.values())
        rows.append({"Data": name, **dict(zip(starts, found, strict=True))})
    show("Accuracy on all rows before and after tuning, by starting point", rows)


if __name__ == "__main__":
    parts = {
        "paper": paper,
        "recipe": recipe,
        "groups": groups,
        "order": order,
        "harm": harm,
        "tuning": tuning,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
