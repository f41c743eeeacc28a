"""The encoders that need no pretrained model: numbers, dates, categories, vectors and text."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats import limits, parsing
from lalo.formats.parsing import parse_dates, parse_vectors
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, listing, quote
from lalo.options import ReadOptions

MAX_CATEGORIES = 50
SAMPLE_ROWS = 50_000  # enough for a median
MAX_DENSE_WIDTH = 2_000  # a wider sparse matrix would be mostly zeros in memory
SPARSE_COMPONENTS = 256
MAX_FIT_ROWS = 50_000  # more rows hardly move the leading directions
# Few rows support few directions: the rest would be noise, which scaling then blows up.
ROWS_PER_COMPONENT, MIN_COMPONENTS = 15, 8
TEXT_COMPONENTS = 64
MAX_TERMS = 20_000
# Chinese, Japanese and Thai put no spaces between words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# In scripts without spaces, each character is a term.
TERM = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"
# What an encoder learned. It is stored as it is, so it holds only JSON values and arrays, and its
# keys are part of the stored format.
State = dict[str, Any]


@dataclass(frozen=True, eq=False)
class FittedColumn:
    """One column, and what its encoder learned."""

    column: str
    kind: str
    state: State


@dataclass(frozen=True)
class Feature:
    """One column to encode. ``decimal`` is the mark that the table's numbers prove, if any."""

    table: Table
    name: str
    options: ReadOptions
    remarks: Remarks
    decimal: str | None = None

    @property
    def cells(self) -> pd.Series:
        return self.table.text(self.name)


def encode_numbers(feature: Feature, state: State) -> tuple[State, NDArray]:
    table, name = feature.table, feature.name
    decimal = feature.decimal or state.get("decimal")
    if unit := state.get("unit") or parsing.usual_unit(table.columns[name]):
        feature.remarks.note(f"Column {quote(name)} holds numbers in {quote(unit)}.")
        bare = parsing.looks_numeric(feature.cells) & (feature.cells != "").to_numpy()
        if bare.any():
            feature.remarks.warn(
                f"Column {quote(name)} has {count(bare.sum(), 'number')} without the unit "
                f"(first on {table.place(bare.argmax())}), taken to be in {quote(unit)} too. "
                "If that is wrong, mend the cells."
            )
        table = replace(table, columns={name: parsing.without_unit(feature.cells, unit)})
    parsed = parsing.parse_numbers(table, name, feature.options.decimal, decimal)
    values = _checked(feature, "number", parsed)
    state = state or {"fill": medians(values), "decimal": decimal, "unit": unit}
    return state, filled(values, state)


def encode_booleans(feature: Feature, state: State) -> tuple[State, NDArray]:
    values = _checked(feature, "boolean", parsing.parse_booleans(feature.cells))
    state = state or {"fill": medians(values)}
    return state, filled(values, state)


def encode_dates(feature: Feature, state: State) -> tuple[State, NDArray]:
    """Standardised, because days since 1970 would outweigh every unscaled feature."""
    given = feature.options.date_order
    days, order = parse_dates(feature.table, feature.name, given, state.get("order"))
    days = _checked(feature, "date", days)
    if not state:
        spread = float(np.ma.masked_invalid(days).std() or 1)
        state = {"fill": medians(days), "spread": spread, "order": order}
    return state, (filled(days, state) - state["fill"]) / state["spread"]


def encode_categories(feature: Feature, state: State) -> tuple[State, NDArray]:
    """One-hot. Case and a full stop at the end do not make another category."""
    keys = feature.cells.str.rstrip(".")
    is_ascii = keys.str.isascii().all()  # then lower() gives the same result, many times faster
    keys = keys.str.lower() if is_ascii else keys.str.normalize("NFKC").str.casefold()
    if not state:
        ranked = keys.value_counts().drop("", errors="ignore").sort_index()
        if len(ranked) > MAX_CATEGORIES:
            feature.remarks.note(
                f"Column {quote(feature.name)} has {len(ranked):,} categories. The "
                f"{MAX_CATEGORIES} commonest are used."
            )
        state = {"categories": sorted(ranked.nlargest(MAX_CATEGORIES).index)}
    categories = pd.Index(state["categories"], dtype="str")
    return state, categories.get_indexer(keys)[:, None] == np.arange(len(categories))


