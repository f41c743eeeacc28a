"""``lalo run``, ``lalo predict`` and ``lalo compare``."""

import argparse
import re
import warnings
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lalo.cli.console import Console
from lalo.cli.outputs import check_outputs, holding, protect, write
from lalo.data.generate import Noise
from lalo.data.origin import Origin
from lalo.errors import LaloError, LaloWarning
from lalo.evaluation.workers import Workers
from lalo.io.csv_writer import to_csv
from lalo.io.options import ReadOptions
from lalo.io.source import Source
from lalo.models.crowd import agreement, majority_accuracy
from lalo.models.fitting import estimate
from lalo.models.knobs import KNOBS, as_value
from lalo.models.problem import Problem
from lalo.models.result import Result
from lalo.models.settings import Settings
from lalo.project import predict as prediction
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, history_table, labels_table
from lalo.project.work import fitted, imported
from lalo.wording import count, listing, quote

NOT_CSV = (".xlsx", ".parquet", ".mat", ".lalo", ".json", ".jsonl", ".gz")


def _given(args: argparse.Namespace, record: type) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name, None) for field in fields(record)}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def _reading(args: argparse.Namespace) -> dict[str, Any]:
    pairs = {
        "roles": dict(args.role),
        "kinds": dict(getattr(args, "kind", [])),
        "encoders": dict(getattr(args, "encoder", [])),
    }
    return _given(args, ReadOptions) | {name: value for name, value in pairs.items() if value}


def _open_project(path: Path, console: Console) -> Project:
    with warnings.catch_warnings(record=True, action="always", category=LaloWarning) as heard:
        project = Project.open(path)
    console.warn(*(str(warning.message) for warning in heard))
    return project


def _open(args: argparse.Namespace, console: Console) -> Project:
    if args.file.suffix.lower() == ".lalo":
        if _reading(args).keys() - {"media"} or args.votes or args.generate:
            raise LaloError(
                "A project's data is already read, so it takes no roles or reading options. "
                "Leave them out."
            )
        project = _open_project(args.file, console)
        if args.media:
            project.locate_media(args.media)
    else:
        votes = args.votes and Source.from_path(args.votes)
        origin = Origin(
            Source.from_path(args.file),
            ReadOptions(**_reading(args)),
            votes,
            args.generate and Noise(**args.generate),
        )
        data = origin.prepare().finish(console.watcher())
        # The file's bytes are only worth their memory if a project is to hold them.
        project = Project(data, origin=origin if getattr(args, "project", None) else None)
    console.say(f"{project.data.name}: {project.data.summary()}")
    console.describe(project.data.report)
    return project


def _settings(args: argparse.Namespace, current: Settings) -> Settings:
    changes: dict[str, Any] = {name: as_value(v) for name, v in _given(args, Settings).items()}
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
    options = ExportOptions(**_given(args, ExportOptions))
    _settings(args, Settings.of())  # a bad setting should not wait for a large file
    with Console(args.quiet) as console, holding(args.project, console.say):
        project = _open(args, console)
        project.settings = _settings(args, project.settings)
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
        _summarise(project, fitted(project, callback=console.progress), console)
        table = to_csv(labels_table(project, options))
        protect(protected, project)  # somebody may have saved one of them during the fit
        if args.project:
            project.save(args.project, args.with_media)
        if args.queue:
            write(to_csv(project.queue()), args.queue)
        if args.history:
            write(to_csv(history_table(fitted(project))), args.history)
        write(table, args.output)


