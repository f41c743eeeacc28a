"""A file's bytes, and which format they are in."""

import gzip
import io
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath

from lalo.errors import LaloError
from lalo.io import limits

EXTENSIONS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    ".arff": "ARFF",
    ".npz": "npz",
    ".mat": "MATLAB",
}
BINARY = ("xlsx", "Parquet", "npz", "MATLAB")
UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Excel file. Save it as plain .xlsx",
    b"%PDF": "a PDF. Export the table as CSV",
    b"\x89PNG": "an image. LALO needs a table of features, one row per image",
    b"\xff\xd8\xff": "an image. LALO needs a table of features, one row per image",
    b"\x93NUMPY": "a single .npy array. Save features and candidates together with numpy.savez",
    b"\x80\x04": "a pickle, which can run code and is never opened. Save it as Parquet or CSV",
    b"\x80\x05": "a pickle, which can run code and is never opened. Save it as Parquet or CSV",
    b"<!DOCTYPE": "a web page. Download the table itself",
    b"<html": "a web page. Download the table itself",
    b"BZh9": "a bzip2 archive. Unpack it first",
    b"\xfd7zXZ": "an xz archive. Unpack it first",
}


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    data: bytes

    @classmethod
    def from_path(cls, path: str | os.PathLike) -> "Source":
        path = Path(path)
        try:
            limits.check("bytes", path.stat().st_size)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise LaloError(f"Cannot open {path}: {error.strerror}. Check the path.") from error

    def unpacked(self) -> "Source":
        """The file without its gzip layer, if it has one."""
        name = self.name[:-3] if self.name.lower().endswith(".gz") else self.name
        limits.check("bytes", len(self.data))
        if not self.data.startswith(b"\x1f\x8b"):
            return Source(name, self.data)
        try:
            # Measure first, keeping nothing, so that an oversized file costs no memory.
            size = 0
            with gzip.GzipFile(fileobj=io.BytesIO(self.data)) as stream:
                while chunk := stream.read(2**22):
                    limits.check("bytes", size := size + len(chunk))
            return Source(name, gzip.decompress(self.data))
        except (OSError, EOFError, zlib.error) as error:
            raise damaged("gzip") from error

    def format(self) -> str:
        """The format by content, checked against the extension."""
        if not self.data.strip():
            raise LaloError("The file is empty. Export it again.")
        suffix = PurePath(self.name).suffix.lower()
        claimed, actual = EXTENSIONS.get(suffix), self._sniff()
        if claimed is None or claimed == actual:
            return actual
        if claimed in BINARY and actual == "CSV" and b"\0" in self.data[:4096]:
            raise damaged(claimed)
        if actual == "CSV" and claimed not in BINARY and b"," not in self.data[:4096]:
            return claimed
        right = next(extension for extension, name in EXTENSIONS.items() if name == actual)
        looks = "plain text" if actual == "CSV" else actual
        raise LaloError(
            f"The extension is {suffix}, but the content is {looks}, not {claimed}. "
            f"Rename the file to end in {right}, or export it again."
        )

    def _sniff(self) -> str:
        for magic, what in UNSUPPORTED.items():
            if self.data.startswith(magic):
                raise LaloError(f"This is {what}.")
        if self.data.startswith(b"PK\x03\x04"):
            members = open_zip(self.data).namelist()
            if any(member.startswith("xl/") for member in members):
                return "xlsx"
            if members and all(member.endswith(".npy") for member in members):
                return "npz"
            if "project.json" in members:
                raise LaloError("This is a LALO project. Rename it to end in .lalo and open that.")
            raise LaloError(
                "This is a zip archive or an .ods file. Unpack it, or save it as .xlsx."
            )
        if self.data.startswith(b"PAR1") and b"\0" in self.data[:4096]:
            return "Parquet"
        if self.data[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM", b"\2\0MI"):
            return "MATLAB"
        start = self.data[:65536].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").lower()
        lines = [s for line in start.splitlines() if (s := line.strip()) and s[:1] not in b"%#/`"]
        if lines and lines[0].startswith(b"@relation"):
            return "ARFF"
        opening = b"".join(b"".join(lines[:3]).split())[:3]
        return "JSON Lines" if opening.startswith((b'{"', b'[{"')) else "CSV"


def damaged(kind: str) -> LaloError:
    return LaloError(f"The {kind} file is damaged or cut short. Download or export it again.")


def open_zip(data: bytes) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged("compressed") from error
    limits.check("bytes", sum(member.file_size for member in archive.infolist()))
    return archive
