"""Vectors that were computed before, by model and by the content that they describe."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

RECIPE = 1  # raise this whenever decoding or pooling changes what a model gives
LOCK_SECONDS = 60


def cache_folder() -> Path:
    home = os.environ.get("LALO_HOME")
    return Path(home) / "cache" if home else user_cache_path("lalo", appauthor=False)


class VectorCache:
    """One SQLite file for each model. If it cannot be used, ``has_failed`` and work goes on."""

    def __init__(self, kind: str, version: str) -> None:
        key = hashlib.sha256(f"{RECIPE} {kind} {version}".encode()).hexdigest()[:32]
        self.path = cache_folder() / f"{kind}-{key}.sqlite"
        self.has_failed = False

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        database = sqlite3.connect(self.path, timeout=LOCK_SECONDS)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, data BLOB)")
        return database

    def get(self, digests: Iterable[str]) -> dict[str, NDArray]:
        found = {}
        try:
            with closing(self._connect()) as database:
                for digest in digests:
                    rows = database.execute("SELECT data FROM vectors WHERE digest = ?", (digest,))
                    for (data,) in rows:
                        found[digest] = np.frombuffer(data, "<f4")
        except (OSError, sqlite3.Error):
            self.has_failed = True
        return found

    def put(self, vectors: dict[str, NDArray]) -> None:
        rows = [(digest, vector.astype("<f4").tobytes()) for digest, vector in vectors.items()]
        try:
            with closing(self._connect()) as database, database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error):
            self.has_failed = True
