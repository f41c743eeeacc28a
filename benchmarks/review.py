"""Review and audit, simulated with the truth as the reviewer.

python benchmarks/review.py [queue] [audit]

``queue`` also redraws docs/review-curve.svg, which needs matplotlib.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import ROOT, data_path, real, show, truth_of
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.stats import hypergeom

import lalo
from lalo import Cache, Project, Settings
from lalo.dataset import Dataset
from lalo.review.audit import MIN_FOR_CALIBRATION, Answer, Audit
from lalo.review.statistics import INTERVAL_BET, SHARES, evidence, promised, thresholds

RECIPE = Settings.of("recommended", solver="projection")
ROUNDS, SHARE_PER_ROUND = 10, 0.02
AUDITS, MOST_CHECKS, TARGETS = 500, 300, (0.95, 0.9, 0.8)
CALIBRATION_CHECKS = 100
LOOKS = np.arange(MIN_FOR_CALIBRATION, MOST_CHECKS + 1)  # after every answer, as on the page


def review_curve(name: str, seed: int | None) -> list[float]:
    """Accuracy after each round, by the queue or, with a seed, by random open rows."""
    data, cache = real(name), Cache()
    truth = dict(zip(data.ids, data.classes[truth_of(data)], strict=True))
    project, curve = Project(replace(data, truth=None), RECIPE), []
    for _ in range(ROUNDS + 1):
        curve.append((project.fit(cache=cache).labels()["label"] == list(truth.values())).mean())
        queue = (
            project.queue() if seed is None else project.queue().sample(frac=1, random_state=seed)
        )
        for row_id in queue["id"][: int(SHARE_PER_ROUND * len(data))]:
            project.decide(row_id, truth[row_id])
    return curve


def queue() -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    rows, checked = [], 100 * SHARE_PER_ROUND * np.arange(ROUNDS + 1)
    for name, axis in zip(("Lost", "MSRCv2"), axes, strict=True):
        ours, *others = Parallel(-1)(delayed(review_curve)(name, seed) for seed in (None, 0, 1, 2))
        random = np.mean(others, axis=0)
        rows.append(
            {
                "Data": name,
                "Start": ours[0],
                "10% at random": random[5],
                "10% by the queue": ours[5],
                "20% by the queue": ours[10],
            }
        )
        axis.plot(checked, ours, "o-", color="#0072b2", label="The queue")
        axis.plot(checked, random, "s--", color="#e69f00", label="Random rows")
        axis.set(title=name, xlabel="Rows checked (%)", ylabel="Accuracy", xticks=checked[::2])
    axes[0].legend()
    plt.rcParams["svg.fonttype"] = "none"
    figure.savefig(ROOT / "docs" / "review-curve.svg", metadata={"Date": None})
    show("Accuracy on all rows, with a refit after every 2%", rows)


def calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((10 * probability).astype(int), 9)
    return float(np.abs(np.bincount(bins, probability - right)).sum() / len(right))


def trec() -> Dataset:
    path = data_path("crowd/trec-rules.csv")
    table = pd.read_csv(path, dtype=str)
    votes = table.drop(columns=["text", "truth"]).melt(
        "id", var_name="annotator", value_name="label"
    )
    return lalo.load(table[["id", "text", "truth"]], votes=votes[votes["label"] != "-1"])


def weather(votes_a_row: int) -> Dataset:
    """The tweets with a known truth, each with a seeded choice of its twenty votes."""
    names = {"tweet_id": "id", "tweet_body": "text", "worker_id": "annotator", "emotion": "label"}
    answers = pd.read_csv(data_path("exports/crowdflower-weather.csv")).rename(columns=names)
    truth = pd.read_csv(data_path("exports/crowdflower-weather-truth.csv")).rename(columns=names)
    rows = truth.merge(answers[["id", "text"]].drop_duplicates("id"))
    known = answers[answers["id"].isin(rows["id"])]
    votes = known.sample(frac=1, random_state=0).groupby("id").head(votes_a_row)
    return lalo.load(rows, votes=votes[["id", "annotator", "label"]])


def first_promise(audit: Audit, right: NDArray, target: float) -> int | None:
    """The first look at which any rows are promised."""
    inside = audit.scores[:, None] >= thresholds(audit.scores)
    checked, wrong = inside.cumsum(axis=0), (inside & ~right[:, None]).cumsum(axis=0)
    for looks in np.array_split(LOOKS, 4):
        passed = promised(checked[-1], checked[looks - 1], wrong[looks - 1], target, 0.9)
        if passed.any():
            return int(looks[passed.any(axis=1).argmax()])
    return None


def interval_always_holds(right: NDArray) -> bool:
    """Whether no look rules out the true count, from either side. No way to stop does worse."""
    for kind in (right, ~right):
        seen = kind.cumsum()[LOOKS - 1]
        if (evidence(len(kind), LOOKS, seen, kind.sum() - seen, INTERVAL_BET) >= 2 / 0.05).any():
            return False
    return True


def one_audit(project: Project, truth: NDArray, seed: int) -> list[dict]:
    """For each target, what a user is told who stops at the first promise."""
    project.audit = None
    project.start_audit(seed)
    assert project.audit is not None
    blank = project.audit
    right = blank.classes[blank.labels] == truth[blank.rows]

    def after(checks: int) -> Audit:
        return replace(blank, said=tuple(map(Answer, range(checks), truth[blank.rows[:checks]])))

    probabilities, rest = after(CALIBRATION_CHECKS).probabilities, slice(CALIBRATION_CHECKS, None)
    assert probabilities is not None
    shared = {
        "always": interval_always_holds(right),
        "calibration": calibration_error(probabilities[rest], right[rest]),
        "accuracy": right.mean(),
    }
    outcomes = []
    for target in TARGETS:
        first = first_promise(blank, right, target)
        checks = first or MOST_CHECKS
        stopped = after(checks)
        covered = np.isin(blank.rows, stopped.accepted(stopped.guarantee(target)) if first else [])
        low, high = stopped.interval()
        outcome = {
            "target": target,
            "interval": low - 1e-9 <= right[checks:].mean() <= high + 1e-9,
            "promise": not covered.any() or right[covered].mean() >= target - 1e-9,
            "checks": checks,
            "accepted": covered.sum(),
        }
        outcomes.append(shared | outcome)
    return outcomes


def cost() -> None:
    """The checks that flawless labels need, beside the exact test for a sample of a fixed size."""
    size, rows = 10_000, []
    checks = np.arange(1, MOST_CHECKS + 1)
    checked = (checks[:, None] * SHARES).round()
    for target in TARGETS:
        passed = promised(size * SHARES, checked, np.zeros_like(checked), target, 0.9).any(axis=1)
        fixed = hypergeom.cdf(0, size, np.floor((1 - target) * (size - checks)) + 1, checks) <= 0.1
        rows.append(
            {
                "Target": f"{target:.0%}",
                "Stopping at will": checks[passed][0],
                "A number fixed beforehand": checks[fixed][0],
            }
        )
    show(f"The fewest checks for a promise on {size:,} rows", rows)


def audit() -> None:
    cost()
    sets = {"Lost": real("Lost"), "TREC rules": trec()}
    sets |= {f"Weather, {votes} a row": weather(votes) for votes in (1, 2, 3)}
    intervals, promises = [], []
    for name, data in sets.items():
        project = Project(replace(data, truth=None), RECIPE).fit()
        truth = data.classes[truth_of(data)]
        runs = pd.DataFrame(
            [run for seed in range(AUDITS) for run in one_audit(project, truth, seed)]
        )
        intervals.append(
            {
                "Data": name,
                "Rows": f"{len(data):,}",
                "Accuracy": runs["accuracy"].mean(),
                "Interval holds at every look": runs["always"].mean(),
                "Calibration error": runs["calibration"].mean(),
            }
        )
        for target, group in runs.groupby("target", sort=False):
            made = group[group["accepted"] > 0]
            promises.append(
                {
                    "Data": name,
                    "Target": f"{target:.0%}",
                    "Interval holds": group["interval"].mean(),
                    "Promise holds": group["promise"].mean(),
                    "Audits that accept rows": len(made) / len(group),
                    "Their median checks": f"{made['checks'].median():.0f}" if len(made) else "–",
                    "Their mean rows accepted": f"{made['accepted'].mean():.0f}"
                    if len(made)
                    else "–",
                }
            )
    show(
        f"{AUDITS} audits each, stopped at the first promise or after {MOST_CHECKS} checks",
        promises,
    )
    show("The same audits, however they are stopped", intervals)


if __name__ == "__main__":
    parts = {"queue": queue, "audit": audit}
    for part in sys.argv[1:] or parts:
        parts[part]()
