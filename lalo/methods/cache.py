"""Reuse of the expensive parts of a fit when only some settings change."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def _size(part: Any) -> int:
    """The bytes of an array, or of all the arrays that an object holds."""
    if hasattr(part, "__dict__"):
        return sum(map(_size, vars(part).values()))
    return getattr(part, "nbytes", 8)


class Cache:
    """Graphs and kernel factors, keyed by the data's content and kept within ``max_bytes``.

    Pass one to ``LALO.fit``. The least recently used part goes first. Parts are never changed
    after they are built, so threads can share a cache.
    """

    def __init__(self, max_bytes: int = 2 * 1024**3) -> None:
        self.max_bytes = max_bytes
        self._parts: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return sum(map(_size, list(self._parts.values())))

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._lock:
            if key in self._parts:
                self._parts.move_to_end(key)
                return self._parts[key]
        part = build()
        if _size(part) <= self.max_bytes:
            with self._lock:
                self._parts[key] = part
                while self.nbytes > self.max_bytes:
                    self._parts.popitem(last=False)
        return part

    def __reduce__(self) -> tuple:
        return Cache, (self.max_bytes,)  # a copy, or another process, starts empty


def digest(*arrays: NDArray) -> str:
    """A fingerprint of the arrays' shapes, types and values."""
    state = hashlib.sha256()
    for array in arrays:
        state.update(f"{array.shape}{array.dtype}".encode())
        state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return state.hexdigest()[:32]
