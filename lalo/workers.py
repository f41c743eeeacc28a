"""Run independent pieces of work on this machine's cores, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from lalo.messages import LaloError
from lalo.threads import one_thread

# Given a function and tasks, it yields each task with ``function(shared, task)``, as they finish.
Runner = Callable[[Callable, Iterable], Iterator[tuple[Any, Any]]]
WORKER_PATIENCE = 120  # seconds for a cluster to replace its workers
LEAST_QUEUED = 32  # tasks, so that workers which join later have some
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IN_WORKER: dict[str, Any] = {}  # what a local worker process was started with


def _run_task(shared: Any, function: Callable, task: Any) -> Any:
    # One thread to a task: no oversubscription, and the same rounding wherever it runs.
    with one_thread():
        return function(shared, task)


def _start_worker(shared: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    _IN_WORKER["shared"] = shared


def _run_in_worker(function: Callable, task: Any) -> Any:
    return _run_task(_IN_WORKER["shared"], function, task)


def _as_completed(
    submit: Callable[[Callable, Any], futures.Future],
    function: Callable,
    tasks: Iterable,
    at_once: int,
    check_workers: Callable[[], None] | None = None,
) -> Iterator[tuple[Any, Any]]:
    waiting = ((submit(function, task), task) for task in tasks)
    running = dict(islice(waiting, at_once))
    while running:
        done, _ = futures.wait(running, timeout=2, return_when=futures.FIRST_COMPLETED)
        if check_workers and not done:
            check_workers()
        yield from ((running.pop(future), future.result()) for future in done)
        running.update(islice(waiting, len(done)))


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
            yield lambda function, tasks: ((own, _run_task(shared, function, own)) for own in tasks)
            return
        # A pool of its own, since ending a shared one would end another tab's work too.
        pool = ProcessPoolExecutor(
            jobs, initializer=_start_worker, initargs=(shared,), env=SINGLE_THREADED
        )
        try:
            # Nothing is queued ahead, so that an exit need not wait for it.
            yield partial(_as_completed, partial(pool.submit, _run_in_worker), at_once=jobs)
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
            from distributed import Client, KilledWorker
            from distributed.client import ClosedClientError
            from distributed.exceptions import WorkerStartTimeoutError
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
        try:
            with client:
                # As a task and not scattered, the data is rebuilt if the worker holding it dies.
                data = client.submit(lambda value: value, shared, pure=False)
                submit = partial(client.get_executor(pure=False).submit, _run_task, data)
                check = partial(client.wait_for_workers, 1, WORKER_PATIENCE)
                at_once = max(2 * sum(client.nthreads().values()), LEAST_QUEUED)
                yield partial(_as_completed, submit, at_once=at_once, check_workers=check)
        except KilledWorker as error:
            raise LaloError("One task killed several workers. Give them more memory.") from error
        except WorkerStartTimeoutError as error:
            raise LaloError(
                f"The scheduler at {self.scheduler} has no workers. Start some."
            ) from error
        except (futures.CancelledError, ClosedClientError, OSError) as error:
            raise LaloError(
                f"The connection to the scheduler at {self.scheduler} was lost. Start it again, "
                "and repeat the command."
            ) from error
