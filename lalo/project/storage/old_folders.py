"""The autosave folders of formats 1 and 2: a small archive that names the large ones."""

from pathlib import Path

from lalo.messages import LaloError
from lalo.project.storage.archive import Document
from lalo.project.storage.files import UNREADABLE, read_document

WORK = "work.lalo"


def read(folder: Path, name: str) -> Document:
    document = read_document(folder / WORK, name)
    for part, file in document["files"].items():
        try:
            document |= read_document(folder / Path(file).name, name)
        except LaloError:
            if part in ("data", "audit"):  # only a model can be fitted again
                raise
            document["model"] = UNREADABLE
    return document


def remove(folder: Path) -> None:
    for path in (*folder.glob("*.lalo"), folder / "lock"):
        path.unlink(missing_ok=True)
