"""What kind of values each feature column holds."""

from typing import Any

import numpy as np
import pandas as pd

from lalo.features.encoders import MAX_CATEGORIES, UNSPACED
from lalo.formats import parsing
from lalo.formats.names import find_one
from lalo.formats.table import Table
from lalo.options import MEDIA_KINDS
from lalo.schema.draft import Draft
from lalo.schema.schema import Why

PROSE_WORDS = 2.8  # the mean length of a cell: names and places are shorter
IDENTIFIER_SHARE = 0.9  # with more distinct values than this, hardly two rows have one in common
# A remark in fewer rows than this would only push those rows away from their neighbours.
MIN_FILLED = 0.05


def detect_kind(values: Any) -> str:
    """One of the kinds in ``options.KINDS``, or "identifier" for text that never repeats."""
    if not isinstance(values, pd.Series):
        return "vector"
    if values.dtype.kind in "iuf" or parsing.as_floats(values) is not None:
        return "number"
    cells = values[~parsing.is_missing(values)].reset_index(drop=True)
    if cells.empty:
        return "number"
    if parsing.looks_numeric(parsing.without_unit(cells, parsing.usual_unit(cells))).mean() > 0.5:
        return "number"
    if not np.isnan(parsing.parse_booleans(cells)).any():
        return "boolean"
    if parsing.matches(cells, parsing.DATE).mean() > 0.5:
        return "date"
    if parsing.looks_like_vectors(cells):
        return "vector"
    distinct = cells.nunique()
    words = cells.str.count(rf"\s+|[{UNSPACED}]{{2}}") + 1
    if distinct > min(MAX_CATEGORIES, len(cells) / 4) and words.mean() >= PROSE_WORDS:
        return "text"
    return "identifier" if distinct > max(4, IDENTIFIER_SHARE * len(cells)) else "category"


def detect_kinds(table: Table, roles: Draft) -> None:
    """Give each feature its kind, and leave out those that cannot say which rows are alike."""
    given = {name: kind for name, kind in roles.options.kinds.items() if kind not in MEDIA_KINDS}
    chosen = {find_one(name, table.columns): kind for name, kind in given.items()}
    sample = table.sample()
    for name in roles.named("feature"):
        kind = chosen.get(name) or detect_kind(sample.columns[name])
        wanted = name in chosen or roles.columns[name].why is Why.CHOSEN
        if wanted:
            roles.set_kind(name, "text" if kind == "identifier" else kind)
        elif kind == "identifier":
            roles.give([name], "ignored", Why.RARELY_REPEATS)
        elif kind in ("category", "text") and (sample.text(name) != "").mean() < MIN_FILLED:
            roles.give([name], "ignored", Why.NEARLY_EMPTY)
        else:
            roles.set_kind(name, kind)
