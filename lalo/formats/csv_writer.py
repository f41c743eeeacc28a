"""CSV that a spreadsheet shows as text, and never runs."""

import re

import pandas as pd

_FORMULA = "[\\s\u00a0]*[-+=@＝＋－＠]|[\t\r]"
_GAP = "[ \u00a0\u202f]"
_CURRENCY = "[$€£¥₹₩₽₪₫₺₴¢]"
_GROUPS = f"(?:(?:[.,]|{_GAP})[0-9]{{2,3}})*"
_DIGITS = f"(?:[0-9]+{_GROUPS}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
# One sign and one amount. With no name, bracket or second operator, nothing in it can be called.
_NUMBER = f"[-+]?(?:{_CURRENCY}{_GAP}?{_DIGITS}|{_DIGITS}(?:{_GAP}?(?:%|{_CURRENCY}))?)"


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype("str")
    risky = cells.str.match(f"(?:{_FORMULA})") & ~cells.str.fullmatch(_NUMBER)
    return cells.mask(risky, "'" + cells) if risky.any() else cells


def as_typed(cell: str) -> str:
    """Undo the apostrophe that ``to_csv`` puts before a cell that looks like a formula."""
    return cell[1:] if re.match(f"'(?:{_FORMULA})", cell) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV in which no cell can run as a formula.

    Numbers such as -1, -5% and -$4.50 stay as they are.
    """
    safe = pd.DataFrame(
        {
            name: cells if cells.dtype.kind in "biuf" else _as_text(cells)
            for name, cells in table.items()
        }
    )
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    # Python quotes a carriage return only if the line ending contains one.
    returns = any(
        cells.str.contains("\r").any()
        for _, cells in safe.items()
        if cells.dtype.kind not in "biuf"
    )
    return safe.to_csv(index=False, lineterminator="\r\n" if returns else "\n").encode(
        "utf-8", "replace"
    )
