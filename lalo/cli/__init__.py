"""The ``lalo`` command. Nothing heavy is imported until a command runs."""

import logging
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from lalo.cli.arguments import build_parser
from lalo.messages import LaloError, LaloWarning


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if "repeated" in args:
        return _fail(f"{args.repeated} is given twice, with different values. Keep one.")
    # We say in one line what went wrong with a cluster; Dask would add its tracebacks.
    for name in ("distributed.client", "tornado.application"):
        logging.getLogger(name).disabled = True
    try:
        with warnings.catch_warnings(action="always", category=LaloWarning):
            warnings.showwarning = _show_warning
            module = "projects" if args.command in ("predict", "add", "report") else args.command
            return getattr(import_module(f"lalo.cli.{module}"), args.command)(args) or 0
    except LaloError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or a lower --rank.")
    except KeyboardInterrupt:
        print("lalo: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `lalo run FILE 2>&1 | head`
        return 0
    except OSError as error:  # such as a full disk under a library's temporary files
        return _fail(f"{error}. Check the file and the free disk space.")


def _show_warning(message: object, *place: object, **more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"lalo: error: {message}", file=sys.stderr)
    return 2
