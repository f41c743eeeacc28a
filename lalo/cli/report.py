"""``lalo report``."""

from argparse import Namespace

from lalo.cli.console import Console
from lalo.cli.opening import open_input
from lalo.cli.outputs import check_outputs, protect, write
from lalo.errors import LaloError
from lalo.project.report import report as as_page


def report(args: Namespace) -> None:
    check_outputs([args.output], [args.file, *args.votes])
    if args.output and args.output.suffix.lower() not in (".html", ".htm"):
        raise LaloError(f"The report is HTML, so end the name {args.output} in .html.")
    protect([] if args.force else [args.output])
    with Console(args.quiet) as console:
        project = open_input(args, console).fit(callback=console.progress)
        write({args.output: as_page(project, args.with_rows)})
