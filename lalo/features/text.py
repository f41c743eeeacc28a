"""Free text as features: TF-IDF, then a truncated SVD."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lalo.features.base import Feature, State
from lalo.features.vectors import MAX_FIT_ROWS, components
from lalo.wording import count, quote

COMPONENTS = 64
MAX_TERMS = 20_000
# Chinese, Japanese and Thai put no spaces between words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# In scripts without spaces, each character is a term.
TERM = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"


class TextEncoder:
    def fit(self, feature: Feature) -> tuple[State, NDArray]:
        cells = feature.cells
        sample = cells[:: max(1, len(cells) // MAX_FIT_ROWS)].str.normalize("NFKC").tolist()
        vectoriser = _vectoriser(max_features=MAX_TERMS, min_df=min(2, len(sample)))
        state: State
        try:
            weights = vectoriser.fit_transform(sample)
        except ValueError:  # no word occurs twice, so the text does not say which rows are alike
            state = {"terms": [], "idf": np.empty(0), "components": np.empty((0, 0))}
        else:
            state = {
                "terms": vectoriser.get_feature_names_out().tolist(),
                "idf": vectoriser.idf_,
                "components": components(weights, COMPONENTS),
            }
        feature.remarks.note(
            f"Column {quote(feature.name)} is free text: TF-IDF, reduced to "
            f"{count(len(state['components']), 'dimension')}."
        )
        return state, self.transform(feature, state)

    def transform(self, feature: Feature, state: State) -> NDArray:
        if not state["terms"]:
            return np.empty((len(feature.table), 0))
        vectoriser = _vectoriser(vocabulary=state["terms"])
        vectoriser.idf_ = state["idf"]
        weights = vectoriser.transform(feature.cells.str.normalize("NFKC").tolist())
        return weights @ state["components"].T


def _vectoriser(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, sublinear_tf=True, **settings)
