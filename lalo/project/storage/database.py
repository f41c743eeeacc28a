"""A project in SQLite: an append-only log of who changed what and when, beside its large parts."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lalo.messages import LaloError
from lalo.project.storage.archive import Document, write_archive
from lalo.project.storage.files import UNREADABLE, read_document
from lalo.review.verdicts import now

TABLES = (
    "log (number INTEGER PRIMARY KEY, at TEXT, by TEXT, what TEXT, change BLOB)",
    "parts (name TEXT, position INTEGER, content BLOB, PRIMARY KEY (name, position))",
    "invitations (digest TEXT PRIMARY KEY, name TEXT, at TEXT)",
)
PIECE = 64 * 1024**2  # SQLite refuses a value of a gigabyte
WAIT_SECONDS = 60


@contextmanager
def transaction(file: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """What the block writes is on the disk when it ends, or else none of it is."""
    with closing(sqlite3.connect(file, timeout=WAIT_SECONDS, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        for table in TABLES:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        yield db
        db.execute("COMMIT")


def last_number(db: sqlite3.Connection) -> int:
    return db.execute("SELECT coalesce(max(number), 0) FROM log").fetchone()[0]


def _packed(document: Document) -> memoryview:
    write_archive(stream := io.BytesIO(), document)
    return stream.getbuffer()


def write_part(db: sqlite3.Connection, name: str, part: Document) -> None:
    content = _packed(part)
    pieces = ((name, at, content[at : at + PIECE]) for at in range(0, len(content), PIECE))
    db.execute("DELETE FROM parts WHERE name = ?", (name,))
    db.executemany("INSERT INTO parts VALUES (?, ?, ?)", pieces)


def append(db: sqlite3.Connection, old: Document, new: Document, parts: list[str], by: str) -> None:
    """Log how the choices went from ``old`` to ``new``, and which ``parts`` are others now."""
    change = {
        key: _spliced(old.get(key, ()), value) if isinstance(value, tuple) else {"value": value}
        for key, value in new.items()
        if key not in old or value != old[key]
    }
    if what := ", ".join([*change, *parts]):
        entry = now(), by, what, _packed({"change": change})
        db.execute("INSERT INTO log (at, by, what, change) VALUES (?, ?, ?, ?)", entry)


def _spliced(old: tuple, new: tuple) -> Document:
    """The positions that a list loses, and the entries that it then gains at its end."""
    removed: list[int] = []
    for at, entry in enumerate(old):
        if (kept := at - len(removed)) == len(new) or new[kept] is not entry:
            removed.append(at)
    return {"removed": removed, "added": new[len(old) - len(removed) :]}


def read(db: sqlite3.Connection, name: str) -> Document:
    """The large parts, and the choices that replaying the log gives."""
    document: dict[str, Any] = {}
    for (entry,) in db.execute("SELECT change FROM log ORDER BY number"):
        for key, change in read_document(entry, name)["change"].items():
            if "value" in change:
                document[key] = change["value"]
                continue
            entries = document.setdefault(key, [])
            for at in reversed(change["removed"]):
                del entries[at]
            entries += change["added"]
    for part in ("data", "audit", "model"):
        pieces = db.execute("SELECT content FROM parts WHERE name = ? ORDER BY position", (part,))
        try:
            document |= read_document(b"".join(piece for (piece,) in pieces), name)
        except LaloError:
            if part != "model":  # which can be fitted again
                raise
            document["model"] = UNREADABLE
    return document
