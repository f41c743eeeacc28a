"""The expensive parts of a fit, the graph and the kernel, each cached under what it depends on."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.cache import Cache, digest
from lalo.methods.geometry import Axes, mean_distance, sample_rows
from lalo.methods.graph import Graph, is_approximate
from lalo.methods.learners.kernel import ExactKernel, Kernel
from lalo.methods.learners.low_rank import Basis, LowRankKernel, unexplained
from lalo.methods.memory import HIGH_RANK, Plan
from lalo.methods.support import Support
from lalo.progress import Callback, report
from lalo.wording import Remarks

WIDTH_SAMPLE = 3_000
RAISE_RANK_ABOVE = 0.02
WARN_RANK_ABOVE = 0.15


class FeatureSpace:
    """``listed`` holds the candidates before any decision, so that decisions keep the kernel."""

    def __init__(
        self, X: NDArray, listed: NDArray, cache: Cache, callback: Callback | None, seed: int
    ) -> None:
        self.listed, self.cache, self.callback, self.seed = listed, cache, callback, seed
        self.key = digest(X) if cache.max_bytes else ""
        self.axes = Axes.of(X)
        self.X = cache.get(("points", self.key), lambda: self.axes.apply(X))
        self.remarks = Remarks()
        self.rank: int | None = None

    def graph(self, k: int) -> Graph:
        m, d = self.X.shape
        if k >= m:
            k = m - 1
            self.remarks.note(f"There are only {m} rows, so each has {k} neighbours.")
        if is_approximate(m, d):
            self.remarks.note("Neighbours are approximate.")
        report(self.callback, "Finding neighbours")
        return self.cache.get(("graph", self.key, k), lambda: Graph.build(self.X, k, self.callback))

    def affinity(self, graph: Graph, support: Support) -> sparse.csr_array:
        """The graph's affinity between the support's entries."""
        key = ("entries", self.key, graph.neighbours.shape, digest(support.indptr, support.cols))
        return self.cache.get(key, lambda: graph.on_entries(support))

    def kernel(self, lam: float, bandwidth: float, plan: Plan) -> Kernel:
        report(self.callback, "Building the kernel")
        X, cache, rank, seed = self.X, self.cache, plan.rank, self.seed
        width = bandwidth * self._mean_distance(None if rank is None else seed)
        if rank is None:
            key = ("exact", self.key, width, lam)
            return cache.get(key, lambda: ExactKernel(X, self.axes, width, lam))
        if plan.may_raise_rank:
            key = ("probe", self.key, width, seed)
            missed = cache.get(key, lambda: np.float64(unexplained(X, width, 500, seed)))
            rank = HIGH_RANK if missed > RAISE_RANK_ABOVE else rank
        basis = cache.get(
            ("basis", self.key, digest(self.listed), width, rank, seed),
            lambda: Basis(X, self.listed, width, rank, seed, self.callback),
        )
        self.rank = rank
        self.remarks.note(
            f"The kernel is approximated at rank {rank:,}, which captures "
            f"{1 - basis.unexplained:.1%} of it."
        )
        if basis.unexplained > min(WARN_RANK_ABOVE, max(0.03, 2 * lam)) or rank < min(len(X), 20):
            self.remarks.warn(
                f"The rank, {rank:,}, looks too low for this data, so labels may differ from the "
                "exact method's. Raise the rank or the bandwidth."
            )
        return LowRankKernel(basis, self.axes, lam)

    def _mean_distance(self, seed: int | None) -> float:
        """σ′ from all rows or, with a seed, from a sample."""
        X = self.X
        rows = slice(None) if seed is None else sample_rows(len(X), WIDTH_SAMPLE, seed)
        key = ("width", self.key, seed)
        spread = float(self.cache.get(key, lambda: np.float64(mean_distance(X[rows]))))
        typical = np.median(np.abs(X[:: max(1, len(X) // 500)]).sum(axis=1))
        if 0 < 100 * typical < spread:
            self.remarks.warn(
                f"Row {np.einsum('ij,ij->i', X, X).argmax() + 1} lies so far from the others that "
                "it sets the kernel's width, and the model cannot tell the rest apart. Remove it, "
                "or use the recommended scaling."
            )
        return spread
