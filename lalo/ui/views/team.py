"""The Review page's team: invitations, second opinions, and each reviewer's figures."""

from urllib.parse import urlsplit

import streamlit as st

from lalo.messages import LaloError
from lalo.project import invitations
from lalo.review.verdicts import same_person
from lalo.ui import text
from lalo.ui.access import LOOPBACK
from lalo.ui.session import Session
from lalo.ui.widgets import button, guarded, line, share_slider, table


def team(session: Session) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        _invitations(session)
    with right:
        _reviewers(session)


def _invitations(session: Session) -> None:
    links = session.remember("links", dict)  # by name; no other tab can ever show them

    def invite() -> None:
        name = st.session_state["invited"].strip()
        if name and same_person(name, session.reviewer):  # each could undo the other's steps
            raise LaloError("That is your own name. Give the reviewer another.")
        links[name] = invitations.invite(session.saved_slot(), name)

    text.heading("Invite a reviewer")
    st.caption("Their link opens this project's queue, gallery and audit, and nothing else.")
    here = urlsplit(st.context.url or "")
    address = f"{here.scheme}://{here.netloc}{here.path.removesuffix('/review')}"
    if session.visitor is None:
        words = "The address at which reviewers reach this dashboard"
        address = st.text_input(words, address, **session.kept("address"))
        if any(f"//{host}" in address for host in LOOPBACK):
            st.caption("This address works only on this machine. See Teams in the manual.")
    with st.form("invite", clear_on_submit=True, border=False), line(vertical_alignment="bottom"):
        st.text_input("Name", key="invited", max_chars=60, width=240)
        st.form_submit_button("Make a link", on_click=guarded(session, invite), type="primary")
    slot = session.slot
    for name in invitations.invited(slot) if slot and not session.deleted else ():
        with line():
            st.text(name, width=240)
            button("Revoke", invitations.revoke, slot, name, key=f"revoke-{name}")
        if name in links:
            st.code(f"{address.rstrip('/')}/review?invite={links[name]}", None, wrap_lines=True)
            st.caption("Copy it now: it is not stored, and cannot be shown again.")


def _reviewers(session: Session) -> None:
    text.heading("Reviewers")
    words = "Rows that go to a second person, who does not see the first answer"
    share_slider(session, words, "overlap", 0, 100, step=5)
    if len(reviewers := session.project.reviewers()):
        shares = {"agreement": st.column_config.NumberColumn(format="percent")}
        table(reviewers, column_config=shares)
        st.caption("Agreement is with the others' labels, on the rows that are shared.")
