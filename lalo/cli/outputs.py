"""Where a command writes, and the guard that keeps it from destroying a person's work."""

import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lalo.errors import LaloError
from lalo.formats.atomic import atomic_write
from lalo.formats.inputs import read_table
from lalo.formats.names import matching
from lalo.formats.source import Source
from lalo.project.project import Project
from lalo.review.decision_files import read_decisions
from lalo.wording import Remarks, count

HEADER_BYTES = 4096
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


def misnamed(path: Path | None) -> str:
    """A message, if a table's name promises a format that is not written."""
    if path is None or path.suffix.lower() not in NEVER_WRITTEN:
        return ""
    return (
        f"The output is CSV, Parquet or xlsx. Give it a name that ends in .csv, .parquet or .xlsx, "
        f"not {path.suffix}."
    )


def protect(outputs: list[Path | None], project: Project | None = None) -> None:
    """Refuse to replace decisions or filled-in labels, unless ``project`` has them too."""
    for path in filter(None, outputs):
        if not path.is_file():
            continue
        if loss := _loss_of_project(path, project) or _loss_of_labels(path, project):
            raise LaloError(f"{path} {loss} Choose another name, or add --force to overwrite it.")


def _loss_of_project(path: Path, project: Project | None) -> str:
    if not zipfile.is_zipfile(path):
        return ""
    try:
        old = Project.open(path)
    except LaloError:
        is_project = path.suffix.lower() == ".lalo"
        return (
            "is a project that cannot be opened here, and may hold decisions." if is_project else ""
        )
    lost = _decisions(old) - (set() if project is None else _decisions(project))
    if not lost:
        return ""
    return (
        f"holds {count(len(lost), 'decision')} that would be lost. To go on with that project, "
        "give it as the input."
    )


def _decisions(project: Project) -> set[tuple[str, str, bool]]:
    """Each as an id, a class, and whether the row has that class."""
    pins, ids = project.checked, project.data.ids
    return {(ids[row], label, True) for row, label in _labels(project)} | {
        (ids[row], label, False)
        for row, labels in pins.ruled_out.items()
        for label in labels
        if row not in pins.labels
    }


def _labels(project: Project) -> set[tuple[int, str]]:
    """Every label that a person gave to a row and that still counts, also in a disagreement."""
    disputed = {(row, v.label) for row, own in project.decisions.disputes.items() for v in own}
    return set(project.checked.labels.items()) | disputed


def _loss_of_labels(path: Path, project: Project | None) -> str:
    try:
        source = Source.from_path(path)
        if b"runner_up" in source.data[:HEADER_BYTES] and b"reviewer" not in source.data:
            return ""  # an export that nobody has marked, and perhaps a huge one
        if b'"completed_by"' in source.data[:HEADER_BYTES]:
            return "is an export of Label Studio, whose annotations would be lost."
        table = read_table(source, Remarks())
    except LaloError:
        return ""
    labels = matching("label", table.columns)
    if not labels:
        return ""
    filled_in = table.text(labels[0]) != ""
    if "runner_up" in table.columns and "source" in table.columns:
        # We write no runner-up beside a decision, so a person has changed these lines.
        filled_in &= (table.text("source") == "reviewer") & (table.text("runner_up") != "")
    lost = int(filled_in.sum())
    if lost and project is not None:
        try:
            kept, lines = _labels(project), read_decisions(path, project.data, Remarks())
            kept |= {
                (row, label) for (row, who), label in project.decisions.last_said().items() if who
            }
            lost = min(lost, sum((row, verdict.label) not in kept for row, verdict, _ in lines))
        except LaloError:  # they are about other rows, so all would be lost
            pass
    if not lost:
        return ""
    return (
        f"holds {count(lost, 'filled-in label')} that would be lost. Import them with --decisions."
    )


@contextmanager
def holding(project: Path | None, tell: Callable[[str], None]) -> Iterator[None]:
    """Let one command at a time read, change and write a project file."""
    if project is None:
        yield
        return
    target = project.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell(f"Waiting for another command to finish with {project}.")
        lock.acquire()
    except OSError as error:
        raise LaloError(f"Cannot write {project}: {error.strerror}. Check the folder.") from error
    try:
        yield
    finally:
        lock.release()


def write(content: bytes, path: Path | None) -> None:
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(content)
        return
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
