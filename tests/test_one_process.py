"""Browser tabs share a process, so no work may leave it changed or end another's."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import lalo
from lalo.threads import ONE_BLAS_THREAD, one_thread
from lalo.workers import Workers
from tests.helpers import EXAMPLE, ROOT

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
FITS = """
import os, signal, threading, time, lalo
from tests.helpers import blob_arrays
signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit none
X, Y, _ = blob_arrays(600, spread=3, r=2)
def fit(iterations=20):
    lalo.LALO(solver="cvxpy", mu=5.0, tol=0, max_iter=iterations).fit(X, Y)
"""


def last_words(code):
    done = subprocess.run(
        [sys.executable, "-c", FITS + code], cwd=ROOT, capture_output=True, text=True, timeout=200
    )
    return done.stderr.splitlines()[-1:]


@posix
def test_ctrl_c_works_after_two_fits_at_once():
    code = """
threads = [threading.Thread(target=fit) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
os.kill(os.getpid(), signal.SIGINT)
time.sleep(2)
"""
    assert last_words(code) == ["KeyboardInterrupt"]


@posix
def test_ctrl_c_inside_a_solve_is_an_interrupt():
    code = """
from lalo.methods import label_step
label_step.OSQP_OPTIONS |= {"check_termination": 0, "max_iter": 10**8}  # one endless solve
import cvxpy
def interrupt(progress):
    if progress.phase == "Building the kernel":
        threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
lalo.LALO(solver="cvxpy").fit(X, Y, callback=interrupt)
"""
    assert last_words(code) == ["KeyboardInterrupt"]


def test_a_large_search_loads_no_openmp_runtime_of_its_own():
    """A second runtime, as faiss brings, crashes beside torch's on macOS."""
    code = """
import sys, sklearn.neighbors, threadpoolctl
from lalo.methods import graph
def runtimes():
    return {p["filepath"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "openmp"}
before, graph.is_approximate = runtimes(), lambda *shape: True
lalo.LALO(solver="projection").fit(X, Y)
sys.exit(f"{runtimes() - before or 'none added'}")
"""
    assert last_words(code) == ["none added"]


def test_overlapping_limits_give_the_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before, first = threads(), one_thread()
        first.__enter__()
        with ONE_BLAS_THREAD:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == before


def test_ending_one_pool_spares_another():
    ended = threading.Event()

    def cancelled():
        with Workers(2).sharing(2) as run:
            next(run(pow, range(50)))
        ended.set()

    with Workers(2).sharing(3) as run:
        results = run(pow, range(6))
        found = [next(results)]
        threading.Thread(target=cancelled).start()
        assert ended.wait(120)
        assert dict([*found, *results]) == {n: 3**n for n in range(6)}


def test_a_lost_worker_process_is_one_message():
    with (
        pytest.raises(lalo.LaloError, match="worker process was ended"),
        Workers(2).sharing(1) as run,
    ):
        list(run(lambda code, task: os._exit(code), [1, 2]))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_one_message():
    command = [sys.executable, "-m", "lalo", "run", EXAMPLE, "-q", "--solver", "projection"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, cwd=ROOT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert (
        done.stderr.startswith("lalo: error: Cannot write the output")
        and done.stderr.count("\n") == 1
    )
