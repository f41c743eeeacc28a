"""Who may see and change what, and which rows each person gets."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import lalo
from lalo.project import invitations
from lalo.project.autosave import home
from lalo.ui import access, room
from lalo.ui.session import Session
from tests.helpers import ROOT
from tests.ui.test_what_is_shown import Tab


class Guest(Tab):
    def __init__(self, token, **query):
        self.test = AppTest.from_file(ROOT / "app.py", default_timeout=90)
        self.test.query_params.update(invite=token, **query)
        self.test.switch_page("pages/review.py").run()

    @property
    def session(self):
        return self.test.session_state["session"]


@pytest.fixture
def owner():
    tab = Tab()
    tab.show("pages/review.py")
    return tab


@pytest.fixture
def guest(owner):
    return Guest(invitations.invite(owner.session.slot, "bo"), reviewer="the owner")


@pytest.mark.parametrize(
    "headers, private",
    [
        ({"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501", "Sec-Ch-Ua": "x"}, True),
        ({"Host": "[::1]:8501", "Origin": "http://localhost:8501"}, True),
        ({"Host": "lalo.example.org"}, False),
        ({"Host": "localhost.example.org"}, False),
        ({"Host": "localhost", "Origin": "https://lalo.example.org"}, False),
        ({"Host": "localhost", "Origin": "null"}, False),
        *(
            ({"Host": "localhost", name: "x"}, False)
            for name in ("X-Forwarded-Host", "via", "Forwarded", "X-Real-Ip", "True-Client-Ip")
        ),
    ],
)
def test_only_a_direct_request_from_this_machine_is_its_own(headers, private, monkeypatch):
    monkeypatch.setattr(st, "context", SimpleNamespace(headers=headers))
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    assert access.is_private() == private


def test_a_guest_signs_with_the_invited_name(owner, guest):
    guest.press("**")
    assert [step.by for step in owner.session.room.project.decisions.done] == [("bo",)]


def test_no_secret_is_stored(monkeypatch):
    monkeypatch.setenv("LALO_SHARED", "1")
    session = Tab().session
    secrets = invitations.invite(session.slot, "bo").split(".")[1], session.visitor
    files = [path for path in home().rglob("*") if path.is_file()]
    assert files
    for path in files:
        assert not any(s in str(path) or s.encode() in path.read_bytes() for s in secrets)


def test_a_visitors_folder_of_an_earlier_release_still_opens(monkeypatch):
    monkeypatch.setenv("LALO_SHARED", "1")
    tab = Tab()
    folder = tab.session.store.root
    folder.rename(folder.with_name(tab.session.visitor))
    assert Tab(tab).session.project.data.name == "animals.csv"


def test_a_wrong_key_gets_a_true_message(monkeypatch):
    monkeypatch.setenv("LALO_SHARED", "1")
    tab = Tab()
    assert "address is your key" in tab.said()
    tab.session.visitor = "0" * 32
    stranger = Tab(tab)
    assert "does not open that project" in stranger.said() and stranger.session.holds_sample


@pytest.mark.parametrize("token", ["", "*", "../projects", "KEY", "KEY.", "KEY." + "0" * 32])
def test_a_wrong_token_shows_nothing(owner, guest, token):
    stranger = Guest(token.replace("KEY", owner.session.slot.key))
    assert "not valid" in stranger.said() and "animals" not in stranger.said()
    assert not stranger.test.button


@pytest.mark.parametrize("page", ["app.py", "pages/export.py", "pages/fit.py", "pages/inspect.py"])
def test_every_page_leads_a_guest_to_review(guest, page):
    assert guest.show(page).title[0].value == "Review"
    assert guest.test.button_group(guest.session.key("Part")).options == ["Queue"]
    assert not guest.test.get("download_button") and not guest.test.get("file_uploader")


def test_a_guest_cannot_take_back_anothers_audit_answer(owner, guest):
    owner.session.change(lambda project: project.start_audit() or project.answer_audit("cat"))
    assert not guest.session.change(lambda project: setattr(project, "audit", project.audit.undo()))
    assert guest.session.change(lambda project: project.answer_audit("cat"))


def as_owner(project):
    project.reviewer = ""
    return project


@pytest.mark.parametrize(
    "edit",
    [
        lambda p: setattr(p, "settings", replace(p.settings, k=3)),
        lambda p: setattr(p, "overlap", 1.0),
        lambda p: setattr(p, "data", replace(p.data, name="other")),
        lambda p: p.start_audit(),
        lambda p: p.decide("r0", "dog"),  # which would overrule the owner
        lambda p: as_owner(p).undo(),
        lambda p: as_owner(p).decide("r1", "dog"),
    ],
)
def test_a_guest_changes_nothing_but_own_answers(owner, guest, edit):
    owner.session.change(lambda project: project.decide("r0", "cat"))
    before = owner.session.room.project
    assert not guest.session.change(edit) and "change nothing else" in guest.session.problem
    assert owner.session.room.project is before


@pytest.mark.parametrize(
    "action",
    [
        lambda session: session.store,
        lambda session: session.delete(session.slot.key),
        lambda session: session.reopen(session.slot.key),
        Session.open_sample,
        Session.save_anew,
        Session.saved_slot,
    ],
)
def test_a_guest_reaches_no_store(guest, action):
    with pytest.raises(lalo.LaloError, match="and nothing else"):
        action(guest.session)


def test_revoking_ends_an_open_tab_and_keeps_its_answers(owner, guest):
    guest.press("**")
    owner.open_part("Team")
    owner.press("Revoke")
    assert not guest.session.change(lambda project: project.skip("r1"))
    guest.test.run()
    assert "not valid" in guest.said() and not guest.test.button
    assert len(owner.session.room.project.decisions.done) == 1


def test_a_second_opinion_is_blind_and_the_owner_settles(owner, guest):
    owner.session.change(lambda project: setattr(project, "overlap", 1.0))
    (row,) = guest.session.on_screen
    first, second = owner.session.project.open_candidates(row)
    owner.session.reviewer = "ann"
    owner.session.change(lambda project: project.decide(f"r{row}", first))
    guest.show()
    assert "without seeing theirs" in guest.said() and "ann" not in guest.said().split()
    assert not [button for button in guest.test.button if "%" in button.label]
    guest.press(f"**{second}**")
    assert guest.session.on_screen != [row]
    owner.session.let_go()
    owner.show()
    assert owner.session.on_screen == [row]
    owner.press(f"**{second}**")
    assert owner.session.project.checked.labels == {row: second}


def test_a_lease_lapses(owner, monkeypatch):
    shared = owner.session.room
    monkeypatch.setattr(room.runtime, "exists", lambda: False)
    shared.lease("here", [1])
    monkeypatch.setattr(room, "LEASE_SECONDS", -1)
    shared.lease("gone", [2])
    assert shared.held_by_others(owner.session.tab) == {1}


def test_two_servers_on_one_folder_lose_no_answer(owner):
    room._ROOMS.clear()
    other = Tab(owner)
    assert other.session.room is not owner.session.room
    assert owner.session.change(lambda project: project.decide("r0", "cat"))
    assert other.session.change(lambda project: project.decide("r1", "dog"))
    owner.show()
    assert owner.session.project.checked.labels == {0: "cat", 1: "dog"}
