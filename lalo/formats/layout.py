"""How a file turned out to be written."""

from dataclasses import dataclass

from lalo.errors import LaloError

ARRAY_FORMATS = ("MATLAB", "npz")


@dataclass(frozen=True)
class Layout:
    """A field is None where the format has no such thing.

    ``header_row`` counts from 1, and is 0 for a table without a header.
    """

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @property
    def holds_arrays(self) -> bool:
        return self.format in ARRAY_FORMATS


class LayoutError(LaloError):
    """A file that could not be read, with what was known of it by then, such as its sheets."""

    def __init__(self, message: str, layout: Layout | None = None) -> None:
        super().__init__(message)
        self.layout = layout or Layout()
