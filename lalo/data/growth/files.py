"""A dataset's pictures or clips, with those of a further file."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.incoming import Incoming
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import Unusable
from lalo.features.media.files import zipped
from lalo.features.media.recognise import blobs_of, media_columns, name_by_content
from lalo.formats.names import matching


@dataclass(frozen=True, eq=False)
class Beside:
    """One of the dataset's columns, and the same column of the file."""

    ours: MediaColumn
    theirs: MediaColumn | None

    @classmethod
    def of(cls, ours: MediaColumn, new: Incoming) -> "Beside":
        names = matching(ours.name, [*blobs_of(new.table), *new.table.plain_names()])[:1]
        plain = [name for name in names if name in new.table.columns]
        found = media_columns(new.table, plain, new.files, dict.fromkeys(names, ours.kind))
        return cls(ours, next((column for column in found if [column.name] == names), None))

    def codes(self) -> NDArray:
        assert self.theirs is not None
        return pd.factorize(pd.concat([self.ours.cells, self.theirs.cells]))[0]

    def merged(self, rows: NDArray) -> tuple[MediaColumn, NDArray]:
        """The grown column, and which of the file's rows give an old row another file.

        A file that the dataset's own place lacks, or has with other content, is copied.
        """
        ours, theirs, n_old = self.ours, self.theirs, len(self.ours.cells)
        cells = ours.cells.reindex(range(max(n_old, rows.max() + 1)), fill_value="")
        differs = np.zeros(len(rows), dtype=bool)
        if theirs is None:
            return replace(ours, cells=cells), differs
        at_home, names, copies = replace(ours, cells=theirs.cells), cells.tolist(), {}
        place = theirs.files and theirs.files.location
        is_home = place is not None and place == (ours.files and ours.files.location)
        for at, (row, cell) in enumerate(zip(rows, theirs.cells, strict=True)):
            content = None if is_home else _content(theirs, at)
            if row < n_old and (not cell or _is_same(ours, row, cell, content)):
                continue
            differs[at], names[row] = row < n_old, cell
            if content is not None and content != _content(at_home, at):
                names[row] = name_by_content(content)
                copies[names[row]] = content
        added = ours.added
        if copies:
            added = zipped((({} if added is None else added.contents()) | copies).items())
        return replace(ours, cells=pd.Series(names, dtype="str"), added=added), differs


def _is_same(ours: MediaColumn, row: int, cell: str, content: bytes | None) -> bool:
    known = None if content is None else _content(ours, row)
    if known is None:  # only the names can tell; a copy is named by its content
        return cell == ours.cells.iloc[row] or ours.is_added(row)
    return known == content


def _content(column: MediaColumn, row: int) -> bytes | None:
    with suppress(Unusable):
        return column.content(row)
    return None
