"""Choose settings without true labels.

Each setting is scored on held-out rows by how often its prediction lies among their candidates.
That alone favours classes that are listed everywhere, so a hit on a class counts only as far as it
beats that class's false-listing rate. The result estimates accuracy on new rows.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.evaluation.splits import divided, folds
from lalo.evaluation.workers import Runner, Workers
from lalo.methods.cache import Cache
from lalo.methods.fitting import fit
from lalo.methods.method import settings_used
from lalo.methods.problem import Problem
from lalo.methods.result import Result
from lalo.progress import Callback, report
from lalo.settings import Settings

FOLDS = 3
MAX_ITER = 50  # later iterations hardly change which setting is best
MAX_ROWS, MIN_ROWS = 2_400, 30
# A change needs this gain in score, and this many standard errors of it. Going back to the preset
# is a single test and not the best of many, so it needs less.
MIN_GAIN, MIN_Z, MIN_Z_FOR_PRESET = 0.02, 3.0, 2.0
SEARCHED = (
    *("k", "lam", "mu", "bandwidth", "sharpness", "distractor_penalty", "vote_weight"),
    *("contrast", "balance"),
)


@dataclass(frozen=True, eq=False)
class Trial:
    settings: Settings
    scores: NDArray

    def clearly_beats(self, other: "Trial", z: float = MIN_Z) -> bool:
        gains = self.scores - other.scores
        return bool(gains.mean() >= max(MIN_GAIN, z * gains.std() / np.sqrt(len(gains))))


@dataclass(eq=False)
class Tuning:
    """``trials`` grows while the search runs. The first is the starting point."""

    trials: list[Trial] = field(default_factory=list)
    chosen: Settings | None = None

    def table(self) -> pd.DataFrame:
        rows = [
            {
                "score": trial.scores.mean(),
                **{name: getattr(trial.settings, name) for name in SEARCHED},
                "chosen": trial.settings == self.chosen,
            }
            for trial in self.trials
        ]
        return pd.DataFrame(rows)

    @property
    def changes(self) -> dict[str, float]:
        """The settings that the search moved, with their new values."""
        if self.chosen is None:
            return {}
        start, chosen = vars(self.trials[0].settings), vars(self.chosen)
        return {name: chosen[name] for name in SEARCHED if chosen[name] != start[name]}

    def verdict(self) -> str:
        start = self.trials[0]
        chosen = next(trial for trial in self.trials if trial.settings == self.chosen)
        if chosen is start:
            return (
                f"Kept the settings: none of the {len(self.trials) - 1} others was clearly better."
            )
        moved = [f"{n} {getattr(start.settings, n)} → {new}" for n, new in self.changes.items()]
        return (
            f"The held-out score rose from {start.scores.mean():.3f} to "
            f"{chosen.scores.mean():.3f} with {', '.join(moved)}."
        )


@dataclass(frozen=True, eq=False)
class _Search:
    """What each worker needs."""

    problem: Problem

    @cached_property
    def cache(self) -> Cache:
        return Cache(2**29)

    def __reduce__(self) -> tuple:
        return _Search, (self.problem,)  # each process keeps its own graphs and factorisations

    def fit(self, rows: NDArray, settings: Settings) -> Result:
        max_iter = min(settings.max_iter, MAX_ITER)
        quick = replace(settings, solver="projection", verify=False, rank="auto", max_iter=max_iter)
        return fit(self.problem.take(rows), quick, cache=self.cache, calibrate=False)


def _predict_fold(search: _Search, task: tuple[Settings, int]) -> NDArray:
    settings, fold = task
    held = folds(len(search.problem), FOLDS, search.problem.groups) == fold
    result = search.fit(np.flatnonzero(~held), settings)
    return result.scores(search.problem.X[held]).argmax(axis=1)


def _rates(search: _Search, settings: Settings) -> NDArray:
    return search.fit(np.arange(len(search.problem)), settings).false_listing_rates


def _moves(problem: Problem, at: Settings) -> list[list[dict]]:
    """Groups of changes to try together. Those that share a factorisation come last."""
    kernels = [
        {"lam": _rounded(at.lam * a, 1e-4, 100), "bandwidth": _rounded(at.bandwidth * b, 0.1, 4)}
        for a, b in ((0.1, 1), (0.3, 1), (3, 1), (1, 0.5), (3, 0.5), (3, 0.3), (1, 1.5))
    ]
    graphs = [{"mu": mu, "k": k} for mu, k in ((0.0, at.k), (0.5, 5), (0.5, 20))]
    if "sharpness" not in settings_used(problem, at):
        return [kernels, graphs, [], []]
    sharper: list[dict] = [{"sharpness": v} for v in (0.0, 0.15, 0.3, 0.5)]
    if at.contrast:
        sharper = [{"contrast": 1.5}, {"contrast": 6.0}, {"balance": 0.0}, {"balance": 0.12}]
    sharper += [{"distractor_penalty": v} for v in (0.03, 0.08)]
    weights = [] if problem.votes is None else [{"vote_weight": v} for v in (0.05, 0.3)]
    return [kernels, graphs, sharper, weights]


def _rounded(value: float, low: float, high: float) -> float:
    return float(f"{min(max(value, low), high):.2g}")


def tune(
    data: Dataset,
    start: Settings,
    workers: Workers | None = None,
    callback: Callback | None = None,
    tuning: Tuning | None = None,
) -> Tuning:
    """Search from ``start``, and leave it only on clear evidence. ``tuning`` can be watched."""
    if not data.X.shape[1]:
        raise LaloError("Without features there is nothing to tune. Keep the preset.")
    if len(data) < MIN_ROWS:
        raise LaloError(f"Tuning needs at least {MIN_ROWS} rows to hold some out. Keep the preset.")
    problem = Problem.of(data).take(divided(len(data), MAX_ROWS, 0, data.groups)[0])
    tuning = tuning or Tuning()
    with (workers or Workers(jobs=1)).sharing(_Search(problem)) as run:
        tuning.chosen = _search(problem, start, run, tuning, callback)
    return tuning


def _search(
    problem: Problem, start: Settings, run: Runner, tuning: Tuning, callback: Callback | None
) -> Settings:
    usual = Settings.of(start.preset)
    preset = replace(start, **{name: getattr(usual, name) for name in SEARCHED})
    moves = _moves(problem, start)
    total = 2 + sum(map(len, moves))
    report(callback, "Tuning", 0, total)
    ((_, rates),) = run(_rates, [Settings.of("paper", scaling="recommended")])
    rates, fold_of = np.minimum(rates, 0.8), folds(len(problem), FOLDS, problem.groups)

    def attempt(options: list[Settings]) -> list[Trial]:
        known = {trial.settings: trial for trial in tuning.trials}
        guesses = {s: np.full(len(problem), -1) for s in options if s not in known}
        fits = run(_predict_fold, list(product(guesses, range(FOLDS))))
        for done, ((settings, fold), guess) in enumerate(fits, 1):
            guesses[settings][fold_of == fold] = guess
            report(callback, "Tuning", min(len(known) + done // FOLDS, total), total)
        for settings, guess in guesses.items():
            hits = problem.candidates[np.arange(len(guess)), guess]
            known[settings] = Trial(settings, (hits - rates[guess]) / (1 - rates[guess]))
        tuning.trials = list(known.values())
        return [known[settings] for settings in options]

    best, default = attempt([start, preset])
    if default.clearly_beats(best, MIN_Z_FOR_PRESET):
        best = default
    for step in range(len(moves)):
        changes = _moves(problem, best.settings)[step]
        trials = attempt([replace(best.settings, **change) for change in changes])
        better = [trial for trial in trials if trial.clearly_beats(best)]
        best = max(better, key=lambda trial: trial.scores.mean(), default=best)
    return best.settings
