"""The export's options, for rows that the model was not fitted on."""

import io

import numpy as np
import pytest

import lalo
from lalo.data.growth.growing import Batch
from lalo.features.embedding import Watcher
from lalo.formats.source import Source
from lalo.project.batches import predict
from lalo.project.tables import ExportOptions
from tests.helpers import blob_arrays, blob_frame

EVERYTHING = ExportOptions(distributions=True, keep_columns=True, details=True)


def test_details_name_the_class_that_a_new_row_failed_to_list():
    frame = blob_frame(80, spread=0.3)
    new = frame.head(3).copy()
    wrong = next(name for name in frame["truth"] if name != new["truth"][0])
    new["candidates"] = [wrong, new["truth"][1], ""]
    table = predict(lalo.Project(lalo.load(frame)), Batch(new), EVERYTHING, Watcher()).table
    assert list(table["model_prefers"]) == [new["truth"][0], "", ""]
    shares = table[[name for name in table if name.startswith("p_")]]
    assert list(shares.sum(axis=1)) == pytest.approx([1, 1, 1], abs=1e-5)


@pytest.mark.parametrize("n_new", [3, 20])
def test_arrays_give_their_own_columns_too(n_new):
    def npz(**arrays):
        np.savez(stream := io.BytesIO(), **arrays)
        return Source("a.npz", stream.getvalue())

    X, Y, _ = blob_arrays(features=8)
    project = lalo.Project(lalo.load(npz(X=X, candidates=Y)))
    table = predict(project, Batch(npz(X=X[:n_new])), EVERYTHING, Watcher()).table
    assert len(table) == n_new and table["X"].is_unique
