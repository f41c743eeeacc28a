"""An id as a spreadsheet shows it: the cell holds 7, and people know the row as S-0007."""

import datetime
import re
from typing import Any

# Quoted or escaped text, spacing, a bracketed code, a part of a date, or any one character.
TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|y+|m+|d+|.', re.I)
DIGITS = ("0", "#", "?")
DATE_PARTS = {
    "yyyy": "{:%Y}", "yy": "{:%y}", "mmmm": "{:%B}", "mmm": "{:%b}", "mm": "{:%m}",
    "m": "{.month}", "dddd": "{:%A}", "ddd": "{:%a}", "dd": "{:%d}", "d": "{.day}",
}  # fmt: skip
LOCAL_DATE = "mm-dd-yy"  # built in: each computer shows it its own way


def is_digit_mask(code: str) -> bool:
    """Whether a number format pads with zeros, as codes do and quantities do not."""
    return "00" in code and not set(code) & set(".,%")


def as_shown(value: Any, code: str) -> str | None:
    """``None`` where the value serves better, such as under a format that rounds two ids to one."""
    tokens = TOKEN.findall(code.partition(";")[0])
    if type(value) is datetime.date and code != LOCAL_DATE and "h" not in code.lower():
        parts = (DATE_PARTS.get(token.lower()) for token in tokens)
        return "".join(
            part.format(value) if part else _literal(token)
            for part, token in zip(parts, tokens, strict=True)
        )
    if type(value) in (int, float) and value >= 0 and not re.search(r"%|[0#]E[-+]|\?/", code):
        return _number(value, tokens)
    return None


def _literal(token: str) -> str:
    if token[0] in "[_*":  # colours, locales and spacing
        return ""
    return token[1:].removesuffix('"') if token[0] in '"\\' else token


def _number(value: float, tokens: list[str]) -> str | None:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [at for at, token in enumerate(tokens[:point]) if token in DIGITS]
    decimals = tokens[point:].count("0")
    if not places or round(value, decimals) != value:
        return None
    whole, _, fraction = f"{value:{',' if ',' in tokens else ''}.{decimals}f}".partition(".")
    whole = whole.zfill(tokens[:point].count("0"))
    parts = ["" if token in (*DIGITS, ",") else _literal(token) for token in tokens]
    for at in reversed(places[1:]):  # digits fill their places from the right
        whole, parts[at] = whole[:-1], whole[-1:]
    parts[places[0]] = whole
    parts.insert(point + 1, fraction)
    return "".join(parts).strip()
