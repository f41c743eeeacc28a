from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.formats.outputs import to_csv
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.rereading import carried_over
from lalo.project.tables import decisions_table
from tests.helpers import EXAMPLE, blob_frame

QUICK = lalo.Settings.of(solver="projection")


@pytest.fixture
def project(blobs):
    return lalo.Project(blobs, QUICK).fit()


def line(project, row_id):
    return project.labels().set_index("id").loc[row_id]


def test_the_queue_starts_where_the_mistakes_are(project, blobs):
    wrong = set(blobs.ids[project.result.labels != blobs.truth])
    first = project.queue(24)["id"]
    assert len(wrong & set(first)) / 24 > 2.5 * len(wrong) / 240


def test_decisions_spread_to_other_rows():
    frame = blob_frame(120, spread=0.5)
    frame["candidates"] = np.where(frame["truth"].isin(["cat", "dog"]), "cat|dog", frame["truth"])
    project = lalo.Project(lalo.load(frame), QUICK)
    assert (project.labels()["label"] == frame["truth"]).mean() < 0.8
    for row in frame.groupby("truth").head(2).itertuples():
        project.decide(row.id, row.truth)
    assert (project.labels()["label"] == frame["truth"]).all()


@pytest.mark.parametrize(
    "settings", [lalo.Settings.of("paper", k=3), replace(QUICK, allow_outside=True)]
)
def test_a_decision_survives_other_settings_and_may_name_a_new_class(project, settings):
    project.decide("r5", "yak")
    project.settings = settings
    assert line(project, "r5")[["label", "source", "confidence"]].tolist() == ["yak", "reviewer", 1]
    assert project.result.classes[project.result.labels[5]] == "yak"


def test_rule_out_skip_undo_and_redo(project):
    first, second = project.queue(2)["id"]
    before = line(project, first)
    project.skip(first)
    assert project.queue()["id"].iloc[[0, -1]].tolist() == [second, first]
    project.rule_out(first, before["label"])
    assert line(project, first)["label"] == before["runner_up"]
    with pytest.raises(lalo.LaloError, match="not one of several"):
        project.rule_out(first, before["runner_up"])
    project.undo()
    pd.testing.assert_series_equal(line(project, first), before)
    project.redo()
    assert line(project, first)["source"] == "reviewer"


def test_bulk_accept_is_one_step(project):
    project.accept(project.queue(10)["id"])
    assert (project.labels()["source"] == "reviewer").sum() == 10
    project.undo()
    assert "reviewer" not in set(project.labels()["source"])


def test_the_order_of_decisions_and_refits_does_not_matter(project, blobs):
    answers = pd.DataFrame({"id": blobs.ids[:6], "label": blobs.classes[blobs.truth[:6]]})
    for row in answers[::-1].itertuples():
        project.decide(row.id, row.label)
        project.fit()
    at_once = lalo.Project(blobs, QUICK)
    at_once.import_decisions(answers)
    assert to_csv(at_once.labels(distributions=True)) == to_csv(project.labels(distributions=True))


def test_a_refit_is_warm(blobs):
    cache = lalo.Cache()
    project = lalo.Project(blobs, lalo.Settings.of("paper")).fit(cache=cache)
    cold = project.result.trace.steps
    project.accept(project.queue(1)["id"])
    assert project.fit(cache=cache).result.trace.steps[len(cold)].change < cold[0].change / 10


def test_a_typed_label_means_its_class_unless_it_is_declared_new(project):
    labels = ["CAT", "new: cats", "Cats", "new: yak"]
    project.import_decisions(pd.DataFrame({"id": ["r1", "r2", "r3", "r4"], "label": labels}))
    project.import_decisions(pd.DataFrame({"id": ["r5"], "label": ["cats"]}))
    assert project.checked.labels == {1: "cat", 2: "cats", 3: "cats", 4: "yak", 5: "cats"}
    for written in (decisions_table(project), project.labels()):
        fresh = lalo.Project(project.data)
        fresh.import_decisions(written)
        assert fresh.checked.labels == project.checked.labels


def test_an_added_class_gets_no_twin(project):
    project.decide("r1", "Zoë Extra")
    project.decide("r2", "zoë  extra")
    project.start_audit()
    project.answer_audit("ZOË EXTRA")
    assert set(project.checked.labels.values()) == {"Zoë Extra"}


@pytest.mark.parametrize("nothing", [None, np.nan, pd.NA, " "])
def test_an_empty_cell_is_no_class(project, nothing):
    with pytest.raises(lalo.LaloError, match="cannot be empty"):
        project.decide("r1", nothing)


def test_one_id_is_not_taken_for_its_characters():
    project = lalo.Project(lalo.load(blob_frame(20).drop(columns="id")), QUICK)
    project.accept("12")
    assert list(project.checked.labels) == [11]


def test_only_edits_come_back_from_an_export_whatever_its_other_columns():
    frame = blob_frame(20).assign(clip=range(20), id=range(19, -1, -1))
    project = lalo.Project(lalo.load(frame, id="clip", roles={"id": "ignored"}), QUICK)
    table = project.labels(keep_columns=True).drop(columns="source")
    table.loc[2, "label"] = "new: yak"
    project.import_decisions(table)
    assert project.checked.labels == {2: "yak"}


def test_an_older_export_undoes_no_later_decision(project):
    project.decide("r1", "cat")
    table = project.labels()
    project.decide("r1", "dog")
    table.loc[2, "label"] = "new: yak"
    project.import_decisions(table)
    assert project.checked.labels == {1: "dog", 2: "yak"}


def test_a_feature_called_source_hides_no_answer_in_the_queue():
    frame = blob_frame(20).assign(source=["model", "person"] * 10)
    project = lalo.Project(lalo.load(frame, roles={"source": "feature"}), QUICK)
    queue = project.queue()
    assert project.import_decisions(queue.assign(label="cat")) == []
    assert len(project.checked.labels) == len(queue) > 5


def test_the_queue_file_offers_no_class_that_was_ruled_out():
    project = lalo.Project(lalo.load(blob_frame(40).assign(candidates="cat|dog|eel")))
    project.rule_out("r3", "dog")
    assert project.queue().set_index("id")["candidates"]["r3"] == "cat|eel"


@pytest.mark.parametrize(
    "ids, labels, message",
    [
        (["zz"], ["cat"], "Unknown id “zz” on row 1"),
        (["r1", "r1"], ["cat", "dog"], "two labels"),
        (["r1"], ["dgo"], "“dgo” on row 1 is no class, but resembles “dog”"),
        (["r1"], ["eel or cat"], "resembles “(eel|cat)”"),
        (["r1"], ["unsure"], "“unsure” on row 1 is no class. Correct or clear it"),
        (["r1"], ["05-Mar"], "is no class"),
        (["r1"], ["cat|dog"], "write “new: cat.dog” to add it"),
    ],
)
def test_bad_decisions_change_nothing(project, ids, labels, message):
    with pytest.raises(lalo.LaloError, match=message):
        project.import_decisions(pd.DataFrame({"id": ids, "label": labels}))
    assert project.is_current


def test_decisions_outlive_a_change_of_roles():
    origin = Origin(Source.from_path(EXAMPLE))
    project = lalo.Project(origin.read(), origin=origin)
    project.decide("clip-03", "wren")
    other = replace(origin, options=ReadOptions(roles={"id": "ignored"}))
    assert carried_over(project, other, other.read()).labels().loc[
        2, ["row", "label", "source"]
    ].tolist() == ["3", "wren", "reviewer"]
