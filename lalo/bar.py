"""A progress bar on standard error, for a terminal or a notebook."""

import sys
import time

from tqdm import tqdm

from lalo.progress import Progress

PATIENCE = 2.0  # seconds; in a library, shorter work shows nothing


class Bar:
    """A callback. As a context manager, it takes its line away at the end."""

    def __init__(self, hidden: bool = False, patience: float = PATIENCE) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.hidden, self.due = hidden or not is_watched, time.monotonic() + patience
        self._line: tqdm | None = None
        self._phase = ""

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def __call__(self, progress: Progress) -> None:
        if self.hidden or time.monotonic() < self.due:
            return
        if self._line is None or progress.phase != self._phase:
            self.clear()
            self._phase = progress.phase
            self._line = tqdm(desc=progress.phase, leave=False, unit="", dynamic_ncols=True)
        self._line.total = progress.total
        if progress.step is not None:
            self._line.set_postfix_str(f"change {progress.step.change:.2g}", refresh=False)
        self._line.update(progress.done - self._line.n)

    def clear(self) -> None:
        if self._line is not None:
            self._line.close()
            self._line = None
