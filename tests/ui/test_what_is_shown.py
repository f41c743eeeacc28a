"""What a page shows is what applies: after an edit, on another page, and in another tab."""

import io
import json
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import lalo
from lalo.evaluation import comparison
from lalo.options import ReadOptions
from lalo.ui import room
from lalo.ui.views import controls, export, reading
from lalo.workers import Workers
from tests.helpers import ROOT, blob_frame
from tests.ui.test_pages import App

FRAME = blob_frame(60, spread=2.2).assign(code=[f"c{n}" for n in range(60)])
CONTENT = FRAME.to_csv(index=False).encode()


class Tab(App):
    """A tab that uploads a file or, like a reloaded one, opens another tab's address."""

    def __init__(self, like=None, name="animals.csv", content=CONTENT):
        self.test = AppTest.from_file(ROOT / "app.py", default_timeout=90)
        self.test.query_params.update(like.session.address() if like else {})
        self.session = self.test.run().session_state["session"]
        if like is None:
            self.upload(name, content)

    def upload(self, name, content, at=0):
        self.test.file_uploader[at].set_value((name, content, "text/csv")).run()

    def button(self, label):
        return next(button for button in self.test.button if button.label == label)

    def edit(self, column, role):
        """AppTest cannot type into a table, so this sends what the browser would."""
        table, states = self.test.dataframe[0], self.test._tree.get_widget_states()
        at = list(table.value["Column"]).index(column)
        edits = {"edited_rows": {at: {"Role": role}}, "added_rows": [], "deleted_rows": []}
        states.widgets.add(id=table.proto.id, string_value=json.dumps(edits))
        self.test._run(states)

    def named(self, role):
        return self.session.project.data.schema.named(role)

    def said(self):
        kinds = ("error", "warning", "info", "caption", "text")
        return " ".join(e.value for kind in kinds for e in self.test.get(kind)).replace("\\", "")

    def downloads(self):
        return [b.proto.label for b in self.test.get("download_button") if not b.proto.disabled]


@pytest.fixture
def tab():
    return Tab()


def test_edited_roles_apply_without_a_button(tab):
    tab.edit("x0", "ignored")
    tab.edit("x1", "ignored")
    tab.show("pages/compare.py")
    assert tab.named("feature") == Tab(tab).named("feature") == ["x2"]


def test_a_second_id_or_truth_replaces_the_first(tab):
    tab.edit("code", "id")
    assert not tab.test.error and tab.named("id") == ["code"] and "id" in tab.named("ignored")
    options = reading.edited(
        ReadOptions(truth="a"), {"a": "truth", "b": "feature"}, {"b": "truth"}, {}
    )
    assert options == ReadOptions(roles={"a": "ignored", "b": "truth"})


def test_reading_again_keeps_the_roles_of_columns_that_remain(tab):
    tab.edit("x0", "ignored")
    next(box for box in tab.test.number_input if box.label == "Header row").set_value(1)
    tab.press("Read again")
    assert tab.session.project.origin.options.header_row == 1 and "x0" in tab.named("ignored")
    next(box for box in tab.test.number_input if box.label == "Header row").set_value(2)
    tab.button("Read again").click().run()
    origin = tab.session.draft.origin if tab.session.draft else tab.session.project.origin
    assert origin.options.header_row == 2 and origin.options.roles == {}


@pytest.mark.parametrize(
    "failed, voted_on",
    [
        (b"x,candidates\n1,a|b\n2,b,extra\n3,a\n", "animals.csv"),
        (FRAME[["id", "x0", "x1"]].to_csv(index=False).encode(), "new.csv"),
    ],
    ids=["broken", "lacks candidates"],
)
def test_after_a_failed_upload_pages_say_which_file_they_mean(tab, failed, voted_on):
    tab.upload("new.csv", failed)
    assert f"The votes are added to {voted_on}" in tab.said()
    tab.show("pages/export.py")
    assert "new.csv could not be read, so this page still shows animals.csv" in tab.said()
    tab.test.switch_page("app.py").run()
    tab.upload("votes.csv", FRAME[["id"]].assign(label=FRAME.truth).to_csv(index=False).encode(), 1)
    assert tab.session.project.data.name == voted_on and tab.session.project.data.votes


def test_tuning_outlasts_a_reload_and_applies_on_any_page(tab, monkeypatch):
    gate, tune = threading.Event(), controls.tune
    monkeypatch.setattr(
        controls,
        "tune",
        lambda data, start, _, *rest: gate.wait(60) and tune(data, start, Workers(1), *rest),
    )
    tab.session.set(lalo.Settings.of(lam=100.0, solver="projection"))
    tab.show("pages/fit.py")
    tab.button("Tune for me").click().run()
    reloaded = Tab(tab)
    reloaded.test.switch_page("pages/export.py").run()
    assert "Tuning is still running" in reloaded.said()
    gate.set()
    tab.session.room.jobs["tune"].wait(60)
    assert "--lam 100" not in reloaded.show().code[0].value
    assert reloaded.session.project.result.settings.lam < 100


