"""The package's own exceptions and warnings."""


class LaloError(ValueError):
    """Input or settings that cannot be used. The message names the cause and the remedy."""


class Cancelled(Exception):
    """A progress callback asked for the work to stop."""


class LaloWarning(UserWarning):
    """The work finished, but something about the data or the settings deserves a look."""
