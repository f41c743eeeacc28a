"""Which model is asked about which rows, and its answers as one more annotator's votes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.preprocessing import scale

from lalo.annotate.server import Chat
from lalo.dataset import Dataset
from lalo.features.embedding import Embedding, Watcher, Workload
from lalo.features.encoders import FittedColumn
from lalo.features.hub import JOINT, model_name
from lalo.formats.inputs import file_of
from lalo.formats.source import encoding_of, lines_of
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, count, listing
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem
from lalo.options import ReadOptions
from lalo.schema.classes import loose
from lalo.settings import Settings
from lalo.votes import Votes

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


def descriptions_in(given: Any) -> dict[str, str]:
    """By class, from a dict or a list of classes, or from a file that has one on each line."""
    if isinstance(given, dict):
        return {str(name): str(words) for name, words in given.items()}
    if not isinstance(given, list | tuple):
        content = file_of(given).unpacked()
        given = lines_of(content, encoding_of(content, None, Remarks()))
    lines = (str(line).strip().partition("\t") for line in given)
    return {name.strip(): words for name, _, words in lines if name}


def job_of(data: Dataset, options: ReadOptions) -> Workload | None:
    """What asking takes at most. Nothing is contacted."""
    job = _model(data, options, np.arange(len(data))).job()
    return job and replace(job, to_encode=min(job.to_encode, options.ask_limit or len(data)))


def _model(data: Dataset, options: ReadOptions, rows: NDArray) -> Embedding:
    """Its vectors are these rows' scores for the classes that the data lists."""
    described = {loose(name): own for name, own in (data.schema.descriptions or {}).items()}
    classes = {n: described.get(loose(n), "") for n in data.classes[data.candidates.any(axis=0)]}
    if mute := [name for name, own in classes.items() if not any(map(str.isalpha, name + own))]:
        raise LaloError(
            f"A model cannot tell what the classes {listing(mute)} mean. List them with a "
            "description each (--classes FILE)."
        )
    (column, kind), some = _subject(data), data.take(rows)
    state = {"model": options.ask, "classes": classes, "server": options.ask_server}
    if options.ask_server is None:
        pooling = JOINT if kind == "image" else None
        state |= {"model": model_name(str(options.ask), pooling or kind), "pooling": pooling}
    ask = Similarity if options.ask_server is None else Chat
    return ask(FittedColumn(column, kind, state), some.table, some.media, data.remarks, options)


def _subject(data: Dataset) -> tuple[str, str]:
    """The column that the model sees, and its kind: the pictures, or else the longest texts."""
    for column in data.media.columns if data.media else ():
        if column.kind == "image" and column.is_found:
            return column.name, "image"
    if texts := [name for name, kind in data.schema.kinds.items() if kind == "text"]:
        return max(texts, key=lambda name: data.table.text(name).str.len().sum()), "text"
    raise LaloError(
        "A model needs pictures or texts. Give a column that kind (--kind COLUMN=text)."
    )


def asked(data: Dataset, options: ReadOptions, watcher: Watcher) -> Dataset:
    """The data with the model's answers among its votes. Its remarks say how many came."""
    rows = _most_useful(data, options.ask_limit or len(data), watcher)
    model, scores = _model(data, options, rows), np.zeros(data.candidates.shape)
    scores[np.ix_(rows, data.candidates.any(axis=0))] = np.nan_to_num(model.vectors(watcher))
    silent = len(rows) - int(scores.any(axis=1).sum())
    outcome = f"{model.model.name} was asked about {count(len(rows), 'row')}"
    outcome += f", and named no class for {silent:,}." if silent else "."
    if not scores.any() and not Problem.of(data).labelled().any():
        raise LaloError(f"{outcome} Try another model, or describe the classes (--classes FILE).")
    (data.remarks.warn if silent else data.remarks.note)(outcome)
    votes = replace(Votes.scored(scores, model.model.name), beside_sets=True)
    return replace(data, votes=votes if data.votes is None else data.votes.joined(votes))


def _most_useful(data: Dataset, limit: int, watcher: Watcher) -> NDArray:
    """Doubtful rows that are unlike each other. A higher limit keeps those of a lower one."""
    from sklearn.cluster import kmeans_plusplus

    if limit >= len(data):
        return np.arange(len(data))
    doubt = np.ones(len(data))
    if (problem := Problem.of(data)).labelled().any():
        doubt = 1.001 - fit(problem, Settings.of(), callback=watcher.callback).confidence
    X = scale(np.c_[data.X, np.random.default_rng(0).random(len(data))])  # no two rows are equal
    _, rows = kmeans_plusplus(X, limit, sample_weight=doubt**2, random_state=0, n_local_trials=2)
    return np.unique(rows)
