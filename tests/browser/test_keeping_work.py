import re

from tests.browser.driver import Server
from tests.helpers import csv_rows

SAVED = re.compile(r"Saved: row (\S+) is “(\w+)”")


def decide(tab, key):
    """Press a number key, and return the decision once the page has acknowledged it."""
    row_id = tab.idle().row_heading().inner_text().split()[1]
    tab.page.keyboard.press(key)
    tab.sees(f"Saved: row {row_id} is")
    return SAVED.search(tab.text()).groups()


def checked(tab):
    rows = csv_rows(tab.go("Export").sees("Download labels").download("Download labels"))
    return {(row["id"], row["label"]) for row in rows if row["source"] == "reviewer"}


def test_decisions_survive_undo_a_refresh_and_a_killed_server(new_tab, table, tmp_path):
    with Server(tmp_path) as server:
        tab = new_tab(server).open().upload(table).go("Review").sees("Which is right?")
        made = [decide(tab, key) for key in "121"]
        tab.idle().page.keyboard.press("z")
        tab.page.get_by_role("heading", name=f"Row {made.pop()[0]}", exact=True).wait_for()

        on_screen = tab.row_heading().inner_text()
        assert tab.sees("up to date with the decisions").row_heading().inner_text() == on_screen

        tab.open(address := tab.page.url).sees("Which is right?")
        assert tab.metric("Checked").inner_text() == "2"
        made.append(decide(tab, "2"))
        server.kill()
    with server:
        assert checked(new_tab(server).open(address)) == set(made)
        fresh = (
            new_tab(server)
            .open()
            .click("Recent projects")
            .sees("150 rows, 3 checked")
            .click("Open")
        )
        fresh.page.keyboard.press("Escape")
        assert checked(fresh) == set(made)


def test_a_double_click_deletes_nothing_and_a_deletion_reaches_other_tabs(new_tab, table):
    first = new_tab().open().upload(table.rename(table.with_name("doomed.csv")))
    second = new_tab().open().click("Recent projects")
    delete = second.page.get_by_role("button", name="Delete", exact=True).first
    delete.hover()  # which waits until the list has slid into place
    box = delete.bounding_box()
    for shown in ("Delete for good", "Delete"):
        second.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        second.idle().page.get_by_role("button", name=shown, exact=True).first.wait_for()
    assert "doomed.csv" in second.text()
    second.click("Delete").click("Delete for good")
    assert "Autosaved" not in first.sees("deleted in another tab").idle().text()


def test_a_role_applies_although_the_page_is_left_at_once(new_tab, table):
    tab = new_tab().open().upload(table)
    grid = tab.page.get_by_test_id("stDataFrame").first
    grid.scroll_into_view_if_needed()
    tab.edit_cell(grid, row=3, column=1, option="ignored")
    tab.page.get_by_role("link", name="Next: fit the model").click()
    command = tab.fitted(1).go("Export").page.get_by_test_id("stCode").inner_text()
    assert "--role x0=ignored" in command


def test_the_method_clicked_first_is_the_reference(new_tab, table):
    tab = new_tab().open().upload(table).go("Compare").sees("LALO (paper) was chosen first")
    for _ in range(2):
        tab.page.get_by_text("LALO (paper)", exact=True).click()
        tab.idle()
    tab.sees("80 fits to do").sees("LALO (recommended) was chosen first")


def test_on_a_shared_server_visitors_see_only_their_own_projects(new_tab, table):
    owner = new_tab().open().upload(table)
    visitors = [new_tab(), new_tab()]
    with Server(
        table.parent,
        ("lalo", "app", table, "--no-browser", "--port"),
        LALO_HOME=owner.server.env["LALO_HOME"],
        LALO_SHARED="1",
    ) as shared:
        for visitor in visitors:
            visitor.server = shared
        visitors[0].open().sees("digits-generated.csv").upload(table)
        visitors[1].open().click("Recent projects").sees("will be listed here")
        visitors[1].open("?" + owner.page.url.split("?")[1]).sees("does not open that project")
        visitors[1].open(visitors[0].page.url).sees("animals.csv")


def test_a_download_waits_for_a_slow_browser(new_tab, table):
    tab = new_tab().open().upload(table).go("Export").sees("Download labels").idle()
    with tab.page.expect_download() as caught:
        tab.page.get_by_role("button", name="Download labels").click()
    new_tab().open().go("Export")  # Streamlit tidies up whenever any tab has run
    assert tab.page.request.get(caught.value.url).ok
