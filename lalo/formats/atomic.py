"""Writing a file so that it is either whole or untouched."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from lalo.errors import LaloError


@contextmanager
def atomic_write(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """Write beside ``path``, flush to disk, then rename.

    A failure leaves the old file as it was.
    """
    given = Path(path)
    target = given.resolve()
    scratch = target.with_name(f".lalo-{os.getpid()}-{uuid.uuid4().hex}.tmp")
    try:
        if given.exists() and not given.is_file():  # a device or a pipe cannot be replaced
            with given.open("wb") as stream:
                yield stream
            return
        _sweep(target.parent)
        with scratch.open("xb") as stream:
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(target)
    except OSError as error:
        raise LaloError(
            f"Cannot write {given.name}: {error.strerror}. Check the folder and the free disk "
            "space. Nothing was overwritten."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _sweep(folder: Path) -> None:
    """Remove what writers that were killed have left."""
    for path in folder.glob(".lalo-*-*.tmp"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(path.name.split("-")[1])):
                path.unlink()
