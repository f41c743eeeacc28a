"""What only a browser can show of Inspect and Review: clicks, zoom, the fold, keys and focus."""

from tests.helpers import blob_frame

MAP = "[class*=st-key-map] .js-plotly-plot"
X_RANGE = f"document.querySelector('{MAP}')?.layout?.xaxis.range"
HEADER, ROW = 35, 28  # heights in the table, in pixels


def test_table_and_map_take_turns_and_the_zoom_stays(new_tab, table):
    tab = new_tab().open().upload(table)
    page, grid = tab.page, tab.page.get_by_test_id("stDataFrame").first
    page.set_viewport_size({"width": 1366, "height": 768})
    tab.go("Inspect").sees("Its distribution")
    lines = page.locator(".st-key-lines .js-plotly-plot").bounding_box()
    assert lines["y"] + lines["height"] < 768

    page.locator(f"{MAP} .point").first.wait_for()
    tab.idle()
    grid.hover(position={"x": 25, "y": HEADER / 2})
    page.wait_for_timeout(400)  # the grid takes a click only where it has seen the pointer
    grid.click(position={"x": 20, "y": HEADER / 2}, delay=100)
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
    tab.click("Model prefers another class", "radio").click("Least sure first", "radio")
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
