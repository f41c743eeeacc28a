"""``lalo run`` and ``lalo predict``."""

import argparse
from dataclasses import replace
from typing import Any

from lalo.cli.console import Console
from lalo.cli.opening import given, open_input, open_project, reading
from lalo.cli.outputs import check_outputs, holding, protect, write
from lalo.cli.summary import suggest, summarise
from lalo.errors import LaloError
from lalo.evaluation.workers import Workers
from lalo.io.csv_writer import to_csv
from lalo.models.fitting import estimate
from lalo.models.knobs import as_value
from lalo.models.problem import Problem
from lalo.models.settings import Settings
from lalo.project import predict as prediction
from lalo.project.tables import ExportOptions, history_table, labels_table
from lalo.project.work import fitted, imported
from lalo.wording import count

NOT_CSV = (".xlsx", ".parquet", ".mat", ".lalo", ".json", ".jsonl", ".gz")


def _settings(args: argparse.Namespace, current: Settings) -> Settings:
    changes: dict[str, Any] = {name: as_value(v) for name, v in given(args, Settings).items()}
    return Settings.of(**changes) if args.preset else replace(current, **changes)


def run(args: argparse.Namespace) -> None:
    inputs = [args.file, args.votes, *args.decisions]
    updating = (
        args.project is not None
        and args.file.suffix.lower() == ".lalo"
        and args.project.resolve() == args.file.resolve()
    )
    outputs = [args.output, args.queue, args.history, None if updating else args.project]
    check_outputs(outputs, inputs)
    protected = [] if args.force else outputs
    if args.output and args.output.suffix.lower() in NOT_CSV:
        raise LaloError(
            f"The output is CSV. Give it a name that ends in .csv, not {args.output.suffix}."
        )
    if args.project and args.project.suffix.lower() != ".lalo":
        raise LaloError(f"A project's name must end in .lalo, unlike {args.project.name}.")
    if args.with_media and not args.project:
        raise LaloError("--with-media puts the files inside a project. Add --project FILE.lalo.")
    options = ExportOptions(**given(args, ExportOptions))
    _settings(args, Settings.of())  # a bad setting should not wait for a large file
    with Console(args.quiet) as console, holding(args.project, console.say):
        project = open_input(args, console)
        project.settings = _settings(args, project.settings)
        suggest(project, args.file.suffix.lower() == ".lalo", console)
        for file in args.decisions:
            remarks = imported(project, file)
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
        if (
            not project.is_current
            and (plan := estimate(Problem.of(project.data), project.settings)).seconds > 15
        ):
            console.say(f"The fit needs roughly {plan}.")
        summarise(project, fitted(project, callback=console.progress), console)
        table = to_csv(labels_table(project, options))
        protect(protected, project)  # somebody may have saved one of them during the fit
        if args.project:
            project.save(args.project, args.with_media)
        if args.queue:
            write(to_csv(project.queue()), args.queue)
        if args.history:
            write(to_csv(history_table(fitted(project))), args.history)
        write(table, args.output)


def predict(args: argparse.Namespace) -> None:
    check_outputs([args.output], [args.project, args.file])
    protect([] if args.force else [args.output])
    with Console(args.quiet) as console:
        project = open_project(args.project, console).fit(callback=console.progress)
        new = prediction.predict(project, args.file, reading(args), None, console.watcher())
        console.say(
            f"{args.file.name}: {count(len(new.table), 'row')} labelled.", *new.remarks.notes
        )
        console.warn(*new.remarks.warnings)
        write(to_csv(new.table), args.output)
