"""A zip archive that holds a table and the files that it names."""

import io
import posixpath
import re
import stat
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress

from lalo.errors import LaloError, Question
from lalo.formats import limits
from lalo.formats.source import EXTENSIONS, Source, damaged, suffix_of
from lalo.options import ask
from lalo.wording import quote

UTF8_NAMES = 0x800  # the flag of a member whose name is declared as UTF-8
MAX_CHOICES = 20
BUNDLE = re.compile(r".* and \d+ more\.zip")  # the name of files that were given together
# Such files usually lie beside the table, as a README or a file's own details.
SELDOM_TABLES = (".txt", ".json")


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
    return Source(
        f"{sources[0].name} and {len(names) - 1} more.zip", stream.getvalue(), sources[0].path
    )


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
