"""What to say when a format's library fails, which it does on some valid files too."""

from collections.abc import Iterator
from contextlib import contextmanager

from lalo.errors import LaloError
from lalo.wording import quote


@contextmanager
def explaining_failure(kind: str) -> Iterator[None]:
    try:
        yield
    except LaloError:
        raise
    except Exception as error:
        raise LaloError(
            f"The {kind} file could not be read: {quote(str(error) or type(error).__name__)}. It "
            "may be cut short or altered, or hold something that LALO cannot read. Download it "
            "again, or save it with only the data."
        ) from error
