"""``lalo compare``."""

import argparse
import re

from lalo.cli.console import Console
from lalo.cli.opening import open_input
from lalo.cli.outputs import check_outputs, protect, write
from lalo.data.structure import in_order
from lalo.errors import LaloError
from lalo.evaluation import comparison, tables
from lalo.evaluation.checkpoint import Checkpoint
from lalo.formats.names import separated
from lalo.wording import listing
from lalo.workers import Workers

FORMS = {".csv": "csv", ".tex": "latex", ".md": "markdown", ".txt": "markdown", "": "markdown"}


def _method_key(name: str) -> str:
    """“PL-KNN” is plknn, “LALO recommended” is recommended, and “Majority vote” is majority."""
    return re.sub(r"^lalo(?=.)|vote$", "", re.sub(r"\W", "", name.lower()))


def compare(args: argparse.Namespace) -> None:
    check_outputs([args.output, args.checkpoint], [args.file, *args.votes])
    protect([] if args.force else [args.output])
    known = {_method_key(name): name for name in comparison.ALL_METHODS}
    wanted = [_method_key(name) for name in args.methods.split(",")] if args.methods else []
    if unknown := [name for name in wanted if name not in known]:
        raise LaloError(f"There is no method {listing(unknown)}. Choose from {', '.join(known)}.")
    form = args.format or FORMS.get(args.output.suffix.lower() if args.output else "")
    if form is None:
        raise LaloError(f"End the name {args.output} in .csv, .md or .tex, or add --format.")
    with Console(args.quiet) as console:
        order = separated(args.order or "") or args.ordered or bool(args.within)
        # The order is applied here, so that a project's data can take one too.
        plain = argparse.Namespace(**vars(args) | {"order": None, "ordered": False})
        project = open_input(plain, console)
        data, rule = project.data, args.group_rule or project.settings.group_rule
        if not (order is True and data.ordered):
            data = in_order(data, order)
        within = args.within or (comparison.TOLERANCES if data.ordered else ())
        data = comparison.at_most(data, args.max_rows)
        studies = list(dict.fromkeys(args.study or ["table"]))
        cells = comparison.plan_cells(
            data,
            studies,
            [known[name] for name in dict.fromkeys(wanted)] or comparison.methods_for(data),
            args.repeats,
            args.own_splits,
        )
        checkpoint = args.checkpoint and Checkpoint(args.checkpoint, data, rule)
        workers = Workers(args.jobs, args.scheduler)
        outcomes = comparison.compare(data, cells, workers, console.progress, checkpoint, rule)
        console.warn(*tables.failures(outcomes))
        if not (found := tables.all_tables(outcomes, within)):
            raise LaloError("Every fit failed, for the reasons above.")
        if caution := tables.lacks_truth(outcomes):
            console.warn(caution)
        if "Results" in found:
            console.say(tables.legend(outcomes))
        if form == "csv" and len(found) > 1:  # one file, one header
            first = next(iter(found.values()))
            found = {"": first if studies == ["table"] else tables.scores(outcomes)}
        write({args.output: b"\n".join(tables.render(table, form) for table in found.values())})
