"""A zip archive that holds a table and the files that it names."""

import io
import posixpath
import stat
import zipfile
from contextlib import suppress

from lalo.errors import LaloError, Question
from lalo.formats import limits
from lalo.formats.source import EXTENSIONS, Source, damaged, suffix_of
from lalo.options import how_to_set
from lalo.wording import listing, quote

UTF8_NAMES = 0x800  # the flag of a member whose name is declared as UTF-8
MAX_CHOICES = 20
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


def table_in(source: Source, wanted: str | None) -> Source | None:
    """The table inside a .zip, named by its path there. Any other file gives None."""
    if not source.name.lower().endswith(".zip") or not source.data.startswith(b"PK"):
        return None
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged("zip") from error
    files = members(archive)
    is_own_format = "project.json" in files or "xl/workbook.xml" in files
    if is_own_format or (files and all(name.endswith(".npy") for name in files)):
        return None
    name = _chosen([name for name in files if suffix_of(name) in EXTENSIONS], wanted)
    limits.check("bytes", files[name].file_size)
    try:
        with archive.open(files[name]) as stream:
            return Source(name, stream.read(files[name].file_size))
    except Exception as error:  # each compression method fails in its own way
        raise LaloError(
            f"{quote(name)} in the zip archive is damaged or has a password. Zip it again."
        ) from error


def _chosen(tables: list[str], wanted: str | None) -> str:
    if not tables:
        raise LaloError(
            "This zip archive holds no table. Add one that names the files and their candidates, "
            "or load the table and give the archive as its media (--media)."
        )
    if wanted is None:
        fitting = [name for name in tables if suffix_of(name) not in SELDOM_TABLES]
        fitting = fitting or [name for name in tables if suffix_of(name) != ".txt"] or tables
    else:
        fitting = [wanted] if wanted in tables else [n for n in tables if n.endswith("/" + wanted)]
    if len(fitting) == 1:
        return fitting[0]
    offered = sorted(fitting or tables)
    raise Question(
        f"The zip archive holds the tables {listing(offered)}. Name one with "
        f"{how_to_set('table')}.",
        "Which table in the zip archive should be read?",
        "table",
        {name: posixpath.basename(name) for name in offered[:MAX_CHOICES]},
    )
