"""Recalibration on checked rows: whom to believe, which classes are overcalled, and how sure to be.

A conditional logit corrects the fit's log-posterior. It models a row's label *given* its votes and
features, so it is not biased by a queue that chooses hard rows by just those.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from lalo.methods.problem import Problem

FEWEST_CHECKS, FOLDS = 10, 5
TRUST_SPREAD = 0.5  # of the normal prior on the fit's own weight, which is centred on 1
# For the annotators' and the classes' corrections. Cross-validation on the checks chooses one.
SPREADS = (0.0, 0.25, 0.5, 1.0)
LEAST_LOG = -12.0  # one surprising check must not undo all trust in the fit


def recalibrated(logs: NDArray, problem: Problem, possible: NDArray) -> NDArray:
    """``logs`` as the checks correct them. They must not know the checked rows' own decisions."""
    if problem.allowed is None:
        return logs
    allowed = problem.allowed & possible
    rows = np.flatnonzero((allowed != possible).any(axis=1) & allowed.any(axis=1))
    logs = np.maximum(log_softmax(np.where(possible, logs, -np.inf), axis=1), LEAST_LOG)
    confirmed = allowed[rows, logs[rows].argmax(axis=1)]
    # Somebody who enters only corrections has chosen rows by their outcome, which would mislead.
    if len(rows) < FEWEST_CHECKS or confirmed.mean() < (0.5 / possible[rows].sum(axis=1)).mean():
        return logs
    design = _design(problem, logs.shape)

    def part(rows: NDArray) -> "_Checks":
        cells = (rows[:, None] * logs.shape[1] + np.arange(logs.shape[1])).ravel()
        return _Checks(logs[rows], design[cells], possible[rows], allowed[rows])

    fold = np.arange(len(rows)) % FOLDS
    splits = [(part(rows[fold != number]), part(rows[fold == number])) for number in range(FOLDS)]
    spread = min(SPREADS, key=lambda s: sum(test.loss(train.fit(s))[0] for train, test in splits))
    return _Checks(logs, design, possible, allowed).corrected(part(rows).fit(spread))


def _design(problem: Problem, shape: tuple[int, int]) -> sparse.csr_array:
    """Cells of P × corrections: one for each class, and one for each named annotator's votes."""
    design = sparse.kron(np.ones((shape[0], 1)), sparse.eye_array(shape[1]))
    if (votes := problem.votes) is not None and votes.names:
        votes = votes.where(votes.annotators >= 0)
        cells = votes.rows.astype(np.int64) * shape[1] + votes.classes
        size = shape[0] * shape[1], len(votes.names)
        by_annotator = sparse.coo_array((votes.weights, (cells, votes.annotators)), size)
        design = sparse.hstack([design, by_annotator])
    return sparse.csr_array(design)


@dataclass(frozen=True, eq=False)
class _Checks:
    """A ``point`` holds the weight of ``logs``, and then the corrections."""

    logs: NDArray
    design: sparse.csr_array
    possible: NDArray
    allowed: NDArray

    def corrected(self, point: NDArray) -> NDArray:
        return point[0] * self.logs + (self.design @ point[1:]).reshape(self.logs.shape)

    def loss(self, point: NDArray) -> tuple[float, NDArray]:
        logs = self.corrected(point)
        before = softmax(np.where(self.possible, logs, -np.inf), axis=1)
        excess = before - softmax(np.where(self.allowed, logs, -np.inf), axis=1)
        gradient = np.append(np.vdot(excess, self.logs), self.design.T @ excess.ravel())
        return -np.log((before * self.allowed).sum(axis=1) + 1e-300).sum(), gradient

    def fit(self, spread: float) -> NDArray:
        centre = np.append(1.0, np.zeros(self.design.shape[1]))
        scale = np.append(TRUST_SPREAD, np.full(self.design.shape[1], spread))

        def penalised(steps: NDArray) -> tuple[float, NDArray]:
            value, gradient = self.loss(centre + scale * steps)
            return value + steps @ steps / 2, scale * gradient + steps

        # The fit's own weight stays above a tenth, so that it still ranks what no check touches.
        bounds = [(-0.9 / TRUST_SPREAD, None)] + [(None, None)] * self.design.shape[1]
        return centre + scale * minimize(penalised, 0 * centre, jac=True, bounds=bounds).x
