"""Ordered classes: reading the order, better labels from it, and measuring near misses."""

import shlex

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.command import run_command
from lalo.project.tables import ExportOptions
from lalo.schema.classes import places
from tests.helpers import csv_rows, read, sets

GRADES = "x,candidates,truth\n1,low|mid,low\n2,mid|high,top\n3,high,high\n"


@pytest.fixture(scope="module")
def ages():
    rng, n = np.random.default_rng(0), 400
    truth = rng.integers(5, 25, n)
    guesses = truth[:, None] + np.c_[np.zeros(n), rng.normal(0, 2, (n, 3))].round().astype(int)
    frame = pd.DataFrame(truth[:, None] + 4 * rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return frame.assign(candidates=["|".join(map(str, row)) for row in guesses], truth=truth)


def mean_error(data):
    labels = lalo.Project(data).labels()["label"].astype(int)
    return np.abs(labels - data.classes[data.truth].astype(int)).mean()


def test_the_order_brings_labels_nearer(ages):
    assert mean_error(lalo.load(ages, ordered=True)) < 0.7 * mean_error(lalo.load(ages))


def test_the_order_helps_votes_too():
    rng, n = np.random.default_rng(0), 600
    truth, items = rng.integers(10, size=n), np.repeat(np.arange(n), 5)
    answers = np.clip(truth[items] + rng.normal(0, 1.4, len(items)).round(), 0, 9).astype(int)
    who = (rng.integers(80, size=n)[items] + np.tile(np.arange(5), n)) % 80
    lines = pd.DataFrame({"item": items, "worker": who, "label": answers, "truth": truth[items]})
    assert mean_error(lalo.load(lines, ordered=True)) < 0.97 * mean_error(lalo.load(lines))


def test_a_class_that_only_the_truth_names_changes_no_label(ages):
    spaced = ages.assign(candidates=ages["candidates"].str.replace(r"(\d+)", r"\g<1>0", regex=True))
    blind = lalo.Project(lalo.load(spaced.drop(columns="truth"), ordered=True)).labels()
    seeing = lalo.Project(
        lalo.load(spaced.assign(truth=10 * ages["truth"] + ages.index % 2), ordered=True)
    )
    assert len(seeing.data.classes) > 40
    assert list(seeing.labels()["label"]) == list(blind["label"])


@pytest.mark.parametrize(
    "names",
    [
        ["-2", "-1", "0.5", "10"],
        ["1 star", "2 stars", "10 stars"],
        ["grade-1", "grade-2", "grade-3"],
    ],
)
def test_numbers_in_the_names_give_the_order(names):
    frame = pd.DataFrame({"x": [1, 2], "candidates": [names[::-1], names[:1]]})
    assert list(lalo.load(frame, ordered=True).classes) == names


def test_a_listed_order_moves_candidates_and_truth_along():
    data = read(GRADES, ordered=["LOW", "mid", "unused", "high", "top"])
    assert list(data.classes) == ["low", "mid", "high", "top"] and sets(data) == sets(read(GRADES))
    assert list(data.classes[data.truth]) == ["low", "top", "high"]
    assert data.mean_error(np.array([0, 1, 2])) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("order", "words"),
    [
        (True, "not numbers"),
        (["low", "mid", "high"], "leaves out or repeats “top”"),
        (["low", "mid", "high", "top", "Low"], "leaves out or repeats “low”"),
        ("low,mid", "a list of the classes"),
    ],
)
def test_an_unclear_order_is_refused(order, words):
    with pytest.raises(lalo.LaloError, match=words):
        read(GRADES, ordered=order)


def test_errors_are_in_the_numbers_unless_those_are_codes():
    assert list(places(np.array(["1", "5", "20"]))) == [1, 5, 20]
    assert list(places(np.array(["0", "3", "2"]))) == [0, 1, 2]


def test_the_estimator_takes_an_order(ages):
    data = lalo.load(ages, ordered=True)
    names = np.array([f"n{(7 * at) % len(data.classes)}_{at}" for at in range(len(data.classes))])
    y = [set(names[row]) for row in data.candidates]
    listed = lalo.LALO().fit(data.X, y, ordered=list(names))
    by_column = lalo.LALO().fit(data.X, data.candidates, ordered=True)
    assert list(listed.transduction_) == list(names[by_column.transduction_])


def test_the_command_line_keeps_an_order_and_gives_the_error(run, ages):
    ages.to_csv("ages.csv", index=False)
    said = run("run ages.csv")[1]
    assert "Mean error" not in said
    labels, said = run("run ages.csv --ordered --project p.lalo")
    assert "Mean error 0." in said
    assert run("run p.lalo")[0] == labels and lalo.Project.open("p.lalo").data.ordered


def test_the_equivalent_command_repeats_an_order_with_commas(run):
    order = ["poor", "fair, at best", "good"]
    text = 'x,candidates\n1,"poor|fair, at best"\n2,good|poor\n3,good\n'
    with open("g.csv", "w") as file:
        file.write(text)
    origin = Origin(Source("g.csv", text.encode()), ReadOptions(ordered=order))
    command = shlex.split(run_command(lalo.Project(origin.read(), origin=origin), ExportOptions()))
    run(shlex.join([*command[1:], "--project", "p.lalo"]))
    assert list(lalo.Project.open("p.lalo").origin.read().classes) == order


def test_compare_takes_other_tolerances_without_fitting_again(run, ages):
    ages.to_csv("ages.csv", index=False)
    line = "compare ages.csv --methods recommended,lalo --repeats 3 --jobs 1 --format csv "
    ours, paper = csv_rows(run(line + "--within 0,2 --checkpoint c.jsonl")[0])[:2]
    assert ours["Test, within 0"] == ours["Test accuracy"] and "Test, within 3" not in ours
    assert paper["Training rows, mean error"].endswith("●")  # less is better here
    again = csv_rows(run(line + "--ordered --checkpoint c.jsonl")[0])[0]
    assert again["Fit time (s)"] == ours["Fit time (s)"]
    assert again["Test, within 3"] > ours["Test, within 2"]
    assert "not a checkpoint of this data" in run(line + "--checkpoint c.jsonl", 2)[1]
    assert "--order" in run(line.replace("ages", "data") + "--ordered", 2)[1]
