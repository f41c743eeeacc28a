"""Free text as features: TF-IDF, then a truncated SVD."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.features.base import Feature, State
from lalo.features.vectors import MAX_FIT_ROWS, components

COMPONENTS = 64
MAX_TERMS = 20_000
# Chinese, Japanese and Thai put no spaces between words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# In scripts without spaces, each character is a term.
TERM = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"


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
    return {"terms": terms, "idf": vectoriser.idf_, "components": components(weights, COMPONENTS)}


def _vectoriser(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, sublinear_tf=True, **settings)
