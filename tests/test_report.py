"""The report, and the coefficients of agreement."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.project.report import report
from tests.helpers import blob_frame, read

# Krippendorff's own example, in "Computing Krippendorff's Alpha-Reliability" (2011).
RATINGS = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
RATED = pd.DataFrame(
    [(f"u{at}", who, n) for who, own in RATINGS.items() for at, n in enumerate(own) if n != "."],
    columns=["item", "worker", "label"],
)


@pytest.mark.parametrize("ordered, alpha", [(False, 0.743), (True, 0.815)])
def test_alpha_is_the_published_one(ordered, alpha):
    found = lalo.Project(lalo.load(RATED, ordered=ordered)).agreement()
    assert found["krippendorff_alpha"] == pytest.approx(alpha, abs=5e-4)


def test_kappa_of_counted_votes():
    """Observed agreement is 2/3, and chance gives 1/2."""
    data = read("id,votes_a,votes_b\n1,3,0\n2,0,3\n3,2,1\n4,1,2")
    assert lalo.Project(data).agreement()["fleiss_kappa"] == pytest.approx(1 / 3)


def test_agreement_is_not_defined_for_lone_answers():
    project = lalo.Project(read("id,worker,label\n1,a,x\n2,b,y\n3,a,x"))
    assert all(map(math.isnan, project.agreement().values()))
    assert "not defined" in report(project).decode()


def test_coverage_and_conflicts():
    lines = "id,worker,label\n1,a,x\n1,b,y\n2,a,x\n2,b,x|y\n3,a,y\n4,c,y"
    table = lalo.Project(read(lines)).annotators().set_index("annotator")
    np.testing.assert_array_equal(
        table.loc[["a", "b", "c"], ["coverage", "conflicts"]],
        [[0.75, 0.333], [0.5, 0.5], [0.25, 0]],
    )


def test_the_report_is_offline_text_without_rows():
    frame = blob_frame(90, names=["<script>x", "b&b", "c"], spread=2)
    frame["id"] = [f"secret-{row}" for row in range(90)]
    project = lalo.Project(lalo.load(frame))
    project.start_audit(seed=0)
    for _ in range(40):
        project.answer_audit(frame.set_index("id")["truth"][project.next_audit_id()])
    page = report(project).decode()
    assert "From 40 blind checks, {:.1%} to {:.1%}".format(*project.audit.interval()) in page
    assert "&lt;script&gt;x" in page and "<script" not in page and "//" not in page
    assert "secret-" not in page and "secret-" in report(project, with_rows=True).decode()


def test_the_command(run):
    RATED.to_csv("rated.csv", index=False)
    for _ in range(2):
        run("report rated.csv --ordered -o report.html")
        run("run rated.csv --annotator-table table.csv")
    page = Path("report.html").read_text("utf-8")
    assert "α (ordinal)" in page and "0.815" in page and "lalo run rated.csv --ordered" in page
    assert set(pd.read_csv("table.csv")["annotator"]) == set(RATINGS)
    assert "in .html" in run("report rated.csv -o report.pdf", 2)[1]


def test_a_decision_shows_in_the_totals_and_the_changes():
    project = lalo.Project(
        read("id,worker,label\n" + "\n".join(f"{i},{w},x" for i in "12" for w in "ab") + "\n3,a,y")
    )
    project.decide("1", "z")
    page = re.sub(r"\s*(<[^>]*>\s*)+", " ", report(project).decode())
    assert "majority vote in 1 row. majority vote label rows x z 1 " in page and " z 1 1.0 " in page


def test_a_tie_is_no_majority_to_differ_from():
    lines = "id,worker,label\n1,a,x\n1,b,y\n2,a,x\n2,b,y"
    project = lalo.Project(read(lines))
    project.decide("1", "x")
    project.decide("2", "y")
    assert "majority vote in 0 rows" in report(project).decode()


def test_somebody_who_is_left_out_brings_no_conflict():
    project = lalo.Project(read("id,worker,label\n1,a,x\n1,b,x\n1,c,y\n2,c,x"))
    assert project.annotators()["conflicts"].min() > 0
    project.settings = lalo.Settings.of(left_out=["c"])
    assert project.annotators()["conflicts"].max() == 0


def test_a_set_that_holds_the_others_class_agrees_with_them():
    classes = "wxyz"
    lines = [f"{row},{who},{classes[row % 4]}" for row in range(60) for who in "abc"]
    lines += [f"{row},wide,{classes[row % 4]}|{classes[row % 4 - 1]}" for row in range(60)]
    table = lalo.Project(read("\n".join(["id,worker,label", *lines]))).annotators()
    assert table["agreement"].min() > 0.95


def test_the_report_names_generated_candidates_and_no_folder(run, tmp_path):
    blob_frame(60, names=["a", "b", "c"]).drop(columns="candidates").to_csv("f.csv", index=False)
    (taxonomy := tmp_path / "tree.csv").write_text("a,top\nb,top\nc,top")
    page = run(f"report f.csv --generate p=1,r=1 --taxonomy {taxonomy}")[0].decode()
    assert "generated from the true labels" in page and "never saw" not in page
    assert "--taxonomy tree.csv" in page
