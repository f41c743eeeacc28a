"""The ``lalo`` command. Nothing heavy is imported until a command runs."""

import logging
import os
import sys
from collections.abc import Sequence

from lalo.cli.arguments import build_parser
from lalo.errors import LaloError


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    # We say in one line what went wrong with a cluster; Dask would add its tracebacks.
    logging.getLogger("distributed.client").disabled = True
    try:
        if args.command == "app":
            from lalo.cli.app import serve

            return serve(args)
        if args.command == "compare":
            from lalo.cli.compare import compare

            compare(args)
        else:
            from lalo.cli import commands

            getattr(commands, args.command)(args)
    except LaloError as error:
        print(f"lalo: error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("lalo: error: Out of memory. Use fewer rows or a lower --rank.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lalo: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `lalo run FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:  # such as a full disk under a library's temporary files
        print(f"lalo: error: {error}. Check the file and the free disk space.", file=sys.stderr)
        return 2
    return 0
