import os
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import lalo
from lalo.cli import main
from tests.helpers import ROOT, blob_frame, missing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real():
    folder = Path(os.environ.get("LALO_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "benchmarks" / "lost.mat").exists():
        missing("the real data is not here: set LALO_DATA (see docs/development.md)")
    return folder.resolve()


@pytest.fixture(scope="session")
def lost(real):
    return lalo.load(real / "benchmarks" / "lost.mat")


@pytest.fixture(scope="session")
def blobs():
    """Overlapping classes, so that the model is unsure of some rows and wrong on a few."""
    return lalo.load(blob_frame(240, spread=2.2))


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LALO_HOME", str(tmp_path / "home"))


@pytest.fixture
def run(capsysbinary, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds data.csv."""
    monkeypatch.chdir(tmp_path)
    blob_frame(60, spread=2).to_csv("data.csv", index=False)

    def call(line, expect=0):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        out, err = capsysbinary.readouterr()
        assert code == expect, err
        return out, err.decode()

    return call


def pytest_make_parametrize_id(val, argname):
    """Packed files hold the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
