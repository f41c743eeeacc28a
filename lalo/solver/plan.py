"""Decide between the exact and the low-rank model, and estimate what a fit will cost."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.solver.history import MAX_BYTES
from lalo.solver.label_step import choose_solver
from lalo.solver.neighbours import is_approximate
from lalo.solver.params import Params

EXACT_MAX_ROWS = 4_000
RANK, HIGH_RANK = 1_000, 1_600
LOWER_RANKS = (700, 500, 250, 100)  # for when memory is short
# The higher rank is for kernels that RANK misses much of, while its features stay this small.
HIGH_RANK_MAX_BYTES = 2**29
FLOPS = 3e10


@dataclass(frozen=True)
class Size:
    rows: int
    features: int
    classes: int
    entries: int

    @classmethod
    def of(cls, X: NDArray, mask: NDArray) -> "Size":
        return cls(len(X), X.shape[1], mask.shape[1], int(mask.sum()))


@dataclass(frozen=True)
class Plan:
    """``rank`` is None for the exact kernel. ``seconds`` is a rough figure for two cores."""

    rank: int | None
    may_raise_rank: bool
    bytes: int
    seconds: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)} and {max(self.bytes / 1e9, 0.1):.1f} GB of memory"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container's limit can be far below the machine's
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def _bytes(size: Size, params: Params, rank: int | None) -> int:
    m, k = size.rows, min(params.k, size.rows)
    model = 8 * m * m + min(16 * m * m, 2**29) if rank is None else 4 * m * rank + 40 * rank**2
    history = min(MAX_BYTES, 8 * size.entries * params.max_iter)
    per_entry = 120 + 12 * k + (2000 * (choose_solver(params.solver, size.entries) == "cvxpy"))
    return (
        model
        + history
        + m * (12 * size.features + 16 * size.classes + 50 * k)
        + size.entries * per_entry
    )


def _seconds(size: Size, params: Params, rank: int | None) -> float:
    m, d = size.rows, size.features
    iterations = min(params.max_iter, 25) * (3 if params.distractor_penalty else 1)
    search = (
        m * 4e-7 * (d + 150) * max(1, params.k / 30)
        if is_approximate(m, d)
        else m * m * (d + 60) / FLOPS
    )
    if rank is None:
        build = m * m * (m + 4 * d + 1000)
        step = 4 * m * m * min(size.classes, 10)
    else:
        build = m * rank * (3 * rank // 2 + 2 * d + 300)
        step = 3 * m * rank * min(size.classes + 10, 60)
    label = size.entries * 2e-7 * (1 + params.mu) ** 0.5
    if choose_solver(params.solver, size.entries) == "cvxpy":  # OSQP's factor fills in
        label = 0.005 + 4e-9 * size.entries**2
    return search + build / FLOPS + iterations * (step / FLOPS + label)


def make_plan(size: Size, params: Params, reusable_bytes: int = 0) -> Plan:
    """Refuse a fit that cannot fit in memory. ``reusable_bytes`` are held by a cache."""
    free = 0.85 * (free_memory() + reusable_bytes)
    if params.rank == "auto":
        ranks: list[int | None] = [None] if size.rows <= EXACT_MAX_ROWS else []
        ranks += [rank for rank in (RANK, *LOWER_RANKS) if rank < size.rows]
    else:
        ranks = [None if params.rank is None else min(int(params.rank), size.rows)]
    for rank in ranks:
        if (needed := _bytes(size, params, rank)) <= free:
            higher = (
                4 * size.rows * HIGH_RANK <= HIGH_RANK_MAX_BYTES
                and _bytes(size, params, HIGH_RANK) <= free
            )
            may_raise = (
                params.rank == "auto" and rank == RANK and higher and size.rows > EXACT_MAX_ROWS
            )
            return Plan(rank, may_raise, needed, _seconds(size, params, rank))
    remedy = (
        "Use fewer rows, a smaller k or" if params.rank == "auto" else "Set rank to 'auto', or use"
    )
    raise LaloError(
        f"Fitting {size.rows:,} rows needs about {needed / 2**30:.1f} GiB of memory, and "
        f"{free / 2**30:.1f} GiB is free. {remedy} a machine with more memory."
    )
