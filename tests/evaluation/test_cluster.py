"""A real Dask scheduler and two worker processes, on loopback."""

import importlib.util
import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.evaluation.comparison import METHODS, plan_cells, run_cells
from lalo.evaluation.tuning import tune
from lalo.features.hub import has_extra
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.workers import Workers
from tests.helpers import EXAMPLE, ROOT, free_port, missing


@pytest.fixture
def cluster(tmp_path):
    if importlib.util.find_spec("distributed") is None:
        missing("Dask is not installed")
    from distributed import Client

    def start(role, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen(
            command,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stderr=subprocess.DEVNULL,
        )

    address = f"tcp://127.0.0.1:{(port := free_port())}"
    processes = [start("scheduler", "--port", str(port))]
    processes += [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def without_times(outcomes):
    return {cell: (o.scores | {"seconds": 0}, o.guesses, o.error) for cell, o in outcomes.items()}


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(blobs, cluster):
    address, (_, *workers) = cluster
    start = lalo.Settings.of(lam=100.0)
    pd.testing.assert_frame_equal(
        tune(blobs, start, Workers(scheduler=address)).table(), tune(blobs, start).table()
    )

    def kill_one(progress):
        if progress.done == 3:
            workers[0].kill()

    cells = plan_cells(blobs, ["table"], METHODS[:3], 4)
    remote = run_cells(blobs, cells, Workers(scheduler=address), kill_one)
    assert workers[0].wait(5) != 0 and not any(outcome.error for outcome in remote.values())
    assert without_times(remote) == without_times(run_cells(blobs, cells, Workers(jobs=2)))


def test_a_cluster_encodes_the_local_vectors_even_when_a_worker_is_killed(
    cluster, monkeypatch, tmp_path
):
    if not has_extra():
        missing('the real encoders need the extra: pip install -e ".[media]"')
    address, (_, *workers) = cluster
    texts = [f"This is sentence number {n} of many" for n in range(400)]
    source = Source("t.csv", pd.DataFrame({"text": texts, "candidates": "a|b"}).to_csv().encode())

    def kill_one(progress):
        if progress.phase.startswith("Encoding"):
            workers[0].kill()

    options = ReadOptions(encoders={"text": "default"})
    with monkeypatch.context() as here:
        here.setattr("lalo.features.batches.load_network", None)
        remote = Origin(source, replace(options, scheduler=address)).read(kill_one)
    monkeypatch.setenv("LALO_HOME", str(tmp_path / "other"))  # so that no cache answers
    assert workers[0].wait(5) != 0
    np.testing.assert_allclose(remote.X, Origin(source, options).read().X, atol=1e-4)


def test_a_lost_scheduler_is_one_message(cluster, tmp_path):
    address, (scheduler, *_) = cluster
    done = tmp_path / "done.jsonl"
    options = ["--scheduler", address, "--repeats", "20", "--checkpoint", done, "-q"]
    command = [sys.executable, "-m", "lalo", "compare", EXAMPLE, *options]
    process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not (done.exists() and "cell" in done.read_text()):
        time.sleep(0.1)
    scheduler.kill()
    message = process.communicate(timeout=200)[1]
    assert process.returncode == 2 and message.count("\n") == 1, message
    assert "connection to the scheduler" in message


def test_a_cluster_without_workers_is_one_message(cluster, monkeypatch):
    address, (_, *workers) = cluster
    monkeypatch.setattr("lalo.workers.WORKER_PATIENCE", 1)
    for worker in workers:
        worker.kill()
    with (
        pytest.raises(lalo.LaloError, match="has no workers"),
        Workers(scheduler=address).sharing(2) as run,
    ):
        list(run(pow, [1]))
