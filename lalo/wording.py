"""Small pieces of messages."""

from collections.abc import Iterable


def quote(value: object) -> str:
    """A user's value inside a message: one line, no control characters, not too long."""
    text = str(value)
    text = text if len(text) <= 60 else text[:57] + "…"
    return "“" + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + "”"


def listing(values: Iterable[object], most: int = 6) -> str:
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")
