"""``lalo run``, ``lalo predict`` and ``lalo add``."""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.cli.console import Console, suggest, summarise
from lalo.cli.opening import given, open_input, open_project, reading
from lalo.cli.outputs import check_formats, check_outputs, holding, protect, write
from lalo.data.growth.batch import Batch
from lalo.errors import LaloError
from lalo.evaluation.workers import Workers
from lalo.formats.names import separated
from lalo.formats.outputs import table_file
from lalo.formats.source import EXTENSIONS
from lalo.project import adding, label_studio
from lalo.project import predict as prediction
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, dealt, history_table, labels_table, queue_file
from lalo.settings import Settings, as_value
from lalo.wording import count, quote

CHANGES_SHOWN = 10


def _settings(args: argparse.Namespace, current: Settings) -> Settings:
    changes: dict[str, Any] = {name: as_value(v) for name, v in given(args, Settings).items()}
    return Settings.of(**changes) if args.preset else replace(current, **changes)


def run(args: argparse.Namespace) -> None:
    is_stored = args.file.suffix.lower() == ".lalo"
    updating = is_stored and args.project and args.project.resolve() == args.file.resolve()
    results = Results.of(args)
    outputs = [*results.paths(), None if updating else args.project]
    check_outputs(outputs, [args.file, args.votes, *args.decisions])
    protected = [] if args.force else outputs
    if args.project and args.project.suffix.lower() != ".lalo":
        raise LaloError(f"A project's name must end in .lalo, unlike {args.project.name}.")
    if args.with_media and not args.project:
        raise LaloError("--with-media puts the files inside a project. Add --project FILE.lalo.")
    reviewers = _reviewers(args)
    _settings(args, Settings.of())  # a bad setting should not wait for a large file
    with Console(args.quiet) as console, holding(args.project, console.say):
        project = open_input(args, console)
        project.settings = _settings(args, project.settings)
        suggest(project, is_stored, console)
        for file, reviewer in zip(args.decisions, reviewers, strict=True):
            remarks = project.apply_decisions(file, reviewer)
            console.say(*(f"{file.name}: {note}" for note in remarks.notes))
            console.warn(*(f"{file.name}: {warning}" for warning in remarks.warnings))
        protect(protected, project)
        if args.tune:
            from lalo.evaluation.tuning import tune

            tuning = tune(
                project.data,
                project.settings,
                Workers(args.jobs or 1, args.scheduler),
                console.progress,
            )
            project.settings = tuning.chosen or project.settings
            console.say(tuning.table().round(3).to_string(index=False), tuning.verdict())
        summarise(project, project.update_result(callback=console.progress), console)
        contents = results.contents(project, console)
        protect(protected, project)  # somebody may have saved one of them during the fit
        write(contents, args.project and partial(project.save, args.project, args.with_media))


def _reviewers(args: argparse.Namespace) -> list[str]:
    """One for each file of decisions."""
    names, files = args.reviewer or [""], args.decisions
    if args.reviewer and not files and not args.queue:
        raise LaloError("--reviewer names who made the --decisions, or who gets the --queue.")
    if files and len(names) not in (1, len(files)):
        raise LaloError("Give --reviewer once, or once for each file of --decisions.")
    return names if len(names) == len(files) else names[:1] * len(files)


def predict(args: argparse.Namespace) -> None:
    check_outputs([args.output], [args.project, args.file, args.votes])
    protect([] if args.force else [args.output])
    check_formats(args.output)
    with Console(args.quiet) as console:
        project = open_project(args.project, console).fit(callback=console.progress)
        batch = Batch.of(args.file, args.votes, reading(args))
        new = prediction.predict(project, batch, None, console.watcher())
        console.say(
            f"{args.file.name}: {count(len(new.table), 'row')} labelled.", *new.remarks.notes
        )
        console.warn(*new.remarks.warnings)
        write({args.output: table_file(new.table, args.output)})


def add(args: argparse.Namespace) -> None:
    outputs = [args.output, args.changes]
    check_outputs(outputs, [args.project, args.file, args.votes])
    check_formats(*outputs)
    with Console(args.quiet and not args.dry_run) as console, holding(args.project, console.say):
        project = open_project(args.project, console)
        protect([] if args.force else outputs, project)
        batch = Batch.of(args.file, args.votes, reading(args))
        growth = adding.planned(project, batch, args.force)
        shown = adding.preview(growth)
        console.say(f"{args.file.name}:", *(f"  {line}" for line in shown.summary))
        console.warn(*shown.warnings)
        if args.dry_run:
            return
        changed = shown.changed
        if not growth.changes_nothing:
            fits = adding.refitted(project, growth, console.watcher())
            done = adding.take_in(project, batch, growth, *fits)
            changed = done.changed
            console.warn(*done.warnings[len(shown.warnings) :])
            summarise(project, project.update_result(), console)
            examples = changed.head(CHANGES_SHOWN).map(quote).to_numpy()
            console.say(*done.outcome, *(f"  {row}: {old} to {new}" for row, old, new in examples))
        tables = {args.output: args.output and project.labels(), args.changes: changed}
        contents = {path: table_file(table, path) for path, table in tables.items() if path}
        write(contents, None if growth.changes_nothing else partial(project.save, args.project))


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
        check_formats(args.history, *(path for path in written if not results._holds_tasks(path)))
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
