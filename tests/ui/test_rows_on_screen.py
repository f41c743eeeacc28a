"""Inspect shows the row that was asked for, and Review saves what was pressed, once."""

import copy
import threading
import time

import numpy as np
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import lalo
from lalo.ui.views.inspect import Sort
from tests.helpers import ROOT, blob_frame

BIRDS = ["great tit", "robin", "wren"]


class Page:
    def __init__(self, name, frame):
        project = lalo.Project(lalo.load(frame), lalo.Settings.of(solver="projection"))
        project.fit()
        self.test = AppTest.from_file(ROOT / "app.py", default_timeout=90).run()
        self.session = self.test.session_state["session"]
        self.session.open(project, save=False)
        self.test.switch_page(f"pages/{name}.py")
        self.show()

    def show(self):
        """Run the page, and again once any refit has ended."""
        self.test.run()
        if (job := self.session.room.fit) is not None:
            job.wait(60)
            self.test.run()
        assert not self.test.exception and [error.value for error in self.test.error] == []
        return self.test

    def find(self, kind, label):
        return next(widget for widget in getattr(self.test, kind) if label in widget.label)

    def press(self, label):
        self.find("button", label).click()
        return self.show()

    def open_part(self, name):
        self.test.button_group(self.session.key("Part")).set_value(name)
        return self.show()

    def put_on_screen(self, row):
        self.session.let_go(then=[row])
        return self.show()

    @property
    def done(self):
        return self.session.project.decisions.done


@pytest.fixture
def review():
    return Page("review", blob_frame(60, names=BIRDS))


@pytest.fixture
def inspect():
    return Page("inspect", blob_frame(240, spread=3))


def test_a_search_opens_the_exact_id_and_a_filter_never_leaves_a_hidden_row_open(inspect):
    inspect.find("text_input", "Search").set_value("r23")
    page = inspect.show()
    assert page.subheader[0].value.startswith("Row r23\\:") and len(page.dataframe[0].value) == 11
    inspect.find("text_input", "Search").set_value("")
    assert inspect.show().subheader[0].value.startswith("Row r23\\:")
    result = inspect.session.project.result
    other = result.labels[23] - 1
    inspect.find("multiselect", "Label").set_value([result.classes[other]])
    assert inspect.show().subheader[0].value.endswith(result.classes[other])
    inspect.find("text_input", "Search").set_value("no such row")
    assert not inspect.show().subheader


def test_sorting_covers_every_page_and_reads_numbers_in_ids(inspect):
    for descending, numbers in ((False, range(100)), (True, range(239, 139, -1))):
        inspect.test.session_state[inspect.session.key("sort")] = Sort("id", descending)
        assert list(inspect.show().dataframe[0].value["id"]) == [f"r{n}" for n in numbers]
    for column in inspect.test.dataframe[0].value:
        inspect.test.session_state[inspect.session.key("sort")] = Sort(column, True)
        assert len(inspect.show().dataframe[0].value) == 100


def test_a_typed_class_is_new_only_if_no_class_is_spelt_like_it(review):
    assert not review.find("selectbox", "Another class").proto.accept_new_options
    for typed in ("Robin", " Great  Tit", "Jay", "jay"):
        review.find("text_input", "not in the list").set_value(typed)
        review.press("Add this class")
    assert [action.labels[0] for action in review.done] == ["robin", "great tit", "Jay", "Jay"]


@pytest.mark.parametrize(
    "name, label, steps",
    [("review", "**", 1), ("review", "Skip", 1), ("review", "Undo", -1), ("inspect", "**", 1)],
)
def test_a_press_that_arrives_on_two_threads_counts_once(name, label, steps, monkeypatch):
    page, drawn = Page(name, blob_frame(60)), []
    for row_id in ("r0", "r1"):
        page.session.change(lambda project, row_id=row_id: project.skip(row_id))
    monkeypatch.setattr(st, "button", lambda label, **options: drawn.append((label, options)))
    page.show()
    button = next(options for text, options in drawn if label in text)
    # A change begins by copying the project. A slow copy makes the two calls overlap.
    monkeypatch.setattr(lalo.Project, "__copy__", slow_copy, raising=False)
    threads = [threading.Thread(target=button["on_click"]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(page.done) == 2 + steps


def slow_copy(project):
    time.sleep(0.05)
    twin = object.__new__(type(project))
    twin.__dict__ = copy.copy(project.__dict__)
    return twin


def test_every_candidate_is_named_and_can_be_chosen_or_ruled_out():
    names = [f"c{n}" for n in range(35)]
    frame = blob_frame(70, names=names)
    frame.loc[0, "candidates"] = "|".join(names)
    review = Page("review", frame)
    page = review.put_on_screen(0)
    for kind, rest in zip(("choose-0", "choose-not-0"), ("more-0", "more-not-0"), strict=True):
        buttons = [b.label.split("**")[1] for b in page.button if (b.key or "").startswith(kind)]
        assert sorted(buttons + page.selectbox(f"class-{rest}-0").options) == sorted(names)
    last = page.selectbox("class-more-0-0").options[-1]
    page.selectbox("class-more-0-0").set_value(last)
    review.press("Use this class")
    assert review.session.project.checked.labels == {0: last}


def test_a_row_with_one_candidate_offers_it_and_the_models_choice():
    frame = blob_frame(60, names=BIRDS, spread=0.3)
    truth = frame.loc[0, "truth"]
    wrong = frame.loc[0, "candidates"] = next(bird for bird in BIRDS if bird != truth)
    review = Page("review", frame)
    review.put_on_screen(0)
    assert review.find("button", wrong).label == f"**{wrong}**"
    review.press("The model prefers")
    assert review.session.project.checked.labels == {0: truth}


def test_a_row_ruled_down_to_one_candidate_is_checked_and_leaves_the_screen(review):
    row = int(np.flatnonzero(review.session.set_sizes() == 2)[0])
    review.put_on_screen(row).button(f"choose-not-{row}-0-1").click()
    review.show()
    assert review.find("metric", "Checked").value == "1" and review.session.on_screen != [row]


def test_bulk_accept_is_undone_on_its_own_tab(review):
    review.open_part("Accept in bulk")
    review.find("slider", "Confidence").set_value((0.0, 1.0))
    review.show()
    review.press("Accept ")
    assert len(review.done[0].rows) > 1
    review.press("Undo")
    assert not review.done


def test_what_an_upload_says_stays_until_the_next_action(review):
    page = review.open_part("Files")
    page.file_uploader[0].set_value(("d.csv", b"id,label\nr1,robin\nr2,new: jay\n", "text/csv"))
    review.show()
    page = review.show()
    assert "2 decisions" in page.info[0].value
    page = review.press("Undo")
    assert not page.info and not page.warning
