"""The ``lalo run`` command that gives the same table as a project in the dashboard."""

import shlex
from dataclasses import asdict
from typing import Any

from lalo.data.origin import Origin
from lalo.formats.bundle import given_names
from lalo.formats.names import joined
from lalo.options import ReadOptions
from lalo.project.tables import ExportOptions
from lalo.settings import Settings, as_shown


def _flag(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None:
        return []
    if isinstance(value, bool):
        return [flag if value else flag.replace("--", "--no-")]
    if isinstance(value, tuple):
        return [word for item in value for word in _flag(name, item)]
    if isinstance(value, dict):  # roles become --role A=id --role B=truth
        return [w for key, item in value.items() for w in _flag(name[:-1], f"{key}={item}")]
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def run_command(
    origin: Origin | str, settings: Settings, export: ExportOptions, decisions: bool = False
) -> str:
    """``origin`` can be the name of a project file, which holds the settings and decisions too."""
    files = [origin] if isinstance(origin, str) else given_names(origin.source)
    flags: dict[str, Any] = {}
    if isinstance(origin, Origin):
        usual = asdict(ReadOptions())
        flags |= {name: v for name, v in vars(origin.options).items() if v != usual[name]}
        if isinstance(flags.get("classes"), dict):
            flags["classes"] = "classes.txt"
        if isinstance(flags.get("ordered"), tuple):
            flags["order"] = joined(flags.pop("ordered"))
        flags |= {"votes": origin.votes and (*given_names(origin.votes),), "generate": origin.noise}
        flags |= {"preset": settings.preset} | settings.changes()
        if "rank" in flags:
            flags["rank"] = as_shown(settings.rank)
        flags["leave_out"] = flags.pop("left_out", None)
        flags |= {"decisions": "decisions.csv" if decisions else None}
    flags |= {name: value for name, value in asdict(export).items() if value}
    words = [word for name, value in flags.items() for word in _flag(name, value)]
    paths = [f"./{file}" if file.startswith("-") else file for file in files]
    return shlex.join(["lalo", "run", *paths, *words, "-o", "labels.csv"])
