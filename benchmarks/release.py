"""Check that this checkout exports the same labels by the paper's method as an earlier release.

    git worktree add ../released 1e8cc47
    python benchmarks/release.py ../released

Both checkouts run ``lalo run`` with this interpreter and its packages. The exit status is 1 if
any label differs. Other differences, such as a confidence's last digit, show under "same bytes".
"""

import argparse
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
from common import ROOT, data_path, show

# The recommended recipe may improve from release to release, and stored projects keep theirs.
PRESETS = ("paper",)
# Each set's file, and its file of votes if it has one.
SETS = {
    "Lost": ("benchmarks/lost.mat", None),
    "MSRCv2": ("benchmarks/msrc-v2.mat", None),
    "music": ("crowd/music-features.csv", "crowd/music-votes.csv"),
}


def export(checkout: Path, name: str, preset: str) -> bytes:
    file, votes = SETS[name]
    command = [sys.executable, "-m", "lalo", "run", str(data_path(file).resolve())]
    command += ["--preset", preset, "--quiet"]
    if votes is not None:
        command += ["--votes", str(data_path(votes).resolve())]
    # The checkout comes before any installed copy of the package, and is left unchanged.
    environment = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(command, cwd=checkout, env=environment, capture_output=True)
    if run.returncode:
        sys.exit(f"{name}, {preset} failed in {checkout}:\n{run.stderr.decode(errors='replace')}")
    return run.stdout


def labels(content: bytes) -> pd.Series:
    """By row id, which is the export's first column."""
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False, index_col=0)["label"]


def compare(release: Path, name: str, preset: str) -> dict:
    before, now = export(release, name, preset), export(ROOT.resolve(), name, preset)
    # A row that only one export has counts as a difference.
    old, new = labels(before).align(labels(now))
    return {
        "set": name,
        "preset": preset,
        "rows": len(old),
        "labels that differ": int((old != new).sum()),
        "same bytes": "yes" if before == now else "no",
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("release", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    args = parser.parse_args()
    release = args.release.resolve()
    if not (release / "lalo" / "__main__.py").is_file():
        parser.error(f"{release} is not a checkout of LALO")
    if release == ROOT.resolve():
        parser.error("that is this checkout: name one of an earlier release")
    rows = [compare(release, name, preset) for name in args.sets for preset in PRESETS]
    show(f"Exports against {release}", rows)
    return 1 if any(row["labels that differ"] for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