def test_each_mode_keeps_its_sliders(tab):
    page = tab.show("pages/fit.py")
    for mode, k in (("recommended", 3), ("paper", 5)):
        page.button_group("setting-preset").set_value(mode).run()
        page.select_slider("setting-k").set_value(k).run()
    for mode, k in (("recommended", 3), ("paper", 5)):
        page.button_group("setting-preset").set_value(mode)
        assert tab.show().select_slider("setting-k").value == k
        assert tab.session.project.result.settings == lalo.Settings.of(mode, k=k)


def test_a_comparison_outlasts_a_reload_and_a_restart(tab, monkeypatch):
    ran, waiting, gate, run_cell = [], threading.Event(), threading.Event(), comparison.run_cell

    def third_waits(data, cell, **options):
        ran.append(cell)
        if len(ran) == 3:
            waiting.set()
            gate.wait(60)
        return run_cell(data, cell, **options)

    monkeypatch.setattr(comparison, "run_cell", third_waits)
    monkeypatch.setattr(comparison, "Workers", lambda: Workers(1))
    page = tab.show("pages/compare.py")
    page.button_group[0].set_value(["PL-KNN", "LALO (paper)"])
    page.number_input[0].set_value(3).run()
    tab.button("Run").click().run()
    assert waiting.wait(60)

    reloaded = Tab(tab)
    reloaded.test.switch_page("pages/compare.py").run().button("cancel-compare").click().run()
    gate.set()
    tab.session.room.jobs["compare"].wait(60)
    room._ROOMS.clear()

    restarted = Tab(tab)
    restarted.session.set(replace(restarted.session.project.settings, k=4))  # a save tidies up
    page = restarted.show("pages/compare.py")
    page.button_group[0].set_value(["PL-KNN", "LALO (paper)"])
    page.number_input[0].set_value(3).run()
    assert "3 fits to do" in restarted.said()
    results, wins = restarted.press("Resume").dataframe
    assert len(ran) == len(set(ran)) == 6
    assert list(results.value["Method"][:2]) == ["PL-KNN", "LALO (paper)"]
    assert list(wins.value.columns) == ["PL-KNN against", "LALO (paper)"]
    restarted.session.delete(tab.session.slot.key)
    assert not list(tab.session.store.root.iterdir())


def test_a_tab_exports_what_another_has_decided(tab):
    tab.show("pages/export.py")
    Tab(tab).session.change(lambda project: project.decide("r0", "yak"))
    assert tab.show().dataframe[0].value["label"][0] == "yak"
    assert "Download labels" in tab.downloads()


def test_deleting_asks_first_and_other_tabs_notice(tab):
    other = Tab(tab)
    other.press("Delete")
    other.press("Cancel")
    assert not [button for button in other.test.button if "for good" in button.label]
    other.press("Delete")
    other.press("Delete for good")
    assert not tab.session.change(lambda project: project.decide("r0", "yak"))
    tab.test.run()
    assert "deleted in another tab" in tab.said() and "Autosaved" not in tab.said()
    assert tab.session.store.recent() == []
    tab.press("Save it again")
    assert "Autosaved" in tab.said() and len(Tab(tab).session.project.data) == 60


@pytest.mark.parametrize(
    "name, content, offered",
    [
        ("animals.csv", CONTENT + b"\n", True),
        ("other.csv", CONTENT.replace(b"r1,", b"s1,"), False),
    ],
    ids=["edited", "another"],
)
def test_uploading_again_points_to_the_earlier_decisions(tab, name, content, offered):
    tab.session.change(lambda project: project.decide("r0", "yak"))
    again = Tab(name=name, content=content)
    assert ("An earlier project holds decisions" in again.said()) == offered
    if offered:
        again.press("Go on with that project")
        assert again.session.project.decisions == tab.session.project.decisions
        assert "An earlier project" not in again.said()


def test_a_project_downloads_without_a_fit(tab, monkeypatch):
    monkeypatch.setattr("lalo.ui.session.AUTOMATIC_ROWS", 0)
    tab.show("pages/export.py")
    assert tab.session.project.result is None and tab.downloads() == ["Project", "Input file"]


def test_new_rows_follow_the_options_of_the_page(tab):
    page = tab.show("pages/export.py")
    tab.upload("new.csv", FRAME.drop(columns="candidates").to_csv(index=False).encode())
    assert "x0" not in page.dataframe[1].value
    for box in page.checkbox:
        box.check()
    page.slider[0].set_value(0.9)
    ours, new = (table.value for table in tab.show().dataframe)
    assert list(new) == [name for name in ours if name != "candidates_input"]
    assert list(new["code"]) == list(FRAME["code"])
    assert ((new["label"] == "") == (new["confidence"] < 0.9)).all() and (new["label"] == "").any()


