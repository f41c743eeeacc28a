"""``lalo app``: start Streamlit on the dashboard, wherever it is installed."""

import argparse
import os
import socket
import subprocess
import sys

from lalo.messages import LaloError
from lalo.paths import APP_ROOT


def app(args: argparse.Namespace) -> int:
    if args.file is not None:
        if not args.file.is_file():
            raise LaloError(f"Cannot open {args.file}: there is no such file. Check the path.")
        os.environ["LALO_OPEN"] = str(args.file.resolve())
    # A .streamlit folder in the user's own directories must not undo these two.
    flags = [f"--server.address={args.host or '127.0.0.1'}", "--browser.gatherUsageStats=false"]
    if args.host is not None:
        everywhere = args.host in ("0.0.0.0", "::")
        hosts = ["*"] if everywhere else [args.host, socket.gethostname(), "localhost"]
        flags += [f"--server.allowedHosts={host}" for host in hosts]
        # With no address to print, Streamlit would ask a web service for the public one.
        flags += [f"--browser.serverAddress={socket.gethostname()}"] * everywhere
    flags += [f"--server.port={args.port}"] * (args.port is not None)
    flags += ["--server.headless=true"] * args.no_browser
    python = sys.executable
    command = [python, "-m", "streamlit", "run", str(APP_ROOT / "app.py"), *flags]
    if os.name == "posix":
        os.execv(python, command)
    return subprocess.call(command)
