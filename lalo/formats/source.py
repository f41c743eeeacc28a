"""A file's bytes, perhaps inside an archive: their format, and their characters if any."""

import io
import os
import posixpath
import re
import stat
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath

import chardet
from isal import igzip, isal_zlib  # several times quicker than the standard library's gzip

from lalo.formats import limits
from lalo.messages import LaloError, Question, Remarks, quote
from lalo.options import ask, how_to_set

EXTENSIONS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    ".arff": "ARFF",
    **dict.fromkeys((".npz", ".npy"), "npz"),
    ".mat": "MATLAB",
}
BINARY = ("xlsx", "Parquet", "npz", "MATLAB")
# Files that are known and not read, by a pattern for their first bytes or for their extension.
UNSUPPORTED = {
    rb"RD[ABX][23]\n|[ABX]\n\0\0\0[\x02\x03]|\.(rds|rda|rdata)$": "an R data file. In R, save "
    "the table with write.csv or arrow::write_parquet",
    rb"\.h5ad$": "an AnnData (.h5ad) file. Save its table with "
    "adata.to_df().join(adata.obs).to_parquet(…)",
    rb"\x89HDF\r\n": "an HDF5 file. Save the table as Parquet, or the arrays with numpy.savez",
    rb"\$FL[23]@|<stata_dta>|\.(dta|sas7bdat)$": "an SPSS, Stata or SAS file. Export it as CSV",
    rb"ARROW1\0|SQLite format 3\0": "a Feather or SQLite file. Save the table as Parquet or CSV",
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Excel file. Save it as plain .xlsx",
    rb"%PDF": "a PDF. Export the table as CSV",
    rb"\x89PNG|\xff\xd8\xff": "an image. Load a table that names the images, or a zip archive of "
    "both",
    rb"\x80[\x04\x05]": "a pickle, which can run code and is never opened. Save it as Parquet or "
    "CSV",
    rb"<!DOCTYPE|<html": "a web page. Download the table itself",
    rb"BZh9|\xfd7zXZ": "a bzip2 or xz archive. Unpack it first",
}
GZIP, NPY = b"\x1f\x8b", b"\x93NUMPY"
JSON_START = re.compile(rb'(\[\s*)?\{\s*"|\[\s*\[')
CHUNK = 2**19  # small enough to stay in the processor's cache
FIRST_CHUNKS = 2  # hold a few lines of even the widest table
UTF8_NAMES = 0x800  # the flag of a member whose name is declared as UTF-8
MAX_CHOICES = 20
BUNDLE = re.compile(r".* and \d+ more\.zip")  # the name of files that were given together
# Such files usually lie beside the table, as a README or a file's own details.
SELDOM_TABLES = (".txt", ".json")


