"""What only a browser can show of Inspect and Review: clicks, zoom, the fold, keys and focus."""

from lalo.ui.shell import LOOK_SECONDS
from tests.helpers import blob_frame

MAP = "[class*=st-key-map] .js-plotly-plot"
X_RANGE = f"document.querySelector('{MAP}')?.layout?.xaxis.range"
HEADER, ROW = 35, 28  # heights in the table, in pixels


def click_heading(grid, x):
    grid.hover(position={"x": x + 2, "y": HEADER / 2})
    grid.page.wait_for_timeout(400)  # the grid takes a click only where it has seen the pointer
    grid.click(position={"x": x, "y": HEADER / 2}, delay=100)


def test_table_and_map_take_turns_and_the_zoom_stays(new_tab, table):
    tab = new_tab().open().upload(table)
    page, grid = tab.page, tab.page.get_by_test_id("stDataFrame").first
    page.set_viewport_size({"width": 1366, "height": 768})
    tab.go("Inspect").sees("Its distribution")
    lines = page.locator(".st-key-lines .js-plotly-plot").bounding_box()
    assert lines["y"] + lines["height"] < 768

    page.locator(f"{MAP} .point").first.wait_for()
    tab.idle()
    click_heading(grid, 60)  # the first column's menu
    page.get_by_role("menuitem", name="Autosize").wait_for()
    assert not page.get_by_role("menuitem", name="Sort").count()
    page.keyboard.press("Escape")
    click_heading(grid, 20)
    grid.locator("th", has_text="↑ id").wait_for(state="attached")
    label = grid.get_by_test_id("glide-cell-1-2").text_content()
    tab.click_on_canvas(grid, 20, HEADER + 2.5 * ROW, lambda: f"Row r2: {label}")

    whole = page.evaluate(X_RANGE)
    page.locator(f"{MAP} [data-title='Zoom out']").dispatch_event("click")
    page.wait_for_function(f"{X_RANGE}?.[0] < {whole[0]}")
    zoomed = page.evaluate(X_RANGE)
    point, hovered = page.locator(f"{MAP} .point").nth(5), page.locator(".hovertext")
    tab.click_on_canvas(point, 3, 3, lambda: f"Row {hovered.text_content(timeout=3000)}")
    assert not tab.row_heading().inner_text().startswith("Row r2:")

    tab.click_on_canvas(grid, 20, HEADER + 2.5 * ROW, lambda: f"Row r2: {label}")
    page.wait_for_function(f"{X_RANGE}?.[0] === {zoomed[0]}")


def test_keys_count_once_and_typing_finds_a_class(new_tab, tmp_path):
    blob_frame(60, names=["great tit", "robin", "wren"]).to_csv(tmp_path / "birds.csv", index=False)
    tab = new_tab().open().upload(tmp_path / "birds.csv").go("Review").sees("Which is right?")
    keyboard = tab.page.keyboard
    tab.click("Model prefers another class", "radio").click("Most useful first", "radio")
    tab.sees("Which is right?").idle()
    keyboard.down("1")
    tab.sees("Saved: row").sees("up to date")
    for _ in range(3):  # while the key is down, these are repeats
        keyboard.down("1")
        tab.idle()
    keyboard.up("1")
    assert tab.metric("Checked").inner_text() == "1"

    row_id = tab.row_heading().inner_text().split()[1]
    tab.click("None of these").page.get_by_role("combobox", name="Another class").click()
    keyboard.type("tit")
    tab.page.get_by_role("option", name="robin").wait_for(state="hidden")
    keyboard.press("Enter")
    tab.click("Use this class").sees(f"Saved: row {row_id} is “great tit”").idle()
    keyboard.press("z")
    tab.page.get_by_role("heading", name=f"Row {row_id}", exact=True).wait_for()


def test_looking_out_for_other_tabs_leaves_a_popover_and_its_typing_alone(new_tab, table):
    tab = new_tab().open().upload(table).go("Review").sees("up to date").click("None of these")
    tab.page.get_by_role("textbox", name="Or a class that is not").click()
    tab.page.keyboard.type("sea ")
    tab.page.wait_for_timeout(2.5 * 1000 * LOOK_SECONDS)
    tab.page.keyboard.type("otter\n")
    tab.sees("is “sea otter”")
