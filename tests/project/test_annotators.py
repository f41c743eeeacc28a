import shlex
from dataclasses import replace

import pandas as pd
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.formats.outputs import to_csv
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.command import run_command
from lalo.project.rereading import carried_over
from lalo.project.tables import ExportOptions, judgement
from tests.crowds import ACCURACIES, answers


def by_name(project):
    return project.annotators().set_index("annotator")


def test_agreement_needs_no_truth_but_accuracy_does():
    frame = answers(400)
    table = by_name(lalo.Project(lalo.load(frame.drop(columns="truth"))))
    real = (frame["label"] == frame["truth"]).groupby(frame["worker"]).mean()
    assert (table["agreement"] - real).abs().max() < 0.04
    assert table[["accuracy", "low", "high"]].isna().all(axis=None)
    known = by_name(lalo.Project(lalo.load(frame)))
    assert (known["accuracy"] - real).abs().max() < 0.001
    for name in ACCURACIES:
        low, high = known.loc[name, ["low", "high"]]
        assert low < real[name] < high < low + 0.12
    assert set(table.index[table["likely_spammer"]]) == {"dice", "stuck"}


def test_a_lone_answer_shows_nothing_until_its_row_is_checked():
    alone = pd.DataFrame({"item": [f"x{n}" for n in range(30)], "worker": "solo", "label": "oak"})
    project = lalo.Project(lalo.load(pd.concat([answers().drop(columns="truth"), alone])))
    solo = by_name(project).loc["solo"]
    assert (solo["answers"], solo["judged"]) == (30, 0) and pd.isna(solo["agreement"])
    for item in alone["item"][:8]:
        project.decide(item, "a new class")
    solo = by_name(project).loc["solo"]
    assert solo["judged"] == solo["known"] == 8 and solo["accuracy"] == 0
    assert solo["high"] == pytest.approx(1 - 0.025 ** (1 / 8), abs=0.001)
    assert not solo["likely_spammer"]
    assert judgement(project).confusion("solo", 4)[3].tolist() == [0, 8, 0, 0]
    wanted = project.queue().set_index("id")
    assert "x0" not in wanted.index and "x9" in wanted.index


@pytest.mark.parametrize("lines", ["a,p,x\nb,q,y\na,p,x", "a,p,x\na,q,x\nb,p,x\nb,q,x"])
def test_a_crowd_with_nothing_to_compare_has_no_spammers(tmp_path, lines):
    (tmp_path / "few.csv").write_text(f"item,worker,label\n{lines}")
    table = lalo.Project(lalo.load(tmp_path / "few.csv")).annotators()
    assert len(table) == 2 and not table["likely_spammer"].any()


@pytest.mark.parametrize("preset", ["recommended", "paper"])
def test_leaving_out_is_stored_repeatable_and_reversible(run, tmp_path, preset):
    answers(features=True).replace("ace", "-a ce").to_csv("votes.csv", index=False)
    origin = Origin(Source.from_path(tmp_path / "votes.csv"))
    everyone = lalo.Settings.of(preset, vote_weight=0.3, solver="projection")
    project = lalo.Project(origin.read(), everyone, origin)
    before = project.labels()
    project.settings = replace(everyone, left_out=["good", "-a ce"])
    after = project.labels()
    assert not after.equals(before) and after["candidates"].equals(before["candidates"])
    assert by_name(project).loc["good", "left_out"] and by_name(project).loc["good", "judged"]
    command = run_command(project, ExportOptions())
    run(shlex.join(shlex.split(command)[1:]))
    assert (tmp_path / "labels.csv").read_bytes() == to_csv(after)
    project.save("work.lalo")
    opened = lalo.Project.open("work.lalo")
    assert opened.is_current and opened.settings.left_out == ("-a ce", "good")
    opened.settings = everyone
    assert opened.labels().equals(before)
    other = replace(origin, options=ReadOptions(votes_annotator="width"))
    assert carried_over(project, other, other.read()).settings == everyone


def test_what_cannot_be_left_out_is_refused(blobs):
    data = lalo.load(answers())
    for names, words in ((["nobody"], "no annotator “nobody”"), (data.votes.names, "no vote")):
        with pytest.raises(lalo.LaloError, match=words):
            lalo.Project(data, lalo.Settings.of(left_out=names)).fit()
    with pytest.raises(lalo.LaloError, match="names no annotators"):
        lalo.Project(blobs).annotators()
