"""Run independent pieces of work on this machine's cores, or on a Dask cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from lalo.errors import LaloError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
WORKER_PATIENCE = 120


class Runner(Protocol):
    def __call__(
        self, function: Callable[[Any, Task], Outcome], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Outcome]]:
        """Yield each task with ``function(shared, task)``, as they finish."""


def _alone(function: Callable, shared: Any, task: Any) -> tuple[Any, Any]:
    # One thread to a task: no oversubscription, and the same rounding wherever it runs.
    with threadpool_limits(1):
        return task, function(shared, task)


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Workers:
    """``jobs`` local processes (None: one per core, 1: this thread), or a Dask ``scheduler``."""

    jobs: int | None = None
    scheduler: str | None = None

    def sharing(self, shared: Any) -> AbstractContextManager[Runner]:
        if self.jobs is not None and self.jobs < 1:
            raise LaloError(f"The number of jobs must be at least 1, not {self.jobs}.")
        return self._local(shared) if self.scheduler is None else self._cluster(shared)

    @contextmanager
    def _local(self, shared: Any) -> Iterator[Runner]:
        def run(function: Callable, tasks: Sequence) -> Iterator:
            jobs = min(self.jobs or cpu_count(only_physical_cores=True), len(tasks))
            if jobs <= 1:
                yield from (_alone(function, shared, task) for task in tasks)
                return
            with parallel_config("loky", inner_max_num_threads=1):
                pool = Parallel(
                    jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
                )
            yield from pool(delayed(_alone)(function, shared, task) for task in tasks)

        yield run

    @contextmanager
    def _cluster(self, shared: Any) -> Iterator[Runner]:
        try:
            from distributed import Client, KilledWorker, wait
        except ImportError:
            raise LaloError(
                'A scheduler needs Dask. Install the extra: pip install ".[dask]"'
            ) from None
        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LaloError(
                f"No Dask scheduler answers at {self.scheduler}. Start one, or check the address."
            ) from error

        def run(function: Callable, tasks: Sequence) -> Iterator:
            pending = {client.submit(_alone, function, data, task, pure=False) for task in tasks}
            last_seen = time.monotonic()
            while pending:
                try:
                    with client.as_current():
                        done, pending = wait(pending, timeout=2, return_when="FIRST_COMPLETED")
                    yield from (future.result() for future in done)
                except KilledWorker as error:
                    raise LaloError(
                        "One piece of work killed several workers. Give them more memory."
                    ) from error
                except TimeoutError:
                    if client.nthreads():
                        last_seen = time.monotonic()
                    elif time.monotonic() - last_seen > WORKER_PATIENCE:
                        raise LaloError(
                            f"The scheduler at {self.scheduler} has no workers. Start some."
                        ) from None

        with client:
            # As a task and not scattered, the data can be rebuilt when the worker holding it dies.
            data = client.submit(_same, shared, pure=False)
            yield run
