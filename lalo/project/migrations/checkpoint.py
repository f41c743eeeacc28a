"""Comparison checkpoints of versions 1 and 2, as version 3."""

from pathlib import Path
from typing import Any

RELEASES = {1: "0.1.0", 2: "0.2.0"}
RENAMED = {"LALO": "LALO (paper)", "LALO recommended": "LALO (recommended)"}
Entry = dict[str, Any]  # one line of the file


def upgraded(header: Entry, entries: list[Entry], ordered: bool) -> tuple[Entry, list[Entry]]:
    """The cells that today's code would measure otherwise get their release's name.

    Those are the recommended method's, which each release has changed. Version 1 did not record
    whether the classes are ``ordered``, nor the distances that are then needed of every method.
    """
    release = RELEASES[header["version"]]
    lacks_distances = ordered and header["version"] == 1
    named = []
    for entry in entries:
        method = RENAMED.get(old := entry["cell"]["method"], old)
        if lacks_distances or old == "LALO recommended":
            method += f" in {release}"
        named.append(entry | {"cell": entry["cell"] | {"method": method}})
    return {"ordered": ordered, "group_rule": None} | header | {"version": 3}, named


def adopt(earlier: Path, path: Path) -> None:
    """Release 0.1.0 gave the dashboard's checkpoints other file names."""
    if earlier.exists() and not path.exists():
        earlier.replace(path)
