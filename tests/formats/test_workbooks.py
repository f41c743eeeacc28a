import io
import tempfile
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import lalo
from lalo.formats.outputs import table_file
from lalo.formats.source import Source
from lalo.messages import Remarks
from tests.formats.writers import saved, xlsx
from tests.helpers import assert_same, blob_frame, read, read_table, sets


def workbook(change, top=0, **options):
    """A table of 12 rows, with its header below ``top`` rows, after ``change(sheet, book)``."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(top, 0, ["id", "x", "z", "candidates"])
        for row in range(1, 13):
            sheet.write_row(top + row, 0, [row, row % 5 + 0.25, row % 3, "a|b" if row % 2 else "b"])
        change(sheet, book)
    return read(file.getvalue(), "a.xlsx", **options)


def test_formulas_that_were_never_calculated_are_not_zeros():
    with pytest.raises(lalo.LaloError, match="Cell C2 holds a formula"):
        workbook(lambda sheet, _: sheet.write_column("C2", ["=B2*2"] * 12))


def test_saved_results_may_be_zero():
    def change(sheet, _):
        sheet.write_formula("C2", "=1-1", None, 0)
        sheet.write_formula("C3", "=3+4", None, 7)

    assert list(workbook(change).X[:2, 1]) == [0, 7]


def test_an_uncalculated_total_is_left_out_like_any_total():
    assert len(workbook(lambda sheet, _: sheet.write_row("A14", ["Total", "=SUM(B2:B13)"]))) == 12


def test_error_values_are_empty_cells():
    def change(sheet, _):
        sheet.write_formula("D3", "=NA()", None, "#N/A")
        sheet.write_formula("D5", "=#REF!", None, "#REF!")

    data = workbook(change)
    assert list(data.classes) == ["a", "b"] and sets(data)[1] == {"a", "b"}
    assert any("2 cells" in text and "D3" in text for text in data.report.warnings)


def test_a_merged_cell_counts_for_its_rows_and_a_merged_title_stays_a_title():
    def change(sheet, book):
        sheet.merge_range("A1:D1", "Survey of 2024", book.add_format())
        sheet.merge_range("D3:D5", "c", book.add_format())

    assert sets(workbook(change, top=1))[:4] == [{"c"}, {"c"}, {"c"}, {"b"}]


def test_a_frame_with_two_levels_of_columns():
    frame = blob_frame(12).set_index("id")
    names = [("size", name) if name.startswith("x") else (name, "") for name in frame]
    stacked = frame.set_axis(pd.MultiIndex.from_tuples(names), axis=1)
    data = read(saved(lambda file: stacked.to_excel(file, engine="openpyxl")), "a.xlsx")
    assert_same(data, lalo.load(frame))


def test_ids_are_as_shown_and_other_columns_keep_their_values():
    def change(sheet, book):
        sheet.set_column("A:A", None, book.add_format({"num_format": r"000\-000"}))
        sheet.set_column("B:B", None, book.add_format({"num_format": '"$"0.0'}))

    data = workbook(change)
    assert (data.ids[0], data.table.text("x")[0], data.X[0, 0]) == ("000-001", "1.25", 1.25)


@pytest.mark.parametrize(
    "value, code, text",
    [
        (1234567, "000-000", "1234-567"),
        (77, '"S"0000', "S0077"),
        (1234, "#,##0_);[Red](#,##0)", "1,234"),
        (1.1, "0.00", "1.10"),
        (1.14, "0.0", "1.14"),  # rounding could make two ids one
        (1234.5, "0.00E+00", "1234.5"),
        (77, "General", "77"),
        (77, "@", "77"),
        (datetime(2026, 1, 2), "dd/mm/yyyy", "02/01/2026"),
        (datetime(2026, 1, 2), "d-mmm-yy", "2-Jan-26"),
    ],
)
def test_an_id_follows_its_number_format(value, code, text):
    def change(sheet, book):
        sheet.write("A2", value, book.add_format({"num_format": code}))

    assert workbook(change).ids[0] == text


@pytest.mark.parametrize("name, options", [("specimen_no", {}), ("tube", {"id": "tube"})])
def test_ids_under_other_names_are_as_shown(name, options):
    def change(sheet, book):
        sheet.write_column("A1", ["w", *(row / 7 % 1 for row in range(12))])
        sheet.write("E1", name)
        sheet.write_column("E2", range(1, 13), book.add_format({"num_format": '"S"000'}))

    assert workbook(change, **options).ids[0] == "S001"


@pytest.mark.parametrize("form", ["S{:03}", "{}"])
def test_votes_match_ids_as_shown_or_by_value(form):
    def change(sheet, book):
        sheet.set_column("A:A", None, book.add_format({"num_format": '"S"000'}))
        sheet.write_column("D1", ["w", *range(3, 39, 3)])

    votes = pd.DataFrame({"id": map(form.format, range(12, 0, -1)), "label": [*"a" * 11, "b"]})
    assert sets(workbook(change, votes=votes))[:2] == [{"b"}, {"a"}]


def test_a_formula_whose_result_is_an_empty_text_is_an_empty_cell():
    with zipfile.ZipFile(io.BytesIO(xlsx(data=[["x", "candidates"], [1, "a"], [2, "b"]]))) as old:
        empty = b'<row r="4"><c r="A4"><v>3</v></c><c r="B4" t="str"><f>""</f><v/></c></row>'
        with zipfile.ZipFile(file := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"</sheetData>", empty + b"</sheetData>"))
    assert sets(read(file.getvalue(), "a.xlsx")) == [{"a"}, {"b"}, {"a", "b"}]


LOOKALIKES = ["tile_x0012_y0001", "_x0012_x0013_", "<r>a</r>", "a\x0bb", "=1+1"]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_an_id_that_looks_like_an_escape_is_read_as_typed(engine):
    frame = blob_frame(20).assign(id=[f"tile_x{row:04}_y0001" for row in range(20)])
    content = saved(lambda file: frame.to_excel(file, index=False, engine=engine))
    assert list(read(content, "a.xlsx").ids) == list(frame["id"])


def test_text_that_looks_like_markup_is_written_as_typed():
    content = table_file(pd.DataFrame({"id": LOOKALIKES, "n": range(5)}), "a.xlsx")
    assert list(read_table(Source("a.xlsx", content), Remarks()).text("id")) == LOOKALIKES
    assert list(pd.read_excel(io.BytesIO(content))["id"][:3]) == LOOKALIKES[:3]


def test_a_workbook_is_made_without_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no room"))
    assert len(pd.read_excel(io.BytesIO(table_file(blob_frame(12), "a.xlsx")))) == 12


def test_a_sheet_has_no_more_lists_than_excel_allows(monkeypatch):
    monkeypatch.setattr("lalo.formats.outputs.MAX_LISTS", 3)
    choices = [[name, "z"] for name in "abcdea"]
    content = table_file(pd.DataFrame({"label": [""] * len(choices)}), "a.xlsx", choices)
    rules = openpyxl.load_workbook(io.BytesIO(content)).active.data_validations.dataValidation
    assert [str(rule.sqref) for rule in rules] == ["A2 A7", "A3", "A4"]
