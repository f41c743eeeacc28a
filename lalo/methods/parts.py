"""The expensive parts of a fit, each cached under exactly what it depends on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.cache import Cache, digest
from lalo.methods.geometry import Axes, mean_distance, sample_rows
from lalo.methods.graph import Graph
from lalo.methods.kernel import ExactModel, Model
from lalo.methods.lowrank import Basis, LowRankModel, unexplained
from lalo.methods.neighbours import is_approximate
from lalo.methods.params import Params
from lalo.methods.plan import HIGH_RANK, Plan
from lalo.methods.support import Support
from lalo.progress import Callback, report

WIDTH_SAMPLE = 3_000
RAISE_RANK_ABOVE = 0.02
WARN_RANK_ABOVE = 0.15


@dataclass(frozen=True, eq=False)
class _Points:
    """The rows in the solver's own axes."""

    axes: Axes
    X: NDArray

    @property
    def nbytes(self) -> int:
        return int(self.X.nbytes)


@dataclass(frozen=True)
class _Number:
    value: float
    nbytes: int = 256


class Parts:
    """Builds the graph and the model for X, and collects what the user should know about them."""

    def __init__(self, X: NDArray, cache: Cache, callback: Callback | None) -> None:
        self.cache, self.callback = cache, callback
        self.key = digest(X) if cache.max_bytes else ""
        points = cache.get(("points", self.key), lambda: _Points(a := Axes.of(X), a.apply(X)))
        self.axes, self.X = points.axes, points.X
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def neighbours(self, k: int) -> Graph:
        m, d = self.X.shape
        if k >= m:
            k = m - 1
            self.notes.append(f"There are only {m} rows, so each has {k} neighbours.")
        if is_approximate(m, d):
            self.notes.append("Neighbours are approximate.")
        report(self.callback, "Finding neighbours")
        return self.cache.get(("graph", self.key, k), lambda: Graph.build(self.X, k, self.callback))

    def graph(self, k: int, support: Support) -> tuple[Graph, sparse.csr_array]:
        """The graph, and its affinity between the support's entries."""
        graph = self.neighbours(k)
        key = ("entries", self.key, k, digest(support.indptr, support.cols))
        return graph, self.cache.get(key, lambda: graph.on_entries(support)).affinity

    def model(
        self, params: Params, plan: Plan, candidates: NDArray, seed: int
    ) -> tuple[Model, int | None]:
        """The model, and its rank unless it is exact."""
        report(self.callback, "Building the kernel")
        X, cache, rank = self.X, self.cache, plan.rank
        width = params.bandwidth * self._mean_distance(None if rank is None else seed)
        if rank is None:
            key = ("exact", self.key, width, params.lam)
            return cache.get(key, lambda: ExactModel(X, width, params.lam)), None
        if plan.may_raise_rank:
            missed = cache.get(
                ("probe", self.key, width, seed), lambda: _Number(unexplained(X, width, 500, seed))
            )
            rank = HIGH_RANK if missed.value > RAISE_RANK_ABOVE else rank
        basis = cache.get(
            ("basis", self.key, digest(candidates), width, rank, seed),
            lambda: Basis(X, candidates, width, rank, seed, self.callback),
        )
        self.notes.append(
            f"The kernel is approximated at rank {rank:,}, which captures "
            f"{1 - basis.unexplained:.1%} of it."
        )
        tolerable = min(WARN_RANK_ABOVE, max(0.03, 2 * params.lam))
        if basis.unexplained > tolerable or rank < min(len(X), 20):
            self.warnings.append(
                f"The rank, {rank:,}, looks too low for this data, so labels may differ from the "
                "exact method's. Raise the rank or the bandwidth."
            )
        return LowRankModel(basis, params.lam), rank

    def _mean_distance(self, seed: int | None) -> float:
        """σ′ from all rows or, with a seed, from a sample."""
        X = self.X
        rows = slice(None) if seed is None else sample_rows(len(X), WIDTH_SAMPLE, seed)
        key = ("width", self.key, seed)
        spread = self.cache.get(key, lambda: _Number(mean_distance(X[rows]))).value
        typical = np.median(np.abs(X[:: max(1, len(X) // 500)]).sum(axis=1))
        if 0 < 100 * typical < spread:
            self.warnings.append(
                f"Row {np.einsum('ij,ij->i', X, X).argmax() + 1} lies so far from the others that "
                "it sets the kernel's width, and the model cannot tell the rest apart. Remove it, "
                "or use the recommended scaling."
            )
        return spread
