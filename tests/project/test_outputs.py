"""Tables by their file's ending, and the queue's way through a spreadsheet and back."""

import shutil
import subprocess
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.formats.outputs import table_file
from lalo.formats.source import Source
from lalo.messages import Remarks
from tests.helpers import blob_frame, missing, read_table

NAMES = ["007", "Möwe, junge", "=1+1", "1e3"]


@pytest.fixture
def awkward(run):
    frame = blob_frame(40, names=NAMES, spread=2).assign(id=[f"{n:03}" for n in range(40)])
    frame.to_csv("awkward.csv", index=False)
    run("run awkward.csv --project p.lalo --queue q.xlsx -o labels.xlsx")
    return lalo.Project.open("p.lalo")


def test_each_ending_holds_the_same_labels(run, awkward):
    run("run p.lalo -o labels.parquet --queue q.parquet")
    expected = awkward.labels()
    assert pd.read_parquet("labels.parquet").to_dict("list") == expected.to_dict("list")
    assert list(pd.read_parquet("q.parquet")["id"]) == list(awkward.queue()["id"])
    cells = list(openpyxl.load_workbook("labels.xlsx").active.iter_rows(min_row=2))
    assert [[cell.value or "" for cell in row] for row in cells] == expected.to_numpy().tolist()
    assert {cell.data_type for row in cells for cell in row} == {"s", "n"}
    assert "not .mat" in run("run p.lalo -o q.mat", 2)[1]


def test_each_row_of_the_queue_offers_its_candidates(awkward):
    book, offered = openpyxl.load_workbook("q.xlsx"), {}
    for rule in book.active.data_validations.dataValidation:
        sheet, cells = rule.formula1.replace("$", "").split("!")
        names = [cell.value for cell in book[sheet.strip("'")][cells][0]]
        offered |= dict.fromkeys(str(rule.sqref).split(), "|".join(names))
    queue = awkward.queue()
    assert [offered[f"B{row + 2}"] for row in queue.index] == list(queue["candidates"])


def test_a_filled_in_workbook_is_imported_and_protected(run, awkward):
    book = openpyxl.load_workbook("q.xlsx")
    book.active["B2"] = "007"
    book.save("q.xlsx")
    assert "1 filled-in label" in run("run p.lalo --queue q.xlsx", 2)[1]
    assert awkward.import_decisions("q.xlsx") == []
    assert awkward.labels().set_index("id")["label"][book.active["A2"].value] == "007"


@given(
    st.lists(
        st.text("=+-@'\"_x01Aé猫\x01\n&<#N/", min_size=1).filter(lambda t: t == t.strip()),
        min_size=1,
    )
)
def test_any_text_comes_back_from_a_workbook(cells):
    table = pd.DataFrame({"id": [f"r{n}" for n in range(len(cells))], "label": cells})
    source = Source("t.xlsx", table_file(table, "t.xlsx"))
    assert read_table(source, Remarks()).text("label").tolist() == cells


def test_a_text_too_long_for_a_workbook_is_refused():
    with pytest.raises(lalo.LaloError, match="“note” has a text of more than 32,767"):
        table_file(pd.DataFrame({"note": ["a" * 40_000]}), "t.xlsx")


def test_the_round_trip_through_libreoffice(awkward, tmp_path):
    if not (office := shutil.which("soffice")):
        missing("LibreOffice is not installed")
    book, queue = openpyxl.load_workbook("q.xlsx"), awkward.queue()
    for row, name in enumerate(NAMES, 2):
        book.active[f"B{row}"].value, book.active[f"B{row}"].data_type = name, "s"
    book.save("filled.xlsx")
    Path("shown.csv").write_bytes(table_file(awkward.labels(), "a.csv", for_spreadsheets=True))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    detecting = "--infilter=Text - txt - csv (StarCalc):44,34,0"  # the encoding, as its dialog does
    for files in (["filled.xlsx", "q.xlsx"], [detecting, "shown.csv"]):
        subprocess.run([*command, *files], check=True, capture_output=True)

    assert awkward.import_decisions("saved/filled.xlsx") == []
    assert list(awkward.labels().set_index("id")["label"][queue["id"][:4]]) == NAMES
    saved = openpyxl.load_workbook("saved/q.xlsx").active
    assert [cell.value for cell in saved["A"][1:]] == list(queue["id"])
    assert all(
        any(f"B{n + 2}" in rule for rule in saved.data_validations.dataValidation)
        for n in queue.index
    )
    opened = openpyxl.load_workbook("saved/shown.xlsx").active
    assert opened["A1"].value == "id" and "Möwe, junge" in [cell.value for cell in opened["B"]]
    assert not [cell for row in opened for cell in row if cell.data_type == "f"]
