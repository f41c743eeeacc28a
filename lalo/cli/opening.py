"""From a command's arguments to the project that it works on."""

import argparse
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

from lalo.cli.console import Console
from lalo.data.generate import Noise
from lalo.data.origin import Origin
from lalo.errors import LaloError, LaloWarning
from lalo.formats.names import separated
from lalo.formats.source import Source
from lalo.options import OPTIONS, ReadOptions
from lalo.project.project import Project


def given(args: argparse.Namespace, record: type) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name, None) for field in fields(record)}
    return {name: value for name, value in values.items() if value is not None}


def reading(args: argparse.Namespace) -> dict[str, Any]:
    values = {name: value for name, value in given(args, ReadOptions).items() if value is not False}
    if order := separated(getattr(args, "order", None) or ""):
        values["ordered"] = order
    return {name: dict(v) if OPTIONS[name].type is dict else v for name, v in values.items()}


def open_project(path: Path, console: Console) -> Project:
    with warnings.catch_warnings(record=True, action="always", category=LaloWarning) as heard:
        project = Project.open(path)
    console.warn(*(str(warning.message) for warning in heard))
    return project


def open_input(args: argparse.Namespace, console: Console) -> Project:
    if args.file.suffix.lower() == ".lalo":
        if reading(args).keys() - {"media"} or args.votes or args.generate:
            raise LaloError(
                "A project's data is already read, so it takes no roles or reading options. "
                "Leave them out."
            )
        project = open_project(args.file, console)
        if args.media:
            project.locate_media(args.media)
    else:
        votes = args.votes and Source.from_path(args.votes)
        origin = Origin(
            Source.from_path(args.file),
            ReadOptions(**reading(args)),
            votes,
            args.generate and Noise(**args.generate),
        )
        data = origin.prepare().finish(console.watcher())
        # The file's bytes are only worth their memory if a project is to hold them.
        project = Project(data, origin=origin if getattr(args, "project", None) else None)
    console.say(f"{project.data.name}: {project.data.summary()}")
    console.describe(project.data.report)
    return project
