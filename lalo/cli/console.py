"""Progress and notes go to standard error, results to a file or standard output."""

import sys

from tqdm import tqdm

from lalo.encoders.embedding import Job, Watcher
from lalo.progress import Progress
from lalo.schema.report import Report
from lalo.wording import listing


class Console:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self._bar: tqdm | None = None
        self._phase = ""

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def progress(self, progress: Progress) -> None:
        if self._bar is None or progress.phase != self._phase:
            self._clear()
            self._phase = progress.phase
            self._bar = tqdm(
                desc=progress.phase,
                leave=False,
                disable=self.quiet or None,
                unit="",
                dynamic_ncols=True,
            )
        self._bar.total = progress.total
        if progress.step is not None:
            self._bar.set_postfix_str(f"change {progress.step.change:.2g}", refresh=False)
        self._bar.update(progress.done - self._bar.n)

    def watcher(self) -> Watcher:
        return Watcher(self.progress, self._announce)

    def _announce(self, job: Job) -> None:
        """A download is told of even when quiet."""
        self._clear()
        if job.download_mb or not self.quiet:
            print(job, file=sys.stderr)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def say(self, *lines: str) -> None:
        self._clear()
        for line in () if self.quiet else lines:
            print(line, file=sys.stderr)

    def warn(self, *lines: str) -> None:
        self._clear()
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
