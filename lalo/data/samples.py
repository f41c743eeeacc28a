"""Built-in data, which needs no download."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lalo.data.loading import Origin
from lalo.dataset import Dataset
from lalo.formats.source import Source
from lalo.paths import ASSETS

DIGITS = 800  # few enough for cvxpy to follow a slider
EXAMPLE = ASSETS / "example.csv"


def digits() -> tuple[Origin, Dataset]:
    """scikit-learn's digits. False candidates are digits that the image resembles."""
    from sklearn.datasets import load_digits

    X, truth = (part[:DIGITS] for part in load_digits(return_X_y=True))
    rng = np.random.default_rng(0)
    means = np.array([X[truth == digit].mean(axis=0) for digit in range(10)])
    likeness = -np.linalg.norm(X[:, None] - means, axis=2) / 4 + rng.gumbel(size=(len(X), 10))
    likeness[np.arange(len(X)), truth] = np.inf
    sizes = rng.choice([1, 2, 3, 4], len(X), p=[0.05, 0.45, 0.4, 0.1])
    ranked = np.argsort(-likeness, axis=1)

    frame = pd.DataFrame(X.astype(int), columns=[f"pixel_{at}" for at in range(64)])
    frame.insert(0, "id", [f"digit-{row:04}" for row in range(1, len(X) + 1)])
    sets = (sorted(likest[:size]) for likest, size in zip(ranked, sizes, strict=True))
    frame.insert(1, "candidates", ["|".join(map(str, labels)) for labels in sets])
    frame.insert(2, "truth", truth)
    origin = Origin(Source("digits-generated.csv", frame.to_csv(index=False).encode()))
    data = origin.read()
    schema = replace(data.schema, generated="look-alike digits")
    images = (255 - X.reshape(-1, 8, 8) * 255 / 16).astype(np.uint8)
    return origin, replace(data, images=images, schema=schema)
