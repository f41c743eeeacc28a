"""Progress reports from long work, and cancelling it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from tqdm import tqdm

from lalo.messages import Cancelled

CALIBRATING = "Estimating the confidence"  # a fit's last phase, once its curve is complete
PATIENCE = 2.0  # seconds; in a library, shorter work shows nothing


@dataclass(frozen=True)
class Step:
    """One finished iteration. ``change`` is ‖P(t) − P(t−1)‖_F; stages count from 1.

    ``decided`` says that a reviewer's decisions were in force.
    """

    stage: int
    iteration: int
    change: float
    objective: float
    decided: bool = False


@dataclass(frozen=True)
class Progress:
    """``done`` of ``total`` units of ``phase`` are finished. Iterations carry their ``step``."""

    phase: str
    done: int = 0
    total: int = 1
    step: Step | None = None


Callback = Callable[[Progress], bool | None]


def report(
    callback: Callback | None, phase: str, done: int = 0, total: int = 1, step: Step | None = None
) -> None:
    """Tell the callback, and raise ``Cancelled`` if it answers ``True``."""
    if callback is not None and callback(Progress(phase, done, total, step)):
        raise Cancelled(f"Cancelled during: {phase}")


class Bar:
    """A callback. As a context manager, it takes its line away at the end."""

    def __init__(self, hidden: bool = False, patience: float = PATIENCE) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.hidden, self.due = hidden or not is_watched, time.monotonic() + patience
        self._line: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def __call__(self, progress: Progress) -> None:
        if self.hidden or time.monotonic() < self.due:
            return
        if self._line is None or progress.phase != self._line.desc:
            self.clear()
            self._line = tqdm(desc=progress.phase, leave=False, unit="", dynamic_ncols=True)
        self._line.total = progress.total
        if progress.step is not None:
            self._line.set_postfix_str(f"change {progress.step.change:.2g}", refresh=False)
        self._line.update(progress.done - self._line.n)

    def clear(self) -> None:
        if self._line is not None:
            self._line.close()
            self._line = None
