"""What every method works with during one fit, and how its outcome becomes a ``Result``.

The expensive parts, the graph and the kernel, are each cached under what they depend on.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.messages import Remarks
from lalo.methods import listing
from lalo.methods.cache import Cache, T, digest
from lalo.methods.geometry import Axes, mean_distance, sample_rows
from lalo.methods.graph import Graph, is_approximate
from lalo.methods.groups import Rules, posterior_on
from lalo.methods.label_step import ACCURACY, SOLVERS, LabelStep, Program, choose_solver, solver_gap
from lalo.methods.learners import Predictor
from lalo.methods.learners.kernel import Basis, ExactKernel, Kernel, LowRankKernel, unexplained
from lalo.methods.memory import HIGH_RANK, affordable_ranks
from lalo.methods.problem import Problem, choose_method, may_leave
from lalo.methods.result import Labelling, Result
from lalo.methods.scaling import Scaling
from lalo.methods.support import Support
from lalo.methods.trace import FINAL_STAGE, Recorder, Stage, Trace
from lalo.progress import CALIBRATING, Callback, Progress, report
from lalo.settings import Settings

TARGET_SCALE = 0.1  # brings log-odds to the scale of shares, where they rank the surest rows
WIDTH_SAMPLE = 3_000
# Auxiliary and very large fits solve a label step only to a tenth of a row's default tolerance.
ROUGH, ROUGH_ROWS = 1e-4, 100_000
RAISE_RANK_ABOVE, WARN_RANK_ABOVE = 0.02, 0.15  # shares of the kernel that a rank misses


class Workspace:
    """P lives on ``support``. ``uniform`` is even over each row's candidates.

    The first stage begins at ``start``. That is uniform too, unless a fit with decisions goes on
    from the ``undecided`` one.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        cache: Cache,
        callback: Callback | None,
        seed: int,
        undecided: Result | None = None,
    ) -> None:
        self.problem, self.settings, self.callback = problem, settings, callback
        self.cache, self.seed, self.undecided = cache, seed, undecided
        self.ranks = affordable_ranks(problem, settings, cache.nbytes)
        self.rank: int | None = None
        self.remarks, self.is_rough = Remarks(), len(problem) > ROUGH_ROWS and not settings.verify
        self.tolerance = settings.tolerance(len(problem))
        self.scaling = Scaling.fit(problem.X, settings.scaling if problem.has_features else "none")
        self.X = self.scaling.apply(problem.X)
        self.key = digest(self.X) if cache.max_bytes else ""
        self.may_leave = may_leave(problem, settings)
        self.support = support = Support.from_mask(problem.possible(self.may_leave))
        self.rules = Rules.of(support, problem.groups, problem.candidates, settings.group_rule)
        self.solver = choose_solver(settings.solver, support, self.rules)
        in_set = support.gather(problem.candidates).astype(float)
        self.uniform = self.start = support.normalised(in_set, support.uniform())
        before = Trace()
        if undecided is not None:
            before, P = undecided.trace.before_decisions(), undecided.unpinned.copy()
            P.resize(support.shape)  # decisions may have added classes
            self.start = support.normalised(P[support.rows, support.cols], self.uniform)
        self.recorder = Recorder(support, settings.max_iter, callback, before)

    @cached_property
    def unchecked(self) -> NDArray:
        """The classes that each row could have before any decision."""
        return self.problem.listed | (self.may_leave & self.problem.listed.any(axis=0))

    def among(self, rows: NDArray) -> "Workspace":
        """For an auxiliary fit on some rows, whose steps are not shown but can be cancelled."""
        problem = replace(self.problem.take(rows), X=self.X[rows])
        plain = replace(self.settings, scaling="none", solver="projection", verify=False)
        settings = replace(plain, allow_outside=self.may_leave)

        def hear(_: Progress) -> None:
            report(self.callback, CALIBRATING)

        work = Workspace(problem, settings, self.cache, hear, self.seed)
        work.is_rough = True
        return work

    def _cached(self, key: Hashable, build: Callable[[], T]) -> T:
        return self.cache.get((self.key, key), build)

    @cached_property
    def axes(self) -> Axes:
        return Axes.of(self.X)

    @cached_property
    def points(self) -> NDArray:
        return self._cached("points", lambda: self.axes.apply(self.X))

    @cached_property
    def graph(self) -> Graph:
        m, k = len(self.X), min(self.settings.k, len(self.X) - 1)
        if k < self.settings.k:
            self.remarks.note(f"There are only {m} rows, so each has {k} neighbours.")
        if is_approximate(*self.X.shape):
            self.remarks.note("Neighbours are approximate.")
        report(self.callback, "Finding neighbours")
        return self._cached(("graph", k), lambda: Graph.build(self.points, k, self.callback))

    @cached_property
    def affinity(self) -> sparse.csr_array:
        """The graph's affinity between the support's entries."""
        key = "entries", self.graph.neighbours.shape, digest(self.support.indptr, self.support.cols)
        return self._cached(key, lambda: self.graph.on_entries(self.support))

    def kernel(self, lam: float) -> Kernel:
        report(self.callback, "Building the kernel")
        if self.ranks[0] is not None:
            return LowRankKernel(self._basis, self.axes, lam)
        X, width = self.points, self._width
        return self._cached(("exact", width, lam), lambda: ExactKernel(X, self.axes, width, lam))

    @cached_property
    def _basis(self) -> Basis:
        X, width, rank, seed = self.points, self._width, self.ranks[0] or 0, self.seed
        if len(self.ranks) > 1:
            missed = self._cached(("probe", width, seed), lambda: unexplained(X, width, seed))
            rank = HIGH_RANK if missed > RAISE_RANK_ABOVE else rank
        # Without what decisions have added, so that they keep the kernel.
        listed = self.problem.listed[:, self.problem.listed.any(axis=0)]
        key = "basis", digest(listed), width, rank, seed
        basis = self._cached(key, lambda: Basis(X, listed, width, rank, seed, self.callback))
        self.rank = rank
        self.remarks.note(
            f"The kernel is approximated at rank {rank:,}, which captures "
            f"{1 - basis.unexplained:.1%} of it."
        )
        most = min(WARN_RANK_ABOVE, max(0.03, 2 * self.settings.lam))
        if basis.unexplained > most or rank < min(len(X), 20):
            self.remarks.warn(
                f"The rank, {rank:,}, looks too low for this data, so labels may differ from the "
                "exact method's. Raise the rank or the bandwidth."
            )
        return basis

    @cached_property
    def _width(self) -> float:
        """The bandwidth times σ′, which is from a sample where the kernel is approximated."""
        X, seed = self.points, None if self.ranks[0] is None else self.seed
        rows = slice(None) if seed is None else sample_rows(len(X), WIDTH_SAMPLE, seed)
        spread = float(self._cached(("width", seed), lambda: mean_distance(X[rows])))
        typical = np.median(np.abs(X[:: max(1, len(X) // 500)]).sum(axis=1))
        if 0 < 100 * typical < spread:
            self.remarks.warn(
                f"Row {np.einsum('ij,ij->i', X, X).argmax() + 1} lies so far from most rows that "
                "the kernel is too wide to tell those apart. Check it and any rows like it."
                + " Or use the recommended scaling."
                * (self.scaling.kind != "recommended")
            )
        return self.settings.bandwidth * spread

    def label_step(self, stiffness: NDArray | float = 1.0) -> LabelStep:
        return SOLVERS[self.solver](self._program(stiffness))

    def _program(self, stiffness: NDArray | float) -> Program:
        mu, accuracy = self.settings.mu, ROUGH if self.is_rough else ACCURACY
        return Program(self.support, self.affinity, mu, stiffness, self.rules, accuracy)

    def log_shares(self, P: NDArray) -> NDArray:
        """The classes' prior, from these rows of P. A class that no row lists is impossible."""
        masses = (P.sum(axis=0) + 1) * self.problem.used
        return np.log(masses / masses.sum() + listing.TINY)

    def posterior(self, logs: NDArray) -> NDArray:
        return posterior_on(self.support, self.rules, logs)

    def result(self, last: Stage, first: NDArray, scores: NDArray, predictor: Predictor) -> Result:
        """``first`` is the first stage's P. ``scores`` rank all classes, and are overwritten."""
        support, candidates = self.support, self.problem.candidates
        outside_share = listing.sure_misses(scores, candidates)
        rival, rival_lead = listing.rivals(scores, candidates)
        return Result(
            **vars(Labelling.of(support, self.rules, last.values, last.target)),
            method=choose_method(self.problem, self.settings),
            settings=self.settings,
            classes=self.problem.classes,
            scaling=self.scaling,
            predictor=predictor,
            unpinned=self.undecided.unpinned if self.undecided else support.sparse(first),
            rival=rival,
            rival_lead=rival_lead,
            false_listing_rates=listing.false_listing_rates(support, first, candidates),
            solver=self.solver,
            converged=last.converged,
            may_leave=self.may_leave,
            trace=self.recorder.trace(),
            neighbours=self.graph.neighbours if self.problem.has_features else None,
            rank=self.rank,
            outside_share=outside_share,
            relaxed=() if self.rules is None else tuple(self.rules.relaxed.tolist()),
            notes=tuple(self.remarks.notes),
            warnings=tuple(self.remarks.warnings),
        )

    def kernel_result(
        self, last: Stage, first: NDArray, kernel: Kernel, stiffness: NDArray | float = 1.0
    ) -> Result:
        """For a fit by model and label steps, whose last step is verified if that is asked for."""
        P = self.support.sparse(last.values)
        result = self.result(last, first, kernel.held_out(P), kernel.fit(P))
        if not self.settings.verify:
            return result
        report(self.callback, "Checking the last step with both solvers")
        return replace(result, gap=solver_gap(self._program(stiffness), last.target, self.uniform))

    def with_posterior(self, result: Result, logs: NDArray, predictor: Predictor) -> Result:
        """``result`` with this posterior as its P, and as the last frame of its trace."""
        values, targets = self.posterior(logs), TARGET_SCALE * self.support.gather(logs)
        self.recorder.begin(FINAL_STAGE, values)
        labelling = Labelling.of(self.support, self.rules, values, targets)
        return replace(result, **vars(labelling), predictor=predictor, trace=self.recorder.trace())
