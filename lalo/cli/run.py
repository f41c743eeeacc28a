"""``lalo run``."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from lalo.cli.console import Console, suggest, summarise
from lalo.cli.opening import given, is_project, open_input
from lalo.cli.outputs import as_file, check_formats, check_outputs, holding, protect, write
from lalo.evaluation.tuning import tune
from lalo.formats.names import separated
from lalo.formats.source import EXTENSIONS
from lalo.messages import LaloError
from lalo.project import label_studio, tables
from lalo.project.batches import MODEL_HOLDS
from lalo.project.project import Project
from lalo.project.storage.files import project_file
from lalo.project.tables import ExportOptions
from lalo.settings import Settings, as_value
from lalo.workers import Workers


def run(args: Namespace) -> None:
    is_stored = is_project(args.file)
    updating = is_stored and args.project and args.project.resolve() == args.file.resolve()
    queues, options = _queues(args), ExportOptions(**given(args, ExportOptions))
    outputs = [args.output, *queues, args.history, args.annotator_table, args.model]
    outputs += _configurations(args) + ([] if updating else [args.project])
    check_outputs(outputs, [args.file, *args.more, *args.votes, args.taxonomy, *args.decisions])
    _check_names(args)
    reviewers, protected = _reviewers(args), [] if args.force else outputs
    _settings(args, Settings.of())  # a bad setting should not wait for a large file
    with Console(args.quiet) as console, holding(args.project, console):
        project = open_input(args, console)
        project.settings = _settings(args, project.settings)
        if not is_stored and not args.quiet:
            suggest(project.data, console)
        for file, reviewer in zip(args.decisions, reviewers, strict=True):
            remarks = project.apply_decisions(file, reviewer)
            console.say(*(f"{file.name}: {note}" for note in remarks.notes))
            console.warn(*(f"{file.name}: {warning}" for warning in remarks.warnings))
        protect(protected, project)
        protect([] if args.force else [args.model])  # a model can stand in for no project
        if args.tune:
            workers = Workers(args.jobs or 1, args.scheduler)
            tuning = tune(project.data, project.settings, workers, console)
            project.settings = tuning.chosen or project.settings
            console.say(tuning.table().round(3).to_string(index=False), tuning.verdict())
        summarise(project, project.update_result(callback=console), console)
        contents = _contents(args, project, options, console)
        protect(protected, project)  # somebody may have saved one of them during the fit
        save = partial(project.save, args.project, args.with_media, force=not updating)
        write(contents, args.project and save)


def _settings(args: Namespace, current: Settings) -> Settings:
    changes: dict = {name: as_value(value) for name, value in given(args, Settings).items()}
    return replace(current.as_preset(args.preset) if args.preset else current, **changes)


def _reviewers(args: Namespace) -> list[str]:
    """One for each file of decisions."""
    names, files = args.reviewer or [""], args.decisions
    if args.reviewer and not files and not args.queue:
        raise LaloError("--reviewer names who made the --decisions, or who gets the --queue.")
    if files and len(names) not in (1, len(files)):
        raise LaloError("Give --reviewer once, or once for each file of --decisions.")
    return names if len(names) == len(files) else names[:1] * len(files)


def _queues(args: Namespace) -> dict[Path, str]:
    """Each file of the queue, with its reviewer if it has one."""
    reviewers = separated(args.split or "") or ([] if args.decisions else args.reviewer)
    if not args.split and len(reviewers) < 2:
        return {args.queue: "".join(reviewers)} if args.queue else {}
    if not args.queue:
        raise LaloError("--split deals the queue into files. Name it with --queue FILE.")
    return tables.queue_names(args.queue, reviewers)


def _holds_tasks(args: Namespace, path: Path | None) -> bool:
    """A path of None is standard output."""
    suffix = "" if path is None else path.suffix.lower()
    return args.format is not None and (suffix == ".json" or suffix not in EXTENSIONS)


def _configurations(args: Namespace) -> list[Path]:
    paths = filter(None, (args.output, args.queue))
    return [path.with_suffix(".xml") for path in paths if _holds_tasks(args, path)]


def _check_names(args: Namespace) -> None:
    if args.format and not (_holds_tasks(args, args.output) or _configurations(args)):
        raise LaloError("Label Studio's tasks are JSON. Give -o or --queue a name in .json.")
    plain = [path for path in (args.output, args.queue) if not _holds_tasks(args, path)]
    check_formats(args.history, args.annotator_table, *plain)
    for path in filter(None, (args.project, args.model)):
        if not is_project(path):
            raise LaloError(f"A project's or a model's name must end in .lalo, unlike {path.name}.")
    if args.with_media and not args.project:
        raise LaloError("--with-media puts the files inside a project. Add --project FILE.lalo.")


def _contents(
    args: Namespace, project: Project, options: ExportOptions, console: Console
) -> dict[Path | None, bytes]:
    """All of them, so that none is written unless each can be."""
    found: dict[Path | None, bytes] = {}
    queues = _queues(args)
    for at, (path, reviewer) in enumerate(queues.items()):
        rows = project.open_rows()[at :: len(queues)]
        if _holds_tasks(args, path):
            found[path] = label_studio.tasks(project, rows)
        else:
            table = tables.queue_table(project, rows, [reviewer] if reviewer else ())
            found[path] = as_file(table, path, console, tables.queue_choices(project, rows, path))
        if path != args.queue:
            console.say(f"The queue for {reviewer} is in {path}.")
    if args.history:
        history = tables.history_table(project.latest_result())
        found[args.history] = as_file(history, args.history, console)
    if path := args.annotator_table:
        found[path] = as_file(project.annotators(), path, console)
    if args.model:
        found[args.model] = project_file(project.model())
        console.say(MODEL_HOLDS)
    if _holds_tasks(args, args.output):
        found[args.output] = label_studio.tasks(project, options=options)
    else:
        found[args.output] = as_file(tables.labels_table(project, options), args.output, console)
    for path in _configurations(args):
        found[path] = label_studio.configuration(project)
        console.say(f"Label Studio's labelling configuration is in {path}.")
    if args.format and not _configurations(args):
        console.say("The labelling configuration:", label_studio.configuration(project).decode())
    if args.format and (set_up := label_studio.set_up(project)):
        console.say(set_up)
    return found
