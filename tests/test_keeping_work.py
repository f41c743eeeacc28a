"""No command destroys decisions, and an import says what it did."""

import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import lalo
from lalo.formats.outputs import atomic_write
from lalo.project.tables import OWN_COLUMNS
from tests.helpers import ROOT, blob_frame, csv_rows

QUICK = "--preset paper --solver projection"


def decisions(name, **labels):
    pd.DataFrame({"id": list(labels), "label": list(labels.values())}).to_csv(name, index=False)


def reviewed(out):
    return {row["id"]: row["label"] for row in csv_rows(out) if row["source"] == "reviewer"}


@pytest.mark.parametrize(
    "command",
    [
        "run data.csv --project p.lalo",
        "compare data.csv --methods plknn --repeats 1 --jobs 1 --format csv -o p.lalo",
    ],
)
def test_a_project_with_decisions_needs_force(run, command):
    decisions("d.csv", r1="cat")
    run(f"run data.csv {QUICK} --decisions d.csv --project p.lalo")
    before = Path("p.lalo").read_bytes()
    assert "1 decision that would be lost" in (err := run(command, expect=2)[1])
    assert "--force" in err and Path("p.lalo").read_bytes() == before
    run(f"{command} --force")
    assert Path("p.lalo").read_bytes() != before


@pytest.mark.parametrize(
    "command", ["run data.csv --history p.lalo", "predict plain.lalo data.csv -o p.lalo"]
)
def test_a_table_never_replaces_a_project(run, command):
    decisions("d.csv", r1="cat")
    run(f"run data.csv {QUICK} --project plain.lalo")
    run(f"run data.csv {QUICK} --decisions d.csv --project p.lalo")
    before = Path("p.lalo").read_bytes()
    run(command, expect=2)
    assert "not .lalo" in run(f"{command} --force", expect=2)[1]
    assert Path("p.lalo").read_bytes() == before


def test_reruns_that_lose_nothing_keep_working(run):
    decisions("d.csv", r1="cat")
    for extra in ("", "", "--decisions d.csv", "--decisions d.csv"):
        run(f"run data.csv {QUICK} {extra} --project p.lalo --queue q.csv --history h.csv -o o.csv")


@pytest.mark.parametrize("separator, encoding", [(",", "utf-8"), (";", "utf-16")])
def test_a_filled_in_queue_is_kept_until_it_is_imported(run, separator, encoding):
    run(f"run data.csv {QUICK} --queue q.csv --project p.lalo")
    queue = pd.read_csv("q.csv", dtype=str)
    queue.loc[:1, "label"] = "cat"
    queue.to_csv("q.csv", index=False, sep=separator, encoding=encoding)
    for flag in ("--queue", "-o"):
        assert "2 filled-in labels" in run(f"run p.lalo {flag} q.csv", expect=2)[1]
    run("run p.lalo --decisions q.csv --project p.lalo")
    run("run p.lalo --queue q.csv")


def test_runs_that_update_one_project_take_turns(run):
    run(f"run data.csv {QUICK} --project p.lalo")
    processes = []
    for row in range(3):
        decisions(f"{row}.csv", **{f"r{row}": "cat"})
        line = f"-m lalo run p.lalo --project p.lalo --decisions {row}.csv -q -o out{row}.csv"
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        processes.append(subprocess.Popen([sys.executable, *line.split()], env=environment))
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert set(reviewed(run("run p.lalo")[0])) == {"r0", "r1", "r2"}


def test_every_decisions_file_counts_and_says_what_it_did(run):
    decisions("a.csv", r1="cat", r2="cat")
    decisions("b.csv", r2="dog", r3="eel")
    out, err = run(f"run data.csv {QUICK} --decisions a.csv --decisions b.csv")
    assert reviewed(out) == {"r1": "cat", "r3": "eel"} and "now disagree on 1 row: “r2”" in err
    assert "a.csv: Applied 2 decisions, of which 0 replaced" in err
    out, err = run(f"run data.csv {QUICK} --decisions a.csv --decisions b.csv --reviewer ann")
    assert reviewed(out) == {"r1": "cat", "r2": "dog", "r3": "eel"}
    assert "b.csv: Applied 2 decisions, of which 1 replaced" in err


def test_an_export_gives_back_only_what_a_person_checked(run):
    decisions("d.csv", r1="cat")
    run(f"run data.csv {QUICK} --decisions d.csv -o labels.csv")
    out, err = run(f"run data.csv {QUICK} --decisions labels.csv")
    assert reviewed(out) == {"r1": "cat"} and "Applied 1 decision" in err
    pd.read_csv("labels.csv").drop(columns="label_check").to_csv("earlier.csv", index=False)
    out, err = run(f"run data.csv {QUICK} --decisions earlier.csv")
    assert reviewed(out) == {"r1": "cat"} and "59 labels with the source" in err


