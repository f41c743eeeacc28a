"""Threads, and limits on them that are safe when several browser tabs share a process."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from lalo.progress import Callback, report


@lru_cache(maxsize=1)
def _blas(n_modules: int) -> ThreadpoolController:
    """Looking for the libraries takes milliseconds, and only an import can bring another."""
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """BLAS has one setting for the whole process, so only the last to leave may restore it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.restore.enter_context(_blas(len(sys.modules)).limit(limits=1))
            self.holders += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.restore.close()


# Also hold this around scikit-learn's searches, which set and restore the same limit unguarded.
ONE_BLAS_THREAD = _SharedLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """For OpenMP too, whose setting belongs to the calling thread."""
    with ONE_BLAS_THREAD, ThreadpoolController().select(user_api="openmp").limit(limits=1):
        yield


def in_threads(
    function: Callable, tasks: Iterable, callback: Callback | None = None, phase: str = ""
) -> list:
    """``map``, on as many threads as BLAS would take. Each then gives BLAS only one."""
    threads = max((own["num_threads"] for own in _blas(len(sys.modules)).info()), default=1)
    tasks, results = list(tasks), []
    with ONE_BLAS_THREAD, ThreadPoolExecutor(threads) as pool:
        for result in (pool.map if min(threads, len(tasks)) > 1 else map)(function, tasks):
            results.append(result)
            report(callback, phase, len(results), len(tasks))
    return results
