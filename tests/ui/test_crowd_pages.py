"""The pages on crowd answers, with and without features."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import lalo
from lalo.formats.source import Source
from tests.crowds import answers
from tests.ui.test_pages import App


def crowd(features=False):
    return App(lalo.Project(lalo.load(answers(90, features))))


def words(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def labels(*groups):
    return {widget.label for group in groups for widget in group}


def links(test):
    return [link.proto.label for link in test.sidebar.get("page_link")]


@pytest.mark.parametrize("features", [False, True])
def test_every_page_shows_only_what_applies(features):
    app = crowd(features)
    assert "Annotators" in links(app.show())
    assert (app.metric("Votes"), app.metric("Annotators")) == ("630", "7")

    fit = app.show("pages/fit.py")
    shown = labels(fit.button, fit.select_slider, fit.selectbox, fit.segmented_control)
    for control in ("Mode", "Tune for me", "Neighbours (k)", "Scaling"):
        assert (control in shown) == features
    assert "Stop below (tol)" in shown and not shown & {"Solver", "Sharpness (s)"}
    below = words(fit.caption) + " ".join(labels(fit.expander))
    assert "annotators weighed" in below and "solver" not in below
    assert ("The features help" in words(fit.caption)) == features
    curve = json.loads(fit.get("plotly_chart")[0].proto.spec)["layout"]
    marks = [mark["text"] for mark in curve.get("annotations", [])]
    assert marks == (["the features join"] if features else [])

    inspect = app.show("pages/inspect.py")
    assert ("Click a point" in words(inspect.caption)) == features
    assert "stuck" in words(inspect.text)
    assert "stuck" in words(app.show("pages/review.py").text)
    app.press("**")
    assert app.metric("Checked") == "1"
    app.open_part("Audit")
    audit = app.press("Start an audit")
    assert "stuck" in words(audit.text) and "%" not in words(audit.text)
    assert "Label new rows" in words(app.show("pages/export.py").subheader)


def test_spammers_are_left_out_and_brought_back():
    app = crowd(features=True)
    page = app.show("pages/annotators.py")
    before = app.session.project.labels()
    assert "2 likely spammers" in words(page.warning)
    page = app.press("Leave them out")
    assert app.session.project.result.settings.left_out == ("dice", "stuck") and not page.warning
    assert "stuck (left out)" in words(app.show("pages/inspect.py").text)

    app.show("pages/fit.py").segmented_control(key="setting-preset").set_value("paper")
    app.show().segmented_control(key="setting-preset").set_value("recommended")
    app.show()
    app.session.set(replace(app.session.project.settings, k=5))
    app.show()
    app.press("Reset")
    assert app.session.project.settings == lalo.Settings.of(left_out=("dice", "stuck"))

    app.show("pages/annotators.py").selectbox[0].set_value("dice")
    app.show()
    app.press("Bring back")
    assert app.session.project.settings.left_out == ("stuck",)
    app.press("Bring everyone back")
    assert app.session.project.labels().equals(before)


def test_without_annotators_the_page_is_not_offered(blobs):
    page = App(lalo.Project(blobs)).show("pages/annotators.py")
    assert "Annotators" not in links(page) and "Fit" in links(page)
    assert "names no annotators" in words(page.info)


def test_a_doubtful_reading_is_a_question_with_one_click_to_answer(blobs):
    frame = answers(20).drop(columns="truth").rename(columns={"label": "tree"})
    frame["shape"] = frame["tree"].map({"elm": "round", "oak": "lobed", "yew": "round"})
    app = App(lalo.Project(blobs))
    app.session.take(Source("two.csv", frame.to_csv(index=False).encode()))
    page = app.show()
    assert "Which column holds the answers?" in words(page.subheader)
    assert "lobed" in words(page.text)
    page = app.press("shape")
    assert set(app.session.project.data.classes) == {"round", "lobed"}
    next(field for field in page.text_input if field.label == "Votes label").set_value("tree")
    app.press("Read again")
    assert set(app.session.project.data.classes) == {"elm", "oak", "yew"}


def test_labels_may_leave_their_sets_in_one_click():
    lines = answers(300, features=True)
    one_each = pd.DataFrame(lines[lines["worker"] == "fair"])
    data = lalo.load(one_each, votes_id="item", votes_label="label")
    app = App(lalo.Project(data, lalo.Settings.of(allow_outside=False)))
    assert "seems to lie outside" in words(app.show("pages/fit.py").warning)
    before = app.metric("Accuracy")
    assert "seems to lie outside" not in words(app.press("Allow labels outside").warning)
    assert float(app.metric("Accuracy")[:-1]) > float(before[:-1])
