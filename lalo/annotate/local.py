"""A model on this machine: how near a row's vector lies to that of each class's description."""

import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax

from lalo.features.base import FittedColumn
from lalo.features.embedding import Embedding, Watcher
from lalo.formats.table import Table

# Cosines times this are about log-odds: it is the scale at which such models are trained.
SCALES = {"text": 20.0, "image": 100.0}
# For a class without a description. Image–text models have learned from captions, not from names.
WORDING = {"text": "{}", "image": "a photo of a {}."}


class Similarity(Embedding):
    def vectors(self, watcher: Watcher) -> NDArray:
        """Each row's scores for the classes."""
        kind, state = self.step.kind, self.step.state
        named = state["classes"].items()
        texts = [own or WORDING[kind].format(name.replace("_", " ")) for name, own in named]
        table = Table.of({"classes": pd.Series(texts)}, len(texts))
        classes = Embedding(
            FittedColumn("classes", "text", state), table, None, self.remarks, self.options
        )
        rows = super().vectors(watcher)
        cosines = 1 - cdist(rows, classes.vectors(watcher), "cosine")
        return softmax(SCALES[kind] * cosines, axis=1)
