"""Progress reports from long work, and cancelling it."""

from collections.abc import Callable
from dataclasses import dataclass

from lalo.errors import Cancelled

CALIBRATING = "Estimating the confidence"  # a fit's last phase, once its curve is complete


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
