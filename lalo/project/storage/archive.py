"""The project file: a zip archive with ``project.json`` and the arrays that it names."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from lalo import __version__
from lalo.data.dataset import Dataset
from lalo.errors import LaloError
from lalo.models.settings import Settings
from lalo.project.storage.version_1 import Writer, decode

FORMAT, VERSION = "lalo-project", 1
MANIFEST = "project.json"
MAX_BYTES = 8 * 1024**3


def write_parts(stream: BinaryIO, parts: dict[str, Any]) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        content = {name: Writer(archive, name).encode(value) for name, value in parts.items()}
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "content": content,
        }
        archive.writestr(MANIFEST, json.dumps(manifest))


def read_parts(file: Path | BinaryIO, name: str) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise LaloError(
                    f"{name} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB."
                )
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT or manifest["version"] < 1:
                raise ValueError("another kind of file")
            if manifest["version"] > VERSION:
                raise LaloError(
                    f"{name} was written by a newer LALO (project version {manifest['version']}; "
                    f"this one reads up to {VERSION}). Upgrade LALO to open it. The file was not "
                    "changed."
                )
            return {key: decode(value, archive) for key, value in manifest["content"].items()}
    except LaloError:
        raise
    except Exception as error:  # zip, JSON, NumPy and Arrow each fail in their own ways
        raise _damaged(name) from error


def _damaged(name: str) -> LaloError:
    return LaloError(
        f"{name} is damaged, or is not a LALO project. Open another copy, or save it again. The "
        "file was not changed."
    )


def read_project(file: str | os.PathLike | bytes) -> dict[str, Any]:
    if isinstance(file, bytes):
        return checked(read_parts(io.BytesIO(file), "The project file"), "The project file")
    path = Path(file)
    if not path.is_file():
        raise LaloError(f"Cannot open {path}: there is no such file. Check the path.")
    return checked(read_parts(path, path.name), path.name)


def checked(parts: dict[str, Any], name: str) -> dict[str, Any]:
    """The parts, if they are those of a project and belong together."""
    try:
        data, result, audit = parts["data"], parts["result"], parts["audit"]
        n_rows = len(data.X)
        actions = parts["decisions"].done + parts["decisions"].undone
        sound = [
            set(parts) == {"data", "settings", "origin", "result", "decisions", "audit", "target"},
            isinstance(data, Dataset) and isinstance(parts["settings"], Settings),
            data.candidates.shape == (n_rows, len(data.classes))
            and data.candidates.any(axis=1).all(),
            len(data.ids) == len(data.table) == n_rows and 0 < parts["target"] < 1,
            all(0 <= row < n_rows for action in actions for row in action.rows),
            result is None or result.solution.support.shape == (n_rows, len(result.classes)),
            result is None
            or result.solution.support.sparse(result.solution.values).check_format() is None,
            result is None or result.scores(data.X[:1]).shape == (1, len(result.classes)),
            audit is None
            or (audit.rows.max(initial=0) < n_rows and len(audit.right) == len(audit.answers)),
        ]
    except Exception as error:
        raise _damaged(name) from error
    if not all(sound):
        raise _damaged(name)
    return parts
