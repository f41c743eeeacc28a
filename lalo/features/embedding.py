"""Encoding one column with a pretrained model: first what that will take, then the work."""

import hashlib
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.features.hub import HOW_TO_INSTALL, MEGABYTES, Model, has_extra
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import BadFile, Fault, Unusable, tell_of
from lalo.features.tabular import filled
from lalo.progress import Callback, report
from lalo.wording import count, duration, quote

RECIPE = 1  # raise this whenever decoding or pooling changes what a model gives
NOUNS = {"image": "picture", "audio": "clip", "text": "text"}
# Measured with the default models on one core. Progress reports give the real pace.
SECONDS_EACH = {"image": 0.25, "audio": 0.7, "text": 0.01}
REPORT_EVERY = 200  # rows


def cache_folder() -> Path:
    home = os.environ.get("LALO_HOME")
    return Path(home) / "cache" if home else user_cache_path("lalo", appauthor=False)


class VectorCache:
    """One folder for each model. If it cannot be used, ``has_failed`` and work goes on."""

    def __init__(self, kind: str, version: str) -> None:
        self.folder = cache_folder() / f"{kind}-{version}-{RECIPE}"
        self.has_failed = False

    def _open(self) -> diskcache.Cache:
        self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        return diskcache.Cache(self.folder, eviction_policy="none")

    def get(self, digests: Iterable[str]) -> dict[str, NDArray]:
        try:
            with self._open() as store:
                return {key: np.frombuffer(store[key], "<f4") for key in digests if key in store}
        except (OSError, sqlite3.Error):
            self.has_failed = True
            return {}

    def put(self, vectors: dict[str, NDArray]) -> None:
        try:
            with self._open() as store, store.transact(retry=True):
                for digest, vector in vectors.items():
                    store[digest] = vector.astype("<f4").tobytes()  # bytes are never pickled
        except (OSError, sqlite3.Error):
            self.has_failed = True


@dataclass(frozen=True)
class Workload:
    """What encoding a column will take: ``to_encode`` distinct items are not in the cache."""

    column: str
    kind: str
    model: str
    to_encode: int
    downloads: bool

    @property
    def seconds(self) -> float:
        """A rough guess."""
        return self.to_encode * SECONDS_EACH[self.kind]

    def __str__(self) -> str:
        what = f"{count(self.to_encode, NOUNS[self.kind])} of {quote(self.column)}"
        text = f"Encoding {what} with {self.model} takes roughly {duration(self.seconds)}."
        if self.downloads:
            size = f" ({MEGABYTES[self.model]} MB)" if self.model in MEGABYTES else ""
            text += f" The model{size} is first downloaded from huggingface.co. No data is sent."
        return text


def tell_of_download(job: Workload) -> None:
    if job.downloads:
        print(job, file=sys.stderr)


@dataclass(frozen=True)
class Watcher:
    """``announce`` hears of each job before it starts, and may raise to prevent it."""

    callback: Callback | None = None
    announce: Callable[[Workload], None] = tell_of_download


