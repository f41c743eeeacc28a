"""Choose between the exact kernel and a low-rank one, and refuse a fit that memory cannot hold."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from lalo.messages import LaloError
from lalo.methods.geometry import MANY_CLASSES
from lalo.methods.problem import CROWD, PAPER, Problem, choose_method, may_leave
from lalo.methods.trace import MAX_BYTES
from lalo.settings import Settings

EXACT_MAX_ROWS = 4_000  # the exact kernel's cost is cubic, and passes the low-rank one's here
RANK, HIGH_RANK = 1_000, 1_600
LOWER_RANKS = (700, 500, 250, 100)  # for when memory is short
# Past 300,000 rows the rank falls, since its features are then most of a fit's time and memory.
# It keeps room for the linear terms, and for a landmark of each class.
FEATURES_BYTES, LEAST_USUAL_RANK = 1_200_000_000, 300
# The higher rank is for kernels that RANK misses much of, while its features take half a GiB.
HIGH_RANK_MAX_ROWS = 2**29 // (4 * HIGH_RANK)
USABLE_MEMORY = 0.85  # of what is free, since the estimate is rough and others need some too

CLASS_BLOCKS_BYTES = 2**29  # the most that the exact kernel's copies of H, by class, may take
BYTES_PER_ENTRY = 120  # about fifteen float vectors live at once
BYTES_PER_LINK = 12  # a weight and an index, between entries
BYTES_PER_NEIGHBOUR = 50  # distances, indices and the symmetric graph
BYTES_PER_POSTERIOR = 160  # the learners' logits and the posterior: twenty of rows × classes
BYTES_PER_TEST, MOST_TESTS = 300, 12_000  # by class: fits on halves test each row up to three times
BYTES_PER_TABLE_CELL = 50  # of the annotators' tables
CVXPY_BYTES_PER_ENTRY = 2_000  # OSQP's factor


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container's limit can be far below the machine's
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def needed(problem: Problem, settings: Settings, rank: int | None) -> int:
    m, other = len(problem), _other_bytes(problem, settings)
    if not problem.has_features:
        return other
    if rank is None:
        return other + 8 * m * m + min(16 * m * m, CLASS_BLOCKS_BYTES)
    # Float32 features and five square matrices. Without its twins, the posterior builds another.
    return other + (4 * m * rank + 5 * 8 * rank**2) * (2 if settings.evidence == "weighed" else 1)


def _other_bytes(problem: Problem, settings: Settings) -> int:
    (m, n_classes), k = problem.candidates.shape, min(settings.k, len(problem))
    entries = int(problem.possible(may_leave(problem, settings)).sum())
    per_row = 12 * problem.X.shape[1] + 16 * n_classes + BYTES_PER_NEIGHBOUR * k
    per_entry = BYTES_PER_ENTRY + BYTES_PER_LINK * k
    method, per_class = choose_method(problem, settings), 0
    if method is CROWD or settings.evidence == "weighed":
        per_row += BYTES_PER_POSTERIOR * n_classes // (1 if problem.has_features else 2)
    if (votes := problem.votes) is not None and problem.has_votes and method is not PAPER:
        lines = len(np.unique(votes.annotators.astype(np.int64) * n_classes + votes.classes))
        held = 1 if problem.is_ordered else min(MANY_CLASSES / n_classes, 1)  # the rest is sparse
        per_class = int(BYTES_PER_TABLE_CELL * lines * held)
    elif settings.evidence == "weighed" and problem.candidates.sum() > m:
        per_class = BYTES_PER_TEST * min(3 * m, MOST_TESTS)
    if method is CROWD:
        per_entry = BYTES_PER_ENTRY // 3  # it takes no label steps
    elif settings.solver == "cvxpy":
        per_entry += CVXPY_BYTES_PER_ENTRY
    trace = min(MAX_BYTES, 8 * entries * settings.max_iter)
    return trace + m * per_row + n_classes * per_class + entries * per_entry


def affordable_ranks(problem: Problem, settings: Settings, cached: int = 0) -> list[int | None]:
    """The rank to use, or None for the exact kernel, and then a higher one if that may be needed.

    Raises if no rank fits in memory. ``cached`` bytes are held by a cache, and can be reused.
    """
    m, free = len(problem), USABLE_MEMORY * (free_memory() + cached)
    if is_auto := settings.rank == "auto":
        ranks: list[int | None] = [None] if m <= EXACT_MAX_ROWS else []
        least = max(LEAST_USUAL_RANK, problem.X.shape[1] + 3 * len(problem.classes))
        usual = min(RANK, max(FEATURES_BYTES // (4 * m), least))
        ranks += [r for r in (usual, *LOWER_RANKS) if r <= usual and r < m]
    else:
        ranks = [None if settings.rank is None else min(int(settings.rank), m)]
    for rank in ranks:
        if (size := needed(problem, settings, rank)) <= free:
            may_rise = is_auto and rank == RANK and EXACT_MAX_ROWS < m <= HIGH_RANK_MAX_ROWS
            may_rise = may_rise and needed(problem, settings, HIGH_RANK) <= free
            return [rank, HIGH_RANK] if may_rise else [rank]
    remedy = "Use fewer rows, a smaller k or" if is_auto else "Set rank to 'auto', or use"
    raise LaloError(
        f"Fitting {m:,} rows needs about {size / 2**30:.1f} GiB of memory, and "
        f"{free / 2**30:.1f} GiB is free. {remedy} a machine with more memory."
    )
