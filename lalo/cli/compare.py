"""``lalo compare``."""

import argparse
import os
import pkgutil
import sys
from typing import Any

from sklearn.base import clone

from lalo.cli.console import Console
from lalo.cli.opening import open_input
from lalo.cli.outputs import check_outputs, protect, write
from lalo.data.structure import in_order
from lalo.evaluation import comparison, tables
from lalo.evaluation.checkpoint import Checkpoint
from lalo.formats.names import separated
from lalo.messages import LaloError, quote
from lalo.workers import Workers

FORMS = {".csv": "csv", ".tex": "latex", ".md": "markdown", ".txt": "markdown", "": "markdown"}


def _estimator(name: str) -> Any:
    """From ``module:Class``. As under ``python -m``, the module may lie in the working folder."""
    sys.path.append(os.getcwd())
    try:
        return clone(pkgutil.resolve_name(name)())
    except Exception as error:  # the user's code can fail in any way
        raise LaloError(
            f"{quote(name)} gives no estimator: {error}. Name a scikit-learn class, or a function "
            "that returns an estimator, which needs no arguments."
        ) from error


def compare(args: argparse.Namespace) -> None:
    check_outputs([args.output, args.checkpoint], [args.file, *args.votes])
    protect([] if args.force else [args.output])
    names = separated(args.methods or "")
    own = {name: _estimator(name) for name in names if ":" in name}
    wanted = [name if name in own else comparison.known_method(name) for name in names]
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
        left_out = *project.settings.left_out, *args.left_out
        data = comparison.compared(data, left_out, args.max_rows)
        studies = list(dict.fromkeys(args.study or ["table"]))
        methods = {name: own.get(name, name) for name in wanted or comparison.methods_for(data)}
        protocol = args.repeats, args.own_splits, args.test_size
        cells = comparison.plan_cells(data, studies, methods, *protocol)
        checkpoint = args.checkpoint and Checkpoint(args.checkpoint, data, rule)
        workers = Workers(args.jobs, args.scheduler)
        outcomes = comparison.run_cells(data, cells, workers, console, checkpoint, rule, own)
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
