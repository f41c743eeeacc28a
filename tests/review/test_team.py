"""Several people at once: no answer is lost, and nobody undoes another's."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.project.autosave import Store
from lalo.review.team import second_opinions
from tests.helpers import blob_frame


@pytest.fixture(scope="module")
def fitted():
    frame = blob_frame(40, spread=2).assign(candidates="cat|dog")
    frame.loc[20:, "candidates"] = "eel|fox"
    return lalo.Project(lalo.load(frame.drop(columns="truth"))).fit()


@pytest.fixture
def project(fitted):
    return lalo.Project(fitted.data, result=fitted.result)


def by(project, name):
    project.reviewer = name
    return project


def from_file(project, label, name):
    project.import_decisions(pd.DataFrame({"id": ["r3"], "label": [label]}), name)


def other(label):
    return {"cat": "dog", "dog": "cat"}[label]


WAYS = {
    "queue": lambda project, label: project.decide("r3", label, settle=False),
    "gallery": lambda project, label: project.label_rows(label, [3], []),
    "marked wrong": lambda project, label: project.label_rows(other(label), [3], [3]),
    "audit": lambda project, label: project.answer_audit(label, "r3"),
    "named file": lambda project, label: from_file(project, label, project.reviewer),
    "unnamed file": lambda project, label: from_file(project, label, ""),
}
FIRST_WAYS = WAYS | {"ruling out": lambda project, label: project.rule_out("r3", other(label))}
PAIRS = [
    (first, second)
    for first in FIRST_WAYS
    for second in WAYS
    # Two marks against different classes can both be true, and so can one file, changed.
    if not (second == "marked wrong" and first in ("marked wrong", "ruling out"))
    if not first == second == "unnamed file"
]


@pytest.mark.parametrize("first, second", PAIRS)
def test_answers_that_differ_become_a_disagreement(project, first, second):
    project.start_audit(seed=0)
    FIRST_WAYS[first](by(project, "ann"), "cat")
    WAYS[second](by(project, "bo"), "dog")
    for _ in ("while the audit lasts", "after it"):
        assert len({verdict.person for verdict in project.decisions.disputes[3]}) == 2
        assert 3 not in project.checked.labels and project.open_rows()[0] == 3
        by(project, "owner").end_audit()
    project.decide("r3", "cat")
    assert project.checked.labels == {3: "cat"} and not project.decisions.disputes


def test_undo_and_redo_reach_only_ones_own_steps(project):
    by(project, "ann").decide("r0", "cat")
    by(project, "bo").decide("r1", "dog")
    by(project, "cy").undo()
    by(project, "Ann").undo()
    assert project.checked.labels == {1: "dog"}
    by(project, "bo").redo()
    project.decide("r2", "dog")
    assert project.checked.labels == {1: "dog", 2: "dog"}
    by(project, "ann").redo()
    assert project.checked.labels == {0: "cat", 1: "dog", 2: "dog"}


def test_an_audit_counts_no_answer_beyond_an_abandoned_row(project):
    project.start_audit(seed=0)
    first, second, third = project.data.ids[project.audit.rows[:3]]
    by(project, "bo").answer_audit("cat", second)
    by(project, "cy").answer_audit("dog", third)
    assert project.audit.answers == () and project.next_audit_id() == first
    by(project, "ann").answer_audit("eel")
    assert project.audit.answers == ("eel", "cat", "dog")
    by(project, "owner").end_audit()
    signed = project.labels(details=True).set_index("id")["reviewer"]
    assert list(signed[[first, second, third]]) == ["ann", "bo", "cy"]


def test_second_opinions_and_agreement(project):
    for row in range(20):
        by(project, "ann").decide(f"r{row}", "cat")

    def due(share, name):
        return second_opinions(project.decisions, project.data.ids, share, name)

    assert due(0, "bo") == due(1, "ann") == [] and due(1, "bo") == list(range(20))
    assert 5 <= len(due(0.5, "bo")) <= 15
    for row, label in enumerate(["cat", "cat", "cat", "dog"]):
        by(project, "bo").decide(f"r{row}", label)
    by(project, "bo").skip("r4")
    assert due(1, "cy") == list(range(4, 20)) and due(1, "bo") == list(range(5, 20))
    by(project, "owner").decide("r3", "dog")
    assert project.reviewers().values.tolist() == [["ann", 20, 4, 0.75], ["bo", 4, 4, 0.75]]


STEPS = st.tuples(
    st.sampled_from(["ann", "bo", ""]),
    st.sampled_from(["decide", "answer_audit", "skip", "undo", "redo", "end_audit"]),
    st.sampled_from(["r0", "r1"]),
    st.sampled_from(["cat", "dog"]),
)


@given(st.lists(STEPS, max_size=12))
def test_the_log_replays_to_the_same_state(fitted, tmp_path_factory, steps):
    project, store = (
        lalo.Project(fitted.data, result=fitted.result),
        Store(tmp_path_factory.mktemp("s")),
    )
    project.start_audit(seed=0)
    slot = store.slot()
    slot.save(project)
    for name, verb, id, label in steps:
        arguments = {"decide": (id, label), "answer_audit": (label, id), "skip": (id,)}
        if project.audit is not None or verb != "answer_audit":
            getattr(by(project, name), verb)(*arguments.get(verb, ()))
        slot.save(project)
    again = store.slot(slot.key).load()
    assert again.decisions == project.decisions
    assert again.checked.labels == project.checked.labels
    assert again.decisions.disputes == project.decisions.disputes
    assert (again.audit and again.audit.said) == (project.audit and project.audit.said)