@dataclass(frozen=True, eq=False)
class Source:
    """``path`` is set only for a file on this machine, beside which media may be looked for."""

    name: str
    data: bytes
    path: Path | None = None

    @classmethod
    def from_path(cls, path: str | os.PathLike) -> "Source":
        path = Path(path)
        try:
            limits.check("bytes", path.stat().st_size)
            return cls(path.name, path.read_bytes(), path.absolute())
        except OSError as error:
            raise LaloError(f"Cannot open {path}: {error.strerror}. Check the path.") from error

    def chunks(self) -> Iterator[bytes]:
        """The content piece by piece, without its gzip layer if it has one."""
        limits.check("bytes", len(self.data))
        stream = io.BytesIO(self.data)
        content = igzip.GzipFile(fileobj=stream) if self.data.startswith(GZIP) else stream
        try:
            while chunk := content.read(CHUNK):
                limits.check("bytes", content.tell())
                yield chunk
        except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
            raise damaged("gzip") from error

    def start(self) -> bytes:
        return b"".join(islice(self.chunks(), FIRST_CHUNKS))

    def unpacked(self) -> bytes:
        if not self.data.startswith(GZIP):
            return self.data
        for _ in self.chunks():  # measure first, so that an oversized file costs no memory
            pass
        return igzip.decompress(self.data)

    def format(self) -> str:
        """The format by its signature, or else by the extension."""
        start = self.start()
        if not start.strip():
            raise LaloError("The file is empty. Export it again.")
        suffix = suffix_of(self.name)
        for pattern, what in UNSUPPORTED.items():
            if re.match(pattern, start) or re.match(pattern, suffix.encode(errors="replace")):
                raise LaloError(f"This is {what}.")
        claimed, actual = EXTENSIONS.get(suffix), self._sniff(start)
        if claimed is None or actual != "CSV":
            return actual
        if claimed in BINARY and b"\0" not in start[:4096]:
            raise LaloError(
                f"The extension is {suffix}, but the content is plain text. Rename the file to "
                "end in .csv, or export it again."
            )
        return claimed  # MAT v4 has no signature, and a reader will name any damage

    def _sniff(self, start: bytes) -> str:
        if start.startswith(b"PK\x03\x04"):
            members = open_zip(self.unpacked()).namelist()
            if any(member.startswith("xl/") for member in members):
                return "xlsx"
            if members and all(member.endswith(".npy") for member in members):
                return "npz"
            if "project.json" in members:
                raise LaloError("This is a LALO project. Rename it to end in .lalo and open that.")
            raise LaloError(
                "This is a zip archive or an .ods file. Rename it to end in .zip, or save it as "
                ".xlsx."
            )
        if start.startswith(NPY):
            return "npz"
        if start.startswith(b"PAR1") and b"\0" in start[:4096]:
            return "Parquet"
        if start[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM", b"\2\0MI"):
            return "MATLAB"
        text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        text = re.sub(rb"\A(?:\s|[%#/`][^\r\n]*)*+", b"", text)  # comments may come first
        if text[:9].lower() == b"@relation":
            return "ARFF"
        return "JSON Lines" if JSON_START.match(text) else "CSV"


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def damaged(kind: str) -> LaloError:
    return LaloError(f"The {kind} file is damaged or cut short. Download or export it again.")


def open_zip(data: bytes) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged("compressed") from error
    limits.check("bytes", sum(member.file_size for member in archive.infolist()))
    return archive


WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
# What Excel saves as plain CSV in most countries. Among more, the detector misreads short tables.
WESTERN, OTHER_LEGACY = "cp1252", ["cp1251", "cp932", "gb18030", "cp949"]
KNOWN = ["ascii", "utf-8", "utf-8-sig", *WIDE, WESTERN]
# Western accents stand alone among ASCII letters, while other scripts fill whole words.
WESTERN_RUN = 1.5


def encoding_of(data: bytes, chosen: str | None, remarks: Remarks) -> str:
    """The encoding that the user chose, or else the one detected. All of ``data`` decodes."""
    option = f"set {how_to_set('encoding')}, such as cp1251, shift_jis or utf-16-le"
    advice = f"Save the file as UTF-8, or {option}."
    encoding = chosen or _detected(data)
    try:
        data.decode(encoding)
    except (UnicodeError, LookupError) as error:
        if chosen or b"\0" in data or not isinstance(error, UnicodeDecodeError):
            raise LaloError(f"This cannot be read as text. {advice}") from error
        lines = data[: error.end].splitlines()
        raise Question(
            f"Line {len(lines)} is not UTF-8, at {quote(lines[-1].decode(errors='replace')[-20:])}"
            f". {advice} If only that character is wrong, retype it.",
            "Which of these looks right?",
            "encoding",
            {name: _example(data, name) for name in (*OTHER_LEGACY, WESTERN)},
        ) from error
    if encoding == WESTERN and not chosen:
        remarks.warn(
            f"The file was read as Windows-1252, which gives {_example(data, WESTERN)}. If that "
            f"looks wrong, {option}."
        )
    return encoding


def _detected(data: bytes) -> str:
    """UTF-8 unless the file is plainly something else. A stray byte does not make it Western."""
    found = chardet.detect(data, max_bytes=len(data), include_encodings=KNOWN, compat_names=False)
    if (encoding := found["encoding"]) == WESTERN and data.decode(errors="ignore").isascii():
        runs = re.findall(rb"[\x80-\xff]+", data)
        return WESTERN if sum(map(len, runs)) < WESTERN_RUN * len(runs) else "utf-8"
    return encoding if encoding in WIDE else "utf-8"


def _example(data: bytes, encoding: str) -> str:
    """The text around its first character that is not ASCII."""
    text = data.decode(encoding, "replace")
    at = found.start() if (found := re.search(r"[^\0-\x7f]", text)) else 0
    return quote(text[max(0, at - 10) : at + 16])


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """The lines with their ends, decoded one at a time so that the text is never held twice."""
    for line in io.TextIOWrapper(io.BytesIO(data), encoding, newline=""):
        yield line.removeprefix("\ufeff")


def members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The plain files by path, without links, hidden files, and paths that lead outside."""
    found = {}
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & UTF8_NAMES:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        name = posixpath.normpath(name.replace("\\", "/"))
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
        is_link = stat.S_ISLNK(member.external_attr >> 16)
        if not (member.is_dir() or is_hidden or is_link or name.startswith("/")):
            found[name] = member
    return found


def bundled(sources: Sequence[Source]) -> Source:
    """Several files of answers as one archive, so that a project stores them like any file."""
    if len(names := [source.name for source in sources]) == 1:
        return sources[0]
    if len(set(names)) < len(names):  # as ann/export.csv and bo/export.csv
        names = [f"{s.path.parent.name if s.path else at}/{s.name}" for at, s in enumerate(sources)]
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, source in zip(names, sources, strict=True):
            archive.writestr(zipfile.ZipInfo(name), source.data)
    name = f"{sources[0].name} and {len(names) - 1} more.zip"
    return Source(name, stream.getvalue(), sources[0].path)


def is_bundled(source: Source) -> bool:
    return bool(BUNDLE.fullmatch(source.name))


def given_names(source: Source) -> list[str]:
    return [table.name for table in tables_in(source)] if is_bundled(source) else [source.name]


def likely_tables(names: Iterable[str]) -> list[str]:
    tables = [name for name in names if suffix_of(name) in EXTENSIONS]
    return (
        [name for name in tables if suffix_of(name) not in SELDOM_TABLES]
        or [name for name in tables if suffix_of(name) != ".txt"]
        or tables
    )


def tables_in(source: Source, wanted: str | None = None) -> list[Source]:
    """The tables inside a .zip, or the ``wanted`` one, by their paths. Any other file has none."""
    if not source.name.lower().endswith(".zip") or not source.data.startswith(b"PK"):
        return []
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged("zip") from error
    files = members(archive)
    is_own_format = "project.json" in files or "xl/workbook.xml" in files
    if is_own_format or (files and all(name.endswith(".npy") for name in files)):
        return []
    names = list(files) if is_bundled(source) else likely_tables(files)
    if not names:
        raise LaloError(
            "This zip archive holds no table. Add one that names the files and their candidates, "
            "or load the table and give the archive as its media (--media)."
        )
    if wanted is not None:
        fitting = [wanted] if wanted in files else [n for n in files if n.endswith("/" + wanted)]
        if len(fitting) != 1:
            raise which_table(fitting or names)
        names = fitting
    limits.check("bytes", sum(files[name].file_size for name in names))
    return [_extracted(archive, name, files[name]) for name in names]


def _extracted(archive: zipfile.ZipFile, name: str, member: zipfile.ZipInfo) -> Source:
    try:
        with archive.open(member) as stream:
            return Source(name, stream.read(member.file_size))
    except Exception as error:  # each compression method fails in its own way
        raise LaloError(
            f"{quote(name)} in the zip archive is damaged or has a password. Zip it again."
        ) from error


def table_in(source: Source, wanted: str | None) -> Source | None:
    tables = tables_in(source, wanted)
    if len(tables) > 1:
        raise which_table([table.name for table in tables])
    return next(iter(tables), None)


def which_table(names: list[str]) -> Question:
    choices = {name: posixpath.basename(name) for name in sorted(names)[:MAX_CHOICES]}
    return ask("table", "Which table in the zip archive should be read?", choices)
