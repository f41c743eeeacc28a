"""Renew the pictures in docs/, by following the walk-through. Needs the test extra and Chromium."""

import sys
import tempfile
from pathlib import Path

from common import ROOT

from lalo.data.samples import digits

WINDOW = {"width": 1366, "height": 768}
DECISIONS, AUDIT_ANSWERS = 10, 40


def main() -> None:
    sys.path.insert(0, str(ROOT))
    from tests.browser.driver import Server, Tab, chromium

    sample = digits()[1]
    truth = dict(zip(sample.ids, sample.classes[sample.truth], strict=True))

    def save(tab: Tab, name: str) -> None:
        tab.page.mouse.move(700, 5)
        tab.idle().page.wait_for_timeout(1500)
        tab.page.screenshot(path=ROOT / "docs" / f"{name}.png")

    def answer(tab: Tab) -> None:
        """The sample's truth stands in for a person."""
        heading = tab.idle().row_heading().inner_text()
        tab.click(f"Class {truth[heading.split()[-1]]}")
        tab.page.get_by_role("heading", name=heading).wait_for(state="detached")

    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as window:
        tab = Tab(window.new_context(viewport=WINDOW, color_scheme="dark"), server)
        save(tab.open("inspect").sees("Its distribution"), "inspect")

        tab = Tab(window.new_context(viewport=WINDOW), server)
        save(tab.open(), "data")
        tab.go("Fit").fitted(1).nudge("Smoothness (λ)", "ArrowRight").fitted(2)
        tab.page.get_by_role("heading", level=1).click()
        save(tab, "fit")
        save(tab.go("Review").sees("Which is right?"), "review")
        for _ in range(DECISIONS):
            answer(tab)
        tab.click("Audit", "radio").click("Start an audit").sees("Check 1:")
        for _ in range(AUDIT_ANSWERS):
            answer(tab)
        tab.page.set_viewport_size(WINDOW | {"height": 1000})
        save(tab, "audit")
        tab.page.set_viewport_size(WINDOW)
        save(tab.go("Export").sees("Download labels"), "export")


if __name__ == "__main__":
    main()
