"""Where a command writes, and the guard that keeps it from destroying a person's work."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.formats.atomic import atomic_write
from lalo.formats.inputs import read_table
from lalo.formats.outputs import as_typed
from lalo.formats.source import Source
from lalo.methods.cache import digest
from lalo.project.autosave import home
from lalo.project.project import Project
from lalo.review.decision_files import CHECK, label_check, read_decisions
from lalo.wording import Remarks, count

UNKNOWN = "is not as LALO wrote it, and may hold somebody's work."
OUR_COLUMNS = (
    *("label", "confidence", "runner_up", "candidates", "source", "outside", "suggested", "tied"),
    *("probability", "accepted", "model_prefers", "majority_vote", "reviewer", "decided_at"),
    *("disagreement", CHECK),
)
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
        if not path.is_file() or not path.stat().st_size or _receipt(path).exists():
            continue
        find = _loss_of_project if path.suffix.lower() == ".lalo" else _loss_of_table
        try:
            loss = find(path, project)
        except LaloError:
            loss = UNKNOWN
        if loss:
            raise LaloError(f"{path} {loss} Choose another name, or add --force to overwrite it.")


def _receipt(path: Path) -> Path:
    """An empty file of this name says that a command wrote these very bytes."""
    with path.open("rb") as stream:
        return home() / "written" / hashlib.file_digest(stream, "sha256").hexdigest()


def _loss_of_project(path: Path, project: Project | None) -> str:
    old, advice = Project.open(path), "To go on with that project, give it as the input."
    if lost := _decisions(old) - (set() if project is None else _decisions(project)):
        return f"holds {count(len(lost), 'decision')} that would be lost. {advice}"
    if project is not None:
        is_from_file = old.origin is not None and not old.origin.batches
        if is_from_file and old.data.name == project.data.name:
            return ""
        if digest(*_content(old)) == digest(*_content(project)):
            return ""
    return f"holds rows or votes that this run lacks. {advice}"


def _content(project: Project) -> list[NDArray]:
    data, votes = project.data, project.data.votes
    answers = [] if votes is None else [votes.rows, votes.classes, votes.annotators]
    return [data.ids.astype(str), data.X, data.candidates, *answers]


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


def _loss_of_table(path: Path, project: Project | None) -> str:
    """For an export or a queue that was written elsewhere, or saved again since."""
    table = read_table(Source.from_path(path), Remarks())
    id_name, *others = table.columns
    own = {*OUR_COLUMNS, *(() if project is None else project.data.table.columns)}
    is_ours = all(name.removesuffix("_input") in own or name[:2] == "p_" for name in others)
    if "label" not in others or not {CHECK, "suggested"} & {*others}:
        return UNKNOWN
    labels = table.text("label")
    edited = labels != ""
    if CHECK in others:
        written = map(label_check, table.text(id_name), labels.map(as_typed))
        edited = table.text(CHECK) != list(written)
        # We write no runner-up beside a decision, so a person has confirmed these lines.
        edited |= (table.text("source") == "reviewer") & (table.text("runner_up") != "")
    lost = int(edited.sum())
    if lost and project is not None:
        said, added = project.decisions.last_said(), project.checked.labels.values()
        kept = _labels(project) | {(row, label) for (row, who), label in said.items() if who}
        lines = read_decisions(path, project.data, added, Remarks())
        lost = min(lost, sum((row, verdict.label) not in kept for row, verdict, _ in lines))
    if lost:
        found = count(lost, "filled-in label")
        return f"holds {found} that would be lost. Import them with --decisions."
    return "" if is_ours else "has a column that somebody added, which would be lost."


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


def write(contents: dict[Path | None, bytes], save: Callable[[], None] | None = None) -> None:
    """No file is replaced until all are on the disk, and ``save`` has run. None is stdout."""
    paths = list(filter(None, contents))
    with ExitStack() as files:
        for path in paths:
            stream = files.enter_context(atomic_write(path))
            stream.write(contents[path])
            stream.flush()
        if save is not None:
            save()
    for path in filter(Path.is_file, paths):
        with suppress(OSError):  # without a receipt, the next run judges the file by its content
            (receipt := _receipt(path)).parent.mkdir(parents=True, exist_ok=True)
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
