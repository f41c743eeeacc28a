"""Run independent pieces of work on this machine's cores, or on a Dask cluster."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, TypeVar

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from lalo.errors import LaloError
from lalo.methods.threads import one_thread

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
WORKER_PATIENCE = 120  # seconds for a cluster to replace its workers
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IN_WORKER: dict[str, Any] = {}  # what a local worker process was started with


class Runner(Protocol):
    def __call__(
        self, function: Callable[[Any, Task], Outcome], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Outcome]]:
        """Yield each task with ``function(shared, task)``, as they finish."""


def _alone(function: Callable, shared: Any, task: Any) -> tuple[Any, Any]:
    # One thread to a task: no oversubscription, and the same rounding wherever it runs.
    with one_thread():
        return task, function(shared, task)


def _start_worker(shared: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    _IN_WORKER["shared"] = shared


def _in_worker(function: Callable, task: Any) -> tuple[Any, Any]:
    return _alone(function, _IN_WORKER["shared"], task)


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
        jobs = self.jobs or cpu_count(only_physical_cores=True)
        if jobs == 1:
            yield lambda function, tasks: (_alone(function, shared, task) for task in tasks)
            return
        # A pool of its own, since ending a shared one would end another tab's work too.
        pool = ProcessPoolExecutor(
            jobs, initializer=_start_worker, initargs=(shared,), env=SINGLE_THREADED
        )

        def run(function: Callable, tasks: Sequence) -> Iterator:
            waiting, running = iter(tasks), set[futures.Future]()
            while True:
                # Nothing is queued ahead, so that an exit need not wait for it.
                for task in islice(waiting, jobs - len(running)):
                    running.add(pool.submit(_in_worker, function, task))
                if not running:
                    return
                done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                yield from (future.result() for future in done)

        try:
            yield run
        except BrokenProcessPool as error:
            raise LaloError(
                "A worker process was ended, perhaps for want of memory. Try again with fewer "
                "rows or fewer jobs (--jobs N)."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)

    @contextmanager
    def _cluster(self, shared: Any) -> Iterator[Runner]:
        try:
            from distributed import Client, KilledWorker, wait
            from distributed.client import ClosedClientError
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

        try:
            with client:
                # As a task and not scattered, the data is rebuilt if the worker holding it dies.
                data = client.submit(_same, shared, pure=False)
                yield run
        except (futures.CancelledError, ClosedClientError, OSError) as error:
            raise LaloError(
                f"The connection to the scheduler at {self.scheduler} was lost. Start it again, "
                "and repeat the command."
            ) from error
