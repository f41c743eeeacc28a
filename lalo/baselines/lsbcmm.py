"""LSB-CMM, the logistic stick-breaking conditional multinomial model (Liu and Dietterich, 2012)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, expit, gammaln, softplus

from lalo.baselines.common import Baseline, minimised, require_positive, with_intercept


@dataclass(repr=False, eq=False)
class LSBCMM(Baseline):
    """Logistic gates send each row to a mixture component, and each component has its own labels.

    By default there is a component for each class. ``variance`` is σ² of the gates' prior, and
    ``alpha`` the components' Dirichlet prior. The recommended scaling is stretched to a mean square
    of 1 in each column. ``bound_`` holds the variational bound of each round, which never falls.
    """

    n_components: int | None = None
    variance: float = 1.0
    alpha: float = 0.05
    _: KW_ONLY
    scaling: str = "recommended"
    max_iter: int = 30

    def _learn(self, X: NDArray, candidates: NDArray) -> NDArray:
        n_classes = candidates.shape[1]
        K = n_classes if self.n_components is None else self.n_components
        require_positive(variance=self.variance, alpha=self.alpha)
        require_positive(whole=True, n_components=K, max_iter=self.max_iter)
        design, Y = self._design(X), candidates.astype(float)
        # Equal mixing weights, and a favourite class for each component to break the symmetry.
        self.gates_ = np.zeros((design.shape[1], K - 1))
        self.gates_[0] = -np.log(K - 1 - np.arange(K - 1))
        a = 1 + 10.0 * (np.arange(K)[:, None] % n_classes == np.arange(n_classes))
        bounds: list[float] = []
        for _ in range(self.max_iter):
            expected = digamma(a) - digamma(a.sum(axis=1, keepdims=True))
            mixing, emission = self._mixing(design), np.maximum(np.exp(expected), 1e-150)
            # r_i(k, y) factorises, so its sums need no rows × components × classes array.
            reach = Y @ emission.T
            evidence = (mixing * reach).sum(axis=1, keepdims=True)
            bounds.append(
                np.log(evidence).sum()
                - self._divergence(a, expected)
                - np.vdot(self.gates_, self.gates_) / (2 * self.variance)
            )
            a = self.alpha + emission * ((mixing / evidence).T @ Y)
            self._fit_gates(design, mixing * reach / evidence)
            if len(bounds) > 1 and bounds[-1] - bounds[-2] < 1e-4 * abs(bounds[-1]):
                break
        self.concentrations_, self.bound_, self.n_iter_ = a, np.array(bounds), len(bounds)
        return self._apply(X)

    def _divergence(self, a: NDArray, expected: NDArray) -> float:
        """KL from the components' Dirichlets to their prior."""
        prior = gammaln(self.alpha * a.shape[1]) - a.shape[1] * gammaln(self.alpha)
        own = gammaln(a.sum(axis=1)) - gammaln(a).sum(axis=1)
        return float((own - prior).sum() + ((a - self.alpha) * expected).sum())

    def _mixing(self, X: NDArray) -> NDArray:
        stop = np.column_stack([expit(np.clip(X @ self.gates_, -30, 30)), np.ones(len(X))])
        stop[:, 1:] *= np.cumprod(1 - stop[:, :-1], axis=1)
        return stop

    def _fit_gates(self, X: NDArray, responsibility: NDArray) -> None:
        """All gates' ridge logistic regressions at once, from where they were."""
        if not self.gates_.size:
            return
        stopping = responsibility[:, :-1]
        arriving = np.cumsum(responsibility[:, ::-1], axis=1)[:, :0:-1]

        def loss(W: NDArray) -> tuple[float, NDArray]:
            z = X @ W
            value = np.vdot(arriving, softplus(z)) - np.vdot(stopping, z)
            slope = X.T @ (arriving * expit(z) - stopping)
            return float(value + np.vdot(W, W) / (2 * self.variance)), slope + W / self.variance

        self.gates_, _ = minimised(loss, self.gates_, steps=15)

    def _design(self, X: NDArray) -> NDArray:
        return with_intercept(X * np.sqrt(X.shape[1]) if self.scaling == "recommended" else X)

    def _apply(self, X: NDArray) -> NDArray:
        a = self.concentrations_
        return self._mixing(self._design(X)) @ (a / a.sum(axis=1, keepdims=True))
