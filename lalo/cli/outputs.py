"""Where a command writes, and how it keeps from destroying a person's work."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from lalo.cli.console import Console
from lalo.cli.opening import is_project
from lalo.formats.outputs import apostrophe_note, atomic_write, table_file
from lalo.messages import LaloError
from lalo.project.autosave import home
from lalo.project.losses import loss_of_project, loss_of_table, refuse_loss
from lalo.project.project import Project

NEVER_WRITTEN = (".mat", ".lalo", ".json", ".jsonl", ".gz", ".html", ".pdf", ".xls", ".zip")


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse before the work what could not be written after it."""
    taken = {path.resolve() for path in inputs if path is not None}
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir():
            raise LaloError(f"Cannot write {path}: name a file in a folder that exists.")
        if path.resolve() in taken:
            raise LaloError(
                f"{path} is already an input or an output of this command. Choose another name."
            )
        taken.add(path.resolve())


def check_formats(*tables: Path | None) -> None:
    for path in filter(None, tables):
        if path.suffix.lower() in NEVER_WRITTEN:
            raise LaloError(
                "The output is CSV, Parquet or xlsx. Give it a name that ends in .csv, .parquet "
                f"or .xlsx, not {path.suffix}."
            )


def protect(outputs: list[Path | None], project: Project | None = None) -> None:
    """Refuse to replace a file, unless it is known to hold nothing that ``project`` lacks."""
    for path in filter(None, outputs):
        refuse_loss(path, partial(_loss, path, project), "add --force")


def _loss(path: Path, project: Project | None) -> str:
    if _receipt(path.read_bytes()).exists():
        return ""
    if is_project(path):
        return loss_of_project(Project.open(path), project)
    return loss_of_table(path, project)


def _receipt(content: bytes) -> Path:
    """An empty file of this name says that a command wrote these very bytes."""
    return home() / "written" / hashlib.sha256(content).hexdigest()


@contextmanager
def holding(project: Path | None, console: Console) -> Iterator[None]:
    """Let one command at a time read, change and write a project file."""
    with ExitStack() as held:
        if project is not None:
            lock = FileLock(project.resolve().with_name(f".{project.resolve().name}.lock"))
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                console.say(f"Waiting for another command to finish with {project}.")
                held.enter_context(lock)
            except OSError as error:
                message = f"Cannot write {project}: {error.strerror}. Check the folder."
                raise LaloError(message) from error
        yield


def as_file(
    table: pd.DataFrame, path: Path | None, console: Console, choices: Sequence | None = None
) -> bytes:
    if note := apostrophe_note(table, path):
        console.warn(f"{path}: {note}" if path else note)
    return table_file(table, path, choices)


def write(contents: dict[Path | None, bytes], save: Callable[[], None] | None = None) -> None:
    """No file is replaced until all are on the disk, and ``save`` has run. None is stdout."""
    with ExitStack() as files:
        for path in filter(None, contents):
            stream = files.enter_context(atomic_write(path))
            stream.write(contents[path])
            stream.flush()
        if save is not None:
            save()
    for path in filter(None, contents):
        with suppress(OSError):  # without a receipt, the next run judges the file by its content
            (receipt := _receipt(contents[path])).parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
    if None in contents:
        _print(contents[None])


def _print(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python would try the same bytes again as it exits, and fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # as in `lalo run FILE | head`
            raise LaloError(
                f"Cannot write the output: {error.strerror}. Free some space, or use -o FILE."
            ) from error
