"""From a table's feature columns to the matrix X, by the encoder for each column's kind.

A scaling standardises every column, so it would undo any factor. A block that is repeated keeps
its weight under every scaling and in every method, also in a user's own pipeline.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.features import encoders
from lalo.features.embedding import Embedding, Watcher
from lalo.features.encoders import Feature, FittedColumn
from lalo.features.media.columns import Media, blobs_of, column_of
from lalo.features.media.files import Files
from lalo.formats import limits, parsing
from lalo.formats.frames import read_frame
from lalo.formats.names import matching
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, listing, quote
from lalo.options import ReadOptions

# Each turns one kind of column into finite numbers, rows × width. Given an empty state, it learns
# one from the column. Given that state again, it encodes new rows in the same way.
ENCODERS = {
    "number": encoders.encode_numbers,
    "boolean": encoders.encode_booleans,
    "category": encoders.encode_categories,
    "date": encoders.encode_dates,
    "text": encoders.encode_text,
    "vector": encoders.encode_vectors,
}
DECIMAL_SAMPLE = 200  # cells of each column, which is plenty to see the decimal mark
SAMPLE_ROWS = 2_000  # enough for the size of a covariance
MAX_REPEATED_WIDTH = 2_048  # keeps the fit's memory and time within bounds
MARK_SPREAD = 0.5  # as the recommended scaling treats 0/1 columns


@dataclass(frozen=True, eq=False)
class Preparation:
    """The fitted way from a table's feature columns to the matrix X.

    X holds the block of ``steps`` and then one for each of ``embeddings``. Where there are
    embeddings, ``copies`` says how often each of those blocks is repeated.
    """

    steps: tuple[FittedColumn, ...]
    embeddings: tuple[FittedColumn, ...] = ()
    copies: tuple[int, ...] = ()

    @classmethod
    def fit_transform(
        cls, table: Table, kinds: dict[str, str], options: ReadOptions, remarks: Remarks
    ) -> tuple["Preparation", NDArray]:
        unfitted = [FittedColumn(name, kind, {}) for name, kind in kinds.items()]
        steps, X = _encoded(unfitted, table, options, remarks)
        return cls(steps), X

    def transform(
        self,
        rows: Table | pd.DataFrame,
        options: ReadOptions | None = None,
        remarks: Remarks | None = None,
        files: Files | None = None,
        watcher: Watcher | None = None,
    ) -> NDArray:
        """X for new rows, which need the same feature columns, in any order."""
        table = rows if isinstance(rows, Table) else read_frame(rows)
        options, remarks = options or ReadOptions(), remarks or Remarks()
        steps = _under_their_names(self.steps, list(table.columns))
        blocks = [_encoded(steps, table, options, remarks)[1]]
        for step in _under_their_names(self.embeddings, [*blobs_of(table), *table.plain_names()]):
            found = None if step.kind == "text" else column_of(table, step.column, files, step.kind)
            embedding = Embedding(step, table, Media((found,)) if found else None, remarks, options)
            blocks.append(embedding.run(watcher or Watcher()))
        return self.joined(blocks)

    def numbers(self, table: Table, options: ReadOptions, remarks: Remarks) -> dict[str, NDArray]:
        """The values in each column of the kind "number", with NaN for those that are missing."""
        steps = [step for step in self.steps if step.kind == "number"]
        unfilled = [replace(step, state=step.state | {"fill": np.nan}) for step in steps]
        X = Preparation(tuple(unfilled)).transform(table, options, remarks)
        return {step.column: values for step, values in zip(steps, X.T, strict=True)}

    def with_embeddings(
        self, X: NDArray, steps: list[FittedColumn], blocks: list[NDArray]
    ) -> tuple["Preparation", NDArray]:
        """The preparation and its X, with these blocks after the table's."""
        copies = copies_of([X, *blocks]) if X.shape[1] else [1, *copies_of(blocks)]
        whole = replace(self, embeddings=tuple(steps), copies=tuple(copies))
        return whole, whole.joined([X, *blocks])

    def joined(self, blocks: list[NDArray]) -> NDArray:
        if not self.embeddings:
            return blocks[0]
        parts = [block for block, n in zip(blocks, self.copies, strict=True) for _ in range(n)]
        return _join(parts, len(blocks[0]))

    def embedded_in(self, X: NDArray) -> list[NDArray]:
        """Each embedding's block of a prepared X, so that no model has to run again."""
        blocks: list[NDArray] = []
        end = X.shape[1]
        for step, copies in zip(self.embeddings[::-1], self.copies[::-1], strict=False):
            width = len(step.state["fill"])
            blocks.insert(0, X[:, end - width : end])
            end -= width * copies
        return blocks

    def without_vector(self, X: NDArray) -> dict[str, NDArray]:
        """For each encoded column, the rows that have only the stand-in for a missing file."""
        pairs = zip(self.embeddings, self.embedded_in(X), strict=True)
        return {step.column: (block == step.state["fill"]).all(axis=1) for step, block in pairs}

    def featureless(self, X: NDArray) -> NDArray | None:
        if self.steps or not self.embeddings:
            return None
        return np.all(list(self.without_vector(X).values()), axis=0)

    @property
    def kinds(self) -> dict[str, str]:
        """Of the features that are values in the table, and no pictures or sound."""
        sentences = [step for step in self.embeddings if step.kind == "text"]
        return {step.column: step.kind for step in (*self.steps, *sentences)}

    def learned(self, key: str) -> Any:
        """The last value that an encoder keeps under ``key``, such as the decimal mark."""
        return next(filter(None, (step.state.get(key) for step in reversed(self.steps))), None)


