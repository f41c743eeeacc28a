"""The path of a fit, for people to look at. No label depends on it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.methods.labelling import support_of
from lalo.progress import Step


@dataclass(frozen=True, eq=False)
class Frame:
    """P after ``iteration`` iterations in all. A stage's start is a frame too."""

    stage: int
    iteration: int
    P: sparse.csr_array
    decided: bool = False

    def labels(self) -> NDArray:
        return self.P.indices[support_of(self.P).best(self.P.data)]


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

    def continued(self, step: Step) -> Step:
        """A step of the fit with decisions, counted on from this path."""
        return replace(step, iteration=len(self.steps) + step.iteration, decided=True)

    def then(self, decided: "Trace") -> "Trace":
        frames = [
            replace(f, iteration=len(self.steps) + f.iteration, decided=True)
            for f in decided.frames
        ]
        return Trace(
            (*self.steps, *map(self.continued, decided.steps)),
            (*self.frames, *frames),
            max(self.stride, decided.stride),
        )

    def of_row(self, row: int) -> tuple[NDArray, NDArray]:
        """The row's classes, and its distribution over them in each frame (frames × classes)."""
        shares = np.full((len(self.frames), max(f.P.shape[1] for f in self.frames)), np.nan)
        for at, frame in enumerate(self.frames):
            entries = slice(frame.P.indptr[row], frame.P.indptr[row + 1])
            shares[at, frame.P.indices[entries]] = frame.P.data[entries]
        classes = np.flatnonzero(~np.isnan(shares).all(axis=0))
        return classes, np.nan_to_num(shares[:, classes])