def test_stripped_zeros_are_matched_only_where_one_row_can_be_meant():
    ids = ["007", "08", "8", "0", *(f"r{row}" for row in range(16))]
    project = lalo.Project(lalo.load(blob_frame(20, names=["01", "02"]).assign(id=ids)))
    remarks = project.apply_decisions(pd.DataFrame({"id": ["7", "0"], "label": ["1", "02"]}))
    assert project.decisions.pins.labels == {0: "01", 3: "02"}
    assert "leading zeros" in remarks.notes[0]
    project.import_decisions(pd.DataFrame({"id": ["8"], "label": ["01"]}))
    assert project.decisions.pins.labels[2] == "01"
    with pytest.raises(lalo.LaloError, match="“8” on row 2 could be “08”, “8”"):
        project.import_decisions(pd.DataFrame({"id": ["7", "8"], "label": ["01", "01"]}))


def test_what_a_killed_save_left_is_removed_by_the_next(tmp_path):
    code = (
        "import os, sys; from lalo.formats.outputs import atomic_write\n"
        "with atomic_write(sys.argv[1]): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a"], cwd=ROOT)
    assert len(list(tmp_path.iterdir())) == 1
    with atomic_write(tmp_path / "b"), atomic_write(tmp_path / "c"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


def test_corrections_in_an_export_are_kept_but_a_plain_export_is_not(run):
    decisions("d.csv", r1="cat")
    run(f"run data.csv {QUICK} --decisions d.csv -o labels.csv")
    run(f"run data.csv {QUICK} -o labels.csv")
    table = pd.read_csv("labels.csv", dtype=str)
    table.loc[table["source"].eq("model").idxmax(), ["label", "source"]] = "new: yak", "reviewer"
    table.to_csv("labels.csv", index=False)
    assert "1 filled-in label" in run(f"run data.csv {QUICK} -o labels.csv", expect=2)[1]


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_exactly_the_edited_labels_are_kept_and_taken(run, name):
    read, write = (pd.read_csv, "to_csv") if name.endswith("csv") else (pd.read_excel, "to_excel")
    run(f"run data.csv {QUICK} --min-confidence 0.999 --project p.lalo -o {name}")
    table = read(name, dtype=str)
    blank, filled = table["label"].isna().idxmax(), table["label"].notna().idxmax()
    table.loc[blank, "label"] = "dog"
    table.loc[filled, "label"] = "cat" if table["label"][filled] != "cat" else "eel"
    getattr(table.iloc[::-1], write)(name, index=False)
    assert "2 filled-in labels" in run(f"run p.lalo -o {name}", expect=2)[1]
    # Other settings give other labels, which must not pass for edits.
    out = run(f"run p.lalo --k 1 --lam 50 --decisions {name} --project p.lalo")[0]
    assert reviewed(out) == dict(table.loc[[blank, filled], ["id", "label"]].to_numpy())
    run(f"run p.lalo -o {name}")


def test_an_export_from_elsewhere_is_replaced_unless_somebody_added_to_it(run):
    table = lalo.Project(lalo.load("data.csv")).labels(distributions=True, keep_columns=True)
    table.assign(remark="ask Bo").to_csv("labels.csv", index=False)
    assert "somebody added" in run(f"run data.csv {QUICK} -o labels.csv", expect=2)[1]
    table.to_csv("labels.csv", index=False, sep=";")
    run(f"run data.csv {QUICK} -o labels.csv")


@pytest.mark.parametrize(
    "flag, name, content",
    [
        ("--project", "p.lalo", "cut off"),
        ("--queue", "q.csv", "id,label,suggested\nr1,cat,dog\nr2,cat,dog,a,b\n"),
        ("-o", "notes.csv", "a,b\n1,2\n"),
    ],
)
def test_a_file_that_is_not_known_to_be_ours_needs_force(run, flag, name, content):
    Path(name).write_text(content)
    assert "--force" in run(f"run data.csv {QUICK} {flag} {name}", expect=2)[1]
    assert Path(name).read_text() == content


def test_a_grown_project_is_kept_and_a_failed_add_leaves_it_alone(run):
    blob_frame(70).tail(10).to_csv("more.csv", index=False)
    run(f"run data.csv {QUICK} --project p.lalo")
    before = Path("p.lalo").read_bytes()
    Path("out.csv").symlink_to("no such folder/out.csv")
    assert "Nothing was overwritten" in run("add p.lalo more.csv -o out.csv", expect=2)[1]
    assert Path("p.lalo").read_bytes() == before
    run("add p.lalo more.csv")
    assert "rows or votes" in run(f"run data.csv {QUICK} --project p.lalo", expect=2)[1]
    for _ in range(2):
        run("run p.lalo --project copy.lalo")


def test_saving_never_undoes_what_a_command_wrote_meanwhile(run):
    decisions("d.csv", r1="cat")
    run(f"run data.csv {QUICK} --project p.lalo")
    project = lalo.Project.open("p.lalo")
    project.save("p.lalo")
    run("run p.lalo --decisions d.csv --project p.lalo")
    with pytest.raises(lalo.LaloError, match="has changed since"):
        project.save("p.lalo")
    assert lalo.Project.open("p.lalo").checked.labels == {1: "cat"}


def test_saving_a_new_project_keeps_the_work_in_an_old_one(run):
    decisions("d.csv", r1="cat")
    for _ in range(2):
        lalo.Project(lalo.load("data.csv")).save("p.lalo")
    run(f"run p.lalo {QUICK} --decisions d.csv --project p.lalo")
    fresh = lalo.Project(lalo.load("data.csv"))
    with pytest.raises(lalo.LaloError, match="1 decision that would be lost.*force=True"):
        fresh.save("p.lalo")
    fresh.save("p.lalo", force=True)
    assert not lalo.Project.open("p.lalo").checked.labels


def test_a_file_of_the_same_name_replaces_a_project_only_if_it_lacks_nothing(run):
    command = f"run data.csv {QUICK} --project p.lalo"
    votes = pd.DataFrame({"id": [f"r{n % 60}" for n in range(180)], "label": ["cat", "dog"] * 90})
    votes.to_csv("votes.csv", index=False)
    run(f"{command} --role id=ignored")
    run(command)
    blob_frame(70).to_csv("data.csv", index=False)
    run(command)
    blob_frame(60).drop(columns="candidates").to_csv("data.csv", index=False)
    assert "rows or votes" in run(f"{command} --votes votes.csv", expect=2)[1]
    run(f"{command} --votes votes.csv --force")
    votes[:120].to_csv("votes.csv", index=False)
    assert "rows or votes" in run(f"{command} --votes votes.csv", expect=2)[1]


@pytest.mark.parametrize(
    "flag, column, cell",
    [("-o", "label", ""), ("-o", "x0", "7.5"), ("-o", "truth", "?"), ("--queue", "suggested", "a")],
)
def test_other_edits_than_labels_are_kept_too(run, flag, column, cell):
    run(command := f"run data.csv {QUICK} --keep-columns {flag} t.csv")
    table = pd.read_csv("t.csv", dtype=str)
    table.loc[0, column] = cell
    table.to_csv("t.csv", index=False)
    assert "--force" in run(command, expect=2)[1]


def test_a_sheet_that_somebody_added_is_kept(run):
    run(command := f"run data.csv {QUICK} -o t.xlsx")
    book = openpyxl.load_workbook("t.xlsx")
    book.create_sheet("notes").append(["ask Bo"])
    book.save("t.xlsx")
    assert "--force" in run(command, expect=2)[1]


def test_an_imported_workbook_is_replaced(run):
    run(f"run data.csv {QUICK} --queue q.xlsx --project p.lalo")
    book = openpyxl.load_workbook("q.xlsx")
    book.active["B2"] = "cat"
    book.save("q.xlsx")
    run("run p.lalo --decisions q.xlsx --project p.lalo")
    run("run p.lalo --queue q.xlsx")


def test_the_guard_knows_every_column_that_is_written():
    project = lalo.Project.open(ROOT / "tests" / "fixtures" / "v2" / "dispute" / "project.lalo")
    project.start_audit(seed=0)
    for _ in range(20):
        project.answer_audit("wren")
    written = {*project.labels(details=True), *project.queue(reviewers=["ann"])}
    assert written - {*project.data.table.columns} <= {*OWN_COLUMNS}


def test_a_batch_says_when_it_reopens_a_row_that_was_ruled_down():
    frame = blob_frame(40)
    frame.loc[3, "candidates"] = "cat|dog"
    project = lalo.Project(lalo.load(frame))
    project.rule_out("r3", "dog")
    added = project.add(frame[3:4].assign(candidates="cat|dog|eel"))
    assert "New candidates reopen 1 row" in str(added) and 3 in project.open_rows()
