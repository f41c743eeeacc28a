import shlex
import subprocess
import sys

import pandas as pd
import pytest

import lalo
from lalo.data.generate import Noise
from lalo.data.loading import Origin
from lalo.formats.outputs import to_csv
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.command import run_command
from lalo.project.tables import ExportOptions
from tests.helpers import EXAMPLE, ROOT, blob_frame, csv_rows


def test_csv_on_stdout_and_notes_on_stderr(run):
    out, err = run("run data.csv")
    assert out == to_csv(lalo.Project(lalo.load("data.csv")).labels())
    assert "solver cvxpy" in err and "Accuracy" in err and "truth: “truth”" in err
    assert run("run data.csv -q") == (out, "")
    assert "differ by at most" in run("run data.csv --solver projection --verify")[1]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("absent.csv", "Cannot open"),
        ("data.csv --k 0", "k must be"),
        ("data.csv --lam nan", "lam must be"),
        ("data.csv --mu x", "--mu"),
        ("data.csv --candidates nope", "no column “nope”"),
        ("data.csv --role x0=boss", "“boss” is not one of “feature”"),
        ("data.csv --generate r=9", "r must be"),
        ("data.csv --decisions data.csv", "“id” and “label”"),
        ("data.csv --queue data.csv", "already an input"),
        ("data.csv --id a --id b", "--id is given twice"),
        ("data.csv --k 3 --k 4", "--k is given twice"),
        ("data.csv --allow-outside --no-allow-outside", "--allow-outside is given twice"),
        ("data.csv --role x0=id --role x0=truth", "--role names “x0” twice"),
        ("data.csv --history no/such/folder.csv", "folder that exists"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_harms_nothing(run, tmp_path, arguments, message):
    (tmp_path / "out.csv").write_text("precious")
    out, err = run(f"run {arguments} -q -o out.csv", expect=2)
    assert message in err and len(err.splitlines()) == 1 and not out
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_the_queue_can_be_filled_in_and_read_back(run, tmp_path):
    run("run data.csv --queue queue.csv")
    lines = (tmp_path / "queue.csv").read_text().splitlines()
    row_id = lines[1].split(",")[0]
    lines[1] = lines[1].replace(",,", ",new: yak,", 1)
    (tmp_path / "queue.csv").write_text("\n".join(lines))
    out, err = run("run data.csv --decisions queue.csv --project p.lalo")
    assert [(r["id"], r["label"]) for r in csv_rows(out) if r["source"] == "reviewer"] == [
        (row_id, "yak")
    ]
    assert "new classes: “yak”" in err
    assert run("run p.lalo")[0] == out


def test_predict_uses_the_project_s_preparation_and_the_rows_candidates(run, tmp_path):
    run(f"run {shlex.quote(str(EXAMPLE))} --project birds.lalo")
    (tmp_path / "new.csv").write_text(
        "habitat,id,notes_per_min,length_s,pitch_khz,candidates\nmeadow,n1,14,0.8,0.7,\nmeadow,n2,14,,0.7,blackbird|wren\nhedge,n3,90,5,6,robin\n"
    )
    rows = csv_rows(run("predict birds.lalo new.csv")[0])
    assert [(r["id"], r["label"], r["source"]) for r in rows] == [
        ("n1", "cuckoo", "model"),
        ("n2", "blackbird", "model"),
        ("n3", "robin", "given"),
    ]
    assert "lack the feature" in run("predict birds.lalo data.csv", expect=2)[1]


def test_predict_takes_candidates_in_another_case_for_the_known_classes(run):
    run("run data.csv --project p.lalo")
    dogs = pd.read_csv("data.csv").query("truth == 'dog'")[["x0", "x1", "x2"]]
    dogs.mean().to_frame().T.assign(candidates="Cat|Dog").to_csv("new.csv", index=False)
    (row,) = csv_rows(run("predict p.lalo new.csv")[0])
    assert (row["label"], row["candidates"]) == ("dog", "cat|dog")


def test_predict_never_reads_the_new_rows_answers(run):
    labelled = blob_frame(60).drop(columns="candidates").rename(columns={"truth": "label"})
    labelled.to_csv("labelled.csv", index=False)
    labelled.assign(label="cat").to_csv("new.csv", index=False)
    run("run labelled.csv --generate r=1 --project p.lalo")
    assert len({row["label"] for row in csv_rows(run("predict p.lalo new.csv")[0])}) == 4


def test_predict_on_a_split_matlab_file(run, real):
    file = shlex.quote(str(real / "mat-layouts" / "presplit.mat"))
    run(f"run {file} --preset paper --tol 0 --solver projection --project p.lalo")
    labels = [
        int(row["label"]) - 1
        for row in csv_rows(run(f"predict p.lalo {file} --role test_data=feature")[0])
    ]
    assert abs((lalo.load(shlex.split(file)[0]).holdout[1] == labels).sum() - 405) <= 2


def test_the_equivalent_command_is_equivalent(run, tmp_path):
    options = ReadOptions(
        roles={"x1": "ignored"},
        kinds={"x2": "number"},
        merge_case=True,
        no_answer="-1",
        header_row=1,
    )
    origin = Origin(Source.from_path("data.csv"), options, noise=Noise(0.8, 2, 0.5, 3))
    settings, export = (
        lalo.Settings.of("paper", mu=0, rank=None, allow_outside=True, tol=0.0),
        ExportOptions(True, True, True, 0.5),
    )
    run(run_command(lalo.Project(origin.read(), settings, origin), export).removeprefix("lalo "))
    assert (tmp_path / "labels.csv").read_bytes() == to_csv(
        lalo.Project(origin.read(), settings).labels(**vars(export))
    )


def test_a_flag_may_be_repeated_with_the_same_value(run):
    assert run("run data.csv -q --k 3 --k 3") == run("run data.csv -q --k 3")


def test_added_apostrophes_are_told_of(run):
    blob_frame(30, names=["=a", "b", "c", "d"]).to_csv("odd.csv", index=False)
    notes = run("run odd.csv -q --project p.lalo --queue q.csv")[1].splitlines()
    assert len(notes) == 2 and all("apostrophe" in note and ".xlsx" in note for note in notes)
    assert "apostrophe" in run("predict p.lalo odd.csv -q")[1]
    assert "apostrophe" in run("add p.lalo odd.csv -q -o all.csv")[1]
    assert run("run p.lalo -q -o labels.xlsx")[1] == ""


def test_no_accuracy_is_claimed_without_a_truth(run):
    frame = blob_frame(60, spread=0.1)
    frame.assign(candidates=frame["truth"]).drop(columns="truth").to_csv("sure.csv", index=False)
    notes = run("run sure.csv")[1]
    assert "Expected accuracy 0.9" in notes and "Accuracy" not in notes
    frame.rename(columns={"truth": "label"}).to_csv("d.csv", index=False)
    assert "ccuracy" not in run("run sure.csv --decisions d.csv")[1]


def test_another_preset_keeps_what_was_said_about_the_data(run):
    run("run data.csv --group-rule distinct --project p.lalo")
    run("run p.lalo --preset paper --project p.lalo")
    assert lalo.Project.open("p.lalo").settings == lalo.Settings.of("paper", group_rule="distinct")


def test_tune_reports_what_it_tried(run):
    assert "bandwidth" in run("run data.csv --tune")[1]


def test_compare(run, tmp_path):
    out, _ = run(
        "compare data.csv --methods lalo,plknn --repeats 3 --jobs 1 --order cat,dog,eel,fox"
    )
    assert b"| PL-KNN |" in out and b"within 3" in out and b"Random candidate" in out
    run("compare data.csv --methods lalo,plknn --repeats 2 --jobs 1 --role truth=ignored -o t.tex")
    assert "Covering rate" in (tmp_path / "t.tex").read_text()


def test_help_imports_nothing_heavy():
    code = "import sys, lalo.cli; lalo.cli.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT
    ).stdout.split()
    assert "lalo.cli" in loaded and not {"numpy", "pandas", "sklearn", "streamlit"} & set(loaded)


def test_help_shows_the_common_options_and_the_rest_on_request(run):
    short, whole = (run(f"run {flag}")[0].decode() for flag in ("--help", "--help-all"))
    assert "--votes FILE" in short and "examples:" in short and "--help-all" in short
    assert "--bandwidth" in whole and short.count("\n  -") <= 12
