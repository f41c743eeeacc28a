from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.evaluation import comparison, tables
from lalo.evaluation.checkpoint import Checkpoint
from lalo.evaluation.comparison import PAPER, Cell, Outcome, plan_cells, run_cells
from lalo.evaluation.tuning import tune
from lalo.workers import Workers

HERE = Workers(jobs=1)


def test_a_cell_is_the_documented_split(blobs):
    order = np.random.default_rng(3).permutation(240)
    model = lalo.LALO().fit(blobs.X[order[:120]], blobs.candidates[order[:120]])
    scores = comparison.run_cell(blobs, Cell("table", 0, PAPER, 3)).scores
    assert (
        scores["test"] == (model.predict(blobs.X[order[120:]]) == blobs.truth[order[120:]]).mean()
    )
    assert scores["train"] == (model.transduction_ == blobs.truth[order[:120]]).mean()
    assert scores["random pick"] == pytest.approx(0.55, abs=0.03)


def test_the_file_s_own_split(real):
    data = lalo.load(real / "mat-layouts" / "presplit.mat")
    outcomes = run_cells(
        data, plan_cells(data, ["table"], [PAPER, "LSB-CMM"], 10, own=True), workers=HERE
    )
    assert [o.scores["test"] for o in outcomes.values()] == pytest.approx(
        [405 / 561, 0.592], abs=0.03
    )


def test_a_cancelled_run_resumes_without_redoing_cells(blobs, tmp_path, monkeypatch):
    cells, path = plan_cells(blobs, ["table"], [PAPER, "PL-KNN"], 3), tmp_path / "cells.jsonl"
    with pytest.raises(lalo.Cancelled):
        run_cells(blobs, cells, HERE, lambda p: p.done == 4, Checkpoint(path, blobs))
    with path.open("a") as file:
        file.write('\n{"cell": {"stu')
    ran, original = [], comparison.run_cell
    monkeypatch.setattr(
        comparison,
        "run_cell",
        lambda data, cell, **_: ran.append(cell) or original(data, cell),
    )
    assert len(run_cells(blobs, cells, HERE, None, Checkpoint(path, blobs))) == 6
    assert ran == cells[4:]
    with pytest.raises(lalo.LaloError, match="not a checkpoint of this data"):
        Checkpoint(path, replace(blobs, X=blobs.X + 1)).read()


def test_one_failing_method_does_not_lose_the_others(blobs, monkeypatch):
    monkeypatch.setitem(comparison.BASELINES, "CLPL", lambda: 1 / 0)
    outcomes = run_cells(blobs, plan_cells(blobs, ["table"], [PAPER, "CLPL"], 2), workers=HERE)
    assert tables.summary(outcomes)["Method"].tolist() == [PAPER, "Random candidate"]
    assert "CLPL failed" in tables.failures(outcomes)[0]


def test_marks_and_counts_follow_the_t_test():
    means = {PAPER: 0.7, "PL-KNN": 0.5, "CLPL": 0.705, "IPAL": 0.9}
    outcomes = {
        Cell("table", 0, m, r): Outcome({"test": mean + r / 100})
        for m, mean in means.items()
        for r in range(5)
    }
    assert tables.summary(outcomes)["Test accuracy"].tolist() == [
        "0.720 ± 0.016",
        "0.520 ± 0.016 ●",
        "0.725 ± 0.016",
        "0.920 ± 0.016 ○",
    ]
    assert tables.win_tie_loss(outcomes, outcomes).iloc[0, 1:].tolist() == [
        "2/0/0",
        "0/2/0",
        "0/0/2",
    ]


def test_studies_vary_what_they_name(blobs):
    outcomes = run_cells(blobs, plan_cells(blobs, ["p2", "lam"], [PAPER], 1), workers=HERE)
    floors = [o.scores["random pick"] for c, o in outcomes.items() if c.study == "p2"]
    assert floors == pytest.approx([1 - 2 * p / 3 for p in comparison.STEPS], abs=0.06)
    assert tables.curves(outcomes, "lam")["mean"].nunique() > 2


def test_a_study_s_table_has_its_deviations():
    outcomes = {Cell("k", 5, PAPER, r): Outcome({"test": 0.7 + r / 100}) for r in range(5)}
    (table,) = tables.all_tables(outcomes).values()
    assert table.to_numpy().tolist() == [[5, "0.720 ± 0.016"]]


def test_tables_are_not_written_under_another_format_s_name(run):
    assert ".csv, .md or .tex" in run("compare data.csv -o table.xlsx", 2)[1]


def test_without_truth_there_is_covering_and_agreement(blobs):
    blind = replace(blobs, truth=None)
    found = tables.all_tables(
        run_cells(blind, plan_cells(blind, ["table"], [PAPER, "PL-KNN"], 2), workers=HERE)
    )
    assert "Covering rate" in found["Results"] and "Test accuracy" not in found["Results"]
    assert 0.5 < float(found["Agreement"].iloc[0, 2]) < 1
    with pytest.raises(lalo.LaloError, match="true label"):
        plan_cells(blind, ["eps"], [PAPER], 1)


def test_markdown_and_latex_escape_their_cells():
    table = pd.DataFrame({"a_b": ["1 ± 2 ● | 5%"]})
    header, rule, row = tables.to_markdown(table).splitlines()
    assert header.split() == ["|", r"a\_b", "|"] and set(rule) == set("|:-")
    assert row == r"| 1 ± 2 ● \| 5% |"
    latex = tables.to_latex(table)
    assert r"1 $\pm$ 2 $\bullet$ | 5\% \\" in latex and r"a\_b" in latex and "toprule" not in latex


def test_figures_keep_their_digits_in_markdown_and_latex():
    table = pd.DataFrame({"value": [0.0005, 1.0], "LALO": ["0.700", "1.000"]})
    for text in (tables.to_markdown(table), tables.to_latex(table)):
        assert all(figure in text for figure in ("0.0005", "0.700", "1.000"))


def test_tuning_keeps_good_settings_and_mends_bad_ones(blobs):
    good, bad = lalo.Settings.of(), lalo.Settings.of(lam=100.0)
    kept, tuning = tune(blobs, good), tune(blobs, bad)
    assert kept.chosen == good and not kept.changes
    assert replace(bad, **tuning.changes) == tuning.chosen
    assert tuning.chosen.lam < 100 and "lam 100.0 →" in tuning.verdict()
    pd.testing.assert_frame_equal(tune(replace(blobs, truth=None), bad).table(), tuning.table())


def test_tuning_can_be_cancelled(blobs):
    with pytest.raises(lalo.Cancelled):
        tune(blobs, lalo.Settings.of(), callback=lambda progress: progress.done > 2)
