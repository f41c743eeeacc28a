"""Answers in one file, beside a table, or counted per class."""

import json

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.generate import Noise
from lalo.data.loading import Origin
from lalo.formats.source import Source
from lalo.schema.schema import Join
from tests.helpers import assert_same, question, read, sets

N, TREES = 60, np.array(["ash", "elm", "oak"])
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=N)
SAID = np.where(RNG.random((N, 3)) < 0.8, TRUTH[:, None], RNG.integers(3, size=(N, 3)))
COUNTS = np.stack([np.bincount(row, minlength=3) for row in SAID])
WIDTH = (4 * TRUTH + RNG.normal(size=N)).round(3)
ITEMS = pd.DataFrame({"task": RNG.permutation(N) + 1, "width": WIDTH})
VOTES = pd.DataFrame(
    {
        "task": ITEMS["task"].to_numpy().repeat(3),
        "worker": ["ann", "bo", "cy"] * N,
        "label": TREES[SAID.ravel()],
    }
)
LONG = VOTES.merge(ITEMS)
TRUTHS = ITEMS[["task"]].assign(truth=TREES[TRUTH])


def counts(data):
    return data.votes.counts(data.candidates.shape)


def test_one_file_equals_two():
    noise = {"seconds": RNG.random(3 * N), "town": ["Ely", "Rye", "Ely"] * N}
    data = lalo.load(LONG.assign(answer_id=range(3 * N), **noise))
    assert_same(data, lalo.load(ITEMS, votes=VOTES))
    assert data.id_name == "task" and list(data.ids) == list(ITEMS["task"].astype(str))
    assert data.report.named("feature") == ["width"] and data.truth is None
    np.testing.assert_array_equal(counts(data), COUNTS)


def test_votes_alone_have_no_features_and_no_truth():
    data = lalo.load(VOTES)
    assert data.X.shape == (N, 0) and data.preparation.steps == () and data.truth is None
    assert data.votes.names == ("ann", "bo", "cy")
    assert len(lalo.load(VOTES.drop(columns="worker"))) == N


def test_a_truth_may_stand_beside_one_answer():
    truth = np.where(VOTES["worker"] == "bo", TREES[TRUTH].repeat(3), "")
    np.testing.assert_array_equal(lalo.load(VOTES.assign(gold=truth)).truth, TRUTH)


def test_what_varies_is_never_a_feature_or_the_truth():
    frame = LONG.assign(gold=VOTES["label"], effort=RNG.random(3 * N))
    assert lalo.load(frame).truth is None
    with pytest.raises(lalo.LaloError, match="“effort” differs between one item's answers"):
        lalo.load(frame, roles={"effort": "feature"})


def test_with_one_answer_each_the_annotator_describes_no_item():
    single = LONG.groupby("task").sample(random_state=0)
    single["age"] = single["worker"].map({"ann": 20, "bo": 30, "cy": 40})
    data = lalo.load(single.assign(seconds=RNG.random(N)))
    assert data.report.named("feature") == ["width"] and data.truth is None
    origin = Origin(Source("a.csv", single.to_csv(index=False).encode()), noise=Noise())
    assert origin.read().candidates.sum() == 2 * N


def test_an_answer_that_names_two_classes_is_two_halves():
    data = read('item,worker,label\na,w,"[""x"", ""y""]"\na,v,x|z\nb,w,y\nb,w,z')
    assert data.votes.weights.tolist() == [0.5, 0.5, 0.5, 0.5, 1, 1]
    assert sets(data) == [{"x", "y", "z"}, {"y", "z"}]


def test_options_name_the_files_own_columns():
    frame = LONG.set_axis(["a", "b", "c", "width"], axis=1)
    data = lalo.load(frame, votes_id="a", votes_annotator="b", votes_label="c")
    assert_same(data, lalo.load(LONG))
    assert_same(lalo.load(LONG, id="task", candidates="label"), data)
    assert len(lalo.load(LONG, votes_id="none")) == 3 * N


def test_two_questions_are_a_question():
    frame = VOTES.rename(columns={"label": "tree"}).assign(age=RNG.choice(["old", "young"], 3 * N))
    asked = question(frame)
    assert (asked.option, list(asked.choices)) == ("votes_label", ["tree", "age"])
    assert list(lalo.load(frame, votes_label="age").classes) == ["old", "young"]


def test_rows_that_share_a_user_and_a_product_stay_rows():
    frame = pd.DataFrame(RNG.random((3 * N, 3)), columns=list("abc"))
    frame = frame.assign(user_id=VOTES["worker"], product_id=VOTES["task"], label=VOTES["label"])
    assert len(lalo.load(frame)) == 3 * N
    with pytest.raises(lalo.LaloError, match="Duplicate id"):
        lalo.load(frame.drop(columns="user_id").rename(columns={"product_id": "id"}))


@pytest.mark.parametrize("swapped", [False, True])
def test_items_without_a_truth_line_are_rows_too(swapped, tmp_path):
    files = [TRUTHS[10:], LONG]
    first, second = files[::-1] if swapped else files
    data = lalo.load(first, votes=second)
    order = np.r_[10:N, :10]
    assert list(data.ids) == list(ITEMS["task"].astype(str)[order])
    assert data.truth.tolist() == [*TRUTH[10:], *[-1] * 10]
    np.testing.assert_array_equal(counts(data), COUNTS[order])
    np.testing.assert_array_equal(data.X[:, 0], WIDTH[order])
    assert data.schema.join == Join("task", 150, 50, 50)
    lalo.Project(data).save(tmp_path / "p.lalo")
    assert lalo.Project.open(tmp_path / "p.lalo").data.schema == data.schema


