"""Where a file can be read in several ways, the reader asks."""

from lalo.errors import Question
from lalo.options import how_to_set
from lalo.wording import quote

MOST_SHOWN = 12  # a wide file offers hundreds of columns


def ask(option: str, prompt: str, choices: dict[str, str], doubt: str = "") -> Question:
    """``choices`` are the values of ``option`` that answer it, each with a preview."""
    shown = [f"{quote(value)} ({preview})" for value, preview in choices.items()]
    if len(shown) > MOST_SHOWN:
        shown[MOST_SHOWN:] = ["another"]
    message = f"{doubt} {prompt} Set {how_to_set(option)} to {' or '.join(shown)}."
    return Question(message.lstrip(), prompt, option, choices)
