"""The paper's protocol: methods × conditions × repeated 50/50 splits, one cell at a time."""

import json
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo import baselines
from lalo.baselines.voting import dawid_skene, majority_vote
from lalo.data.dataset import Dataset
from lalo.data.generate import Noise, with_generated
from lalo.errors import LaloError
from lalo.evaluation.workers import Workers
from lalo.models.fitting import fit
from lalo.models.problem import Problem
from lalo.models.settings import Settings
from lalo.progress import Callback, report
from lalo.solver.cache import digest
from lalo.solver.geometry import sample_rows
from lalo.wording import listing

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


@dataclass(frozen=True)
class Cell:
    """One fit. ``value`` is the study's ε, p, k, λ or μ. ``own`` uses the file's split."""

    study: str
    value: float
    method: str
    repeat: int
    own: bool = False

    def noise(self) -> Noise | None:
        if self.study == "eps":
            return Noise(1.0, 1, self.value, self.repeat)
        return (
            Noise(self.value, int(self.study[1]), None, self.repeat)
            if self.study in GENERATED
            else None
        )


@dataclass(frozen=True)
class Outcome:
    """A cell's measurements by name, or why it failed.

    ``guesses`` are its first test predictions or, without features, its first labels.
    """

    scores: dict[str, float] = field(default_factory=dict)
    guesses: list[int] = field(default_factory=list)
    error: str = ""


def at_most(data: Dataset, n_rows: int | None) -> Dataset:
    """A seeded sample of the rows, if there are more than that."""
    if n_rows is None or n_rows >= len(data):
        return data
    return data.take(np.sort(sample_rows(len(data), max(n_rows, 1), seed=0)))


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
    for study in studies:
        if study not in studies_for(data):
            raise LaloError(f"{data.name} has no features, so it can only be compared as given.")
        if (noise := Cell(study, 0.5, PAPER, 0).noise()) is not None:
            with_generated(data, noise)  # data that does not suit the study is refused at once
        values = (0.0,) if study == "table" else SENSITIVITY.get(study, STEPS)
        chosen = methods
        if study in SENSITIVITY:
            chosen = [method for method in methods if method in (PAPER, RECOMMENDED)] or [PAPER]
        elif study in GENERATED:  # generated candidates replace the votes
            chosen = [method for method in methods if method not in VOTE_BASELINES]
        for repeat in range(min(repeats, own_splits(data)) if own else repeats):
            cells += [
                Cell(study, value, method, repeat, own) for value in values for method in chosen
            ]
    return cells


