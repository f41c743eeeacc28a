"""``lalo predict``, ``lalo add`` and ``lalo report``, which each go on from a project."""

from argparse import Namespace
from functools import partial

from lalo.cli.console import Console, summarise
from lalo.cli.opening import open_input, reading
from lalo.cli.outputs import as_file, check_formats, check_outputs, holding, protect, write
from lalo.data.growth.growing import Batch
from lalo.messages import LaloError, count, quote
from lalo.project import batches
from lalo.project.project import Project
from lalo.project.report import report as as_page
from lalo.project.tables import ExportOptions

CHANGES_SHOWN = 10


def predict(args: Namespace) -> None:
    check_outputs([args.output], [args.project, args.file, *args.votes])
    check_formats(args.output)
    protect([] if args.force else [args.output])
    with Console(args.quiet) as console:
        project = Project.open(args.project)
        batch = Batch.of(args.file, args.votes or None, reading(args))
        new = batches.predict(project, batch, ExportOptions(), console.watcher())
        console.say(f"{args.file.name}: {count(len(new.table), 'row')} labelled.")
        console.say(*new.remarks.notes)
        console.warn(*new.remarks.warnings)
        write({args.output: as_file(new.table, args.output, console)})


def add(args: Namespace) -> None:
    outputs = [args.output, args.changes]
    check_outputs(outputs, [args.project, args.file, *args.votes])
    check_formats(*outputs)
    with Console(args.quiet and not args.dry_run) as console, holding(args.project, console):
        project = Project.open(args.project)
        protect([] if args.force else outputs, project)
        batch = Batch.of(args.file, args.votes or None, reading(args))
        growth = batches.planned(project, batch, args.force)
        added = batches.preview(growth)
        console.say(f"{args.file.name}:", *(f"  {line}" for line in added.summary))
        console.warn(*(warned := added.warnings))
        if args.dry_run:
            return
        if not growth.changes_nothing:
            fits = batches.refitted(project, growth, console.watcher())
            added = batches.take_in(project, batch, growth, *fits)
            console.warn(*added.warnings[len(warned) :])
            summarise(project, project.update_result(), console)
            examples = added.changed.head(CHANGES_SHOWN).map(quote).to_numpy()
            console.say(*added.outcome, *(f"  {row}: {old} to {new}" for row, old, new in examples))
        tables = {args.output: args.output and project.labels(), args.changes: added.changed}
        contents = {path: as_file(table, path, console) for path, table in tables.items() if path}
        protect([] if args.force else outputs, project)  # again, since the fit takes time
        write(contents, None if growth.changes_nothing else partial(project.save, args.project))


def report(args: Namespace) -> None:
    check_outputs([args.output], [args.file, *args.votes])
    if args.output and args.output.suffix.lower() not in (".html", ".htm"):
        raise LaloError(f"The report is HTML, so end the name {args.output} in .html.")
    protect([] if args.force else [args.output])
    with Console(args.quiet) as console:
        project = open_input(args, console).fit(callback=console)
        write({args.output: as_page(project, args.with_rows)})
