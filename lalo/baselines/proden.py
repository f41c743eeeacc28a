"""PRODEN, progressive identification (Lv and others, 2020), with PLENCH's defaults for tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lalo.baselines.common import Baseline, require_positive, with_intercept

BATCH, RATE, WEIGHT_DECAY = 128, 1e-3, 1e-5
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.999  # Adam's


@dataclass(repr=False, eq=False)
class PRODEN(Baseline):
    """One hidden layer of ReLUs, whose targets are its own outputs among each row's candidates."""

    width: int = 500
    steps: int = 2500
    scaling: str = "standard"
    random_state: int = 0

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        require_positive(whole=True, width=self.width, steps=self.steps)
        rng, inputs = np.random.default_rng(self.random_state), with_intercept(X)
        shapes = (inputs.shape[1], self.width), (self.width + 1, candidates.shape[1])
        self.coefs_ = [rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
        moments = [np.zeros((2, *shape)) for shape in shapes]
        targets = candidates / candidates.sum(axis=1, keepdims=True)
        for step in range(1, self.steps + 1):
            rows = rng.choice(len(X), min(BATCH, len(X)), replace=False)
            hidden = self._hidden(X[rows])
            logits = hidden @ self.coefs_[1]
            error = (softmax(logits, axis=1) - targets[rows]) / len(rows)
            back = (error @ self.coefs_[1].T * (hidden > 0))[:, 1:]
            gradients = inputs[rows].T @ back, hidden.T @ error
            rate = RATE * np.sqrt(1 - SQUARE_MOMENTUM**step) / (1 - MOMENTUM**step)
            for W, gradient, (mean, square) in zip(self.coefs_, gradients, moments, strict=True):
                gradient += WEIGHT_DECAY * W
                mean += (1 - MOMENTUM) * (gradient - mean)
                square += (1 - SQUARE_MOMENTUM) * (gradient**2 - square)
                W -= rate * mean / (np.sqrt(square) + 1e-8)
            targets[rows] = softmax(np.where(candidates[rows], logits, -np.inf), axis=1)
        return self._apply(X)

    def _hidden(self, X: NDArray) -> NDArray:
        return with_intercept(np.maximum(with_intercept(X) @ self.coefs_[0], 0))

    def _apply(self, X: NDArray) -> NDArray:
        return self._hidden(X) @ self.coefs_[1]