@pytest.mark.parametrize("way", ["upload", "damaged autosave", "lost from the autosave"])
def test_a_damaged_model_is_said_until_dismissed(tab, way, tmp_path):
    tab.show("pages/fit.py")
    if way == "upload":
        tab.session.project.save(tmp_path / "p.lalo")
        damaged = io.BytesIO()
        with zipfile.ZipFile(tmp_path / "p.lalo") as whole, zipfile.ZipFile(damaged, "w") as copy:
            for name in whole.namelist():
                copy.writestr(name, whole.read(name).replace(b'"predictor"', b'"gone"'))
        opened = Tab(name="p.lalo", content=damaged.getvalue())
    else:
        harm = "UPDATE parts SET content = x'504b'" if "damaged" in way else "DELETE FROM parts"
        with tab.session.slot.transaction(write=True) as db:
            db.execute(f"{harm} WHERE name = 'model'")
        room._ROOMS.clear()  # as after a restart
        opened = Tab(tab)
    opened.show()
    assert "damaged model" in opened.said()
    opened.press("Dismiss")
    assert "damaged model" not in opened.said()


def test_no_choice_follows_the_user_into_the_next_project(tab):
    def choices():
        page = tab.show("pages/export.py")
        shown = [widget.value for widget in (*page.slider, *page.checkbox, *page.button_group)]
        return [*shown, *(widget.value for widget in tab.show("pages/review.py").button_group)]

    at_first, page = choices(), tab.show("pages/export.py")
    page.slider[0].set_value(0.9)
    page.checkbox[1].check()
    page.button_group[0].set_value("Excel").run()
    tab.show("pages/review.py")
    tab.open_part("Files")
    assert choices()[:6] == [0.9, False, True, False, "Excel", "Files"]
    tab.show("app.py")
    tab.upload("next.csv", CONTENT + b"\n")
    assert choices() == at_first


def test_label_studio_gets_the_blanks_that_the_page_counts(tab, monkeypatch):
    made = {}
    monkeypatch.setattr(
        export, "download", lambda label, make, *_, **__: made.update({label: make})
    )
    page = tab.show("pages/export.py")
    page.slider[0].set_value(0.9)
    page.button_group[0].set_value("Label Studio")
    tab.show()
    blank = sum(not task.get("predictions") for task in json.loads(made["Download tasks"]()))
    assert blank and f"60 rows, {blank} left blank" in tab.said()


@pytest.mark.parametrize("moved", [{}, {"lam": 0.3}])
def test_tuned_settings_are_offered_only_if_there_are_some_and_change_nothing_else(
    tab, moved, monkeypatch
):
    def tune(data, start, workers, callback, tuning):
        tuning.chosen = replace(start, **moved)
        tuning.trials = dict.fromkeys([start, tuning.chosen], np.ones(3))
        return tuning

    monkeypatch.setattr(controls, "tune", tune)
    tab.show("pages/fit.py")
    tab.press("Tune for me")
    tab.show("pages/compare.py")
    assert "settings that it chose" not in tab.said() and "with its presets" in tab.said()
    tab.session.adjust(lam=5.0, k=3, allow_outside=True)
    labels = [button.label for button in tab.show("pages/fit.py").button]
    assert ("Use the tuned settings" in labels) == bool(moved)
    if moved:
        tab.press("Use the tuned settings")
        assert tab.session.project.settings == lalo.Settings.of(lam=0.3, k=3, allow_outside=True)


def test_only_the_latest_upload_has_its_error_on_screen(tab):
    broken = b"x,candidates\n1,a|b\n2,b,extra\n3,a\n"
    tab.press("Add a batch")
    tab.upload("batch.csv", broken, at=3)
    assert "batch.csv" in tab.test.error[0].value.replace("\\", "")
    for name in ("first.csv", "second.lalo", "third.csv"):
        tab.upload(name, broken)
        (error,) = tab.test.error
        assert name in error.value.replace("\\", "") or "project" in error.value
    tab.press("Back to my current work")


def test_a_failed_upload_does_not_end_a_batch_that_waits(tab):
    tab.press("Add a batch")
    more = FRAME.assign(id=FRAME["id"] + "b", x0=FRAME["x0"] + 0.1)
    tab.upload("batch.csv", more.to_csv(index=False).encode(), at=3)
    tab.upload("broken.csv", b"x,candidates\n1,a|b\n2,b,extra\n3,a\n")
    tab.press("Back to my current work")
    tab.press("Add and refit")
    assert len(tab.session.project.data) == 120


def test_inspect_has_no_empty_column(tab):
    cells = tab.show("pages/inspect.py").dataframe[0].value
    assert "confidence" in cells and (cells != "").any().all()


def test_a_download_that_fails_says_why(tab, monkeypatch):
    def refuse(*arguments):
        raise lalo.LaloError("Too large for one file.")

    made = {}
    monkeypatch.setattr(export, "project_file", refuse)
    monkeypatch.setattr(
        st, "download_button", lambda label, make, *_, **__: made.update({label: make})
    )
    tab.show("pages/export.py")
    with pytest.raises(lalo.LaloError):
        made["Project"]()
    tab.test.run()
    assert "Too large for one file" in tab.said()
