"""Free text as features: TF-IDF, then a truncated SVD."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

COMPONENTS = 64
MAX_TERMS = 20_000
MAX_FIT_ROWS = 50_000
# Chinese, Japanese and Thai put no spaces between words, so there each character is a term.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
TERM = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+"


def looks_like_prose(cells: pd.Series) -> bool:
    words = cells.str.count(rf"\s+|[{_UNSPACED}]{{2}}") + 1
    return bool(words.mean() >= 2.8)


def components(matrix: sparse.csr_array, most: int) -> NDArray:
    """The leading right singular vectors, one to a row."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, matrix.shape[0] // MAX_FIT_ROWS)]
    # Few rows support few directions: the rest would be noise, which scaling then blows up.
    rank = min(most, max(8, sample.shape[0] // 15), *sample.shape)
    _, sizes, directions = randomized_svd(sample, rank, n_iter=5, random_state=0)
    return directions[sizes > 1e-6 * sizes[0]].astype(np.float32)


def _vectoriser(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, sublinear_tf=True, **settings)


def learn(cells: pd.Series) -> dict[str, Any]:
    sample = cells[:: max(1, len(cells) // MAX_FIT_ROWS)].str.normalize("NFKC").tolist()
    vectoriser = _vectoriser(max_features=MAX_TERMS, min_df=2 if len(sample) > 1 else 1)
    try:
        weights = vectoriser.fit_transform(sample)
    except ValueError:  # no word occurs twice, so the text says nothing about which rows are alike
        return {"terms": [], "idf": np.empty(0), "components": np.empty((0, 0))}
    return {
        "terms": vectoriser.get_feature_names_out().tolist(),
        "idf": vectoriser.idf_,
        "components": components(weights, COMPONENTS),
    }


def apply(state: dict[str, Any], cells: pd.Series) -> NDArray:
    if not state["terms"]:
        return np.empty((len(cells), 0))
    vectoriser = _vectoriser(vocabulary=state["terms"])
    vectoriser.idf_ = state["idf"]
    return vectoriser.transform(cells.str.normalize("NFKC").tolist()) @ state["components"].T
