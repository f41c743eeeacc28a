"""The files that ``lalo run`` writes: labels, queues and history, as tables or as tasks."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lalo.cli.console import Console
from lalo.cli.opening import given
from lalo.cli.outputs import misnamed
from lalo.errors import LaloError
from lalo.formats.names import separated
from lalo.formats.outputs import table_file
from lalo.formats.source import EXTENSIONS
from lalo.project import label_studio
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, dealt, history_table, labels_table, queue_file


@dataclass(frozen=True)
class Results:
    """A path of None is standard output. The queue is dealt to ``reviewers``, if it is split."""

    output: Path | None
    queue: Path | None
    history: Path | None
    options: ExportOptions
    reviewers: list[str]
    is_split: bool
    wants_tasks: bool

    @classmethod
    def of(cls, args: argparse.Namespace) -> "Results":
        reviewers = separated(args.split or "") or ([] if args.decisions else args.reviewer)
        is_split = bool(args.split) or len(reviewers) > 1
        if is_split and not args.queue:
            raise LaloError("--split deals the queue into files. Name it with --queue FILE.")
        options, tasks = ExportOptions(**given(args, ExportOptions)), args.format is not None
        results = cls(args.output, args.queue, args.history, options, reviewers, is_split, tasks)
        written = [args.output, *results._queues()]
        if tasks and not any(map(results._holds_tasks, written)):
            raise LaloError("Label Studio's tasks are JSON. Give -o or --queue a name in .json.")
        if not results._holds_tasks(args.output) and (fault := misnamed(args.output)):
            raise LaloError(fault)
        return results

    def _holds_tasks(self, path: Path | None) -> bool:
        suffix = "" if path is None else path.suffix.lower()
        return self.wants_tasks and (suffix == ".json" or suffix not in EXTENSIONS)

    def _queues(self, rows: NDArray | None = None) -> dict[Path, tuple[str, NDArray]]:
        rows = np.empty(0, dtype=int) if rows is None else rows
        if self.queue is None:
            return {}
        if not self.is_split:
            return {self.queue: (next(iter(self.reviewers), ""), rows)}
        parts = dealt(rows, self.queue, self.reviewers)
        return {self.queue.with_name(name): (reviewer, own) for reviewer, name, own in parts}

    def _configurations(self) -> list[Path]:
        paths = [path for path in (self.output, self.queue) if path and self._holds_tasks(path)]
        return [path.with_suffix(".xml") for path in paths]

    def paths(self) -> list[Path | None]:
        return [self.output, *self._queues(), self.history, *self._configurations()]

    def contents(self, project: Project, console: Console) -> dict[Path | None, bytes]:
        """All of them, so that none is written unless each can be."""
        found: dict[Path | None, bytes] = {}
        tables = [self.history, None if self.wants_tasks else self.queue]
        console.warn(*filter(None, map(misnamed, tables)))
        for path, (reviewer, rows) in self._queues(
            project.open_rows() if self.queue else None
        ).items():
            is_tasks = self._holds_tasks(path)
            found[path] = (
                label_studio.tasks(project, rows)
                if is_tasks
                else queue_file(project, rows, path, reviewer)
            )
            if self.is_split:
                console.say(f"The queue for {reviewer} is in {path}.")
        if self.history:
            found[self.history] = table_file(history_table(project.latest_result()), self.history)
        for path in self._configurations():
            found[path] = label_studio.configuration(project)
            console.say(f"Label Studio's labelling configuration is in {path}.")
        if not self._holds_tasks(self.output):
            return found | {
                self.output: table_file(labels_table(project, self.options), self.output)
            }
        if not self._configurations():
            console.say(
                "The labelling configuration:", label_studio.configuration(project).decode()
            )
        return found | {self.output: label_studio.tasks(project)}
