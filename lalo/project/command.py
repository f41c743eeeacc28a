"""The ``lalo run`` command that gives the same table as a project in the dashboard."""

import shlex
from dataclasses import asdict
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from lalo.formats.names import joined
from lalo.formats.source import given_names
from lalo.options import ReadOptions
from lalo.project.tables import ExportOptions
from lalo.settings import as_shown

if TYPE_CHECKING:
    from lalo.project.project import Project


def _flag(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None:
        return []
    if isinstance(value, PurePath):  # like the data, it goes by its name alone
        value = value.name
    if isinstance(value, bool):
        return [flag if value else flag.replace("--", "--no-")]
    if isinstance(value, tuple):
        return [word for item in value for word in _flag(name, item)]
    if isinstance(value, dict):  # roles become --role A=id --role B=truth
        return [w for key, item in value.items() for w in _flag(name[:-1], f"{key}={item}")]
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def file_stem(project: "Project") -> str:
    return PurePath(project.data.name.removesuffix(".gz")).stem


def run_command(project: "Project", export: ExportOptions) -> str:
    """It starts from the project's own file where only that holds all the work.

    That is so with later batches, ruled-out candidates, an audit, or classes that were typed in.
    """
    origin, settings, decisions = project.origin, project.settings, project.decisions
    files, flags = [f"{file_stem(project)}.lalo"], dict[str, Any]()
    is_repeatable = not (project.audit or decisions.pins.ruled_out)
    has_typed_classes = origin and isinstance(origin.options.classes, dict)
    if origin and is_repeatable and not origin.batches and not has_typed_classes:
        files, usual = given_names(origin.source), asdict(ReadOptions())
        flags |= {name: v for name, v in vars(origin.options).items() if v != usual[name]}
        if isinstance(flags.get("ordered"), tuple):
            flags["order"] = joined(flags.pop("ordered"))
        flags |= {"votes": origin.votes and (*given_names(origin.votes),), "generate": origin.noise}
        flags |= {"preset": settings.preset} | settings.changes()
        if "rank" in flags:
            flags["rank"] = as_shown(settings.rank)
        flags["leave_out"] = flags.pop("left_out", None)
        flags |= {"decisions": "decisions.csv" if decisions.verdicts else None}
    flags |= {name: value for name, value in asdict(export).items() if value}
    words = [word for name, value in flags.items() for word in _flag(name, value)]
    paths = [f"./{file}" if file.startswith("-") else file for file in files]
    return shlex.join(["lalo", "run", *paths, *words, "-o", "labels.csv"])
