"""What happened at every iteration."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lalo.methods.support import Support
from lalo.progress import Step

MAX_BYTES = 256 * 1024**2


@dataclass(frozen=True, eq=False)
class Frame:
    """P on the support after ``iteration`` iterations in all. A stage's start is a frame too."""

    stage: int
    iteration: int
    values: NDArray


@dataclass(eq=False)
class History:
    """Every step's change and objective, and P itself in single precision.

    When the frames outgrow ``max_bytes``, every other one is dropped (``stride`` doubles).
    Each stage's first and last frames always stay.
    """

    support: Support
    steps: list[Step] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    stride: int = 1
    max_bytes: int = MAX_BYTES

    def record(self, stage: int, values: NDArray) -> None:
        self.frames.append(Frame(stage, len(self.steps), values.astype(np.float32)))
        self._thin()
        while len(self.frames) > max(4, self.max_bytes // (4 * len(values))):
            self.stride *= 2
            self._thin()

    def _thin(self) -> None:
        stages = [0, *(frame.stage for frame in self.frames), 0]
        self.frames = [
            frame
            for frame, before, after in zip(self.frames, stages, stages[2:], strict=False)
            if frame.iteration % self.stride == 0 or not before == frame.stage == after
        ]
