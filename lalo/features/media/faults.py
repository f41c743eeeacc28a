"""Why a row's file cannot be used."""

from dataclasses import dataclass
from enum import StrEnum

from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, quote

MAX_FILE_BYTES = 256 * 1024**2  # a file is read whole
MAX_PIXELS = 64_000_000  # a quarter of a gigabyte when decoded
MAX_SECONDS = 600  # longer recordings hold many things, and want cutting into clips
MAX_SAMPLES = 256_000_000  # over all channels, so that no sample rate makes decoding endless
MAX_LISTED = 20  # rows in one message


class Fault(StrEnum):
    EMPTY = "the cell is empty"
    NO_FOLDER = "the folder of the files is not known"
    MISSING = "the file was not found"
    AMBIGUOUS = "the name fits several files or rows"
    OUTSIDE = "the path leads outside the media folder"
    DAMAGED = "the file is damaged, or in a format that cannot be read"
    LARGE = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
    PIXELS = f"the picture has more than {MAX_PIXELS:,} pixels"
    LONG = f"the clip is longer than {MAX_SECONDS // 60} minutes or {MAX_SAMPLES:,} samples"


class Unusable(LaloError):
    """One row's file cannot be shown or encoded. The other rows are not affected."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.capitalize() + ".")
        self.fault = fault


@dataclass(frozen=True)
class BadFile:
    column: str
    row: int
    fault: Fault


def tell_of(bad: list[BadFile], table: Table, remarks: Remarks) -> None:
    """One warning for each fault in a column, which lists the rows."""
    for fault in dict.fromkeys(file.fault for file in bad):
        rows = [file.row for file in bad if file.fault is fault]
        places = ", ".join(str(table.lines[row]) for row in rows[:MAX_LISTED])
        more = f" and {len(rows) - MAX_LISTED:,} more" if len(rows) > MAX_LISTED else ""
        remarks.warn(
            f"Column {quote(bad[0].column)}: {fault} in {count(len(rows), 'row')} "
            f"({table.unit} {places}{more}). Such rows go on without it."
        )
