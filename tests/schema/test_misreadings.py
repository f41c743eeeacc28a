"""Tables that have a plausible wrong reading get the right one, or a question."""

import json

import numpy as np
import pandas as pd
import pytest

import lalo
from tests.helpers import question, read, sets

N, TREES, PEOPLE = 60, np.array(["ash", "elm", "oak"]), ["ann", "bo", "cy"]
RNG = np.random.default_rng(1)
TRUTH = RNG.integers(3, size=N)
SAID = np.where(RNG.random((N, 3)) < 0.75, TRUTH[:, None], RNG.integers(3, size=(N, 3)))
COUNTS = np.stack([np.bincount(row, minlength=3) for row in SAID])
IDS = pd.DataFrame({"id": [f"t{n}" for n in range(N)]})
SIZED = IDS.assign(size=(TRUTH + RNG.normal(size=N)).round(2))
LONG = pd.DataFrame(
    {"id": IDS["id"].repeat(3).to_numpy(), "worker": PEOPLE * N, "label": TREES[SAID.ravel()]}
)


def wide(names, said=TREES[SAID]):
    return IDS.join(pd.DataFrame(said, columns=names))


def counts(data):
    return data.votes.counts(data.candidates.shape)


def test_a_constant_column_is_never_the_candidates():
    frame = wide(list(TREES), COUNTS).assign(box="(0, 0, 64, 64)")
    assert list(question(frame).choices) == ["ash,elm,oak"]
    np.testing.assert_array_equal(counts(lalo.load(frame, candidates="ash,elm,oak")), COUNTS)
    offered = wide(PEOPLE).assign(options="ash|elm|oak", labels="ash|elm|oak")
    np.testing.assert_array_equal(counts(lalo.load(offered)), COUNTS)


@pytest.mark.parametrize("total", [None, "first", "last"])
def test_a_majority_column_does_not_beat_the_counts(total):
    tallies = COUNTS * (1 if total is None else RNG.integers(1, 4, (N, 1)))
    frame = wide(list(TREES), tallies)
    if total is not None:
        frame.insert(1 if total == "first" else 4, "n", tallies.sum(axis=1))
    asked = question(frame.assign(label=tallies.argmax(axis=1)))
    assert list(asked.choices) == ["ash,elm,oak", "label"]
    # Parts of a whole that do not give the label away are features.
    assert "elm" in lalo.load(frame.assign(label=RNG.permutation(TRUTH))).report.named("feature")


def test_raters_beat_their_tallies():
    frame = wide(["label_1", "label_2", "label_3"])
    data = lalo.load(frame.assign(count_label_a=COUNTS[:, 0], count_label_e=COUNTS[:, 1]))
    np.testing.assert_array_equal(counts(data), COUNTS)
    assert list(data.classes) == list(TREES) and data.X.shape[1] == 0


def test_two_questions_are_not_pooled():
    remarks = np.array(["dark", "blurred", "sharp"])[SAID[::-1]]
    frame = wide(["tree_r1", "tree_r2", "tree_r3"]).assign(tree_final=TREES[TRUTH])
    frame = frame.merge(wide(["remark_r1", "remark_r2", "remark_r3"], remarks))
    asked = question(frame)
    assert list(asked.choices) == ["tree_r1,tree_r2,tree_r3", "remark_r1,remark_r2,remark_r3"]
    data = lalo.load(frame, annotators="tree_r1,tree_r2,tree_r3")
    np.testing.assert_array_equal(counts(data), COUNTS)
    assert "tree_final" in data.report.named("ignored")


def test_columns_about_different_items_are_no_annotators():
    with pytest.raises(lalo.LaloError, match="agree no more often than chance"):
        lalo.load(wide(["q1", "q2", "q3"], RNG.choice(TREES, (N, 3))))


def test_a_second_file_with_two_questions_is_not_pooled():
    other = LONG.assign(label=TREES[SAID[::-1].ravel()], round=2)
    votes = pd.concat([LONG.assign(round=1), other], ignore_index=True)
    assert question(SIZED, votes=votes).option == "votes_id"


def test_ratings_by_models():
    data = lalo.load(wide(["gpt", "claude", "llama"], SAID + 1))
    assert data.votes.names == ("gpt", "claude", "llama") and list(data.classes) == list("123")


def test_a_job_tells_an_images_answers_apart():
    frame = LONG.set_axis(["image", "job", "label"], axis=1).assign(job=[7, 8, 9] * N)
    np.testing.assert_array_equal(counts(lalo.load(frame)), COUNTS)
    assert list(question(frame.assign(job=RNG.random(3 * N))).choices) == ["image", "none"]


def test_rules_that_each_know_one_class():
    frame = SIZED.assign(gold=TREES[TRUTH])
    rules = {f"rule_{tree}": np.where(TREES[SAID[:, 0]] == tree, tree, "") for tree in TREES}
    assert lalo.load(frame.assign(**rules)).votes.names == tuple(rules)


def test_no_accuracy_without_a_truth(run):
    frame = SIZED.assign(gold=TREES[TRUTH])
    assert list(question(frame).choices) == ["gold"]
    assert lalo.load(frame, candidates="gold").truth is None
    frame.to_csv("gold.csv", index=False)
    frame.rename(columns={"gold": "label"}).to_csv("one.csv", index=False)
    assert "Accuracy " not in run("run one.csv")[1]
    assert "Accuracy " in run("run gold.csv --generate p=1,r=1")[1]


