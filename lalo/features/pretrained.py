"""Pictures, sound and sentences as features, by a pretrained model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.features.base import Feature, State
from lalo.features.embedding import NOUNS, Embedding, Watcher
from lalo.features.hub import Model
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import Fault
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
        return Embedding(feature, self.model)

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
        return self.embedding(feature).run(self.watcher)


def none_usable(column: MediaColumn) -> LaloError:
    row = int((column.cells != "").to_numpy().argmax())
    return LaloError(
        f"Column {quote(column.name)} names {NOUNS[column.kind]}s, but none can be used. For "
        f"{quote(column.cells.iloc[row])}, {column.fault(row) or Fault.MISSING}. Give the "
        "folder or zip archive that holds them (--media), or zip the table together with them."
    )
