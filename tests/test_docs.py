"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

import lalo
from lalo.cli import main
from lalo.cli.arguments import build_parser
from lalo.formats.limits import LIMITS
from tests.helpers import ROOT, sets

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fenced(page, language):
    return re.findall(
        rf"^```{language}(?: (\S+))?\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if fenced(page, "(?:python|console|csv)")],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch, capsysbinary):
    shutil.copytree(ROOT / "assets", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    for name, content in fenced(page, "(?:csv|json)"):
        (tmp_path / (name or "unnamed")).write_text(content, encoding="utf-8")
    for _, block in fenced(page, "console"):
        for line in re.findall(r"^\$ lalo (.*)", block, re.M):
            assert main(shlex.split(line, comments=True)) == 0, line
    scope = {}
    for _, code in fenced(page, "python"):
        exec(compile(code, page.name, "exec"), scope)


def test_every_shape_in_the_file_guide_gives_the_same_candidates(tmp_path):
    shapes = [
        (name, text)
        for name, text in fenced(ROOT / "docs" / "files.md", "(?:csv|json)")
        if name.startswith("shape-")
    ]
    assert len(shapes) >= 6
    for name, content in shapes:
        (tmp_path / name).write_text(content, encoding="utf-8")
        assert sets(lalo.load(tmp_path / name)) == [{"cat", "dog"}, {"dog"}], name


def test_the_readme_shows_the_labels_that_the_example_gets():
    shown = re.findall(r"^\| (clip-.*) \|$", PAGES[0].read_text(encoding="utf-8"), re.M)
    labels = lalo.disambiguate(ROOT / "assets" / "example.csv").set_index("id")
    assert shown
    for row_id, *_, candidates, label, confidence in (line.split(" | ") for line in shown):
        row = labels.loc[row_id]
        assert candidates.split(", ") == row["candidates"].split("|")
        assert label.strip("*") == row["label"]
        assert float(confidence) == pytest.approx(row["confidence"], abs=0.01)


def test_the_documented_limits_are_the_real_ones():
    text = (ROOT / "docs" / "files.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.*) \| ([\d,]+) \|$", text[text.index("## Limits") :], re.M)
    assert [int(number.replace(",", "")) for _, number in rows] == list(LIMITS.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for command in commands for flag in command._option_string_actions}
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= flags
