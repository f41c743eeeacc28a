"""The paper's protocol: methods × conditions × repeated 50/50 splits, one cell at a time."""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo import baselines
from lalo.data.generate import Noise, with_generated
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.evaluation.checkpoint import Cell, Checkpoint, Outcome, wanted
from lalo.evaluation.splits import divided, halves
from lalo.methods.fitting import fit
from lalo.methods.majority import dawid_skene, majority_vote
from lalo.methods.problem import Problem
from lalo.progress import Callback, report
from lalo.schema.classes import places
from lalo.settings import Settings
from lalo.wording import listing
from lalo.workers import Workers

PAPER, RECOMMENDED = "LALO", "LALO recommended"
BASELINES = {
    "PL-KNN": baselines.PLKNN,
    "CLPL": baselines.CLPL,
    "IPAL": baselines.IPAL,
    "PL-SVM": baselines.PLSVM,
    "LSB-CMM": baselines.LSBCMM,
}
VOTE_BASELINES = {"Majority vote": majority_vote, "Dawid–Skene": dawid_skene}
METHODS = (PAPER, RECOMMENDED, *BASELINES)
ALL_METHODS = (*METHODS, *VOTE_BASELINES)
STEPS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
SENSITIVITY: dict[str, tuple[float, ...]] = {
    "k": (1, 3, 5, 10, 15, 20, 30),
    "lam": (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0),
    "mu": (0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5),
}
# Each study names what it varies and, for those that generate candidates, how.
STUDIES = ("table", "eps", "p1", "p2", "p3", *SENSITIVITY)
GENERATED = STUDIES[1:5]
AGREEMENT_ROWS = 2_000
MIN_ROWS = 4
TOLERANCES = (3, 5)  # the paper's, in years of age


def _noise(cell: Cell) -> Noise:
    """How a study in ``GENERATED`` makes its candidates."""
    if cell.study == "eps":
        return Noise(1.0, 1, cell.value, cell.repeat)
    return Noise(cell.value, int(cell.study[1]), None, cell.repeat)


def at_most(data: Dataset, n_rows: int | None) -> Dataset:
    """A seeded sample of the rows, if there are more than that."""
    if n_rows is None or n_rows >= len(data):
        return data
    return data.take(np.sort(divided(len(data), max(n_rows, 1), 0, data.groups)[0]))


def own_splits(data: Dataset) -> int:
    return 1 if data.holdout is not None else len(data.folds)


def methods_for(data: Dataset) -> tuple[str, ...]:
    if not data.X.shape[1]:
        return (RECOMMENDED, *VOTE_BASELINES)
    return METHODS if data.votes is None else ALL_METHODS


def studies_for(data: Dataset) -> tuple[str, ...]:
    """Every study but the first varies something that acts through the features."""
    return STUDIES if data.X.shape[1] else STUDIES[:1]


def plan_cells(
    data: Dataset, studies: Iterable[str], methods: Sequence[str], repeats: int, own: bool = False
) -> list[Cell]:
    if own and not own_splits(data):
        raise LaloError(f"{data.name} has no splits of its own. Use random splits.")
    if repeats < 1 or not methods or len(data) < MIN_ROWS:
        raise LaloError(f"A comparison needs at least one method, one repeat and {MIN_ROWS} rows.")
    if unfit := [method for method in methods if method not in methods_for(data)]:
        lack = "votes" if data.X.shape[1] else "features"
        raise LaloError(f"{data.name} has no {lack}, so leave out {listing(unfit)}.")
    cells = []
    # The studies of one setting come last, so that the first cell has the first method chosen.
    for study in sorted(studies, key=STUDIES.index):
        if study not in studies_for(data):
            raise LaloError(f"{data.name} has no features, so it can only be compared as given.")
        values = (0.0,) if study == "table" else SENSITIVITY.get(study, STEPS)
        chosen = methods
        if study in SENSITIVITY:
            chosen = [method for method in methods if method in (PAPER, RECOMMENDED)] or [PAPER]
        elif study in GENERATED:  # generated candidates replace the votes
            with_generated(data, _noise(Cell(study, 0.5, PAPER, 0)))  # refuses unfit data at once
            chosen = [method for method in methods if method not in VOTE_BASELINES]
        for repeat in range(min(repeats, own_splits(data)) if own else repeats):
            cells += [
                Cell(study, value, method, repeat, own) for value in values for method in chosen
            ]
    return cells


