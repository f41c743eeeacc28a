"""Decide between the exact and the low-rank model, and estimate what a fit will cost."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.methods.history import MAX_BYTES
from lalo.methods.label_step import OSQP_MAX_WIDTH, width
from lalo.methods.neighbours import is_approximate
from lalo.methods.params import Params
from lalo.wording import duration

EXACT_MAX_ROWS = 4_000  # the exact kernel's cost is cubic, and passes the low-rank one's here
RANK, HIGH_RANK = 1_000, 1_600
LOWER_RANKS = (700, 500, 250, 100)  # for when memory is short
# Past 600,000 rows the rank falls, since its features are then most of a fit's time and memory.
FEATURES_BYTES, LEAST_USUAL_RANK = 2_400_000_000, 500
# The higher rank is for kernels that RANK misses much of, while its features stay this small.
HIGH_RANK_MAX_BYTES = 2**29
USABLE_MEMORY = 0.85  # of what is free, since the estimate is rough and others need some too

# Up to these sizes cvxpy takes a few seconds for all of the paper's steps, and a fraction of one
# for a last step. The groups' rules slow it down.
CVXPY_MAX_ENTRIES, CVXPY_MAX_ENTRIES_IN_GROUPS = 10_000, 2_000

# The cost model, from measured fits on two cores. It only has to be right within a small factor.
FLOPS = 3e10
USUAL_ITERATIONS = 25
SECOND_STAGE_FACTOR = 3  # it takes about twice as many iterations as the first
CLASS_BLOCKS_BYTES = 2**29  # the most that the exact model's copies of H, by class, may take
BYTES_PER_ENTRY = 120  # about fifteen float vectors live at once
BYTES_PER_LINK = 12  # a weight and an index, between entries
BYTES_PER_NEIGHBOUR = 50  # distances, indices and the symmetric graph
BYTES_PER_BELIEF = 64  # a fit from votes holds about eight dense matrices of rows × classes
BELIEF_SECONDS = 5e-8
CVXPY_BYTES_PER_ENTRY = 2_000  # OSQP's factor
CELL_SEARCH_SECONDS = 4e-7  # for each row and feature
CELL_SEARCH_OVERHEAD, EXACT_SEARCH_OVERHEAD = 150, 60  # choosing the nearest, as extra features
CELL_SEARCH_FREE_K = 30  # up to here, more neighbours cost nothing
PROJECTION_SECONDS = 2e-7  # for each entry
CVXPY_CALL_SECONDS, CVXPY_FILL_SECONDS = 0.005, 4e-9  # the latter for each pair of entries


@dataclass(frozen=True)
class Size:
    rows: int
    features: int
    classes: int
    entries: int
    by_votes: bool = False
    width: float = 1.0
    has_groups: bool = False

    @classmethod
    def of(
        cls, X: NDArray, mask: NDArray, by_votes: bool = False, has_groups: bool = False
    ) -> "Size":
        sizes = mask.sum(axis=1)
        shape = len(X), X.shape[1], mask.shape[1]
        return cls(*shape, int(sizes.sum()), by_votes, width(sizes), has_groups)


class Solvers(NamedTuple):
    """Who solves the label steps, and who the very last of them."""

    usual: str
    last: str


def choose_solvers(size: Size, params: Params) -> Solvers:
    if params.solver != "auto":
        return Solvers(params.solver, params.solver)
    if size.entries > (CVXPY_MAX_ENTRIES_IN_GROUPS if size.has_groups else CVXPY_MAX_ENTRIES):
        return Solvers("projection", "projection")
    is_ordinary = size.width <= OSQP_MAX_WIDTH and not size.has_groups
    return Solvers("cvxpy" if params.is_plain and is_ordinary else "projection", "cvxpy")


@dataclass(frozen=True)
class Plan:
    """``rank`` is None for the exact kernel. ``seconds`` is a rough figure for two cores."""

    rank: int | None
    may_raise_rank: bool
    bytes: int
    seconds: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)} and {max(self.bytes / 1e9, 0.1):.1f} GB of memory"


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container's limit can be far below the machine's
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def _bytes(size: Size, params: Params, rank: int | None) -> int:
    m, k = size.rows, min(params.k, size.rows)
    if not size.features:
        model = 0
    elif rank is None:
        model = 8 * m * m + min(16 * m * m, CLASS_BLOCKS_BYTES)
    else:
        model = 4 * m * rank + 5 * 8 * rank**2  # float32 features, and five square matrices
    history = min(MAX_BYTES, 8 * size.entries * params.max_iter)
    per_row = 12 * size.features + 16 * size.classes + BYTES_PER_NEIGHBOUR * k
    per_entry = BYTES_PER_ENTRY + BYTES_PER_LINK * k
    if size.by_votes:
        per_row, per_entry = per_row + BYTES_PER_BELIEF * size.classes, BYTES_PER_ENTRY
    elif choose_solvers(size, params).usual == "cvxpy":
        per_entry += CVXPY_BYTES_PER_ENTRY
    return model + history + m * per_row + size.entries * per_entry


def _seconds(size: Size, params: Params, rank: int | None) -> float:
    m, d = size.rows, size.features
    iterations = min(params.max_iter, USUAL_ITERATIONS)
    if params.has_second_stage:
        iterations *= SECOND_STAGE_FACTOR
    by_votes = iterations * m * size.classes * BELIEF_SECONDS
    if not d:
        return by_votes
    if is_approximate(m, d):
        depth = max(1, params.k / CELL_SEARCH_FREE_K)
        search = m * CELL_SEARCH_SECONDS * (d + CELL_SEARCH_OVERHEAD) * depth
    else:
        search = m * m * (d + EXACT_SEARCH_OVERHEAD) / FLOPS
    # Operations to build the model and to apply it once. The added terms stand for the kernel's
    # exponentials, and the caps for products that skip the classes a row cannot have.
    if rank is None:
        build = m * m * (m + 4 * d + 1000)
        step = 4 * m * m * min(size.classes, 10)
    else:
        build = m * rank * (3 * rank // 2 + 2 * d + 300)
        step = 3 * m * rank * min(size.classes + 10, 60)
    if size.by_votes:
        label = by_votes / iterations
    elif choose_solvers(size, params).usual == "cvxpy":
        label = CVXPY_CALL_SECONDS + CVXPY_FILL_SECONDS * size.entries**2
    else:
        label = size.entries * PROJECTION_SECONDS * (1 + params.mu) ** 0.5
    return search + build / FLOPS + iterations * (step / FLOPS + label)


def make_plan(size: Size, params: Params, reusable_bytes: int = 0) -> Plan:
    """Refuse a fit that cannot fit in memory. ``reusable_bytes`` are held by a cache."""
    free = USABLE_MEMORY * (free_memory() + reusable_bytes)
    if params.rank == "auto":
        ranks: list[int | None] = [None] if size.rows <= EXACT_MAX_ROWS else []
        usual = min(RANK, max(FEATURES_BYTES // (4 * size.rows), LEAST_USUAL_RANK))
        ranks += [r for r in (usual, *LOWER_RANKS) if r <= usual and r < size.rows]
    else:
        ranks = [None if params.rank is None else min(int(params.rank), size.rows)]
    higher_fits = (
        size.rows > EXACT_MAX_ROWS
        and 4 * size.rows * HIGH_RANK <= HIGH_RANK_MAX_BYTES
        and _bytes(size, params, HIGH_RANK) <= free
    )
    for rank in ranks:
        needed = _bytes(size, params, rank)
        if needed <= free:
            may_raise = params.rank == "auto" and rank == RANK and higher_fits
            return Plan(rank, may_raise, needed, _seconds(size, params, rank))
    remedy = (
        "Use fewer rows, a smaller k or" if params.rank == "auto" else "Set rank to 'auto', or use"
    )
    raise LaloError(
        f"Fitting {size.rows:,} rows needs about {needed / 2**30:.1f} GiB of memory, and "
        f"{free / 2**30:.1f} GiB is free. {remedy} a machine with more memory."
    )
