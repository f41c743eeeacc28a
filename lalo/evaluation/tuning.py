"""Choose settings without true labels.

Each setting is scored on held-out rows by how often its prediction lies among their candidates.
That alone favours classes that are listed everywhere, so a hit on a class counts only as far as it
beats that class's false-listing rate. The result estimates accuracy on new rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.dataset import Dataset
from lalo.evaluation.splits import divided, folds
from lalo.messages import LaloError
from lalo.methods.cache import Cache
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem, settings_used
from lalo.methods.result import Result
from lalo.progress import Callback, report
from lalo.settings import Settings
from lalo.workers import Workers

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


@dataclass(eq=False)
class Tuning:
    """``trials`` has each row's score under the settings tried so far, from the starting point."""

    trials: dict[Settings, NDArray] = field(default_factory=dict)
    chosen: Settings | None = None

    @property
    def start(self) -> Settings:
        return next(iter(self.trials))

    def best_of(self, options: list[Settings], standing: Settings, z: float = MIN_Z) -> Settings:
        """The best option that clearly beats the ``standing`` one, or else that."""

        def is_better(option: Settings) -> bool:
            gains = self.trials[option] - self.trials[standing]
            return gains.mean() >= max(MIN_GAIN, z * gains.std() / np.sqrt(len(gains)))

        return max(filter(is_better, options), key=self._score, default=standing)

    def _score(self, settings: Settings) -> float:
        return self.trials[settings].mean()

    def table(self) -> pd.DataFrame:
        rows = [
            vars(tried) | {"score": self._score(tried), "chosen": tried == self.chosen}
            for tried in self.trials
        ]
        return pd.DataFrame(rows, columns=["score", *SEARCHED, "chosen"])

    @property
    def changes(self) -> dict[str, float]:
        """The settings that the search moved, with their new values."""
        old, new = vars(self.start), vars(self.chosen or self.start)
        return {name: new[name] for name in SEARCHED if new[name] != old[name]}

    def verdict(self) -> str:
        start, *others = self.trials
        if self.chosen is None or self.chosen == start:
            return f"Kept the settings: none of the {len(others)} others was clearly better."
        moved = [f"{name} {getattr(start, name)} → {new}" for name, new in self.changes.items()]
        return (
            f"The held-out score rose from {self._score(start):.3f} to "
            f"{self._score(self.chosen):.3f} with {', '.join(moved)}."
        )


@dataclass(frozen=True, eq=False)
class _Search:
    """What each worker needs."""

    problem: Problem
    cache: Cache

    def fit(self, rows: NDArray, settings: Settings) -> Result:
        max_iter = min(settings.max_iter, MAX_ITER)
        quick = replace(settings, solver="projection", verify=False, rank="auto", max_iter=max_iter)
        return fit(self.problem.take(rows), quick, cache=self.cache, calibrate=False)

    def rates(self, settings: Settings) -> NDArray:
        return self.fit(np.arange(len(self.problem)), settings).false_listing_rates

    def predictions(self, settings: Settings) -> NDArray:
        """Each row's class by a fit on the other folds."""
        guesses = np.empty(len(self.problem), dtype=int)
        fold_of = folds(len(guesses), FOLDS, self.problem.groups)
        for held in (fold_of == fold for fold in range(FOLDS)):
            result = self.fit(np.flatnonzero(~held), settings)
            guesses[held] = result.scores(self.problem.X[held]).argmax(axis=1)
        return guesses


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
    tuning, usual, moves = tuning or Tuning(), Settings.of(start.preset), _moves(problem, start)
    preset = replace(start, **{name: getattr(usual, name) for name in SEARCHED})
    total = 2 + sum(map(len, moves))
    report(callback, "Tuning", 0, total)
    with (workers or Workers(jobs=1)).sharing(_Search(problem, Cache(2**29))) as run:
        ((_, rates),) = run(_Search.rates, [Settings.of("paper", scaling="recommended")])
        rates = np.minimum(rates, 0.8)

        def attempt(options: list[Settings]) -> list[Settings]:
            new, scores = [own for own in dict.fromkeys(options) if own not in tuning.trials], {}
            for settings, guesses in run(_Search.predictions, new):
                hits = problem.candidates[np.arange(len(guesses)), guesses]
                scores[settings] = (hits - rates[guesses]) / (1 - rates[guesses])
                report(callback, "Tuning", min(len(tuning.trials) + len(scores), total), total)
            # Replaced whole, since another thread may be showing it.
            tuning.trials = tuning.trials | {settings: scores[settings] for settings in new}
            return options

        best = tuning.best_of(attempt([start, preset]), start, MIN_Z_FOR_PRESET)
        for step in range(len(moves)):
            options = [replace(best, **change) for change in _moves(problem, best)[step]]
            best = tuning.best_of(attempt(options), best)
    tuning.chosen = best
    return tuning
