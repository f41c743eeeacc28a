"""Vectors that were computed before, by model and by the content that they describe."""

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import diskcache
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

RECIPE = 1  # raise this whenever decoding or pooling changes what a model gives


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
