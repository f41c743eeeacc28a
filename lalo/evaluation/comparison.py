"""The paper's protocol: methods × conditions × repeated random splits, one cell at a time."""

import math
import re
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from lalo import baselines
from lalo.data.generate import Noise, with_generated
from lalo.dataset import Dataset
from lalo.evaluation.checkpoint import Cell, Checkpoint, Outcome, wanted
from lalo.evaluation.splits import divided
from lalo.messages import LaloError, listing, quote
from lalo.methods.classical import dawid_skene, majority_vote
from lalo.methods.fitting import counted_votes, fit
from lalo.methods.problem import Problem
from lalo.progress import Callback, report
from lalo.schema.classes import places
from lalo.settings import Settings
from lalo.workers import Workers

PAPER, RECOMMENDED = "LALO (paper)", "LALO (recommended)"
BASELINES = {
    "PL-KNN": baselines.PLKNN,
    "CLPL": baselines.CLPL,
    "IPAL": baselines.IPAL,
    "PL-SVM": baselines.PLSVM,
    "LSB-CMM": baselines.LSBCMM,
    "PRODEN": baselines.PRODEN,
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

# The training rows' labels, and a way to predict new rows if the method has one.
Fitted = tuple[NDArray, Callable[[NDArray], NDArray] | None]


def _noise(cell: Cell) -> Noise:
    """How a study in ``GENERATED`` makes its candidates."""
    if cell.study == "eps":
        return Noise(1.0, 1, cell.value, cell.repeat)
    return Noise(cell.value, int(cell.study[1]), None, cell.repeat)


def known_method(name: str) -> str:
    """“PL-KNN” may be written plknn, “LALO (paper)” paper or lalo, and “Majority vote” majority."""

    def key(name: str) -> str:
        return re.sub(r"^lalo|vote$", "", re.sub(r"\W", "", name.lower())) or "paper"

    known = {key(method): method for method in ALL_METHODS}
    if key(name) not in known or not name.strip():
        raise LaloError(f"There is no method {quote(name)}. Choose from {', '.join(known)}.")
    return known[key(name)]


def compared(data: Dataset, left_out: tuple[str, ...], n_rows: int | None = None) -> Dataset:
    """The data without those annotators' votes, or a seeded sample of it if it has more rows."""
    data.require_rows()
    data = replace(data, votes=counted_votes(Problem.of(data), left_out))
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
    data: Dataset,
    studies: Iterable[str],
    methods: Collection[str],
    repeats: int,
    own: bool = False,
    test_size: float = 0.5,
) -> list[Cell]:
    """``methods`` are built-in ones, or map the user's names to those or to estimators."""
    if not 0 < test_size <= 1 - 2 / max(len(data), MIN_ROWS):
        raise LaloError(
            f"The test size is a share that leaves rows to train on, unlike {test_size}."
        )
    if own and not own_splits(data):
        raise LaloError(f"{data.name} has no splits of its own. Use random splits.")
    if repeats < 1 or not methods or len(data) < MIN_ROWS:
        raise LaloError(f"A comparison needs at least one method, one repeat and {MIN_ROWS} rows.")
    meant = methods.items() if isinstance(methods, Mapping) else zip(methods, methods, strict=True)
    usable = methods_for(data)  # an estimator needs features, as the paper's method does
    if unfit := [n for n, m in meant if (m if isinstance(m, str) else PAPER) not in usable]:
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
            for value, method in product(values, chosen):
                cells.append(Cell(study, value, method, repeat, own, test_size))
    return cells


def run_cell(
    data: Dataset, cell: Cell, group_rule: str = "cover", own: Mapping | None = None
) -> Outcome:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _measure(data, cell, group_rule, (own or {}).get(cell.method, cell.method))
    except Exception as error:  # one failing method must not lose the others
        return Outcome(error=f"{type(error).__name__}: {error}"[:300])


