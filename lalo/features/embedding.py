"""Encoding one column with a pretrained model: first what that will take, then the work."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from lalo.errors import LaloError
from lalo.features.base import Feature, Recipe, State
from lalo.features.hub import HOW_TO_INSTALL, MEGABYTES, Model, has_extra
from lalo.features.media import pictures, sound
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import BadFile, Fault, Unusable, tell_of
from lalo.features.tabular import filled
from lalo.progress import Callback, report
from lalo.wording import count, duration, quote

NOUNS = {"image": "picture", "audio": "clip", "text": "text"}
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
    """Rows with the same content share a digest, and are encoded once. Vectors are cached by it."""

    def __init__(self, feature: Feature, model: Model, recipe: Recipe | None) -> None:
        self.feature, self.model, self.noun = feature, model, NOUNS[model.kind]
        self._recipe = recipe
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
        folder = model.folder()
        known = {} if folder is None else self._cached(self._origin(folder))
        return Workload(name, model.kind, model.name, len(self._rows) - len(known), folder is None)

    def run(self, watcher: Watcher) -> tuple[NDArray, State]:
        """The vectors, with NaN for rows that have none, and what made them."""
        if self.feature.media is not None and not self.feature.media.is_found:
            raise none_usable(self.feature.media)
        job = self.job(watcher.callback)
        if job.to_encode or job.downloads:
            watcher.announce(job)
        folder = self.model.folder() or self.model.download(watcher.callback)
        origin = self._origin(folder)
        known = self._cached(origin)
        if waiting := [digest for digest in self._rows if digest not in known]:
            for batch in self._encode(folder, origin, waiting, watcher.callback):
                self._keep(origin, batch)
                known |= batch
        width = max(map(len, known.values()), default=0)
        vectors = np.full((len(self.feature.table), width), np.nan)
        for digest, vector in known.items():
            vectors[self._rows[digest]] = vector
        self._tell_of_faults(vectors)
        return vectors, origin

    def _origin(self, folder: Path) -> State:
        if self._recipe is None:
            self._recipe = self._fitting_recipe(folder)
        return {"version": self.model.version_in(folder), "recipe": asdict(self._recipe)}

    def _fitting_recipe(self, folder: Path) -> Recipe:
        if (media := self.feature.media) is None:
            return Recipe(pooling=self.model.pooling_in(folder))
        if media.kind == "image":
            return Recipe(backgrounds=pictures.BACKGROUNDS, levels=media.levels)
        rates = map(sound.rate_of, media.contents(rows[0] for rows in self._rows.values()))
        return Recipe(rate=min(max(rates, default=0), MAX_RATE))

    def _cache(self, origin: State) -> diskcache.Cache:
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        key = hashlib.sha256(json.dumps(origin).encode()).hexdigest()[:32]
        return diskcache.Cache(cache_folder() / f"{self.model.kind}-{key}", eviction_policy="none")

    def _cached(self, origin: State) -> dict[str, NDArray]:
        with suppress(OSError, sqlite3.Error), self._cache(origin) as cache:
            return {key: np.frombuffer(cache[key], "<f4") for key in self._rows if key in cache}
        return {}

    def _keep(self, origin: State, vectors: dict[str, NDArray]) -> None:
        try:
            with self._cache(origin) as cache, cache.transact(retry=True):
                for digest, vector in vectors.items():
                    cache[digest] = vector.astype("<f4").tobytes()  # bytes are never pickled
        except (OSError, sqlite3.Error):
            message = (
                f"The cache in {cache_folder()} cannot be used, so encoding will be repeated. "
                "Delete that folder, or set LALO_HOME to one that can be written."
            )
            if message not in self.feature.remarks.warnings:
                self.feature.remarks.warn(message)

    def _content(self, row: int) -> bytes:
        if self.feature.media is not None:
            return self.feature.media.content(row)
        if not self._texts[row]:
            raise Unusable(Fault.EMPTY)
        return self._texts[row].encode(errors="replace")

    def _encode(
        self, folder: Path, origin: State, digests: list[str], callback: Callback | None
    ) -> Iterator[dict[str, NDArray]]:
        report(callback, "Loading the model")
        with self._explaining():
            network = load_network(self.model.kind, folder, Recipe(**origin["recipe"]))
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

    def _tell_of_faults(self, vectors: NDArray) -> None:
        name = self.feature.name
        bad = [BadFile(name, row, fault) for row, fault in sorted(self._faults.items())]
        if not vectors.size or not np.isfinite(vectors).all(axis=1).any():
            reason = bad[0].fault if bad else "the model gave no numbers"
            raise LaloError(
                f"No {self.noun} in column {quote(name)} could be encoded: {reason}. Check the "
                "files, and the column's kind."
            )
        tell_of(bad, self.feature.table, self.feature.remarks)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # a model of another kind fails in any way
            raise LaloError(
                f"The model {quote(self.model.name)} cannot encode {self.noun}s: "
                f"{quote(error)}. Choose a whole one, made for them, with no code of its own."
            ) from error


def load_network(kind: str, folder: Path, recipe: Recipe) -> Any:
    from lalo.features.networks import NETWORKS

    return NETWORKS[kind](folder, recipe)


@dataclass(frozen=True)
class Pretrained:
    """A row without a usable file gets the mean of the others."""

    model: Model
    watcher: Watcher = Watcher()
    recipe: Recipe | None = None

    @classmethod
    def of(cls, kind: str, state: State, watcher: Watcher) -> "Pretrained":
        """The very model and recipe that gave ``state``."""
        recipe = Recipe(**state.get("recipe", {}))
        return cls(Model(state["model"], kind, state["version"]), watcher, recipe)

    def embedding(self, feature: Feature) -> Embedding:
        return Embedding(feature, self.model, self.recipe)

    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        vectors, origin = self.embedding(feature).run(self.watcher)
        fill = vectors[np.isfinite(vectors).all(axis=1)].mean(axis=0)
        state = {"model": self.model.name, **origin, "fill": fill}
        return state, filled(vectors, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        return filled(self.embedding(feature).run(self.watcher)[0], state)


def none_usable(column: MediaColumn) -> LaloError:
    row = int((column.cells != "").to_numpy().argmax())
    return LaloError(
        f"Column {quote(column.name)} names {NOUNS[column.kind]}s, but none can be used. For "
        f"{quote(column.cells.iloc[row])}, {column.fault(row) or Fault.MISSING}. Give the "
        "folder or zip archive that holds them (--media), or zip the table together with them."
    )
