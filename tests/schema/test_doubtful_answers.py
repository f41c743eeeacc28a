"""Files that look like lists of answers, but may be something else or something more."""

import numpy as np
import pandas as pd
import pytest

import lalo
from tests.helpers import question, sets

CLASSES = np.array(["cat", "dog", "fox"])


def answers(seed=0, n=40):
    rng = np.random.default_rng(seed)
    item, truth = np.repeat(np.arange(n), 3), rng.integers(3, size=n)
    label = np.where(rng.random(3 * n) < 0.85, truth[item], rng.integers(3, size=3 * n))
    worker = [f"w{w}" for _ in range(n) for w in rng.permutation(6)[:3]]
    return pd.DataFrame(
        {"item": [f"q{i}" for i in item], "worker": worker, "label": CLASSES[label]}
    )


def test_ids_that_start_again_in_each_batch():
    frame = pd.concat([answers(0).assign(batch=1), answers(1).assign(batch=2)], ignore_index=True)
    assert list(question(frame).choices) == ["batch,item", "item"]
    data = lalo.load(frame, votes_id="batch,item")
    assert (len(data), data.ids[0], data.X.shape[1]) == (80, "1/q0", 0)
    assert len(lalo.load(frame, votes_id="item")) == 40


def test_a_batch_that_only_brings_more_answers_is_no_question():
    first = answers()
    more = first.assign(worker=first["worker"] + "b", batch=2)
    assert len(lalo.load(pd.concat([first.assign(batch=1), more], ignore_index=True))) == 40


def test_two_questions_in_two_columns():
    quality = answers(1)["label"].map({"cat": "sharp", "dog": "blurry", "fox": "dark"})
    assert set(question(answers().assign(quality=quality)).choices) == {"label", "quality"}
    coded = answers().assign(code=lambda frame: frame["label"].str[0])
    assert list(lalo.load(coded).classes) == list(CLASSES)


def test_the_objects_in_an_image_stay_rows_of_their_own():
    rng = np.random.default_rng(0)
    frame = answers().rename(columns={"item": "image_id"})
    frame = frame.assign(w=rng.random(120).round(3), h=rng.random(120).round(3))
    assert list(question(frame).choices) == ["image_id", "none"]
    listed = frame.rename(columns={"label": "labels"}).assign(labels=frame["label"] + "|eel")
    one_person = frame.assign(worker=np.repeat([f"w{i % 4}" for i in range(40)], 3))
    for rows in (listed, one_person):
        assert lalo.load(rows).X.shape[0] == 120


def test_a_measurement_of_the_item_does_not_stand_in_for_missing_answers():
    frame = answers().drop(columns="label").assign(width=np.repeat(np.arange(40) / 7, 3))
    with pytest.raises(lalo.LaloError, match="columns are not clear"):
        lalo.load(frame)
    assert len(lalo.load(frame.assign(width=frame["width"].round().astype(int)))) == 40


def test_a_count_beside_an_annotator_is_no_weight():
    data = lalo.load(answers().assign(count=np.arange(120) % 9 + 1))
    assert set(data.votes.weights) == {1}


def test_names_beside_answers_are_no_classes():
    wide = answers().assign(n=np.arange(120) % 3 + 1).pivot(index="item", columns="n")
    wide.columns = [f"{name.replace('worker', 'annotator')}_{n}" for name, n in wide.columns]
    data = lalo.load(wide.assign(size=np.arange(40) / 7).reset_index())
    assert set().union(*sets(data)) == set(CLASSES)


@pytest.mark.parametrize("names", ["stimulus respondent rating", "patient reader diagnosis"])
def test_other_fields_have_other_words(names):
    data = lalo.load(answers().set_axis(names.split(), axis=1))
    assert (len(data), len(data.votes.names), data.id_name) == (40, 6, names.split()[0])


def test_the_only_other_column_beside_annotators_can_be_the_id():
    wide = pd.DataFrame(
        answers()["label"].to_numpy().reshape(40, 3), columns=["rater1", "rater2", "rater3"]
    )
    data = lalo.load(wide.assign(item=range(40)))
    assert (data.ids[0], data.X.shape[1]) == ("0", 0)


@pytest.mark.parametrize("as_export", [False, True])
def test_new_answers_are_grouped_like_the_old(as_export):
    frame = answers().assign(size=np.repeat(np.arange(40) / 7, 3))
    if as_export:
        names = {
            "item": "HITId",
            "worker": "WorkerId",
            "label": "Answer.kind",
            "size": "Input.size",
        }
        frame = frame.rename(columns=names).assign(AssignmentStatus="Approved")
    project = lalo.Project(lalo.load(frame))
    new, old = project.predict(frame), project.labels()
    pd.testing.assert_frame_equal(new.iloc[:, [0, 4]], old.iloc[:, [0, 4]])
