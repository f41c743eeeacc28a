"""The ``lalo run`` command that gives the same table as a project in the dashboard."""

import shlex
from dataclasses import asdict

from lalo.data.origin import Origin
from lalo.models.settings import Settings
from lalo.project.tables import ExportOptions


def _flag(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return [flag] * value
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def run_command(
    origin: Origin | str, settings: Settings, export: ExportOptions, decisions: bool = False
) -> str:
    """``origin`` can be the name of a project file, which holds the settings and decisions too."""
    words = ["lalo", "run"]
    file = origin if isinstance(origin, str) else origin.source.name
    words.append("./" * file.startswith("-") + file)
    if not isinstance(origin, str):
        reading = asdict(origin.options) | {
            "votes": origin.votes and origin.votes.name,
            "generate": origin.noise,
        }
        for name, value in reading.items():
            if isinstance(value, dict):
                words += [
                    word
                    for key, item in value.items()
                    for word in _flag(name[:-1], f"{key}={item}")
                ]
            elif value is not None:
                words += _flag(name, value)
        for name, value in ({"preset": settings.preset} | settings.changes()).items():
            words += _flag(name, "exact" if value is None else value)
        words += ["--decisions", "decisions.csv"] * decisions
    for name, value in asdict(export).items():
        words += _flag(name, value) if value else []
    return shlex.join([*words, "-o", "labels.csv"])
