"""The package's own exceptions and warnings."""


class LaloError(ValueError):
    """Input or settings that cannot be used. The message names the cause and the remedy."""


class Question(LaloError):
    """A file that can be read in several ways. The message names the option that settles it.

    A front end can instead ask ``prompt``, and set the reading option ``option`` to the chosen key
    of ``choices``. The values of ``choices`` are short previews of each reading.
    """

    def __init__(self, message: str, prompt: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.prompt, self.option, self.choices = prompt, option, choices


class Cancelled(Exception):
    """A progress callback asked for the work to stop."""


class LaloWarning(UserWarning):
    """The work finished, but something about the data or the settings deserves a look."""