def test_unanswered_lines_are_no_votes():
    data = lalo.load(LONG.assign(label=LONG["label"].mask(LONG.index < 30, "")))
    assert data.report.decided["candidates"].startswith("150 votes, and 30 unanswered")


def test_a_code_beside_annotators_is_the_id():
    frame = wide(["expert 1", "expert 2", "expert 3"]).rename(columns={"id": "specimen"})
    assert lalo.load(frame).id_name == "specimen"


@pytest.mark.parametrize("shape", ["parallel", "keyed", "objects"])
def test_annotators_in_json_keep_their_names(shape):
    def record(at, labels):
        pairs = list(zip(PEOPLE, labels, strict=True))
        return {"id": f"t{at}"} | {
            "parallel": {"annotators": PEOPLE, "labels": labels},
            "keyed": {"annotators": ",".join(PEOPLE), "annotations": dict(pairs)},
            "objects": {"annotators": [{"annotator_id": w, "label": a} for w, a in pairs]},
        }[shape]

    lines = [json.dumps(record(at, labels)) for at, labels in enumerate(TREES[SAID].tolist())]
    data = read("\n".join(lines), "a.jsonl")
    assert [name.rpartition(".")[2] for name in data.votes.names] == PEOPLE
    bo = data.votes.where(data.votes.annotators == 1)
    np.testing.assert_array_equal(bo.counts((N, 3)).argmax(axis=1), SAID[:, 1])
    assert data.X.shape[1] == 0


@pytest.mark.parametrize(
    ("values", "choices"),
    [([-1, 0, 1], ["-1", "0", "empty"]), ([-1, 1, 2], ["-1", "empty"])],
)
def test_minus_one_may_be_a_class(values, choices):
    frame = wide(["rater_1", "rater_2", "rater_3"], np.array(values)[SAID])
    assert list(question(frame).choices) == choices
    assert len(lalo.load(frame, no_answer="empty").classes) == 3
    assert list(lalo.load(frame, no_answer="-1").classes) == [str(v) for v in values[1:]]


def test_minus_one_is_no_question_where_the_file_shows_what_it_is():
    names = ["lf_1", "lf_2", "lf_3"]
    silent = wide(names, np.where(RNG.random((N, 3)) < 0.7, -1, SAID))
    project = lalo.Project(lalo.load(silent))
    project.add(wide(names, np.where(SAID == 0, -1, SAID))[:20].assign(id=lambda t: "n" + t["id"]))
    assert list(project.data.classes) == list("012")
    scale = wide(names, np.array([-2, -1, 2])[SAID])
    assert list(lalo.load(scale).classes) == ["-2", "-1", "2"]


def test_skip_and_na_are_a_question():
    votes = LONG.assign(label=["Skip", "NA", *LONG["label"][2:]])
    assert list(question(votes).choices) == ["NA,Skip", "empty"]
    assert list(lalo.load(votes, no_answer="NA,Skip").classes) == list(TREES)
    project = lalo.Project(lalo.load(votes, no_answer="empty"))
    project.add(LONG[:1].assign(worker="di", label="Skip"))
    assert project.data.votes.counts((N, 5))[0, list(project.data.classes).index("Skip")] == 2


def test_habits_of_typing_do_not_split_a_vote():
    habits = {"ann": str.lower, "bo": str.lower, "cy": str.upper}
    typed = LONG.assign(label=[habits[w](a) for w, a in zip(LONG.worker, LONG.label, strict=True)])
    data = lalo.load(typed)
    assert list(data.classes) == list(TREES)
    np.testing.assert_array_equal(counts(data), COUNTS)
    assert len(lalo.load(typed, merge_case=False).classes) == 6
    assert sets(read("x,candidates\n1,cat|dog\n2,Cat\n3,cat")) == [{"cat", "dog"}, {"cat"}, {"cat"}]


def test_spellings_stay_apart_where_the_file_shows_that_they_differ():
    chords = np.array(["AM7", "Am7", "G"])
    assert len(lalo.load(LONG.assign(label=chords[TRUTH.repeat(3)])).classes) == 3
    listed = "x,candidates\n1,CO|Co\n2,Co|Ni\n3,CO"
    assert len(read(listed).classes) == 3 and len(read(listed, merge_case=True).classes) == 2
    assert list(read("x,candidates\n1,a|b\n2,A|b").classes) == ["A", "a", "b"]


def test_marks_that_may_be_features_are_a_question():
    frame = SIZED.assign(tall=TRUTH % 2).join(pd.DataFrame((COUNTS > 0) * 1, columns=TREES))
    assert list(question(frame).choices) == ["tall,ash,elm,oak"]
    data = lalo.load(frame, candidates="ash..oak")
    assert list(data.classes) == list(TREES) and data.report.named("feature") == ["size", "tall"]


def test_names_made_of_other_names_are_a_question():
    frame = SIZED[:4].assign(candidates=["pop", "rock", "pop/rock", "rock/pop"])
    assert list(question(frame).choices) == ["/", "none"]
    assert sets(lalo.load(frame, label_separator="/"))[2] == {"pop", "rock"}
