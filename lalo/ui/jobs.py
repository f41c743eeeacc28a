"""Long work on a thread, so that it survives slider moves and page switches."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from lalo.errors import Cancelled, LaloError
from lalo.progress import Callback, Progress, Step

LONG_SECONDS = 10


def explain(error: Exception) -> str:
    """What to tell the user. An error that is not ours goes to the server's log in full."""
    if isinstance(error, LaloError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, or a lower rank."
    logging.getLogger("lalo").error("Unexpected error", exc_info=error)
    return (
        f"Something went wrong ({type(error).__name__}). Your work is unchanged. The details are "
        "in the terminal that runs the dashboard."
    )


class Job:
    """Runs ``work(callback)``, which must never call Streamlit. ``key`` says what it is for."""

    def __init__(
        self, key: Any, work: Callable[[Callback], Any], after: "Job | None" = None
    ) -> None:
        self.key = key
        self.progress = Progress("Starting")
        self.steps: list[Step] = []
        self.value: Any = None
        self.error = ""
        self.cancelled = False
        self.began = time.monotonic()
        self.thread: threading.Thread = threading.Thread(
            target=self._run, args=(work, after and after.thread), daemon=True
        )
        self.thread.start()

    def _run(self, work: Callable[[Callback], Any], previous: threading.Thread | None) -> None:
        if previous is not None:  # two large fits at once could exhaust the memory
            previous.join()
        try:
            if not self.cancelled:
                self.value = work(self._hear)
        except Cancelled:
            pass
        except Exception as error:
            self.error = explain(error)
        if time.monotonic() - self.began > LONG_SECONDS:
            gc.collect()  # config.toml turns off the collection after each redraw

    def _hear(self, progress: Progress) -> bool:
        self.progress = progress
        if progress.step is not None:
            self.steps.append(progress.step)
        return self.cancelled

    @property
    def running(self) -> bool:
        return self.thread.is_alive() and not self.cancelled

    @property
    def will_deliver(self) -> bool:
        """Whether it is running, or has ended since the page began to be drawn."""
        return self.running or self.value is not None

    def cancel(self) -> None:
        self.cancelled = True

    def abandon(self) -> None:
        """Cancel it so that it is not shown as cancelled, should the same work be wanted again."""
        self.key = object()
        self.cancel()

    def wait(self, seconds: float) -> None:
        self.thread.join(seconds)
