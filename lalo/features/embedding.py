"""Encoding one column with a pretrained model: first what that will take, then the work."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.features.cache import VectorCache
from lalo.features.hub import HOW_TO_INSTALL, Model, has_extra
from lalo.features.media.faults import BadFile, Fault, Unusable
from lalo.progress import Callback, report
from lalo.wording import count, duration, quote

NOUNS = {"image": "picture", "audio": "clip", "text": "text"}
# The default models on one core. Progress reports give the real pace.
SECONDS_EACH = {"image": 0.25, "audio": 0.7, "text": 0.01}
REPORT_EVERY = 200  # rows
SAVE_SECONDS = 2.0  # the most work that a crash can lose


@dataclass(frozen=True)
class Workload:
    """What encoding a column will take: ``to_encode`` distinct items are not in the cache.

    ``download_mb`` is 0 if the model is on this machine.
    """

    column: str
    kind: str
    model: str
    rows: int
    to_encode: int
    download_mb: int

    @property
    def seconds(self) -> float:
        """A rough guess."""
        return self.to_encode * SECONDS_EACH[self.kind]

    def __str__(self) -> str:
        what = f"{count(self.to_encode, NOUNS[self.kind])} of {quote(self.column)}"
        text = f"Encoding {what} with {self.model} takes roughly {duration(self.seconds)}."
        if self.download_mb:
            text += (
                f" The model ({self.download_mb:,} MB) is first downloaded from huggingface.co. "
                "None of your data is sent."
            )
        return text


def tell_of_download(job: Workload) -> None:
    if job.download_mb:
        print(job, file=sys.stderr)


@dataclass(frozen=True)
class Watcher:
    """``announce`` hears of each job before it starts, and may raise to prevent it."""

    callback: Callback | None = None
    announce: Callable[[Workload], None] = tell_of_download


@dataclass(frozen=True, eq=False)
class Embedded:
    """``vectors`` has NaN in the rows of ``bad``."""

    vectors: NDArray
    version: str
    bad: list[BadFile]
    is_cached: bool


@dataclass(eq=False)
class Embedding:
    """``content`` gives a row's bytes, or raises ``Unusable``."""

    column: str
    model: Model
    n_rows: int
    content: Callable[[int], bytes]
    _digests: dict[int, str] = field(default_factory=dict)
    _faults: dict[int, Fault] = field(default_factory=dict)

    def job(self, callback: Callback | None = None) -> Workload:
        """Nothing is downloaded or encoded."""
        if not has_extra():
            raise LaloError(
                f"To use the {NOUNS[self.model.kind]}s in {quote(self.column)} as features, "
                f"{HOW_TO_INSTALL}."
            )
        self._read_all(callback)
        folder, wanted = self.model.folder(), set(self._digests.values())
        if folder is not None:
            wanted -= VectorCache(self.model.kind, self.model.version_in(folder)).get(wanted).keys()
        size = self.model.megabytes() if folder is None else 0
        return Workload(
            self.column, self.model.kind, self.model.name, self.n_rows, len(wanted), size
        )

    def _read_all(self, callback: Callback | None) -> None:
        for row in range(len(self._digests) + len(self._faults), self.n_rows):
            if row % REPORT_EVERY == 0:
                report(callback, f"Reading the {NOUNS[self.model.kind]}s", row, self.n_rows)
            try:
                self._digests[row] = hashlib.sha256(self.content(row)).hexdigest()
            except Unusable as error:
                self._faults[row] = error.fault

    def run(self, watcher: Watcher) -> Embedded:
        job = self.job(watcher.callback)
        if job.to_encode or job.download_mb:
            watcher.announce(job)
        folder = self.model.folder() or self.model.download(watcher.callback)
        version = self.model.version_in(folder)
        cache = VectorCache(self.model.kind, version)
        known = cache.get(set(self._digests.values()))
        waiting = {digest: row for row, digest in self._digests.items() if digest not in known}
        failed: dict[str, Fault] = {}
        if waiting:
            known |= self._encode(folder, waiting, failed, cache, watcher.callback)
        vectors = np.full((self.n_rows, max(map(len, known.values()), default=0)), np.nan)
        faults = dict(self._faults)
        for row, digest in self._digests.items():
            if digest in known:
                vectors[row] = known[digest]
            else:
                faults[row] = failed[digest]
        bad = [BadFile(self.column, row, fault) for row, fault in sorted(faults.items())]
        return Embedded(vectors, version, bad, not cache.has_failed)

    def _encode(
        self,
        folder: Path,
        waiting: dict[str, int],
        failed: dict[str, Fault],
        cache: VectorCache,
        callback: Callback | None,
    ) -> dict[str, NDArray]:
        report(callback, "Loading the model")
        with self._explaining():
            network = load_network(self.model.kind, folder)
        digests, phase = list(waiting), f"Encoding the {NOUNS[self.model.kind]}s"
        done: dict[str, NDArray] = {}
        unsaved: dict[str, NDArray] = {}
        saved_at = time.monotonic()
        try:
            for start in range(0, len(digests), network.batch_size):
                report(callback, phase, start, len(digests))
                batch = {}
                for digest in digests[start : start + network.batch_size]:
                    try:
                        batch[digest] = network.prepare(self.content(waiting[digest]))
                    except Unusable as error:
                        failed[digest] = error.fault
                if batch:
                    with self._explaining():
                        vectors = network.embed(list(batch.values())).astype(np.float32)
                    unsaved |= zip(batch, vectors, strict=True)
                    done |= unsaved
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    cache.put(unsaved)
                    unsaved, saved_at = {}, time.monotonic()
        finally:
            cache.put(unsaved)
        return done

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # a model of another kind fails in any way
            raise LaloError(
                f"The model {quote(self.model.name)} cannot encode {NOUNS[self.model.kind]}s: "
                f"{quote(error)}. Choose one that is made for them and needs no code of its own."
            ) from error


def load_network(kind: str, folder: Path) -> Any:
    from lalo.features.networks import NETWORKS

    return NETWORKS[kind](folder)
