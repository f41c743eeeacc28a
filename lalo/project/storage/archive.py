"""A document in a zip archive: JSON for its structure, and a member for each large value.

A document holds JSON values, records, arrays, text columns and bytes. Nothing is pickled.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, get_origin, get_type_hints

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from lalo import __version__
from lalo.messages import LaloError

FORMAT, VERSION = "lalo-project", 3
# Additions that a reader must understand. A file lists those that it uses in "needs".
EXTENSIONS = frozenset({"embeddings"})
MANIFEST, MEMBER = "project.json", "$member"
MAX_BYTES = 8 * 1024**3
# A small file must not take gigabytes to refuse. Real projects unpack to a few times their size,
# and the allowance covers the largest matrix of candidates, which packs far better.
MAX_EXPANSION, ALLOWANCE, MANIFEST_ALLOWANCE = 20, 512 * 1024**2, 32 * 1024**2
Document = dict[str, Any]
Record = TypeVar("Record")


def write_archive(stream: BinaryIO, document: Document) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        writer = _Writer(archive)
        header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
        manifest = json.dumps(header | document, default=writer.stand_in).encode()
        writer.add(MANIFEST, manifest, compress=len(manifest) <= MANIFEST_ALLOWANCE)


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.packed, self.unpacked = archive, 0, 0

    def stand_in(self, value: Any) -> Any:
        """What stands in the manifest for a value that JSON cannot hold."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, frozenset):
            return sorted(value)
        if isinstance(value, pd.DataFrame):
            return dict(value.items())
        if sparse.issparse(value):
            return {key: getattr(value, key) for key in ("shape", "data", "indices", "indptr")}
        return fields_of(value) if is_dataclass(value) else {MEMBER: self.member(value)}

    def member(self, value: Any) -> str:
        """Its name follows from its content, so that what several values share is stored once."""
        content, compress = io.BytesIO(), True
        if isinstance(value, bytes):
            suffix, content = "bin", io.BytesIO(value)
            compress = not value.startswith(b"PK")  # a zip archive is packed already
        elif value.dtype.kind == "O":
            suffix, table = "arrow", pa.table({"text": pa.array(value, pa.large_string())})
            with pa.ipc.new_stream(content, table.schema) as sink:
                sink.write_table(table)
        else:
            suffix, compress = "npy", value.dtype.kind != "f"  # floats hardly shrink
            np.save(content, np.asarray(value), allow_pickle=False)
        name = f"{hashlib.sha256(content.getbuffer()).hexdigest()[:20]}.{suffix}"
        if name not in self.archive.namelist():
            self.add(name, content.getvalue(), compress)
        return name

    def add(self, name: str, content: bytes, compress: bool) -> None:
        self.unpacked += len(content)
        # Whatever is written must open again, however well it would pack.
        compress = compress and self.unpacked <= ALLOWANCE + MAX_EXPANSION * self.packed
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        self.archive.writestr(name, content, method, compresslevel=1)
        self.packed += self.archive.filelist[-1].compress_size


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (LaloError, MemoryError):
        raise
    except Exception as error:  # zip, JSON, NumPy and Arrow each fail in their own ways
        raise LaloError(
            f"{name} is damaged, or is not a LALO project. Open another copy, or save it again. "
            "The file was not changed."
        ) from error


@contextmanager
def open_archive(file: Path | bytes, name: str) -> Iterator[tuple[Document, zipfile.ZipFile]]:
    """The manifest of an archive in a version that can be read, and the archive."""
    with (
        refusing_damage(name),
        zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive,
    ):
        _check_size(archive, len(file) if isinstance(file, bytes) else file.stat().st_size, name)
        manifest = json.loads(_read_bytes(archive, MANIFEST))
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("another kind of file")
        if manifest["version"] > VERSION or not EXTENSIONS.issuperset(manifest.get("needs", ())):
            raise LaloError(
                f"{name} was written by a newer LALO. Upgrade LALO to open it. The file was not "
                "changed."
            )
        yield manifest, archive


def _check_size(archive: zipfile.ZipFile, size: int, name: str) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    manifest = archive.getinfo(MANIFEST)
    if unpacked > MAX_BYTES:
        raise LaloError(f"{name} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB.")
    if (
        unpacked > ALLOWANCE + MAX_EXPANSION * size
        or manifest.file_size > MANIFEST_ALLOWANCE + MAX_EXPANSION * manifest.compress_size
    ):
        raise LaloError(
            f"{name} unpacks to {unpacked:,} bytes, past the limit of {MAX_EXPANSION} times its "
            "size. If you trust it, unzip it and zip it again without compression."
        )


def _read_bytes(archive: zipfile.ZipFile, member: str) -> bytes:
    # Asking for the stated size keeps a member that understates it from being unpacked whole.
    with archive.open(member) as stream:
        return stream.read(archive.getinfo(member).file_size + 1)


def read_member(archive: zipfile.ZipFile, member: str) -> Any:
    if member.endswith(".npy"):
        with archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    if member.endswith(".arrow"):
        table = pa.ipc.open_stream(_read_bytes(archive, member)).read_all()
        table.validate(full=True)
        return pd.Series(table["text"], dtype="str")
    return _read_bytes(archive, member)


def with_members(value: Any, read: Callable[[str], Any]) -> Any:
    """A part of the manifest, with each member's content in place of its name."""
    if isinstance(value, list):
        return [with_members(item, read) for item in value]
    if not isinstance(value, dict):
        return value
    if str(value.get(MEMBER)).endswith((".npy", ".arrow", ".bin")):  # and no user's column
        return read(value[MEMBER])
    return {key: with_members(item, read) for key, item in value.items()}


def fields_of(record: Any, *omitted: str) -> Document:
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in omitted}


def restored(kind: type[Record], stored: Document, **ready: Any) -> Record:
    """The record, with each field that is not ``ready`` checked against its annotation.

    An absent key keeps its default and an unknown one is passed over, so releases can add some.
    """
    values = {
        name: msgspec.convert(stored[name], annotation, strict=False, dec_hook=_as_annotated)
        for name, annotation in get_type_hints(kind).items()
        if name in stored and name not in ready
    }
    return kind(**values, **ready)


def _as_annotated(kind: type, value: Any) -> Any:
    if kind is sparse.csr_array:
        return as_matrix(value)
    if kind is pd.DataFrame:
        return pd.DataFrame(value)
    if get_origin(kind) is np.ndarray and isinstance(value, list | pd.Series):
        return np.array(pd.Series(value))  # which holds text as Python's strings
    return value


def as_matrix(stored: Document) -> sparse.csr_array:
    parts = stored["data"], stored["indices"], stored["indptr"]
    matrix = sparse.csr_array(parts, tuple(stored["shape"]))
    matrix.check_format(full_check=True)
    return matrix


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("the stored values do not belong together")
