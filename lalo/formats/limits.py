"""How large a file may be. Every reader checks before it allocates."""

from lalo.errors import LaloError

LIMITS = {
    "bytes": 2 * 1024**3,
    "rows": 5_000_000,
    "columns": 20_000,
    "sparse columns": 2_000_000,
    "classes": 5_000,
    "values": 500_000_000,
    "characters in one line": 16_000_000,
}
REMEDIES = {
    "bytes": "The limit applies after decompression. Split the file, or drop unused columns.",
    "rows": "Split the file.",
    "columns": "Drop unused columns, or check the separator.",
    "sparse columns": "Drop the rarest columns, or hash them into fewer.",
    "classes": "Check that the candidates column is the right one, and not an id or free text.",
    "values": "That is rows × columns, or rows × classes. Split the file, or use fewer columns.",
    "characters in one line": "Check that this is a table with one row per line.",
}


def check(what: str, amount: int) -> None:
    if amount > LIMITS[what]:
        raise LaloError(f"The data exceeds the limit of {LIMITS[what]:,} {what}. {REMEDIES[what]}")


def check_shape(rows: int, columns: int) -> None:
    check("rows", rows)
    check("columns", columns)
    check("values", rows * columns)
