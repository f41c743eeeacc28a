"""The stored ``media``. Every key is described in docs/format.md."""

from pathlib import Path

from lalo.data.origin import Origin
from lalo.features.media.columns import Media, MediaColumn
from lalo.features.media.files import Archive, Files, Folder
from lalo.project.storage.archive import Document
from lalo.project.storage.values import pick, require


def write_media(media: Media | None, origin: Origin | None) -> Document | None:
    if media is None:
        return None
    columns = [
        pick(column, ("name", "kind", "cells"))
        | {"content": _content(column.files) if column.embedded else None}
        | {"added": _content(column.added)}
        for column in media.columns
    ]
    files, content = media.files, _content(media.files)
    in_input = origin is not None and content is origin.source.data
    return {
        "columns": columns,
        "location": media.location,
        "remembered": media.remembered,
        "form": "zip" if isinstance(files, Archive) else _folder_form(files),
        "base": files.base if files else "",
        "in_input": in_input,
        "content": None if in_input or media.location else content,
    }


def _content(files: Files | None) -> bytes | None:
    return files.content if isinstance(files, Archive) else None


def _folder_form(files: Files | None) -> str:
    return "folder" if isinstance(files, Folder) and files.named else "beside"


def read_media(
    stored: Document | None, origin: Origin | None, n_rows: int, follow: bool
) -> Media | None:
    """Without ``follow``, a place on this machine is only remembered, also after a later save."""
    if stored is None:
        return None
    content = origin.source.data if origin and stored["in_input"] else stored["content"]
    files: Files | None = None
    remembered = stored["remembered"]
    if content is not None:
        files = Archive(content=content, base=stored["base"])
    elif stored["location"] is not None and not follow:
        remembered = stored["location"]
    elif stored["location"] is not None and stored["form"] == "zip":
        files = Archive(Path(stored["location"]), base=stored["base"])
    elif stored["location"] is not None:
        files = Folder(Path(stored["location"]), named=stored["form"] == "folder")
    columns = []
    for column in stored["columns"]:
        require(len(column["cells"]) == n_rows, column["kind"] in ("image", "audio"))
        embedded = column["content"] is not None
        own = Archive(content=column["content"]) if embedded else files
        added = column.get("added") and Archive(content=column["added"])
        columns.append(
            MediaColumn(column["name"], column["kind"], column["cells"], own, embedded, added)
        )
    return Media(tuple(columns), remembered)
