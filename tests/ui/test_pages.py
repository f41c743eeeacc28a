"""The pages' logic, without a browser."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import lalo
from lalo.plots import runs
from lalo.project import project as project_module
from lalo.ui.views import overview
from tests.helpers import ROOT, blob_frame, read

PAGES = [
    "app.py",
    *(f"pages/{name}.py" for name in ("fit", "inspect", "review", "compare", "export")),
]


class App:
    def __init__(self, project):
        self.test = AppTest.from_file(ROOT / "app.py", default_timeout=90).run()
        self.session = self.test.session_state["session"]
        self.session.open(project, save=False)

    def show(self, page=None):
        """Run the page, and again once its background work has ended."""
        (self.test.switch_page(page) if page else self.test).run()
        while waiting := self.waiting():
            waiting[0].wait(60)
            self.test.run()
        self.test.run()
        assert not self.test.exception and [error.value for error in self.test.error] == []
        return self.test

    def waiting(self):
        fit = self.session.room.fit
        jobs = *self.session.jobs.values(), *self.session.room.jobs.values()
        running = [job for job in jobs if job.running]
        return running + [fit] * (fit is not None and fit.will_deliver)

    def press(self, label):
        next(button for button in self.test.button if label in button.label).click()
        return self.show()

    def open_part(self, name):
        self.test.button_group(self.session.key("Part")).set_value(name)
        return self.show()

    def metric(self, label):
        return next(metric.value for metric in self.test.metric if label in metric.label)


@pytest.fixture
def app(blobs):
    return App(lalo.Project(blobs))


@pytest.fixture
def gate(monkeypatch):
    """Fits wait here until the test lets them through."""
    event, fit = threading.Event(), project_module.fit
    monkeypatch.setattr(
        project_module, "fit", lambda *arguments: event.wait(60) and fit(*arguments)
    )
    yield event
    event.set()


@pytest.mark.parametrize(
    "data",
    [
        lambda: read("x,candidates\n1,a|b"),
        lambda: read("x,label\n1,a\n1,a\n1,a\n1,a"),
        lambda: read(
            "confidence,source,note,candidates\n1,x,a,a|b\n2,y,b,b\n3,x,c,\n4,y,d,a", id="note"
        ),
        lambda: lalo.load(blob_frame(400, names=[f"c{n}" for n in range(200)], r=12)),
    ],
    ids=["one row", "one class", "clashing names", "200 classes"],
)
def test_every_page_copes_with_odd_data(data):
    app = App(lalo.Project(data(), lalo.Settings.of(solver="projection")))
    for page in PAGES:
        assert app.show(page).title
    assert app.session.project.is_current


def test_the_mode_switch_the_sliders_and_reset(app):
    page = app.show("pages/fit.py")
    page.button_group("setting-preset").set_value("paper")
    assert app.show() and app.session.project.result.settings == lalo.Settings.of("paper")
    before = app.session.project.result.labels
    page.select_slider("setting-mu").set_value(5.0)
    app.show()
    assert (
        app.metric("Labels changed")
        == str((before != app.session.project.result.labels).sum())
        != "0"
    )
    app.press("Reset")
    assert page.select_slider("setting-mu").value == 0.005


def test_an_old_result_never_passes_for_current_and_a_fit_can_be_cancelled(app, gate):
    gate.set()
    app.show("pages/fit.py")
    gate.clear()
    page = app.test.select_slider("setting-k").set_value(3).run()
    job = app.session.room.fit
    assert not page.metric
    page.switch_page("pages/export.py").run()
    assert not page.dataframe and app.session.room.fit is job and job.running
    page.button("cancel-fit").click().run()
    gate.set()
    job.wait(60)
    assert "cancelled" in page.run().info[0].value and not page.dataframe
    assert app.press("Fit now").dataframe and app.session.project.result.settings.k == 3


def test_long_work_waits_for_a_click(app, monkeypatch):
    monkeypatch.setattr("lalo.ui.session.AUTOMATIC_ROWS", 0)
    assert "takes a while" in app.show("pages/fit.py").info[0].value
    assert app.session.project.result is None


def test_tuning_moves_the_sliders(app):
    app.session.set(lalo.Settings.of(lam=100.0))
    app.show("pages/fit.py")
    assert app.press("Tune for me").select_slider("setting-lam").value < 100


def test_the_audit_is_blind_then_gives_figures_then_goes_stale(app, blobs):
    page = app.show("pages/review.py")
    app.open_part("Audit")
    app.press("Start an audit")
    assert not page.dataframe and not any("%" in button.label for button in page.button)
    for _ in range(60):
        app.session.change(
            lambda p: p.answer_audit(blobs.classes[blobs.truth[next(p.audit.waiting())]])
        )
    app.session.let_go()
    app.show()
    app.press(f"**{blobs.classes[blobs.truth[next(app.session.project.audit.waiting())]]}**")
    assert app.metric("Audited") == "61" and " to " in app.metric("interval")
    page.slider("target").set_value(60)
    assert "at least 60% of them are right" in app.show().success[0].value
    app.session.set(replace(app.session.project.settings, lam=5.0))
    assert "stale" in app.show().warning[0].value and not page.success


def test_a_bug_shows_a_message_and_no_traceback(app, monkeypatch):
    monkeypatch.setattr(overview, "summary", lambda session: 1 / 0)
    page = app.test.run()
    assert not page.exception and "Something went wrong" in page.error[0].value


def test_no_line_joins_two_stages():
    assert runs.by_stage([1, 1, 2], "abc") == [["a", "b", None, "c"]]


def test_large_figures_stay_small():
    frame = blob_frame(2000, names=[f"c{n}" for n in range(200)])
    project = lalo.Project(lalo.load(frame), lalo.Settings.of("paper", max_iter=1, rank=50))
    assert [trace.type for trace in lalo.plots.map(project).data] == ["scattergl"] * 13
    assert np.shape(lalo.plots.confusion(project).data[0].z) == (30, 30)


def test_earlier_curves_are_named_by_what_was_different(app):
    app.show("pages/fit.py").select_slider("setting-lam").set_value(0.5)
    app.show().select_slider("setting-bandwidth").set_value(2.0)
    app.show()
    app.session.change(lambda project: project.decide("r0", "cat"))
    curves = json.loads(app.show().get("plotly_chart")[0].proto.spec)["data"]
    assert [curve["name"] for curve in curves[:4]] == [
        "Run 3: 0 decisions",
        "Run 2: kernel width 0.7, 0 decisions",
        "Run 1: λ 0.1, kernel width 0.7, 0 decisions",
        "This run",
    ]