def medians(values: NDArray) -> NDArray:
    """Of each column's finite values, or 0 if it has none."""
    sample = values[:: max(1, len(values) // SAMPLE_ROWS)].astype(float)
    known = np.where(np.isfinite(sample), sample, np.nan)
    known[:, np.isnan(known).all(axis=0)] = 0
    return np.nanmedian(known / 2, axis=0) * 2  # halved, so that the mean of huge values is finite


def filled(values: NDArray, state: State) -> NDArray:
    return np.where(np.isfinite(values), values, state["fill"])


def _checked(feature: Feature, kind: str, values: NDArray) -> NDArray:
    """The values as one column, after telling of the cells that gave none."""
    gaps = np.flatnonzero(~np.isfinite(values))
    if not gaps.size:
        return values[:, None]
    name, place, cells = quote(feature.name), feature.table.place, feature.cells.iloc[gaps]
    stray = ~parsing.is_missing(cells) & np.isnan(values[gaps])
    if stray.all() and len(gaps) == len(values):
        raise LaloError(
            f"Column {name} should hold {kind}s, but {place(0)} has {quote(cells.iloc[0])} and no "
            "other cell fits either. Mend the column, or change its kind."
        )
    if stray.any():
        feature.remarks.warn(
            f"Column {name} holds {kind}s, but {count(stray.sum(), 'cell')} did not parse (first "
            f"on {place(gaps[stray][0])}: {listing(cells[stray].unique(), 3)}). The column's "
            "median was imputed. Mend the cells, or make the column a category."
        )
    if not stray.all():
        feature.remarks.note(
            f"Column {name}: {count((~stray).sum(), 'missing or infinite value')} (first on "
            f"{place(gaps[~stray][0])}), imputed with the median."
        )
    return values[:, None]


def encode_vectors(feature: Feature, state: State) -> tuple[State, NDArray]:
    values, name = matrix_in(feature.table, feature.name), quote(feature.name)
    width = values.shape[1]
    if state and width != state["width"]:
        raise LaloError(
            f"{name} has {width} numbers to a row, but the model was fitted on {state['width']}. "
            "Use the same features."
        )
    if not state and sparse.issparse(values) and width > MAX_DENSE_WIDTH:
        limits.check("sparse columns", width)
        feature.remarks.note(f"The {width:,} sparse columns of {name} were reduced by SVD.")
        state = {"width": width, "components": components(_finite(values), SPARSE_COMPONENTS)}
    if "components" in state:
        return state, _finite(values) @ state["components"].T
    if sparse.issparse(values):
        limits.check_shape(*values.shape)
        values = values.toarray()
    if gaps := (~np.isfinite(values)).sum():
        feature.remarks.note(
            f"{name}: {count(gaps, 'missing or infinite value')}, imputed with the medians."
        )
    state = state or {"width": width, "fill": medians(values)}
    return state, filled(values, state)


def matrix_in(table: Table, name: str) -> Any:
    return table.columns[name] if table.is_matrix(name) else parse_vectors(table, name)


def components(matrix: sparse.csr_array, most: int) -> NDArray:
    """The leading right singular vectors, one to a row."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, matrix.shape[0] // MAX_FIT_ROWS)]
    supported = max(MIN_COMPONENTS, sample.shape[0] // ROWS_PER_COMPONENT)
    rank = min(most, supported, *sample.shape)
    _, sizes, directions = randomized_svd(sample, rank, n_iter=5, random_state=0)
    return directions[sizes > 1e-6 * sizes[0]].astype(np.float32)


def _finite(values: Any) -> sparse.csr_array:
    matrix = sparse.csr_array(values, dtype=float, copy=True)
    matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix


def encode_text(feature: Feature, state: State) -> tuple[State, NDArray]:
    texts = feature.cells.str.normalize("NFKC").tolist()
    if not state:
        state = _fit(texts[:: max(1, len(texts) // MAX_FIT_ROWS)])
    if not state["terms"]:
        return state, np.empty((len(texts), 0))
    vectoriser = _vectoriser(vocabulary=state["terms"])
    vectoriser.idf_ = state["idf"]
    return state, vectoriser.transform(texts) @ state["components"].T


def _fit(texts: list[str]) -> State:
    vectoriser = _vectoriser(max_features=MAX_TERMS, min_df=min(2, len(texts)))
    try:
        weights = vectoriser.fit_transform(texts)
    except ValueError:  # no word occurs twice, so the text does not say which rows are alike
        return {"terms": [], "idf": np.empty(0), "components": np.empty((0, 0))}
    terms = vectoriser.get_feature_names_out().tolist()
    directions = components(weights, TEXT_COMPONENTS)
    return {"terms": terms, "idf": vectoriser.idf_, "components": directions}


def _vectoriser(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, sublinear_tf=True, **settings)
