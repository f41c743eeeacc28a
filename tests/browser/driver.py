"""The real dashboard in real Chromium."""

import os
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.helpers import ROOT, free_port

PATIENCE = 90_000


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("LALO_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        # Without a graphics card, emulating one for every frame takes most of the tests' time.
        plain = ["--disable-gpu-compositing", "--disable-gpu-rasterization"]
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=plain)
        yield browser
        browser.close()


class Server:
    """``streamlit run app.py``, or another command that takes the port as its last argument."""

    def __init__(
        self,
        home,
        command=("streamlit", "run", "app.py", "--server.headless=true", "--server.port"),
        cwd=ROOT,
        **env,
    ):
        self.port = free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", home / "server.log"
        self.command, self.cwd = [sys.executable, "-m", *map(str, command), str(self.port)], cwd
        self.env = os.environ | {"LALO_HOME": str(home)} | env

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.cwd, env=self.env, stdout=log, stderr=log
            )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(300):
            try:
                direct.open(f"{self.url}/_stcore/health", timeout=5).close()
                return self
            except OSError:
                time.sleep(0.2)
        self.kill()
        raise RuntimeError(self.log.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *exception):
        self.kill()


class Tab:
    def __init__(self, context, server):
        self.page, self.server, self.requests = context.new_page(), server, []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("request", lambda request: self.requests.append(request.url))

    def open(self, path=""):
        self.page.goto(path if path.startswith("http") else f"{self.server.url}/{path}")
        self.page.get_by_role("heading", level=1).wait_for()
        return self.idle()

    def idle(self):
        self.page.wait_for_timeout(300)
        self.page.wait_for_selector("[data-test-script-state=notRunning]")
        # A widget's code is fetched at its first use, and the page shifts when it has come.
        self.page.get_by_test_id("stSkeleton").first.wait_for(state="detached")
        return self

    def sees(self, text):
        self.page.get_by_text(text).locator("visible=true").first.wait_for()
        return self

    def text(self):
        return self.page.locator("body").inner_text().replace("\u2060", "")

    def go(self, name):
        self.page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
        self.page.get_by_role("heading", name=name, level=1).wait_for()
        return self.idle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).locator("visible=true").first.click()
        return self.idle()

    def click_on_canvas(self, element, x, y, heading):
        """Click until ``heading()`` appears. Tables and charts give no sign of being ready."""
        from playwright.sync_api import TimeoutError

        for last in (False, False, True):
            self.idle()
            element.wait_for()
            box = element.bounding_box()
            try:
                self.page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
                self.page.wait_for_timeout(400)  # Plotly drops a click before its hover settles
                expected = self.page.get_by_role("heading", name=heading(), exact=True)
                self.page.mouse.click(box["x"] + x, box["y"] + y, delay=100)
                expected.wait_for(timeout=15_000)
                return self.idle()
            except TimeoutError:
                if last:
                    raise

    def edit_cell(self, grid, row, column, option):
        """Choose from a cell's list. The table is a canvas, so the keyboard finds the cell."""
        self.idle().page.wait_for_timeout(1000)
        grid.click(position={"x": 20, "y": 35 * (row + 1.5)}, delay=100)
        for key in ["ArrowRight"] * column + ["Enter"]:
            self.page.wait_for_timeout(300)
            self.page.keyboard.press(key)
        self.page.get_by_role("option", name=option, exact=True).click()
        return self

    def send(self, path, label=""):
        self.page.get_by_test_id("stFileUploader").filter(has_text=label).locator(
            "input[type=file]"
        ).first.set_input_files(path)
        return self

    def upload(self, path):
        self.send(path).page.get_by_test_id("stSidebar").get_by_text(Path(path).name).wait_for()
        return self.idle()

    def has_navigation(self):
        from playwright.sync_api import expect

        expect(self.page.get_by_test_id("stSidebar").get_by_role("link")).to_have_count(6)
        return self

    def nudge(self, slider, key):
        self.page.get_by_role("slider", name=slider).press(key)
        return self

    def select(self, label, option):
        self.page.get_by_test_id("stSelectbox").filter(has_text=label).get_by_role(
            "combobox"
        ).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.idle()

    def fitted(self, run):
        return self.sees(re.compile(rf"^Run {run}: .*(solver|annotators weighed)"))

    def metric(self, label):
        return (
            self.page.get_by_test_id("stMetric")
            .filter(has_text=re.compile(re.escape(label)))  # a plain string would ignore case
            .get_by_test_id("stMetricValue")
        )

    def row_heading(self):
        return self.page.get_by_role("heading", name=re.compile(r"^(Row|Check) "))

    def download(self, name):
        with self.page.expect_download() as caught:
            self.page.get_by_role("button", name=name).first.click()
        return Path(caught.value.path()).read_bytes()

    def outside_requests(self):
        return [
            url for url in self.requests if not url.startswith((self.server.url, "data:", "blob:"))
        ]