@pytest.mark.parametrize("features", [ITEMS, TRUTHS])
def test_a_shared_column_beats_the_tables_id(features):
    table = features.assign(id=range(1, N + 1))
    data = lalo.load(table, votes=VOTES.rename(columns={"task": "Input.task"}))
    assert data.id_name == "id" and "task" not in data.report.named("feature")
    np.testing.assert_array_equal(counts(data), COUNTS)
    assert "180 of 180 votes and 60 of 60 rows" in data.report.decided["join"]


def test_two_shared_columns_that_disagree_are_a_question():
    ids = np.arange(1, N + 1)
    asked = question(ITEMS.assign(id=ids), votes=VOTES.assign(id=ids[::-1].repeat(3)))
    assert set(asked.choices) == {"id", "task"}


def test_row_numbers_are_the_last_resort():
    table, numbers = ITEMS[["width"]], np.arange(1, N + 1).repeat(3)
    data = lalo.load(table, votes=VOTES.assign(task=numbers))
    np.testing.assert_array_equal(counts(data), COUNTS)
    assert data.schema.join.column is None and len(data.report.warnings) == 1
    with pytest.raises(lalo.LaloError, match="no id, and its rows count from 1"):
        lalo.load(table, votes=VOTES.assign(task=numbers - 1))
    assert question(table, votes=VOTES.assign(task=numbers - 1)[3:]).option == "votes_id"
    assert question(table.assign(plot=ITEMS["task"]), votes=VOTES).option == "id"
    with pytest.raises(lalo.LaloError, match="nothing to join"):
        lalo.load(table, votes=VOTES.assign(task=[f"t{n}" for n in numbers], seconds=numbers))


@pytest.mark.parametrize("table", [ITEMS, TRUTHS])
def test_votes_on_the_wrong_rows_are_noticed(table):
    assert lalo.load(table, votes=VOTES).report.warnings == []
    (warning,) = lalo.load(table.assign(task=range(1, N + 1)), votes=VOTES).report.warnings
    assert "unrelated" in warning


@pytest.mark.parametrize("scale", [RNG.integers(1, 9, (N, 1)), 1 / 3, RNG.random((N, 1))])
def test_counts_and_shares_whatever_their_totals(scale):
    frame = ITEMS.join(pd.DataFrame(COUNTS * scale, columns=TREES))
    np.testing.assert_allclose(counts(lalo.load(frame, candidates="ash,elm,oak")), COUNTS * scale)


def test_numbers_that_may_be_counts_or_classes_are_a_question():
    frame = ITEMS.assign(main=TRUTH + 1, spare=(TRUTH + 1) % 3 + 1, other=TRUTH + 4)
    options = {"candidates": "main,spare,other"}
    assert question(frame, **options).option == "numbers"
    assert list(lalo.load(frame, **options, numbers="classes").classes) == list("123456")
    assert len(lalo.load(frame, **options, numbers="counts").classes) == 3


def test_numbers_in_a_cell_of_votes():
    text = 'x,votes\n1,"0,1,1"\n2,"1,0,0"\n3,"1,1,1"'
    assert question(Source("a.csv", text.encode())).option == "numbers"
    assert counts(read(text, numbers="classes")).tolist() == [[1, 2], [2, 1], [0, 3]]
    assert counts(read(text + '\n4,"0,0,0"')).shape == (4, 2)
    listed = ITEMS.assign(votes=[str(row) for row in COUNTS.tolist()])
    np.testing.assert_array_equal(counts(lalo.load(listed)), COUNTS)


def test_json_is_read_or_refused():
    known = VOTES.assign(label=[json.dumps({"choices": [label]}) for label in VOTES["label"]])
    np.testing.assert_array_equal(counts(lalo.load(known)), COUNTS)
    odd = [json.dumps({"box": {"x": 1, "y": n % 3}}) for n in range(3 * N)]
    for frame in (VOTES.assign(label=odd), ITEMS.assign(candidates=odd[:N])):
        with pytest.raises(lalo.LaloError, match="JSON"):
            lalo.load(frame)


def test_an_annotator_with_another_title():
    columns = pd.DataFrame(TREES[SAID], columns=["EXPERT 1", "EXPERT 2", "BEGINNER 1"])
    np.testing.assert_array_equal(counts(lalo.load(ITEMS.join(columns))), COUNTS)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("x,candidates_set,partial_labels\n1,a|b,a|c\n2,b,c", "candidates"),
        ('x,candidates\n1,"Doe, Jo"\n2,"Ray, Al"', "label_separator"),
        ('x,candidates\n"1,234",a|b\n"2,345",b', "decimal"),
        ("x,candidates\n01/02/2024,a|b\n03/04/2024,b", "date_order"),
    ],
)
def test_every_choice_settles_its_question(text, option):
    asked = question(Source("a.csv", text.encode()))
    assert asked.option == option and len(set(asked.choices.values())) == 2
    for choice in asked.choices:
        assert len(read(text, **{option: choice})) == 2


def test_the_weather_export(real):
    export = real / "exports" / "crowdflower-weather.csv"
    data = lalo.load(real / "exports" / "crowdflower-weather-truth.csv", votes=export)
    assert len(data) == 1000 and data.report.named("feature") == ["tweet_body"]
    assert (data.truth >= 0).sum() == 632 and data.accuracy(counts(data).argmax(axis=1)) > 0.98


def test_the_text_that_names_an_item_can_be_its_feature():
    frame = VOTES.assign(
        task=[f"a tall {tree} on plot {n // 3}" for n, tree in enumerate(TREES[TRUTH].repeat(3))]
    )
    data = lalo.load(frame, roles={"task": "feature"})
    assert data.preparation.kinds == {"task": "text"} and len(data) == N
