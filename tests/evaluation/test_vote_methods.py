"""Majority vote and Dawid–Skene in comparisons."""

import io

import pandas as pd
import pytest

from lalo.evaluation import tables
from lalo.evaluation.comparison import methods_for, plan_cells, run_cells
from lalo.methods.classical import dawid_skene, majority_accuracy, majority_vote
from lalo.workers import Workers
from tests.test_votes import crowd


@pytest.fixture(scope="module")
def data():
    return crowd([0.9, 0.3, 0.3, 0.3, 0.8], n=300)


def test_the_tables_find_the_careful_annotators(data):
    plain = data.accuracy(majority_vote(data.votes, data.candidates))
    assert plain == pytest.approx(majority_accuracy(data), abs=0.03)
    assert data.accuracy(dawid_skene(data.votes, data.candidates)) > plain + 0.03


def test_beside_features_they_have_no_test_score_and_so_no_tie(data):
    methods = ["LALO (recommended)", "PL-KNN", "Majority vote"]
    assert set(methods) <= set(methods_for(data))
    outcomes = run_cells(data, plan_cells(data, ["table"], methods, 2), Workers(1))
    found = tables.all_tables(outcomes)
    line = found["Results"].set_index("Method").loc["Majority vote"]
    assert line["Test accuracy"] == "–" and line["Training-row accuracy"].startswith("0.")
    assert list(found["Win/tie/loss"].columns[1:]) == ["PL-KNN"]


@pytest.mark.parametrize("with_truth", [True, False])
def test_votes_alone_on_the_command_line(data, run, with_truth):
    votes = data.votes
    lines = pd.DataFrame({"item": votes.rows, "worker": votes.annotators, "label": votes.classes})
    lines.assign(**{"truth": data.truth[votes.rows]} if with_truth else {}).to_csv(
        "v.csv", index=False
    )
    out, err = run("compare v.csv --repeats 2 --jobs 1 --format csv")
    table = pd.read_csv(io.BytesIO(out))
    assert list(table["Method"][:3]) == ["LALO (recommended)", "Majority vote", "Dawid–Skene"]
    assert ("Training-row accuracy" in table) == with_truth == ("no truth" not in err)
    assert "no features, so leave out “PL-KNN”" in run("compare v.csv --methods plknn", 2)[1]
    assert "no votes" in run("compare data.csv --methods majority,dawid-skene", 2)[1]
