import codecs
import re
import shlex

import pytest

from lalo.cli import main
from tests.helpers import blob_frame, csv_rows

CURVE = "document.querySelector('.st-key-convergence .js-plotly-plot')"


def test_upload_tune_inspect_and_export_as_the_command_line_does(new_tab, table, monkeypatch):
    tab = new_tab().open().upload(table).go("Fit").fitted(1)
    tab.nudge("Neighbours (k)", "ArrowRight").fitted(2)
    tab.page.wait_for_function(f"{CURVE}?.data?.length === 3")
    earlier, current, tolerance = tab.page.evaluate(f"{CURVE}.data")
    assert (
        earlier["name"] == "Run 1: k 10" and current["y"][-1] < tolerance["y"][0] < current["y"][0]
    )
    assert tab.page.evaluate(f"{CURVE}.layout.yaxis.type") == "log"

    monkeypatch.chdir(table.parent)
    command = tab.go("Export").page.get_by_test_id("stCode").inner_text()
    assert "--k 11" in command and main(shlex.split(command)[1:]) == 0
    exported = tab.download("Download labels")
    assert exported == codecs.BOM_UTF8 + (table.parent / "labels.csv").read_bytes()

    least_sure = sorted(csv_rows(exported), key=lambda row: float(row["confidence"]))
    tab.go("Inspect").sees(f"Row {least_sure[0]['id']}: {least_sure[0]['label']}")
    grid = tab.page.get_by_test_id("stDataFrame").first
    third = f"Row {least_sure[2]['id']}: {least_sure[2]['label']}"
    tab.click_on_canvas(grid, 30, 35 + 28 * 2.5, lambda: third)


@pytest.mark.parametrize(
    "path, landmark",
    [
        ("", "Set sizes"),
        ("fit", "Confusion"),
        ("inspect", "Its distribution"),
        ("review", "Which is right?"),
        ("compare", "fits to do"),
        ("export", "Download labels"),
    ],
)
def test_every_page_opens_as_a_first_request(new_tab, path, landmark):
    tab = new_tab().open(path).sees(landmark).has_navigation()
    assert not tab.page.get_by_test_id("stAlertContentError").count()


def test_a_failed_upload_leaves_the_work_and_other_tabs_alone(new_tab, table):
    first, second = new_tab().open().upload(table), new_tab().open()
    (broken := table.with_name("broken.csv")).write_text("x,candidates\n1,a|b\n2,b,extra\n3,a\n")
    first.send(broken).sees("line 3 has 3 fields").go("Export").sees("150 rows")
    second.go("Export").sees("800 rows")


def test_votes_can_be_added_to_features(new_tab, real):
    tab = new_tab().open().upload(real / "crowd" / "music-features.csv").click("Crowd votes")
    tab.send(real / "crowd" / "music-votes.csv", "Votes").sees("2,945 votes")
    tab.page.keyboard.press("Escape")
    tab.go("Fit").fitted(1).sees("Annotators")
    assert float(tab.metric("Accuracy").inner_text()[:-1]) > 5 + float(
        tab.metric("Majority vote").inner_text()[:-1]
    )


def test_markup_and_formulas_in_labels_stay_text(new_tab, tmp_path):
    bait = "http://localhost:1"  # another origin, so a request for it would be caught
    names = [
        f"![x]({bait}/a.png)",
        f'<img src="{bait}/b.png">',
        "=1+1",
        "**b** :smile: $x$",
        "<b>c</b>",
    ]
    frame = blob_frame(60, names=names, r=4, spread=3).rename(columns={"x0": f"![h]({bait}/h.png)"})
    frame["id"] = [f"=A{n} <i>![i]({bait}/i.png)" for n in range(60)]
    frame.to_csv(path := tmp_path / "*bold*.csv", index=False)
    tab = new_tab().open().upload(path)
    assert tab.page.get_by_role("heading", name="*bold*.csv").count() == 1
    for name, landmark in (
        ("Data", "Set sizes"),
        ("Fit", "Distractors"),
        ("Inspect", "Its distribution"),
        ("Review", "Which is right?"),
    ):
        tab.go(name).sees(landmark).sees("<b>c</b>").idle()
        main_area = tab.page.get_by_test_id("stMain")
        assert not main_area.locator("img, .katex, a[href*='localhost:1']").count()
    assert all(name in tab.text() for name in names)
    tab.page.keyboard.press("3")
    tab.sees("Saved: row =A").click("Files", "radio")
    files = [tab.download("Queue"), tab.download("Decisions so far")]
    tab.go("Compare").sees("fits to do").go("Export").sees("Download labels")
    for option in ("Full distributions", "My own columns", "Details"):
        tab.page.get_by_text(option, exact=True).click()
        tab.idle()
    labels = csv_rows(tab.download("Download labels"))
    assert {row["label"] for row in labels} == {*names, "'=1+1"} - {
        "=1+1"
    } and "model_prefers" in labels[0]
    for rows in (labels, *map(csv_rows, files)):
        assert rows and not any(
            cell.startswith("=") for row in rows for cell in (*row, *row.values())
        )


def test_compare_shows_tables_that_download(new_tab, table):
    tab = new_tab().open().upload(table).go("Compare")
    tab.page.get_by_role("spinbutton", name="Random 50/50 splits").fill("2")
    tab.page.keyboard.press("Enter")
    tab.sees("16 fits to do").click("Run").sees("LaTeX")
    assert re.search(rb"LSB-CMM +& +0\.\d+ \$\\pm\$", tab.download("LaTeX"))
