"""Several browsers on one project."""

import os
import re
import subprocess
import time

import pytest

from tests.browser.driver import Server, Tab
from tests.browser.test_keeping_work import checked, decide
from tests.helpers import ROOT, free_port


def invite(owner, name):
    owner.page.get_by_role("textbox", name="Name", exact=True).fill(name)
    owner.click("Make a link").page.get_by_text(name, exact=True).wait_for()
    return owner.idle().page.get_by_test_id("stCode").first.inner_text()


def row_of(tab):
    return tab.row_heading().inner_text()


def test_three_browsers_review_at_once(browser, server, new_tab, table):
    from playwright.sync_api import expect

    owner = new_tab().open().upload(table).go("Review").sees("Which is right?")
    owner.click("Team", "radio")
    links = [invite(owner, name) for name in ("cy", "bo")][::-1]
    owner.click("Queue", "radio").sees("Which is right?")
    with browser.new_context() as second, browser.new_context() as third:
        bo, cy = (
            Tab(context, server).open(link).sees("Which is right?")
            for context, link in zip((second, third), links, strict=True)
        )
        assert len({row_of(tab) for tab in (owner, bo, cy)}) == 3
        assert bo.page.get_by_test_id("stSidebar").get_by_role("link").count() == 0

        name = owner.page.get_by_role("textbox", name="Your name")
        name.fill("ann")
        name.press("Enter")
        waiting, made = row_of(cy), [decide(owner, "1"), decide(bo, "2")]
        expect(cy.metric("Checked")).to_have_text("2")
        assert row_of(cy) == waiting
        made.append(decide(cy, "1"))

        bo.idle().page.keyboard.press("z")
        expect(bo.row_heading()).to_have_text(f"Row {made.pop(1)[0]}")
        owner.click("Team", "radio").click("Revoke")
        bo.sees("invitation is not valid")
        expect(owner.metric("Checked")).to_have_text("2")
        assert checked(owner.sees("up to date with the decisions")) == set(made)


def test_the_manuals_proxy(browser, table, tmp_path):
    if not (nginx := os.environ.get("LALO_NGINX")):
        pytest.skip("it runs on request")
    manual, port = (ROOT / "docs" / "teams.md").read_text("utf-8"), free_port()
    manual = manual.replace("lalo.example.org", "lalo.localhost").replace("/etc/ssl", str(tmp_path))
    command = re.search("^streamlit run.*", manual, re.M)[0].split()
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lalo -keyout lalo.key -out lalo.crt"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    with (
        Server(tmp_path, (*command, "--server.headless=true", "--server.port")) as server,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        site = re.search("```nginx(.*?)```", manual, re.S)[1].replace("8501", str(server.port))
        site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        alone = "daemon off; master_process off; pid pid; events {}"
        (tmp_path / "nginx.conf").write_text(f"{alone} http {{ {scratch} {site} }}")
        proxy = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        try:
            time.sleep(1)
            address = f"https://lalo.localhost:{port}"
            owner = Tab(context, server).open().upload(table).go("Review").click("Team", "radio")
            owner.page.get_by_role("textbox", name="The address at which").fill(address)
            guest = Tab(context, server).open(link := invite(owner, "bo")).sees("Which is right?")
            assert link.startswith(address) and {decide(guest, "1")} == checked(owner)
            stranger = Tab(context, server).open(address).sees("address is your key")
            stranger.click("Recent projects").sees("will be listed here")
            stranger.open(address).upload(table)
        finally:
            proxy.terminate()
            proxy.wait()
