"""Asking a model. A bag of words stands for the encoder."""


import numpy as np
import pandas as pd

import lalo
from lalo.data import media_use
from lalo.features import embedding, hub

N = 60
WORDS = {"cat": "purrs on a sofa", "dog": "barks at a van", "wild_boar": "digs up a field"}
TRUTH = np.array(list(WORDS))[np.arange(N) % 3]
TEXTS = [f"in week{row % 7} at hour{row % 10} it {WORDS[name]}" for row, name in enumerate(TRUTH)]
ROWS = pd.DataFrame({"text": TEXTS, "truth": TRUTH})


def accuracy(data):
    return data.accuracy(lalo.Project(data).update_result().labels)


class BagOfWords:
    batch_size, vocabulary = 32, " ".join(WORDS.values()).split()
    prepare = staticmethod(bytes.decode)

    def embed(self, batch):
        return np.array([[word in text.split() for word in self.vocabulary] for text in batch])


def test_a_local_model_compares_rows_with_descriptions(monkeypatch, tmp_path):
    for module in (media_use, embedding):
        monkeypatch.setattr(module, "has_extra", lambda: True)
    monkeypatch.setattr(hub.Model, "folder", lambda self: tmp_path)
    monkeypatch.setattr(embedding, "load_network", lambda *_: BagOfWords())
    rows = ROWS.assign(text=["", *TEXTS[1:]])
    data = lalo.load(rows, ask="default", classes=WORDS)
    assert data.votes.models == (hub.DEFAULTS["text"],) and 0 not in data.votes.rows
    assert accuracy(data) >= 59 / 60
