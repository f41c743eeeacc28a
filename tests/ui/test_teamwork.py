"""What one person does must not spoil another's work."""

import threading
from dataclasses import replace

import numpy as np
import pytest

import lalo
from lalo.project import invitations
from lalo.project import project as project_module
from lalo.ui import room
from lalo.ui.views import export
from tests.helpers import blob_frame
from tests.ui.test_access import Guest
from tests.ui.test_what_is_shown import FRAME, Tab


@pytest.fixture(autouse=True)
def open_tabs(monkeypatch):
    """AppTest gives all tabs one id, and has no server that knows which are open."""
    monkeypatch.setattr(room, "runtime", type("Absent", (), {"exists": bool}))
    monkeypatch.setattr("lalo.ui.session.get_script_run_ctx", NewContext)


class NewContext:
    def __init__(self):
        self.session_id = self


@pytest.fixture
def owner():
    tab = Tab()
    tab.show("pages/review.py")
    return tab


def invited(owner, name="bo"):
    return Guest(invitations.invite(owner.session.slot, name))


@pytest.fixture
def slow_fits(monkeypatch):
    gate, fit = threading.Event(), project_module.fit
    monkeypatch.setattr(project_module, "fit", lambda *given: gate.wait(60) and fit(*given))
    yield gate
    gate.set()


def labels_of(tab):
    return [button.label for button in tab.test.button]


def test_the_owners_slider_and_batch_leave_a_guests_row(owner, slow_fits):
    slow_fits.set()
    bo = invited(owner)
    bo.press("Skip")
    heading, key = bo.test.subheader[0].value, bo.session.key("Part")
    slow_fits.clear()
    owner.session.adjust(k=3)
    assert bo.test.run().subheader[0].value == heading and "Cancel" not in labels_of(bo)
    slow_fits.set()
    more = FRAME.assign(id=FRAME["id"] + "b", x0=FRAME["x0"] + 0.1)
    owner.show()
    owner.session.let_go()
    assert owner.session.change(lambda project: project.add(more))
    assert bo.show().subheader[0].value == heading and bo.session.key("Part") == key
    assert len(bo.session.project.data) == 120


def test_a_busy_team_can_start_an_audit_and_a_late_decision_does_not_spoil_it(owner, slow_fits):
    bo = invited(owner)
    bo.session.change(lambda project: project.decide("r0", "cat"))
    owner.test.button_group(owner.session.key("Part")).set_value("Audit").run()
    owner.button("Start an audit").click().run()
    assert owner.session.project.audit is not None
    slow_fits.set()
    (late,) = bo.session.on_screen
    bo.press("**")
    project = bo.session.project
    assert not project.audit_is_stale and not {0, late} & {*project.audit.rows}
    assert bo.test.subheader[0].value.startswith("Check 1")


def test_an_audits_row_is_free_once_the_owner_turns_away_and_a_stale_audit_waits(owner):
    owner.open_part("Audit")
    owner.press("Start an audit")
    first = owner.session.on_screen
    owner.open_part("Team")
    bo = invited(owner)
    assert bo.session.on_screen == first
    bo.press("**")
    before = owner.session.project.settings
    owner.session.adjust(lam=50.0)
    bo.show()
    assert "audit is paused" in bo.said() and not labels_of(bo)
    owner.show("pages/fit.py")
    assert "Your reviewers wait" in owner.said()
    owner.session.set(before)
    assert bo.show().subheader[0].value.startswith("Check 2")


def test_an_open_tab_does_not_keep_its_row_for_ever(owner, monkeypatch):
    monkeypatch.setattr(room, "LEASE_SECONDS", -1)
    bo = invited(owner)
    monkeypatch.setattr(room, "LEASE_SECONDS", 180)
    assert bo.show() and invited(owner, "cy").session.on_screen == bo.session.on_screen


def test_a_row_that_was_answered_while_the_page_was_drawn_is_not_dealt(owner):
    bo = invited(owner)
    owner.session.change(lambda project: project.decide("r0", "cat"))
    assert bo.session.rows_for("next", [0, 59]) == [59]


def test_a_gallerys_next_page_is_nobody_elses(owner):
    data = lalo.load(blob_frame(240))
    owner.session.open(lalo.Project(replace(data, images=np.zeros((240, 2, 2), np.uint8))))
    owner.show()
    owner.open_part("Gallery")
    bo = invited(owner)
    bo.open_part("Gallery")
    owner.test.session_state[owner.session.key(f"gallery-{data.classes[0]}")] = 2
    first = owner.session.on_screen
    owner.show()
    assert owner.session.on_screen and not {*owner.session.on_screen} & {
        *bo.session.on_screen,
        *first,
    }


def test_settling_shows_no_share_that_only_echoes_an_answer(owner):
    row = int(owner.session.project.open_rows()[0])
    for name, label in zip(("bo", "cy"), owner.session.project.open_candidates(row), strict=False):
        owner.session.room.change(lambda p, label=label: p.decide(f"r{row}", label, False), name)
    owner.show()
    assert owner.metric("Disagreements") == "1" and "your decision settles it" in owner.said()
    assert not [label for label in labels_of(owner) if "%" in label]


def test_the_owner_gives_no_second_opinion_on_their_own_unsigned_answer(owner):
    owner.session.change(lambda project: setattr(project, "overlap", 1.0))
    owner.press("**")
    owner.test.text_input("reviewer").set_value("ann")
    owner.press("Skip")
    assert "Somebody else" not in owner.said()
    owner.open_part("Team")
    owner.test.text_input("invited").set_value("Ann")
    owner.button("Make a link").click().run()
    assert "your own name" in owner.said() and not invitations.invited(owner.session.slot)


def test_a_reviewer_who_is_invited_again_can_undo(owner):
    invited(owner).press("**")
    invitations.revoke(owner.session.slot, "bo")
    again = invited(owner, "Bo")
    again.press("Undo")
    assert not again.session.project.decisions.done


def test_the_fit_page_has_figures_while_others_decide(owner, slow_fits):
    invited(owner).session.change(lambda project: project.decide("r0", "cat"))
    assert owner.test.switch_page("pages/fit.py").run().metric


def test_the_project_file_has_the_steps_that_the_last_fit_lacks(owner, slow_fits, monkeypatch):
    made = {}
    monkeypatch.setattr(export, "download", lambda name, make, *_, **__: made.update({name: make}))
    invited(owner).session.change(lambda project: project.decide("r0", "cat"))
    owner.test.switch_page("pages/export.py").run()
    assert "Others are still deciding" in owner.said()
    assert lalo.Project.open(made["Project"]()).checked.labels == {0: "cat"}
