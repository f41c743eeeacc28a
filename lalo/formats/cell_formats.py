"""A number or a date as a spreadsheet shows it, in the formats that people commonly use."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any

# Quoted or escaped text, spacing, a bracketed code, a part of a date, or any one character.
TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|AM/PM|y+|m+|d+|h+|s+|.', re.I)
DIGITS = ("0", "#", "?")
DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "dddd": "%A", "ddd": "%a"}
LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")  # built in: each computer shows them its own way
MOST_DIGITS = 15  # a spreadsheet keeps no more


def shown(value: Any, code: str) -> str | None:
    """``None`` where the plain value serves: General, fractions, exponents and conditions."""
    if code in LOCAL_DATES or not (sections := _sections(code)):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return _date(value, sections[0])
    if isinstance(value, datetime.timedelta):
        return _elapsed(value, sections[0])
    if type(value) not in (int, float) or not abs(value) < 10**MOST_DIGITS:
        return None
    if value < 0 and len(sections) > 1:
        return _number(-value, sections[1])
    text = _number(abs(value), sections[2 if value == 0 and len(sections) > 2 else 0])
    return f"-{text}" if text and value < 0 else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers and, if given, for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    if re.search(r"General|\[[<>=]|[0#]E[-+]|\?/|^@$|s\.0", code, re.I):
        return []
    for token in TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # colours and spacing
        return ""
    return token[1:].removesuffix('"') if token[0] in '"\\' else token


def _number(value: float, tokens: list[str]) -> str | None:
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole = [at for at, token in enumerate(tokens[:point]) if token in DIGITS]
    decimals = [at for at, token in enumerate(tokens) if token in DIGITS and at > point]
    if not whole or "," in tokens[whole[-1] :] or len(decimals) > MOST_DIGITS // 2:
        return None  # only words, or scaled to thousands
    exact = Decimal(f"{value:.{MOST_DIGITS}g}") * (100 if "%" in tokens else 1)
    rounded = exact.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
    before, _, after = f"{rounded:f}".partition(".")
    before = before.lstrip("0").zfill(tokens[:point].count("0"))
    after = after.rstrip("0").ljust(tokens[point:].count("0"), "0")
    if "," in tokens:
        before = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", before)
    parts = ["" if token in (*DIGITS, ",") else _literal(token) for token in tokens]
    for at in reversed(whole[1:]):  # digits fill their places from the right
        before, parts[at] = before[:-1], before[-1:]
    parts[whole[0]] = before
    for at, digit in zip(decimals, after, strict=False):
        parts[at] = digit
    return "".join(parts).strip()


def _date(value: Any, tokens: list[str]) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1900, 1, 1), value)
    codes = [token.lower() for token in tokens]
    fields = [at for at, code in enumerate(codes) if code[0] in "ymdhs"]
    order = "".join(codes[at][0] for at in fields)
    hour = int(value.strftime("%I" if "am/pm" in codes else "%H"))
    numbers = {"y": value.year, "m": value.month, "d": value.day, "h": hour, "s": value.second}
    parts = [value.strftime("%p") if t.upper() == "AM/PM" else _literal(t) for t in tokens]
    for place, at in enumerate(fields):
        code = codes[at]
        is_minute = order[: place + 1].endswith("hm") or order[place:].startswith("ms")
        number = value.minute if is_minute else numbers[code[0]]
        named = DATE_PARTS.get(code)
        parts[at] = value.strftime(named) if named else str(number).zfill(len(code))
    return "".join(parts).strip()


def _elapsed(value: datetime.timedelta, tokens: list[str]) -> str | None:
    form = re.fullmatch(r"\[(h+)\]:mm(:ss)?", "".join(tokens).lower())
    if not form or value < datetime.timedelta():
        return None
    minutes, seconds = divmod(round(value.total_seconds()), 60)
    clock = f"{minutes // 60:0{len(form[1])}}:{minutes % 60:02}"
    return f"{clock}:{seconds:02}" if form[2] else clock
