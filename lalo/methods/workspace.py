"""What every method works with during one fit, and how its outcome becomes a ``Result``."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods import listing
from lalo.methods.cache import Cache
from lalo.methods.feature_space import FeatureSpace
from lalo.methods.graph import Graph
from lalo.methods.label_step import SOLVERS, LabelStep, Program, choose_solver
from lalo.methods.label_step.cvxpy_step import CvxpyStep
from lalo.methods.label_step.projection import ProjectionStep
from lalo.methods.label_step.ruled_projection import tilted
from lalo.methods.label_step.rules import Rules
from lalo.methods.labelling import assigned
from lalo.methods.learners import Predictor
from lalo.methods.learners.kernel import Kernel
from lalo.methods.memory import make_plan
from lalo.methods.method import choose_method, may_leave
from lalo.methods.problem import Problem
from lalo.methods.result import Result
from lalo.methods.scaling import Scaling
from lalo.methods.support import Support
from lalo.methods.trace import FINAL_STAGE, Recorder, Stage
from lalo.progress import CALIBRATING, Callback, Progress, report
from lalo.settings import Settings

TARGET_SCALE = 0.1  # brings log-odds to the scale of shares, where they rank the surest rows


class Workspace:
    """P lives on ``support``. ``uniform`` is even over each row's candidates.

    The first stage begins at ``start``, which is that too, unless a fit with decisions goes on from
    an ``earlier`` P. ``listed`` holds the candidates before those decisions.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        cache: Cache,
        callback: Callback | None,
        seed: int,
        listed: NDArray,
        earlier: sparse.csr_array | None = None,
    ) -> None:
        self.problem, self.settings, self.callback = problem, settings, callback
        self.cache, self.seed, self.listed, self.earlier = cache, seed, listed, earlier
        self.plan = make_plan(problem, settings, cache.nbytes)
        self.tolerance = settings.tolerance(len(problem))
        self.scaling = Scaling.fit(problem.X, settings.scaling if problem.has_features else "none")
        self.original = np.pad(listed, ((0, 0), (0, len(problem.classes) - listed.shape[1])))
        self.may_leave = may_leave(replace(problem, candidates=listed), settings)
        self.support = support = Support.from_mask(problem.possible(self.may_leave))
        self.rules = None
        if problem.groups is not None:
            self.rules = Rules.of(support, problem.groups, problem.candidates, settings.group_rule)
        self.solver = choose_solver(settings.solver, support, self.rules is not None)
        self.recorder = Recorder(support, settings.max_iter, callback)
        in_set = support.gather(problem.candidates).astype(float)
        self.uniform = self.start = support.normalised(in_set, support.uniform())
        if earlier is not None:  # decisions may have added classes since
            wider = sparse.csr_array((earlier.data, earlier.indices, earlier.indptr), support.shape)
            self.start = support.normalised(wider[support.rows, support.cols], self.uniform)

    @cached_property
    def X(self) -> NDArray:
        return self.scaling.apply(self.problem.X)

    @cached_property
    def unchecked(self) -> NDArray:
        """The classes that each row could have before any decision."""
        return self.original | (self.may_leave & self.original.any(axis=0))

    @cached_property
    def space(self) -> FeatureSpace:
        return FeatureSpace(self.X, self.listed, self.cache, self.callback, self.seed)

    @cached_property
    def graph(self) -> Graph:
        return self.space.graph(self.settings.k)

    @cached_property
    def affinity(self) -> sparse.csr_array:
        return self.space.affinity(self.graph, self.support)

    def kernel(self, lam: float) -> Kernel:
        return self.space.kernel(lam, self.settings.bandwidth, self.plan)

    def among(self, rows: NDArray, quietly: bool = False) -> "Workspace":
        """For an auxiliary fit on some rows, whose steps are not shown but can be cancelled."""
        if len(rows) == len(self.problem) and not quietly:
            return self
        problem = replace(self.problem.take(rows), X=self.X[rows])
        plain = replace(self.settings, scaling="none", solver="projection", verify=False)
        settings = replace(plain, allow_outside=self.may_leave)

        def hear(_: Progress) -> None:
            report(self.callback, CALIBRATING)

        return Workspace(problem, settings, self.cache, hear, self.seed, self.listed[rows])

    def log_shares(self, P: NDArray) -> NDArray:
        """The classes' prior, from these rows of P. A class that no row lists is impossible."""
        masses = (P.sum(axis=0) + 1) * self.problem.used
        return np.log(masses / masses.sum() + listing.TINY)

    def restricted(self, logs: NDArray) -> NDArray:
        """A posterior on the support, and under the groups' rules, from its logarithm."""
        values = self.support.softmax(self.support.gather(logs))
        return values if self.rules is None else tilted(self.rules, values)

    def settled(self, result: Result, logs: NDArray, predictor: Predictor) -> Result:
        """``result`` with this posterior as its P, and as the last frame of its trace."""
        values, targets = self.restricted(logs), TARGET_SCALE * self.support.gather(logs)
        self.recorder.begin(FINAL_STAGE, values)
        return replace(
            result,
            P=self.support.sparse(values),
            targets=targets,
            assigned=assigned(self.rules, values, targets),
            predictor=predictor,
            trace=self.recorder.trace(),
        )

    def label_step(self, program: Program) -> LabelStep:
        return SOLVERS[self.solver](program)

    def gap(self, program: Program, stage: Stage) -> float | None:
        """How far the two solvers differ on the stage's last step, if that is asked for."""
        if not self.settings.verify:
            return None
        report(self.callback, "Checking the last step with both solvers")
        first, second = CvxpyStep(program, once=True), ProjectionStep(program)
        difference = first(stage.target, self.uniform) - second(stage.target, self.uniform)
        return float(np.abs(difference).max())

    def result(self, stage: Stage, first: NDArray, kernel: Kernel, **found: Any) -> Result:
        """For a fit by label steps, whose first stage ended at ``first``."""
        P, candidates = self.support.sparse(stage.values), self.problem.candidates
        scores = kernel.held_out(P)
        outside_share = listing.sure_misses(scores, candidates)
        return self.finish(
            stage,
            first,
            scores,
            predictor=kernel.fit(P),
            solver=self.solver,
            false_listing_rates=listing.false_listing_rates(self.support, first, candidates),
            outside_share=outside_share,
            **found,
        )

    def finish(self, stage: Stage, first: NDArray, scores: NDArray, **found: Any) -> Result:
        """``scores`` rank every class in every row, and are overwritten."""
        rival, rival_lead = listing.rivals(scores, self.problem.candidates)
        result = Result(
            P=self.support.sparse(stage.values),
            targets=stage.target,
            assigned=assigned(self.rules, stage.values, stage.target),
            method=choose_method(self.problem, self.settings),
            settings=self.settings,
            classes=self.problem.classes,
            scaling=self.scaling,
            unpinned=self.support.sparse(first),
            may_leave=self.may_leave,
            rival=rival,
            rival_lead=rival_lead,
            converged=stage.converged,
            trace=self.recorder.trace(),
            relaxed=() if self.rules is None else tuple(self.rules.relaxed.tolist()),
            **found,
        )
        if not self.problem.has_features:
            return result
        return replace(
            result,
            neighbours=self.graph.neighbours,
            rank=self.space.rank,
            notes=tuple(self.space.remarks.notes),
            warnings=tuple(self.space.remarks.warnings),
        )
