"""The path of a fit, for people to look at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.support import Support
from lalo.progress import Callback, Step, report

MAX_BYTES = 256 * 1024**2
FINAL_STAGE = 3  # it has one frame and no steps: the calibrated P


@dataclass(frozen=True, eq=False)
class Frame:
    """P after ``iteration`` iterations in all. A stage's start is a frame too."""

    stage: int
    iteration: int
    P: sparse.csr_array
    decided: bool = False

    def labels(self) -> NDArray:
        return self.P.indices[Support.of(self.P).best(self.P.data)]


@dataclass(frozen=True, eq=False)
class Trace:
    """Every step, and P at every ``stride``-th of them. It is empty where none was kept."""

    steps: tuple[Step, ...] = ()
    frames: tuple[Frame, ...] = ()
    stride: int = 1

    def before_decisions(self) -> "Trace":
        """The first stage without decisions, from which a fit with them goes on."""
        return Trace(
            tuple(step for step in self.steps if step.stage == 1 and not step.decided),
            tuple(frame for frame in self.frames if frame.stage == 1 and not frame.decided),
            self.stride,
        )

    def of_row(self, row: int) -> tuple[NDArray, NDArray]:
        """The row's classes, and its distribution over them in each frame (frames × classes)."""
        shares = np.full((len(self.frames), max(f.P.shape[1] for f in self.frames)), np.nan)
        for at, frame in enumerate(self.frames):
            entries = slice(frame.P.indptr[row], frame.P.indptr[row + 1])
            shares[at, frame.P.indices[entries]] = frame.P.data[entries]
        classes = np.flatnonzero(~np.isnan(shares).all(axis=0))
        return classes, np.nan_to_num(shares[:, classes])


@dataclass(frozen=True, eq=False)
class Stage:
    """Where a run of iterations ended: P on the support, and what its last step aimed at."""

    values: NDArray
    target: NDArray
    converged: bool


class Recorder:
    """Keeps every step, and P itself in single precision, and tells the callback of each.

    A fit with decisions counts on from the trace ``before`` them. When the frames outgrow
    ``MAX_BYTES``, every other one is dropped, but never a stage's first or last.
    """

    def __init__(
        self, support: Support, max_iter: int, callback: Callback | None, before: Trace
    ) -> None:
        self.support, self.max_iter, self.callback = support, max_iter, callback
        self.before, self.decided = before, bool(before.steps)
        self.steps, self.stride = list(before.steps), before.stride
        self.frames: list[Frame] = []

    def begin(self, stage: int, values: NDArray, phase: str = "Iterating") -> None:
        self.stage, self.phase, self.done = stage, phase, 0
        self._keep(values)

    def record(self, values: NDArray, objective: float) -> float:
        """Add an iteration, and return ‖P(t) − P(t−1)‖_F."""
        change = float(np.linalg.norm(values - self.latest))
        step = Step(self.stage, len(self.steps) + 1, change, float(objective), self.decided)
        self.steps.append(step)
        self.done += 1
        self._keep(values)
        report(self.callback, self.phase, self.done, self.max_iter, step)
        return change

    def trace(self) -> Trace:
        return Trace(tuple(self.steps), (*self.before.frames, *self.frames), self.stride)

    def _keep(self, values: NDArray) -> None:
        self.latest = values
        P = self.support.sparse(values.astype(np.float32))  # all frames share the indices
        self.frames.append(Frame(self.stage, len(self.steps), P, self.decided))
        self._thin()
        while len(self.frames) > max(6, MAX_BYTES // (4 * len(values))):
            self.stride *= 2
            self._thin()

    def _thin(self) -> None:
        stages = [0, *(frame.stage for frame in self.frames), 0]
        self.frames = [
            frame
            for frame, before, after in zip(self.frames, stages, stages[2:], strict=False)
            if frame.iteration % self.stride == 0 or not before == frame.stage == after
        ]