def halves(n_rows: int, repeat: int) -> tuple[NDArray, NDArray]:
    order = np.random.default_rng(repeat).permutation(n_rows)
    return order[: n_rows // 2], order[n_rows // 2 :]


def class_values(classes: NDArray) -> NDArray:
    """Where ordered classes lie: their names if those are numbers, else their positions."""
    try:
        return np.array([float(name) for name in classes])
    except ValueError:
        return np.arange(len(classes), dtype=float)


def run_cell(data: Dataset, cell: Cell) -> Outcome:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _measure(data, cell)
    except Exception as error:  # one failing method must not lose the others
        return Outcome(error=f"{type(error).__name__}: {error}"[:300])


def _measure(data: Dataset, cell: Cell) -> Outcome:
    if (noise := cell.noise()) is not None:
        data = with_generated(data, noise)
    if cell.own and data.holdout is not None:
        train, test_candidates, (test_X, test_truth) = data, None, data.holdout
        truth: NDArray | None = test_truth
    else:
        train, test = data.split(
            *(data.folds[cell.repeat] if cell.own else halves(len(data), cell.repeat))
        )
        test_X, test_candidates, truth = test.X, test.candidates, test.truth

    began = time.perf_counter()
    guesses = None
    if cell.method in VOTE_BASELINES and train.votes is not None:
        labels = VOTE_BASELINES[cell.method](train.votes, train.candidates)
        seconds = time.perf_counter() - began
    elif cell.method in BASELINES:
        listed = np.flatnonzero(data.candidates.any(axis=0))
        model = BASELINES[cell.method]().fit(train.X, train.candidates[:, listed])
        seconds = time.perf_counter() - began
        labels, guesses = listed[model.transduction_], listed[model.predict(test_X)]
    else:
        change: dict[str, Any] = {cell.study: cell.value} if cell.study in SENSITIVITY else {}
        preset = "paper" if cell.method == PAPER else "recommended"
        result = fit(Problem.of(train), Settings.of(preset, solver="projection", **change))
        seconds = result.seconds
        labels = result.labels
        if test_X.shape[1]:
            guesses = result.scores(test_X).argmax(axis=1)

    scores = {
        "seconds": seconds,
        "train": train.accuracy(labels),
        "random pick": train.random_pick_accuracy(),
    }
    if guesses is not None and test_candidates is not None:
        scores["covering"] = test_candidates[np.arange(len(guesses)), guesses].mean()
    if guesses is not None and truth is not None and (known := truth >= 0).any():
        values = class_values(data.classes)
        distance = np.abs(values[guesses] - values[truth])[known]
        scores |= {
            "test": (guesses == truth)[known].mean(),
            "within 3": (distance <= 3).mean(),
            "within 5": (distance <= 5).mean(),
        }
    compared = guesses if test_X.shape[1] else labels
    kept = (
        compared[:AGREEMENT_ROWS].tolist() if compared is not None and cell.study == "table" else []
    )
    return Outcome(
        {name: float(value) for name, value in scores.items() if value is not None}, kept
    )


def fingerprint(data: Dataset) -> str:
    parts = [
        data.X,
        data.candidates,
        data.truth,
        *(data.holdout or ()),
        *(p for fold in data.folds for p in fold),
    ]
    if data.votes is not None:
        parts += [data.votes.rows, data.votes.classes, data.votes.annotators]
    return digest(*(part for part in parts if part is not None))


class Checkpoint:
    """Finished cells in a JSON Lines file, so that a stopped comparison can go on."""

    def __init__(self, path: Path, data: Dataset) -> None:
        self.path = path
        self.header = {"format": "lalo-comparison", "version": 1, "data": fingerprint(data)}

    def read(self) -> dict[Cell, Outcome]:
        if not self.path.exists() or not self.path.stat().st_size:
            self._append(self.header, "")
            return {}
        header, *lines = self.path.read_bytes().splitlines()
        if header.decode("utf-8", "replace") != json.dumps(self.header):
            raise LaloError(
                f"{self.path.name} is not a checkpoint of this data. Name another file."
            )
        done = {}
        for line in lines:
            try:
                entry = json.loads(line)
                done[Cell(**entry["cell"])] = Outcome(**entry["outcome"])
            except (ValueError, KeyError, TypeError):
                continue  # a line cut short by a crash: its cell is run again
        return done

    def add(self, cell: Cell, outcome: Outcome) -> None:
        self._append({"cell": asdict(cell), "outcome": asdict(outcome)}, "\n")

    def _append(self, entry: dict, before: str) -> None:
        try:
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write(before + json.dumps(entry))
        except OSError as error:
            raise LaloError(
                f"Cannot write {self.path}: {error.strerror}. Check the folder."
            ) from error


def compare(
    data: Dataset,
    cells: Sequence[Cell],
    done: dict[Cell, Outcome] | None = None,
    workers: Workers | None = None,
    callback: Callback | None = None,
    checkpoint: Checkpoint | None = None,
) -> dict[Cell, Outcome]:
    """Run the cells that ``done`` lacks, adding each to it as it finishes.

    Failed cells are retried.
    """
    done = {} if done is None else done
    if checkpoint is not None:
        done |= checkpoint.read()
    missing = [cell for cell in cells if cell not in done or done[cell].error]
    finished = len(cells) - len(missing)
    report(callback, "Comparing", finished, len(cells))
    if missing:
        with (workers or Workers()).sharing(replace(data, images=None)) as run:
            for cell, outcome in run(run_cell, missing):
                done[cell] = outcome
                if checkpoint is not None:
                    checkpoint.add(cell, outcome)
                report(callback, "Comparing", finished := finished + 1, len(cells))
    return {cell: done[cell] for cell in cells}