class Embedding:
    """Rows with the same content share a digest, and are encoded once."""

    def __init__(self, feature: Feature, model: Model) -> None:
        self.feature, self.model, self.noun = feature, model, NOUNS[model.kind]
        self._texts = [] if feature.media else feature.cells.tolist()
        self._rows: dict[str, list[int]] = {}  # by digest
        self._faults: dict[int, Fault] = {}

    def job(self, callback: Callback | None = None) -> Workload:
        """Reads the rows. Nothing is downloaded or encoded."""
        name, model, n_rows = self.feature.name, self.model, len(self.feature.table)
        if not has_extra():
            raise LaloError(
                f"To use the {self.noun}s in {quote(name)} as features, {HOW_TO_INSTALL}."
            )
        for row in range(n_rows):
            if row % REPORT_EVERY == 0:
                report(callback, f"Reading the {self.noun}s", row, n_rows)
            try:
                digest = hashlib.sha256(self._content(row)).hexdigest()
                self._rows.setdefault(digest, []).append(row)
            except Unusable as error:
                self._faults[row] = error.fault
        if (folder := model.folder()) is None:
            return Workload(name, model.kind, model.name, len(self._rows), True)
        known = VectorCache(model.kind, model.version_in(folder)).get(self._rows)
        return Workload(name, model.kind, model.name, len(self._rows) - len(known), False)

    def run(self, watcher: Watcher) -> tuple[NDArray, str]:
        """The vectors, with NaN for rows that have none, and the model's version."""
        job = self.job(watcher.callback)
        if job.to_encode or job.downloads:
            watcher.announce(job)
        folder = self.model.folder() or self.model.download(watcher.callback)
        version = self.model.version_in(folder)
        cache = VectorCache(self.model.kind, version)
        known = cache.get(self._rows)
        if waiting := [digest for digest in self._rows if digest not in known]:
            for batch in self._encode(folder, waiting, watcher.callback):
                cache.put(batch)
                known |= batch
        width = max(map(len, known.values()), default=0)
        vectors = np.full((len(self.feature.table), width), np.nan)
        for digest, vector in known.items():
            vectors[self._rows[digest]] = vector
        self._tell_of_faults(vectors, cache)
        return vectors, version

    def _content(self, row: int) -> bytes:
        if self.feature.media is not None:
            return self.feature.media.content(row)
        if not self._texts[row]:
            raise Unusable(Fault.EMPTY)
        return self._texts[row].encode(errors="replace")

    def _encode(
        self, folder: Path, digests: list[str], callback: Callback | None
    ) -> Iterator[dict[str, NDArray]]:
        report(callback, "Loading the model")
        with self._explaining():
            network = load_network(self.model.kind, folder)
        for start in range(0, len(digests), network.batch_size):
            report(callback, f"Encoding the {self.noun}s", start, len(digests))
            batch = {}
            for digest in digests[start : start + network.batch_size]:
                try:
                    batch[digest] = network.prepare(self._content(self._rows[digest][0]))
                except Unusable as error:
                    self._faults |= dict.fromkeys(self._rows[digest], error.fault)
            if batch:
                with self._explaining():
                    vectors = network.embed(list(batch.values())).astype(np.float32)
                yield dict(zip(batch, vectors, strict=True))

    def _tell_of_faults(self, vectors: NDArray, cache: VectorCache) -> None:
        name, remarks = self.feature.name, self.feature.remarks
        bad = [BadFile(name, row, fault) for row, fault in sorted(self._faults.items())]
        if not vectors.size or not np.isfinite(vectors).all(axis=1).any():
            reason = bad[0].fault if bad else "the model gave no numbers"
            raise LaloError(
                f"No {self.noun} in column {quote(name)} could be encoded: {reason}. Check the "
                "files, and the column's kind."
            )
        tell_of(bad, self.feature.table, remarks)
        if cache.has_failed:
            remarks.warn(
                f"The cache in {cache_folder()} cannot be used, so encoding will be repeated. "
                "Delete that folder, or set LALO_HOME to one that can be written."
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # a model of another kind fails in any way
            raise LaloError(
                f"The model {quote(self.model.name)} cannot encode {self.noun}s: "
                f"{quote(error)}. Choose one that is made for them and needs no code of its own."
            ) from error


def load_network(kind: str, folder: Path) -> Any:
    from lalo.features.networks import NETWORKS

    return NETWORKS[kind](folder)


@dataclass(frozen=True)
class Pretrained:
    """An ``Encoder``. A row without a usable file gets the mean of the others."""

    model: Model
    watcher: Watcher = Watcher()

    @classmethod
    def of(cls, kind: str, state: State, watcher: Watcher) -> "Pretrained":
        """The very model that gave ``state``."""
        return cls(Model(state["model"], kind, state["version"]), watcher)

    def embedding(self, feature: Feature) -> Embedding:
        return Embedding(feature, self.model)

    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        vectors, version = self._encode(feature)
        fill = vectors[np.isfinite(vectors).all(axis=1)].mean(axis=0)
        state = {"model": self.model.name, "version": version, "fill": fill}
        return state, filled(vectors, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        return filled(self._encode(feature)[0], state)

    def _encode(self, feature: Feature) -> tuple[NDArray, str]:
        if feature.media is not None and not feature.media.is_found:
            raise none_usable(feature.media)
        return self.embedding(feature).run(self.watcher)


def none_usable(column: MediaColumn) -> LaloError:
    row = int((column.cells != "").to_numpy().argmax())
    return LaloError(
        f"Column {quote(column.name)} names {NOUNS[column.kind]}s, but none can be used. For "
        f"{quote(column.cells.iloc[row])}, {column.fault(row) or Fault.MISSING}. Give the "
        "folder or zip archive that holds them (--media), or zip the table together with them."
    )
