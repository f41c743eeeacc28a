"""The linear methods."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from lalo.baselines.common import Baseline, minimised, require_positive, with_intercept

POOL = tuple(10.0**power for power in range(-3, 4))
FOLDS = 3


@dataclass(repr=False, eq=False)
class CLPL(Baseline):
    """Linear scores, with a squared hinge on the candidates' mean and on each non-candidate.

    ``C`` weighs the loss against ½‖W‖², and 1 suits the default scaling's rows of length 1.
    ``coef_`` is (1 + scaled features) × classes, with the intercept first.
    """

    C: float = 1.0
    _: KW_ONLY
    scaling: str = "recommended"
    max_iter: int = 500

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


@dataclass(repr=False, eq=False)
class PLSVM(Baseline):
    """A linear max-margin model: the best candidate must beat the best non-candidate.

    With "auto", ``lam_`` is the value among 10⁻³ … 10³ whose held-out predictions most often lie in
    their rows' candidates. ``coef_`` comes from ``max_iter`` projected subgradient steps.
    """

    lam: float | str = "auto"
    _: KW_ONLY
    scaling: str = "standard"
    max_iter: int = 200

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        require_positive(whole=True, max_iter=self.max_iter)
        if self.lam != "auto":
            require_positive(lam=self.lam)
        X = with_intercept(X)
        self.lam_ = self._choose(X, candidates) if self.lam == "auto" else float(self.lam)
        self.coef_, self.n_iter_ = pegasos(X, candidates, self.lam_, self.max_iter), self.max_iter
        return X @ self.coef_

    def _choose(self, X: NDArray, candidates: NDArray) -> float:
        fold = np.random.default_rng(0).permutation(len(X)) % FOLDS

        def covered(lam: float) -> int:
            total = 0
            for held in (fold == n for n in range(FOLDS)):
                W = pegasos(X[~held], candidates[~held], lam, max(1, self.max_iter // 2))
                total += int(candidates[held, (X[held] @ W).argmax(axis=1)].sum())
            return total

        return max(POOL, key=covered) if len(X) >= 2 * FOLDS else POOL[1]

    def _apply(self, X: NDArray) -> NDArray:
        return with_intercept(X) @ self.coef_


def pegasos(X: NDArray, candidates: NDArray, lam: float, steps: int) -> NDArray:
    """Minimise ½λ‖W‖² + the mean hinge, with step 1/(λt).

    Returns the mean of the later iterates.
    """
    rows = np.arange(len(X))
    hidden, hidden_others = np.where(candidates, 0, -np.inf), np.where(candidates, -np.inf, 0)
    W = np.zeros((X.shape[1], candidates.shape[1]))
    mean = W.copy()
    for t in range(1, steps + 1):
        if t == 1:  # at W = 0 all classes tie: share the step, or the first class would get it all
            pull = normalize(candidates, "l1") - normalize(~candidates, "l1")
            pull[candidates.all(axis=1)] = 0  # a row that lists every class has no margin to keep
        else:
            scores = X @ W
            own, others = scores + hidden, scores + hidden_others
            best, rival = own.argmax(axis=1), others.argmax(axis=1)
            violated = own[rows, best] - others[rows, rival] < 1
            pull[:] = 0
            pull[rows, best], pull[rows, rival] = violated, -1.0 * violated
        W = (1 - 1 / t) * W + X.T @ pull / (lam * t * len(X))
        W /= max(1, np.sqrt(lam * np.vdot(W, W)))
        if t > steps // 2:
            mean += W / (steps - steps // 2)
    return mean