def _measure(data: Dataset, cell: Cell, group_rule: str, method: Any) -> Outcome:
    if cell.study in GENERATED:
        data = with_generated(data, _noise(cell))
    truth: NDArray | None
    if cell.own and data.holdout is not None:
        train, test_candidates, (test_X, truth) = data, None, data.holdout
    else:
        size = len(data) - math.ceil(round(cell.test_size * len(data), 9))
        own = data.folds[cell.repeat] if cell.own else None
        train, test = data.split(*own or divided(len(data), size, cell.repeat, data.groups))
        test_X, test_candidates, truth = test.X, test.candidates, test.truth

    began = time.perf_counter()
    if isinstance(method, str) and method not in BASELINES:
        labels, predict = _fit(train, replace(cell, method=method), group_rule)
    else:
        model = BASELINES[method]() if isinstance(method, str) else clone(method)
        labels, predict = _fit_estimator(model, train, np.flatnonzero(data.candidates.any(axis=0)))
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


def _fit_estimator(model: Any, train: Dataset, listed: NDArray) -> Fitted:
    """It gets the ``listed`` classes' columns of the candidate matrix."""
    candidates = train.candidates[:, listed]
    model.fit(train.X, candidates)

    def scores(X: NDArray) -> NDArray:
        for method in filter(partial(hasattr, model), ("decision_function", "predict_proba")):
            if isinstance(found := getattr(model, method)(X), list):  # a yes or no for each class
                found = np.column_stack([*map(np.dot, found, model.classes_)])
            if found.shape == (len(X), len(listed)):
                return found
        said = np.asarray(model.predict(X))
        return said if said.ndim == 2 else said[:, None] == np.arange(len(listed))

    labels = getattr(model[-1] if isinstance(model, Pipeline) else model, "transduction_", None)
    if labels is None:
        labels = np.where(candidates, scores(train.X), -np.inf).argmax(axis=1)
    return listed[labels], lambda X: listed[scores(X).argmax(axis=1)]


def _fit(train: Dataset, cell: Cell, group_rule: str) -> Fitted:
    if cell.method in VOTE_BASELINES and train.votes is not None:
        return VOTE_BASELINES[cell.method](train.votes, train.candidates), None
    change: dict[str, Any] = {cell.study: cell.value} if cell.study in SENSITIVITY else {}
    problem, settings = Problem.of(train), Settings.of("recommended", group_rule=group_rule)
    if cell.method == PAPER:  # which knows neither groups nor an order
        problem, settings = replace(problem, groups=None, ordered=False), Settings.of("paper")
    if cell.own or cell.study in GENERATED:  # groups are then cut, or no longer share candidates
        problem = replace(problem, groups=None)
    result = fit(problem, replace(settings, solver="projection", **change))
    return result.labels, lambda X: result.scores(X).argmax(axis=1)


def run_cells(
    data: Dataset,
    cells: Sequence[Cell],
    workers: Workers | None = None,
    callback: Callback | None = None,
    checkpoint: Checkpoint | None = None,
    group_rule: str = "cover",
    own: Mapping[str, Any] | None = None,
) -> dict[Cell, Outcome]:
    """Run those that the checkpoint lacks or that failed, adding each as it finishes.

    ``own`` gives the user's names of methods an estimator each, or a built-in method's name. Such
    an estimator is always run again, since its code may have changed.
    """
    done = {} if checkpoint is None else checkpoint.read()
    anew = [name for name, method in (own or {}).items() if not isinstance(method, str)]
    missing = [c for c in cells if c not in done or done[c].error or c.method in anew]
    finished = len(cells) - len(missing)
    report(callback, "Comparing", finished, len(cells))
    if missing:
        with (workers or Workers()).sharing(replace(data, images=None)) as run:
            for cell, outcome in run(partial(run_cell, group_rule=group_rule, own=own), missing):
                done[cell] = outcome
                if checkpoint is not None:
                    checkpoint.add(cell, outcome)
                report(callback, "Comparing", finished := finished + 1, len(cells))
    return wanted(done, list(cells))