def _under_their_names(steps: tuple[FittedColumn, ...], names: list[str]) -> list[FittedColumn]:
    found = {step.column: matching(step.column, names) for step in steps}
    if missing := [name for name, matches in found.items() if len(matches) != 1]:
        raise LaloError(f"The new rows lack the feature {listing(missing)}. Add those columns.")
    return [replace(step, column=found[step.column][0]) for step in steps]


def _encoded(
    steps: list[FittedColumn], table: Table, options: ReadOptions, remarks: Remarks
) -> tuple[tuple[FittedColumn, ...], NDArray]:
    """The steps with what they have learned, and their block of X."""
    for step in steps:
        if table.is_matrix(name := step.column) and step.kind != "vector":
            raise LaloError(f"Column {quote(name)} holds vectors, but must be of kind {step.kind}.")
    decimal, fitted, parts = options.decimal or _decimal_mark(table, steps), [], []
    for step in steps:
        feature = Feature(table, step.column, options, remarks, decimal)
        state, values = ENCODERS[step.kind](feature, step.state)
        fitted.append(replace(step, state=state))
        parts.append(values)
    return tuple(fitted), _join(parts, len(table))


def _decimal_mark(table: Table, steps: list[FittedColumn]) -> str | None:
    """A column of cells such as 1,234 proves nothing, but the columns beside it may."""
    starts = [table.columns[own.column][:DECIMAL_SAMPLE] for own in steps if own.kind == "number"]
    written = [
        parsing.without_unit(cells, parsing.usual_unit(cells))
        for cells in starts
        if cells.dtype.kind not in "iuf"
    ]
    return parsing.decimal_mark(pd.concat(written, ignore_index=True)) if written else None


def _join(parts: list[NDArray], n_rows: int) -> NDArray:
    """Without features, X has no columns."""
    limits.check_shape(n_rows, sum(part.shape[1] for part in parts))
    return np.ascontiguousarray(np.hstack([np.empty((n_rows, 0)), *parts]), dtype=float)


def copies_of(blocks: list[NDArray]) -> list[int]:
    """How often to repeat each block, so that all sway the distances between rows alike."""
    sways = [_sway(block) for block in blocks]
    return [
        max(1, min(round(max(sways) / sway), MAX_REPEATED_WIDTH // max(1, block.shape[1])))
        for block, sway in zip(blocks, sways, strict=True)
    ]


def _sway(block: NDArray) -> float:
    """How much squared distances vary, which goes with the norm of the scaled covariance.

    Equal variances would not do: over hundreds of columns the distances are nearly constant, and
    three columns of noise would then choose the neighbours.
    """
    sample = block[:: max(1, len(block) // SAMPLE_ROWS)]
    is_mark = ((sample == 0) | (sample == 1)).all(axis=0)
    sample = sample / np.where(sample.any(axis=0), np.abs(sample).max(axis=0), 1)
    spread = np.where(is_mark, MARK_SPREAD, sample.std(axis=0))
    scaled = (sample - sample.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    products = scaled.T @ scaled if scaled.shape[1] < len(scaled) else scaled @ scaled.T
    return max(1.0, float(np.linalg.norm(products)) / len(scaled))  # at least one column's
