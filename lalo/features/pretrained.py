"""Pictures, sound and sentences as features, by a pretrained model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.features.cache import cache_folder
from lalo.features.embedding import NOUNS, Embedding, Watcher
from lalo.features.hub import Model
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import REASONS, BadFile, Fault, Unusable, tell_of
from lalo.features.tabular import filled
from lalo.wording import quote


@dataclass(frozen=True)
class Pretrained:
    """An ``Encoder``. A row without a usable file gets the mean of the others."""

    model: Model
    watcher: Watcher = Watcher()

    @classmethod
    def of(cls, kind: str, state: State, watcher: Watcher) -> "Pretrained":
        """The very model that gave ``state``."""
        return cls(Model(state["model"], kind, state["version"]), watcher)

    def embedding(self, feature: Feature) -> Embedding:
        content = _sentences(feature) if feature.media is None else feature.media.content
        return Embedding(feature.name, self.model, len(feature.table), content)

    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        vectors, version = self._encode(feature)
        fill = vectors[np.isfinite(vectors).all(axis=1)].mean(axis=0)
        state = {"model": self.model.name, "version": version, "fill": fill}
        return state, filled(vectors, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        return filled(self._encode(feature)[0], state)

    def _encode(self, feature: Feature) -> tuple[NDArray, str]:
        if feature.media is not None and not feature.media.is_found:
            raise none_usable(feature.media)
        embedded = self.embedding(feature).run(self.watcher)
        if not np.isfinite(embedded.vectors).all(axis=1).any() or not embedded.vectors.size:
            raise _nothing_encoded(feature.name, self.model.kind, embedded.bad)
        tell_of(embedded.bad, feature.table, feature.remarks)
        if not embedded.is_cached:
            feature.remarks.warn(
                f"The cache in {cache_folder()} cannot be used, so encoding will be repeated. "
                "Delete that folder, or set LALO_HOME to one that can be written."
            )
        return embedded.vectors, embedded.version


def _sentences(feature: Feature) -> Callable[[int], bytes]:
    cells = feature.cells.tolist()

    def content(row: int) -> bytes:
        if not cells[row]:
            raise Unusable(Fault.EMPTY)
        return cells[row].encode(errors="replace")

    return content


def none_usable(column: MediaColumn) -> LaloError:
    row = int((column.cells != "").to_numpy().argmax())
    return LaloError(
        f"Column {quote(column.name)} names {NOUNS[column.kind]}s, but none can be used. For "
        f"{quote(column.cells.iloc[row])}, {REASONS[column.fault(row) or Fault.MISSING]}. Give the "
        "folder or zip archive that holds them (--media), or zip the table together with them."
    )


def _nothing_encoded(name: str, kind: str, bad: list[BadFile]) -> LaloError:
    reason = REASONS[bad[0].fault] if bad else "the model gave no numbers"
    return LaloError(
        f"No {NOUNS[kind]} in column {quote(name)} could be encoded: {reason}. Check the files, "
        "and the column's kind."
    )
