"""The default beside the obvious alternatives, on every real set and stress, and its calibration.

python benchmarks/trust.py [alternatives] [checks] [new-rows]
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from cases import BARE, CASES, MODELS, UNSEEN
from common import show, truth_of
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lalo
from lalo.dataset import Dataset
from lalo.methods.classical import majority
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem

DEFAULT = lalo.Settings.of(solver="projection")
BINS, CHECKS, DRAWS, SURE = 10, 100, 5, 0.99


def calibration(right: NDArray, confidence: NDArray) -> dict[str, float]:
    """The error is the mean gap between confidence and accuracy, over bins of equal size."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), BINS)
    gaps = sum(abs(right[own].sum() - confidence[own].sum()) for own in bins)
    return {
        "accuracy": float(right.mean()),
        "expected": float(confidence.mean()),
        "error": float(gaps / len(right)),
        "AUC": float(roc_auc_score(right, confidence)) if 0 < right.mean() < 1 else np.nan,
    }


def rivals(data: Dataset) -> dict[str, NDArray]:
    """Labels by each alternative. A classifier learns the plain rows, and labels the others."""
    found, listed = {}, data.candidates
    plain = np.where(listed.sum(axis=1) == 1, listed.argmax(axis=1), -1)
    if data.votes is not None:
        plain = majority(data.votes, listed.shape)
        commonest = np.bincount(plain[plain >= 0]).argmax()
        found["majority"] = np.where(plain >= 0, plain, commonest)
    if not data.X.shape[1]:
        return found
    paper = lalo.Settings.of("paper", solver="projection")
    found["paper"] = fit(replace(Problem.of(data), groups=None), paper).labels
    if len(np.unique(plain[plain >= 0])) > 1:
        for name, model in {
            "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000)),
            "forest": RandomForestClassifier(random_state=0),
        }.items():
            scores = np.zeros(listed.shape)
            model.fit(data.X[plain >= 0], plain[plain >= 0])
            scores[:, model.classes_] = model.predict_proba(data.X)
            found[name] = np.where(listed, scores, -1).argmax(axis=1)
    return found


def alternatives() -> None:
    lines, sure = [], []
    for name, make in CASES.items():
        data = make()
        result, truth = lalo.Project(data, DEFAULT).update_result(), truth_of(data)
        known = truth >= 0
        right, confidence = (result.labels == truth)[known], result.confidence[known]
        sure.append(right[confidence >= SURE])
        others = {rival: (own == truth)[known].mean() for rival, own in rivals(data).items()}
        best = max(others, key=others.__getitem__)
        lines.append(
            {"data": name, **calibration(right, confidence), "best other": best}
            | {"its accuracy": others[best], "lead": right.mean() - others[best]}
        )
    show("Developed on", [line for line in lines if line["data"] not in UNSEEN])
    show("Not seen until the end", [line for line in lines if line["data"] in UNSEEN])
    twelve = pd.DataFrame(lines).set_index("data").loc[BARE.split()].mean(numeric_only=True)
    show("The twelve vote sets", [twelve.to_dict()])
    pooled = np.concatenate(sure)
    print(f"\nOf {len(pooled):,} rows at {SURE} or more, {pooled.mean():.3f} are right.")


def checks() -> None:
    lines = []
    for name in MODELS:
        data, draws = CASES[name](), []
        truth = truth_of(data)
        for seed in range(DRAWS):
            rows = np.random.default_rng(seed).permutation(np.flatnonzero(truth >= 0))
            project, rest = lalo.Project(data, DEFAULT), rows[CHECKS:]
            before = project.update_result().labels
            for row in rows[:CHECKS]:
                project.decide(data.ids[row], data.classes[truth[row]])
            after = project.update_result()
            draws.append(
                {"before": (before == truth)[rest].mean()}
                | calibration((after.labels == truth)[rest], after.confidence[rest])
            )
        lines.append({"data": name, **pd.DataFrame(draws).mean().to_dict()})
    show(f"The other rows after {CHECKS} random checks, mean of {DRAWS} draws", lines)


def new_rows() -> None:
    lines = []
    for name in ("Lost", "MSRCv2", "letter", "rodents", "music", "dermatology", "labelme"):
        data = CASES[name]()
        rows = np.random.default_rng(0).permutation(len(data))
        train, test = data.split(np.sort(rows[::2]), np.sort(rows[1::2]))
        result = lalo.Project(train, DEFAULT).update_result()
        new = result.label_new(test.X, np.zeros_like(test.candidates), result.classes)
        lines.append({"data": name, **calibration(new.labels == test.truth, new.confidence)})
    show("New rows without candidates, after a fit on the other half", lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"alternatives": alternatives, "checks": checks, "new-rows": new_rows}
    for part in sys.argv[1:] or parts:
        parts[part]()
