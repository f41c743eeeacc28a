"""Review and audit, simulated with the truth as the reviewer.

python benchmarks/review.py [queue] [audit]

``queue`` also redraws docs/review-curve.svg, which needs matplotlib.
"""

import sys
from dataclasses import replace

import numpy as np
from common import REAL, ROOT, real, show, truth_of
from joblib import Parallel, delayed

from lalo import Cache, Project, Settings
from lalo.review.audit import Audit

RECIPE = Settings.of("recommended", solver="projection")
ROUNDS, SHARE_PER_ROUND = 10, 0.02
AUDITS, AUDITED_ROWS = 500, 100


def review_curve(name: str, seed: int | None) -> list[float]:
    """Accuracy after each round, by the queue or, with a seed, by random ambiguous rows."""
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


def audits(name: str) -> list[dict]:
    data = real(name)
    result = Project(replace(data, truth=None), RECIPE).fit().result
    assert result is not None
    right = result.labels == data.truth
    errors, covered = [], []
    accepted: dict[float, list] = {0.95: [], 0.8: []}
    for seed in range(AUDITS):
        audit = Audit.start(result, seed)
        audit = replace(
            audit, answers=tuple(data.classes[truth_of(data)[audit.rows[:AUDITED_ROWS]]])
        )
        rest, (low, high) = right[audit.rows[AUDITED_ROWS:]], audit.interval()
        assert audit.probabilities is not None
        errors.append(calibration_error(audit.probabilities[AUDITED_ROWS:], rest))
        covered.append(low - 1e-12 <= rest.mean() <= high + 1e-12)
        for target, found in accepted.items():
            rows = audit.accepted(audit.guarantee(target))
            found.append((len(rows), not len(rows) or right[rows].mean() >= target))
    return [
        {
            "Data": name,
            "Calibration error": np.mean(errors),
            "95% interval holds": np.mean(covered),
            "Target": f"{target:.0%}",
            "Promise holds": np.mean([held for _, held in found]),
            "Audits that accept rows": np.mean([n > 0 for n, _ in found]),
            "Mean rows accepted": f"{np.mean([n for n, _ in found]):.0f} of {audit.unchecked}",
        }
        for target, found in accepted.items()
    ]


def audit() -> None:
    found = Parallel(-1)(delayed(audits)(name) for name in REAL)
    show(f"{AUDITS} audits of {AUDITED_ROWS} rows each", [row for rows in found for row in rows])


if __name__ == "__main__":
    parts = {"queue": queue, "audit": audit}
    for part in sys.argv[1:] or parts:
        parts[part]()
