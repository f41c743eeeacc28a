"""Numbers, booleans, dates and categories."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.formats import numbers
from lalo.formats.dates import parse_dates
from lalo.wording import count, listing, quote

MAX_CATEGORIES = 50
SAMPLE_ROWS = 50_000  # enough for a median


class NumberEncoder:
    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        unit = numbers.usual_unit(feature.table.columns[feature.name])
        values = self._parse(feature, feature.decimal, unit)
        state = {"fill": medians(values), "decimal": feature.decimal, "unit": unit}
        return state, filled(values, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        unit = state.get("unit") or numbers.usual_unit(feature.table.columns[feature.name])
        return filled(self._parse(feature, feature.decimal or state["decimal"], unit), state)

    def _parse(self, feature: Feature, decimal: str | None, unit: str | None) -> NDArray:
        table, name = feature.table, feature.name
        if unit:
            feature.remarks.note(f"Column {quote(name)} holds numbers in {quote(unit)}.")
            bare = numbers.looks_numeric(feature.cells) & (feature.cells != "").to_numpy()
            if bare.any():
                feature.remarks.warn(
                    f"Column {quote(name)} has {count(bare.sum(), 'number')} without the unit "
                    f"(first on {table.place(bare.argmax())}), taken to be in {quote(unit)} too. "
                    "If that is wrong, mend the cells."
                )
            table = replace(table, columns={name: numbers.without_unit(feature.cells, unit)})
        values = numbers.parse_numbers(table, name, feature.options.decimal, decimal)
        return _checked(feature, "number", values)


class BooleanEncoder:
    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        values = _checked(feature, "boolean", numbers.parse_booleans(feature.cells))
        state = {"fill": medians(values)}
        return state, filled(values, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        return filled(_checked(feature, "boolean", numbers.parse_booleans(feature.cells)), state)


class DateEncoder:
    """Standardised, because days since 1970 would outweigh every unscaled feature."""

    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        dates = parse_dates(feature.table, feature.name, feature.options.date_order)
        days = _checked(feature, "date", dates.days)
        spread = float(np.nanstd(_sample(days))) or 1.0
        state: State = {"fill": medians(days), "spread": spread, "order": dates.order}
        return state, (filled(days, state) - state["fill"]) / spread

    def transform(self, feature: Feature, state: State) -> NDArray:
        order = feature.options.date_order
        dates = parse_dates(feature.table, feature.name, order, state["order"])
        days = filled(_checked(feature, "date", dates.days), state)
        return (days - state["fill"]) / state["spread"]


class CategoryEncoder:
    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        ranked = self._keys(feature.cells).value_counts().drop("", errors="ignore").sort_index()
        if len(ranked) > MAX_CATEGORIES:
            feature.remarks.note(
                f"Column {quote(feature.name)} has {len(ranked):,} categories. The "
                f"{MAX_CATEGORIES} commonest are used."
            )
        state = {"categories": sorted(ranked.nlargest(MAX_CATEGORIES).index)}
        return state, self.transform(feature, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        categories = pd.Index(state["categories"], dtype="str")
        codes = categories.get_indexer(self._keys(feature.cells))
        return codes[:, None] == np.arange(len(categories))

    def _keys(self, cells: pd.Series) -> pd.Series:
        """Case and a full stop at the end do not make another category."""
        cells = cells.str.rstrip(".")
        if cells.str.isascii().all():  # the same result, many times faster
            return cells.str.lower()
        return cells.str.normalize("NFKC").str.casefold()


def _sample(values: NDArray) -> NDArray:
    """Some rows, with NaN for what is not finite, and 0 in a column that has nothing else."""
    rows = values[:: max(1, len(values) // SAMPLE_ROWS)]
    known = np.where(np.isfinite(rows), rows, np.nan).astype(float)
    known[:, np.isnan(known).all(axis=0)] = 0
    return known


def medians(values: NDArray) -> NDArray:
    known = _sample(values)
    median = np.nanmedian if np.isnan(known).any() else np.median  # nanmedian is slow
    return median(known / 2, axis=0) * 2  # halved, so that the mean of two huge values is finite


def filled(values: NDArray, state: State) -> NDArray:
    return np.where(np.isfinite(values), values, state["fill"])


def _checked(feature: Feature, kind: str, values: NDArray) -> NDArray:
    """The values as one column, after telling of the cells that gave none."""
    gaps = np.flatnonzero(~np.isfinite(values))
    if not gaps.size:
        return values[:, None]
    name, place, cells = quote(feature.name), feature.table.place, feature.cells.iloc[gaps]
    stray = ~numbers.is_missing(cells) & np.isnan(values[gaps])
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
