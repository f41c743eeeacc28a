"""From a command's arguments to the project that it works on."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from lalo.cli.console import Console
from lalo.data.generate import Noise
from lalo.data.loading import Origin
from lalo.formats.inputs import together
from lalo.formats.names import separated
from lalo.messages import LaloError, quote
from lalo.options import OPTIONS, ReadOptions
from lalo.project.project import Project


def given(args: argparse.Namespace, record: type) -> dict[str, Any]:
    """The record's fields that a flag has set."""
    values = {field.name: getattr(args, field.name, None) for field in fields(record)}
    return {name: value for name, value in values.items() if value not in (None, [])}


def reading(args: argparse.Namespace) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in given(args, ReadOptions).items():
        if OPTIONS[name].type is dict:
            values[name] = dict(value)
            if dropped := [column for column, own in value if values[name][column] != own]:
                flag, column = OPTIONS[name].flag, quote(dropped[0])
                raise LaloError(f"{flag} names {column} twice, with different values. Keep one.")
        elif value is not getattr(ReadOptions, name):
            values[name] = value
    if order := separated(getattr(args, "order", None) or ""):
        values["ordered"] = order
    return values


def is_project(path: Path) -> bool:
    return path.suffix.lower() == ".lalo"


def open_input(args: argparse.Namespace, console: Console) -> Project:
    more = getattr(args, "more", [])
    if is_project(args.file):
        options = reading(args).keys() - {"media", "device", "scheduler"}
        if options or args.votes or args.generate or more:
            raise LaloError(
                "A project's data is already read, so it takes no roles, reading options or "
                "further files. Leave them out, or use lalo add."
            )
        project = Project.open(args.file)
        project.data.require_rows()
        if args.media:
            project.locate_media(args.media)
    else:
        votes = together(args.votes) if args.votes else None
        noise = args.generate and Noise(**args.generate)
        origin = Origin(together([args.file, *more]), ReadOptions(**reading(args)), votes, noise)
        data = origin.prepare().finish(console.watcher())
        # The files are only worth their memory if a project holds them, or a report names them.
        is_kept = args.command == "report" or getattr(args, "project", None)
        project = Project(data, origin=origin if is_kept else None)
    console.say(f"{project.data.name}: {project.data.summary()}")
    console.describe(project.data.report)
    return project
