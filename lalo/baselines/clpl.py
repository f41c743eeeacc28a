"""CLPL, the convex loss for partial labels (Cour, Sapp and Taskar, 2011)."""

import numpy as np
from numpy.typing import NDArray

from lalo.baselines.common import Baseline, minimised, require_positive, with_intercept


class CLPL(Baseline):
    """Linear scores, with a squared hinge on the candidates' mean and on each non-candidate.

    ``C`` weighs the loss against ½‖W‖², and 1 suits the default scaling's rows of length 1.
    ``coef_`` is (1 + scaled features) × classes, with the intercept first.
    """

    def __init__(
        self, C: float = 1.0, *, scaling: str = "recommended", max_iter: int = 500
    ) -> None:
        self.C = C
        self.scaling = scaling
        self.max_iter = max_iter

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        require_positive(C=self.C, max_iter=self.max_iter)
        X = with_intercept(X)
        shares, others = candidates / candidates.sum(axis=1, keepdims=True), ~candidates

        def loss(W: NDArray) -> tuple[float, NDArray]:
            scores = X @ W
            low = np.maximum(0, 1 - (scores * shares).sum(axis=1, keepdims=True))
            high = np.maximum(0, 1 + scores) * others
            value = 0.5 * np.vdot(W, W) + self.C * (np.vdot(low, low) + np.vdot(high, high))
            return float(value), W + 2 * self.C * X.T @ (high - low * shares)

        start = np.zeros((X.shape[1], candidates.shape[1]))
        self.coef_, self.n_iter_ = minimised(loss, start, self.max_iter)
        return X @ self.coef_

    def _apply(self, X: NDArray) -> NDArray:
        return with_intercept(X) @ self.coef_
