"""Renew the pictures in docs/. Needs the test extra and Chromium."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main() -> None:
    sys.path.insert(0, str(ROOT))
    from tests.browser.driver import Server, Tab, chromium

    def save(tab: Tab, name: str) -> None:
        tab.page.mouse.move(700, 5)
        tab.idle().page.wait_for_timeout(1500)
        tab.page.screenshot(path=ROOT / "docs" / f"{name}.png")

    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as window:
        tab = Tab(window.new_context(viewport={"width": 1366, "height": 715}), server)
        tab.open("fit").fitted(1).nudge("Smoothness (λ)", "ArrowRight").fitted(2)
        tab.page.get_by_role("heading", level=1).click()
        save(tab, "fit")
        tab.page.set_viewport_size({"width": 1366, "height": 800})
        save(tab.go("Review").sees("Which is right?"), "review")
        dark = window.new_context(viewport={"width": 1366, "height": 1225}, color_scheme="dark")
        tab = Tab(dark, server).open("inspect").sees("Its distribution")
        tab.page.get_by_text("Show clusters").click()
        tab.sees("Cancel").page.get_by_text("Cancel").wait_for(state="detached")
        save(tab, "inspect")


if __name__ == "__main__":
    main()
