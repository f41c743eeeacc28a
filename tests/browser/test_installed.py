"""The package installed outside the checkout, from a wheel and from a git URL."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from tests.browser.driver import Server
from tests.helpers import EXAMPLE, ROOT, csv_rows, missing


def pip(*arguments):
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            *map(str, arguments),
            "-q",
            "--no-deps",
            "--no-build-isolation",
        ],
        check=True,
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_both_commands_work_from_anywhere(new_tab, tmp_path, source):
    if not (
        (ROOT / ".git").exists() and shutil.which("git") and importlib.util.find_spec("hatchling")
    ):
        missing("installing needs a git checkout and hatchling")
    if source == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
    site = tmp_path / "site"
    pip("install", "--target", site, next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    env = os.environ | {"PYTHONPATH": str(site)}

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], env=env, cwd=tmp_path, capture_output=True, check=True
        ).stdout

    assert str(site) in python("-c", "import lalo.paths; print(lalo.paths.APP_ROOT)").decode()
    assert len(csv_rows(python(site / "bin" / "lalo", "run", EXAMPLE))) == 80
    with Server(
        tmp_path, ("lalo", "app", EXAMPLE, "--no-browser", "--port"), tmp_path, PYTHONPATH=str(site)
    ) as server:
        new_tab(server).open("fit").fitted(1).sees("example.csv").has_navigation()
        assert "Network URL" not in server.log.read_text()
