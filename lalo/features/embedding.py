"""Encoding one column with a pretrained model: first what that will take, then the work."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from lalo.features.batches import NOUNS, Encoder
from lalo.features.encoders import FittedColumn, filled
from lalo.features.hub import HOW_TO_INSTALL, MEGABYTES, Model, Recipe, has_extra
from lalo.features.media import pictures, sound
from lalo.features.media.columns import Media, MediaColumn
from lalo.features.media.faults import BadFile, Fault, Unusable, tell_of
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, duration, quote
from lalo.options import ReadOptions
from lalo.progress import Callback, report

# Measured with the default models on one core. Progress reports give the real pace.
SECONDS_EACH = {"image": 0.25, "audio": 0.7, "text": 0.01}
REPORT_EVERY = 200  # rows
MAX_RATE = 500_000  # of recorders for bats; a header that states more is damaged


def cache_folder() -> Path:
    home = os.environ.get("LALO_HOME")
    return Path(home) / "cache" if home else user_cache_path("lalo", appauthor=False)


@dataclass(frozen=True)
class Workload:
    """What encoding a column will take: ``to_encode`` distinct items are not in the cache."""

    column: str
    kind: str
    model: str
    to_encode: int
    downloads: bool
    server: str = ""  # to which the items are sent

    @property
    def goes_online(self) -> bool:
        return self.downloads or bool(self.server)

    @property
    def seconds(self) -> float:
        """A rough guess."""
        return self.to_encode * SECONDS_EACH[self.kind]

    def __str__(self) -> str:
        what = f"{count(self.to_encode, NOUNS[self.kind])} of {quote(self.column)}"
        if self.server:
            return f"Up to {what} go to {self.model} at {self.server}, one to a request."
        text = f"Encoding {what} with {self.model} takes roughly {duration(self.seconds)}."
        if self.downloads:
            size = f" ({MEGABYTES[self.model]} MB)" if self.model in MEGABYTES else ""
            text += f" The model{size} is first downloaded from huggingface.co. No data is sent."
        return text


def tell_if_online(job: Workload) -> None:
    if job.goes_online:
        print(job, file=sys.stderr)


@dataclass(frozen=True)
class Watcher:
    """``announce`` hears of each job before it starts, and may raise to prevent it."""

    callback: Callback | None = None
    announce: Callable[[Workload], None] = tell_if_online


class Embedding:
    """One column's vectors. Rows with the same content share a digest, under which it is cached.

    ``step`` names the model. After a first run, it also pins the model's version and the recipe.
    """

    def __init__(
        self,
        step: FittedColumn,
        table: Table,
        media: Media | None,
        remarks: Remarks,
        options: ReadOptions,
    ) -> None:
        self.options = options
        self.step, self.table, self.remarks, self.noun = step, table, remarks, NOUNS[step.kind]
        self.model = Model(step.state["model"], step.kind, step.state.get("version"))
        self.files = {c.name: c for c in media.columns}.get(step.column) if media else None
        self._texts = [] if self.files else table.text(step.column).tolist()
        self._rows: dict[str, list[int]] = {}  # by digest
        self._vectors: dict[str, NDArray] = {}
        self._faults: dict[int, Fault] = {}

    def job(self, callback: Callback | None = None) -> Workload | None:
        """What is left to do, if anything. It reads the rows and the cache, and nothing more."""
        name, model = self.step.column, self.model
        if not has_extra():
            raise LaloError(
                f"To use the {self.noun}s in {quote(name)} as features, {HOW_TO_INSTALL}."
            )
        self._read(callback)
        if (folder := model.folder()) is not None:
            self._use(folder)
        job = Workload(name, model.kind, model.name, len(self._waiting()), folder is None)
        return job if job.to_encode or job.downloads else None

    def _read(self, callback: Callback | None) -> None:
        for row in range(len(self.table)):
            if row % REPORT_EVERY == 0:
                report(callback, f"Reading the {self.noun}s", row, len(self.table))
            try:
                digest = hashlib.sha256(self._content(row)).hexdigest()
                self._rows.setdefault(digest, []).append(row)
            except Unusable as error:
                self._faults[row] = error.fault

    def vectors(self, watcher: Watcher) -> NDArray:
        """NaN for a row that has none."""
        if job := self.job(watcher.callback):
            watcher.announce(job)
            if job.downloads:
                self._use(self.model.download(watcher.callback))
            self._encode(self._waiting(), watcher.callback)
        width = max(map(len, self._vectors.values()), default=0)
        vectors = np.full((len(self.table), width), np.nan)
        for digest, rows in self._rows.items():
            vectors[rows] = self._vectors.get(digest, np.nan)
        return vectors

    def run(self, watcher: Watcher) -> NDArray:
        """A row without a usable file gets the mean of the first run's vectors."""
        if self.files is not None and not self.files.is_found:
            raise none_usable(self.files)
        vectors = self.vectors(watcher)
        usable = vectors[np.isfinite(vectors).all(axis=1)]
        bad = [BadFile(self.step.column, row, fault) for row, fault in sorted(self._faults.items())]
        if not usable.size:
            reason = bad[0].fault if bad else "the model gave no numbers"
            raise LaloError(
                f"No {self.noun} in column {quote(self.step.column)} could be encoded: {reason}. "
                "Check the files, and the column's kind."
            )
        tell_of(bad, self.table, self.remarks)
        learned = {**self._origin, "fill": usable.mean(axis=0)}
        self.step = replace(self.step, state=learned | self.step.state)
        return filled(vectors, self.step.state)

    def _use(self, folder: Path) -> None:
        self._recipe = self._recipe_for(folder)
        self._recall(version=self.model.version_in(folder), recipe=asdict(self._recipe))

    def _recall(self, **origin: Any) -> None:
        """Settle what decides the vectors, and take those that the cache holds."""
        self._origin = origin
        with suppress(OSError, sqlite3.Error), self._cache() as cache:
            self._vectors = {k: np.frombuffer(cache[k], "<f4") for k in self._rows if k in cache}

    def _recipe_for(self, folder: Path) -> Recipe:
        if self.model.version is not None:
            return Recipe(**self.step.state.get("recipe", {}))
        pooling = self.step.state.get("pooling")
        if self.files is None:
            return Recipe(pooling=pooling or self.model.pooling_in(folder))
        if self.files.kind == "image":
            return Recipe(pictures.BACKGROUNDS, self.files.levels, pooling=pooling)
        rates = map(sound.rate_of, self.files.contents(rows[0] for rows in self._rows.values()))
        return Recipe(rate=min(max(rates, default=0), MAX_RATE))

    def _cache(self) -> diskcache.Cache:
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        key = hashlib.sha256(json.dumps(self._origin).encode()).hexdigest()[:32]
        return diskcache.Cache(cache_folder() / f"{self.model.kind}-{key}", eviction_policy="none")

    def _keep(self, vectors: dict[str, NDArray]) -> None:
        found = {digest: vector.astype("<f4") for digest, vector in vectors.items()}
        self._vectors |= found
        try:
            with self._cache() as cache, cache.transact(retry=True):
                for digest, vector in found.items():
                    cache[digest] = vector.tobytes()  # bytes are never pickled
        except (OSError, sqlite3.Error):
            message = (
                f"The cache in {cache_folder()} cannot be used, so encoding will be repeated. "
                "Delete that folder, or set LALO_HOME to one that can be written."
            )
            if message not in self.remarks.warnings:
                self.remarks.warn(message)

    def _waiting(self) -> list[str]:
        return [digest for digest in self._rows if digest not in self._vectors]

    def _content(self, row: int) -> bytes:
        if self.files is not None:
            return self.files.content(row)
        if not self._texts[row]:
            raise Unusable(Fault.EMPTY)
        return self._texts[row].encode(errors="replace")

    def _encode(self, digests: list[str], callback: Callback | None) -> None:
        report(callback, "Loading the model")
        model = replace(self.model, version=self._origin["version"])
        encoder = Encoder(model, self._recipe, self.options.device or "auto")
        items, done = ((digest, self._readable(digest)) for digest in digests), 0
        with closing(encoder.batches(items, self.options.scheduler)) as batches:
            for vectors, faults in batches:
                self._keep(vectors)
                for digest, fault in faults.items():
                    self._faults |= dict.fromkeys(self._rows[digest], fault)
                done += len(vectors) + len(faults)
                report(callback, f"Encoding the {self.noun}s", done, len(digests))

    def _readable(self, digest: str) -> bytes:
        """A file that has gone meanwhile counts as damaged."""
        with suppress(Unusable):
            return self._content(self._rows[digest][0])
        return b""


def none_usable(column: MediaColumn) -> LaloError:
    row = int((column.cells != "").to_numpy().argmax())
    return LaloError(
        f"Column {quote(column.name)} names {NOUNS[column.kind]}s, but none can be used. For "
        f"{quote(column.cells.iloc[row])}, {column.fault(row) or Fault.MISSING}. Give the "
        "folder or zip archive that holds them (--media), or zip the table together with them."
    )
