"""Which columns hold the candidates, when several could."""

import json

import numpy as np
import pandas as pd
import pytest

import lalo
from tests.helpers import ANIMALS, blob_frame, read, sets

FRAME = blob_frame(60)
FEATURES, CELLS = FRAME[["id", "x0", "x1", "x2"]], FRAME["candidates"]
LISTS = CELLS.str.split("|")
CLEAN = lalo.load(FRAME)
MARKS = {f"cand_{name}": CLEAN.candidates[:, at] * 1 for at, name in enumerate(ANIMALS)}
RNG = np.random.default_rng(0)
TAGS = [";".join(RNG.choice(["new", "sale", "eco"], 2, replace=False)) for _ in range(60)]
ANSWERS = np.where(RNG.random((3, 60)) < 0.7, CLEAN.truth, RNG.integers(4, size=(3, 60)))
NAMED = np.array(ANIMALS)[ANSWERS]
COUNTS = np.eye(4, dtype=int)[ANSWERS].sum(axis=0)


def with_columns(**columns):
    return read(FEATURES.assign(**columns).to_csv(index=False))


@pytest.mark.parametrize(
    "columns",
    [
        {"n_candidates": LISTS.str.len(), "labels": CELLS},
        {"is_candidate": [0, 1] * 30, "labels": CELLS},
        {"worker_age": range(20, 80), "worker_tenure": [1, 2, 3] * 20, "labels": CELLS},
        {"option_1": ["roof", "none"] * 30, "option_2": ["cloth", "hide"] * 30, "labels": CELLS},
        {"tags": TAGS, **MARKS},
        {"num_candidates": LISTS.str.len(), **MARKS},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_suggestive_name_does_not_beat_the_real_candidates(columns):
    assert sets(with_columns(**columns)) == sets(CLEAN)


def test_two_columns_of_lists_are_a_question():
    with pytest.raises(lalo.LaloError, match="could be in “tags” or in “diagnoses”"):
        with_columns(tags=TAGS, diagnoses=CELLS)


@pytest.mark.parametrize(
    "columns",
    [
        {
            f"rater_{n}{end}": NAMED[n] if not end else [1, 2, 3] * 20
            for n in range(3)
            for end in ("", "_confidence")
        },
        dict(zip(["alice", "bob", "carol"], NAMED, strict=True)) | {"label": FRAME["truth"]},
        {f"votes_{name}": COUNTS[:, at] for at, name in enumerate(ANIMALS)},
        {f"label_{at}": COUNTS[:, at] for at in range(4)},
        {"votes": [json.dumps(row) for row in NAMED.T.tolist()]},
        {"candidates": [json.dumps(dict(zip(ANIMALS, r, strict=True))) for r in COUNTS.tolist()]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_votes_in_the_table_keep_their_counts(columns):
    np.testing.assert_array_equal(with_columns(**columns).votes.counts((60, 4)), COUNTS)


@pytest.mark.parametrize("form", ["counted", "wide"])
def test_a_votes_file_may_be_counted_or_wide(form):
    votes = pd.DataFrame(NAMED.T, FRAME["id"]).add_prefix("annotator_")
    if form == "counted":
        votes = votes.melt(value_name="label", ignore_index=False).value_counts(["id", "label"])
    data = lalo.load(FEATURES, votes=votes.reset_index())
    np.testing.assert_array_equal(data.votes.counts((60, 4)), COUNTS)


def test_an_answer_may_name_two_classes():
    votes = pd.DataFrame({"id": ["r0", "r1", "r2"], "label": ["cat", "dog", "cat; dog"]})
    assert sets(lalo.load(FEATURES[:3], votes=votes)) == [{"cat"}, {"dog"}, {"cat", "dog"}]


@pytest.mark.parametrize("kind", [int, bool, float])
def test_a_vector_per_row_is_one_number_per_class(kind):
    data = with_columns(candidates=[str(row) for row in CLEAN.candidates.astype(kind).tolist()])
    np.testing.assert_array_equal(data.candidates, CLEAN.candidates)


def test_a_list_spread_over_unnamed_columns():
    rows = [f"{x},{','.join((row + [''])[:2])}" for x, row in zip(FRAME["x0"], LISTS, strict=True)]
    assert sets(read("\n".join(["x,candidates,", *rows]))) == sets(CLEAN)


def test_numbered_guesses_that_pandas_wrote_with_gaps():
    second = np.where(np.arange(60) % 2, ANSWERS[1], np.nan)
    assert list(with_columns(guess_1=ANSWERS[0], guess_2=second).classes) == list("0123")


def test_an_unknown_form_of_list_is_refused():
    cells = [f"Set({json.dumps(row)[1:-1].replace(',', ';')})" for row in LISTS]
    with pytest.raises(lalo.LaloError, match="pieces of JSON or of a list"):
        with_columns(candidates=cells)


def test_a_disguised_truth_stays_out_of_the_features():
    one_hot = {f"label_{name}": (FRAME["truth"] == name) * 1 for name in ANIMALS}
    np.testing.assert_array_equal(with_columns(candidates=CELLS, **one_hot).X, CLEAN.X)
    mixed = ["cat|dog|eel|fox", *CELLS[1:].str.title()]
    np.testing.assert_array_equal(with_columns(candidates=mixed, final=FRAME["truth"]).X, CLEAN.X)


def test_a_coordinate_named_y_is_a_feature_and_a_customer_number_is_not():
    numbers = {"Customer Number": RNG.permutation(9000)[:60], "y": FRAME["x1"]}
    data = with_columns(candidates=CELLS, **numbers)
    assert data.report.named("feature") == ["x0", "x1", "x2", "y"] and data.truth is None


def test_minus_one_is_an_unknown_truth():
    assert read("x,candidates,truth\n1,0|1,1\n2,0|1,-1").truth.tolist() == [1, -1]