def run_cell(data: Dataset, cell: Cell, group_rule: str = "cover") -> Outcome:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _measure(data, cell, group_rule)
    except Exception as error:  # one failing method must not lose the others
        return Outcome(error=f"{type(error).__name__}: {error}"[:300])


def _measure(data: Dataset, cell: Cell, group_rule: str) -> Outcome:
    if cell.study in GENERATED:
        data = with_generated(data, _noise(cell))
    truth: NDArray | None
    if cell.own and data.holdout is not None:
        train, test_candidates, (test_X, truth) = data, None, data.holdout
    else:
        rows = data.folds[cell.repeat] if cell.own else halves(len(data), cell.repeat, data.groups)
        train, test = data.split(*rows)
        test_X, test_candidates, truth = test.X, test.candidates, test.truth

    began = time.perf_counter()
    labels, predict = _fit(train, cell, group_rule, np.flatnonzero(data.candidates.any(axis=0)))
    scores = {
        "seconds": time.perf_counter() - began,
        "train": train.accuracy(labels),
        "random pick": train.random_pick_accuracy(),
        "train error": train.mean_error(labels),
    }
    guesses = predict(test_X) if predict and test_X.shape[1] else None
    misses = []
    if guesses is not None and test_candidates is not None:
        scores["covering"] = test_candidates[np.arange(len(guesses)), guesses].mean()
    if guesses is not None and truth is not None and (known := truth >= 0).any():
        values = places(data.classes, data.ordered)
        distance = np.abs(values[guesses] - values[truth])[known]
        scores["test"] = (guesses == truth)[known].mean()
        scores |= {f"within {most}": (distance <= most).mean() for most in TOLERANCES}
        if data.ordered:
            sizes, times = np.unique(distance.round(9), return_counts=True)
            scores["error"] = distance.mean()
            misses = np.column_stack([sizes, times / len(distance)]).tolist()
    measured = {name: float(value) for name, value in scores.items() if value is not None}
    compared = guesses if test_X.shape[1] else labels
    if compared is None or cell.study != "table":
        return Outcome(measured, misses=misses)
    return Outcome(measured, compared[:AGREEMENT_ROWS].tolist(), misses=misses)


def _fit(
    train: Dataset, cell: Cell, group_rule: str, listed: NDArray
) -> tuple[NDArray, Callable[[NDArray], NDArray] | None]:
    """The training rows' labels, and a way to predict new rows if the method has one."""
    if cell.method in VOTE_BASELINES and train.votes is not None:
        return VOTE_BASELINES[cell.method](train.votes, train.candidates), None
    if cell.method in BASELINES:
        model = BASELINES[cell.method]().fit(train.X, train.candidates[:, listed])
        return listed[model.transduction_], lambda X: listed[model.predict(X)]
    change: dict[str, Any] = {cell.study: cell.value} if cell.study in SENSITIVITY else {}
    problem, settings = Problem.of(train), Settings.of("recommended", group_rule=group_rule)
    if cell.method == PAPER:  # which knows neither groups nor an order
        problem, settings = replace(problem, groups=None, ordered=False), Settings.of("paper")
    if cell.own or cell.study in GENERATED:  # groups are then cut, or no longer share candidates
        problem = replace(problem, groups=None)
    result = fit(problem, replace(settings, solver="projection", **change))
    return result.labels, lambda X: result.scores(X).argmax(axis=1)


def compare(
    data: Dataset,
    cells: Sequence[Cell],
    workers: Workers | None = None,
    callback: Callback | None = None,
    checkpoint: Checkpoint | None = None,
    group_rule: str = "cover",
) -> dict[Cell, Outcome]:
    """Run the cells that the checkpoint lacks or that failed, adding each as it finishes."""
    done = {} if checkpoint is None else checkpoint.read()
    missing = [cell for cell in cells if cell not in done or done[cell].error]
    finished = len(cells) - len(missing)
    report(callback, "Comparing", finished, len(cells))
    if missing:
        with (workers or Workers()).sharing(replace(data, images=None)) as run:
            for cell, outcome in run(partial(run_cell, group_rule=group_rule), missing):
                done[cell] = outcome
                if checkpoint is not None:
                    checkpoint.add(cell, outcome)
                report(callback, "Comparing", finished := finished + 1, len(cells))
    return wanted(done, list(cells))
