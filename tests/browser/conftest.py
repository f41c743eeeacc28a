import importlib.util

import pytest

from tests.browser.driver import Server, Tab, chromium, chromium_path
from tests.helpers import blob_frame, missing


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None or importlib.util.find_spec("playwright") is None:
        missing("the browser tests need Chromium on PATH (or LALO_CHROMIUM), and playwright")
    with chromium() as window:
        yield window


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def new_tab(browser, server):
    """Opens tabs. Afterwards none may have asked another host for anything, or hit a bug."""
    context, tabs = browser.new_context(viewport={"width": 1366, "height": 1100}), []
    yield lambda on=server: tabs.append(Tab(context, on)) or tabs[-1]
    context.close()
    for tab in tabs:
        assert tab.outside_requests() == []
        assert "Traceback" not in tab.server.log.read_text()


@pytest.fixture
def table(tmp_path):
    blob_frame(150, spread=2.2).to_csv(tmp_path / "animals.csv", index=False)
    return tmp_path / "animals.csv"