def _summarise(project: Project, result: Result, console: Console) -> None:
    data, settings, how = project.data, result.settings, result.run
    chosen = f"Preset {settings.preset} (k {settings.k}, lam {settings.lam:g}, mu {settings.mu:g})"
    method = f"{chosen}, solver {how.solver}"
    if how.by_votes:
        method = f"{chosen}, annotators weighed" if data.X.shape[1] else "Annotators weighed"
    steps = count(len(result.trace.steps), "iteration")
    console.say(f"{method}: {steps} in {result.seconds:.1f} s.", *how.notes)
    if (on_features := result.on_features()) is not None:
        console.say(on_features)
    idle = [
        knob.flag
        for knob in KNOBS
        if knob.name in settings.changes() and not knob.applies(data.X.shape[1] > 0, how.by_votes)
    ]
    if idle:
        remedy = "add --evidence fixed" if data.X.shape[1] else "add features"
        console.warn(f"A fit from votes has no use for {', '.join(idle)}. To use that, {remedy}.")
    if how.gap is not None:
        console.say(f"cvxpy's answer to the last step differs by at most {how.gap:.1e}.")
    if settings.distractor_penalty and data.votes is None and (found := result.distractors()).size:
        console.say(f"Distractors, often listed wrongly: {listing(result.classes[found])}.")
    if settings.allow_outside:
        console.say(f"Labels outside their candidates: {result.outside(data).sum():,}.")
    elif result.truth_often_outside:
        console.warn(
            f"The truth seems to lie outside the candidates in {how.outside_share:.0%} of "
            "the rows or more. To let labels leave them, add --allow-outside."
        )
    elif flagged := int((result.preferred >= 0).sum()):
        console.say(
            f"In {count(flagged, 'row')} the model strongly prefers a class that is not a "
            "candidate (see --details, --allow-outside)."
        )
    if tied := int(result.tied.sum()):
        console.say(f"Ties, which go to the first class: {count(tied, 'row')}.")
    if settings.left_out:
        console.say(f"Annotators left out: {listing(settings.left_out)}.")
    # With one answer to a row, everybody agrees with the labels.
    votes = data.votes if data.votes is not None and len(data.votes.rows) > len(data) else None
    if votes is not None and len(annotators := agreement(votes, result.labels)):
        lowest = [
            f"{quote(name)} {share:.0%} of {n}" for name, n, share in annotators.to_numpy()[:3]
        ]
        console.say(
            f"Lowest agreement among {count(len(annotators), 'annotator')}: {', '.join(lowest)}."
        )
    if (accuracy := data.accuracy(result.labels)) is not None:
        vote = majority_accuracy(data)
        console.say(
            f"Accuracy {accuracy:.3f}; a random candidate gives {data.random_pick_accuracy():.3f}"
            + ("." if vote is None else f", majority vote {vote:.3f}.")
        )
    if project.audit_is_stale:
        console.warn("The project's audit is stale: the model has changed since it began.")
    console.warn(*result.remarks())


def predict(args: argparse.Namespace) -> None:
    check_outputs([args.output], [args.project, args.file])
    protect([] if args.force else [args.output])
    with Console(args.quiet) as console:
        project = _open_project(args.project, console).fit(callback=console.progress)
        new = prediction.predict(project, args.file, _reading(args), None, console.watcher())
        console.say(
            f"{args.file.name}: {count(len(new.table), 'row')} labelled.", *new.remarks.notes
        )
        console.warn(*new.remarks.warnings)
        write(to_csv(new.table), args.output)


def _method_key(name: str) -> str:
    """“PL-KNN” is plknn, “LALO recommended” is recommended, and “Majority vote” is majority."""
    return re.sub(r"^lalo(?=.)|vote$", "", re.sub(r"\W", "", name.lower()))


def compare(args: argparse.Namespace) -> None:
    from lalo.evaluation import comparison, tables

    check_outputs([args.output, args.checkpoint], [args.file, args.votes])
    protect([] if args.force else [args.output])
    known = {_method_key(name): name for name in comparison.ALL_METHODS}
    wanted = [_method_key(name) for name in args.methods.split(",")] if args.methods else []
    if unknown := [name for name in wanted if name not in known]:
        raise LaloError(f"There is no method {listing(unknown)}. Choose from {', '.join(known)}.")
    form = args.format or {".csv": "csv", ".tex": "latex"}.get(
        args.output.suffix.lower() if args.output else "", "markdown"
    )
    with Console(args.quiet) as console:
        data = comparison.at_most(_open(args, console).data, args.max_rows)
        studies = list(dict.fromkeys(args.study or ["table"]))
        cells = comparison.plan_cells(
            data,
            studies,
            [known[name] for name in dict.fromkeys(wanted)] or comparison.methods_for(data),
            args.repeats,
            args.own_splits,
        )
        checkpoint = args.checkpoint and comparison.Checkpoint(args.checkpoint, data)
        outcomes = comparison.compare(
            data, cells, None, Workers(args.jobs, args.scheduler), console.progress, checkpoint
        )
        console.warn(*tables.failures(outcomes))
        if not (found := tables.all_tables(outcomes, args.ordered)):
            raise LaloError("Every fit failed, for the reasons above.")
        if caution := tables.lacks_truth(outcomes):
            console.warn(caution)
        if "Results" in found:
            console.say(tables.legend(outcomes))
        if form == "csv" and len(found) > 1:  # one file, one header
            first = next(iter(found.values()))
            found = {"": first if studies == ["table"] else pd.DataFrame(tables.scores(outcomes))}
        write(b"\n".join(tables.render(table, form) for table in found.values()), args.output)
