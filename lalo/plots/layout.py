"""Places for rows on a 2-D map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from lalo.methods.geometry import Axes, sample_rows
from lalo.methods.scaling import Scaling
from lalo.methods.threads import ONE_BLAS_THREAD

MOST_POINTS = 4_000


@dataclass(frozen=True, eq=False)
class Map:
    """``points`` places a sample of the rows, whose scaled features are ``features``."""

    rows: NDArray
    features: NDArray
    points: NDArray

    @classmethod
    def of(cls, X: NDArray, scaling: Scaling, clusters: bool = False) -> "Map":
        """The two main directions of the features or, with ``clusters``, t-SNE."""
        rows = np.sort(sample_rows(len(X), MOST_POINTS, seed=0))
        features = scaling.apply(X[rows])
        moved = Axes.of(features).apply(features)
        points = np.zeros((len(rows), 2))
        if moved.any():
            reduced = PCA(min(30, *moved.shape), random_state=0).fit_transform(moved)
            if clusters and min(reduced.shape) > 1 and len(rows) > 5:
                layout = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=0)
                with ONE_BLAS_THREAD:
                    reduced = layout.fit_transform(reduced)
            points[:, : reduced.shape[1]] = reduced[:, :2]
        return cls(rows, features, points.astype(np.float32))

    def place(self, X: NDArray, scaling: Scaling, row: int) -> NDArray:
        """A row's own place or, if it is not in the sample, that of the nearest row that is."""
        at = np.flatnonzero(self.rows == row)
        if at.size:
            return self.points[at[0]]
        distances = np.linalg.norm(self.features - scaling.apply(X[[row]]), axis=1)
        return self.points[distances.argmin()]
