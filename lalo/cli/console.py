"""Progress and notes go to standard error, results to a file or standard output."""

import sys

from lalo.features.embedding import Watcher, Workload
from lalo.progress import Bar
from lalo.schema.report import Report
from lalo.wording import listing


class Console:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.progress = Bar(hidden=quiet, patience=0)

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *exception: object) -> None:
        self.progress.clear()

    def watcher(self) -> Watcher:
        return Watcher(self.progress, self._announce)

    def _announce(self, job: Workload) -> None:
        """A download is told of even when quiet."""
        self.progress.clear()
        if job.download_mb or not self.quiet:
            print(job, file=sys.stderr)

    def say(self, *lines: str) -> None:
        self.progress.clear()
        for line in () if self.quiet else lines:
            print(line, file=sys.stderr)

    def warn(self, *lines: str) -> None:
        self.progress.clear()
        for line in lines:
            print(f"warning: {line}", file=sys.stderr)

    def describe(self, report: Report) -> None:
        self.say("  " + "; ".join(f"{what}: {value}" for what, value in report.decided.items()))
        roles = [
            f"{role}: {listing(names, 4)}"
            for role in ("id", "candidates", "annotator", "truth", "group", "feature")
            if (names := report.named(role))
        ]
        self.say("  " + "; ".join(roles))
        ignored = [column for column in report.columns if column.role == "ignored"]
        left_out = [
            f"{listing([c.name for c in ignored if c.reason == reason], 12)} ({reason})"
            for reason in dict.fromkeys(column.reason for column in ignored)
        ]
        if left_out:
            self.say("  left out: " + "; ".join(left_out))
        self.say(*(f"  {note}" for note in report.notes))
        self.warn(*report.warnings)
