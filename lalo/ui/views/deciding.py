"""The controls by which a person decides, on Inspect and in every part of Review."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from lalo.messages import LaloError, count, quote
from lalo.project import invitations
from lalo.project.project import Project
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.ui import text
from lalo.ui.session import Session, keeps_rows
from lalo.ui.widgets import button

NUMBER_KEYS = 9
MOST_BUTTONS = 30  # further classes are quicker to find in a list that can be searched


def once(session: Session, edit: Callable, then: Sequence[int] = ()) -> Callable[..., None]:
    """A callback for ``edit(project, *args)``, after which Review shows ``then`` if it is open.

    A press counts only if it is this tab's first since its button was drawn. So a press that
    arrives twice is saved once, and never acts on a row nobody has seen.
    """
    presses, data = session.presses, session.project.data

    def on_the_same_rows(project: Project, *args: Any) -> None:
        if not keeps_rows(data, project.data):
            raise LaloError("The data was read anew meanwhile, so please answer this again.")
        edit(project, *args)

    def press(*args: Any) -> None:
        with session.lock:
            if presses == session.presses and session.change(lambda p: on_the_same_rows(p, *args)):
                session.presses += 1
                session.let_go(row for row in then if row not in session.project.checked.labels)

    return press


def decider(session: Session, row: int, is_blind: bool = False) -> Callable[[str], None]:
    """A label overrules only what its reviewer has seen, and only the owner's does."""
    drawn = session.project

    def decide(project: Project, label: str) -> None:
        has_seen = not is_blind and project.decisions.said_of(row) == drawn.decisions.said_of(row)
        project.decide(drawn.data.ids[row], label, has_seen and session.invitation is None)

    return once(session, decide)


def _from_list(label: str, names: list[str], key: str, choose: Callable[[str], None]) -> None:
    def submit() -> None:
        if name := st.session_state.get(f"class-{key}"):
            choose(name)

    with st.form(f"form-{key}", border=False):
        st.selectbox(label, names, None, key=f"class-{key}", placeholder="Type to search")
        st.form_submit_button("Use this class", key=f"use-{key}", on_click=submit, type="primary")


def other_class(project: Project, key: str, choose: Callable[[str], None]) -> None:
    """Pick any class, or add one. Adding has its own field, so that a search never adds a class."""
    names = list(dict.fromkeys([*project.data.classes, *project.checked.labels.values()]))

    def add() -> None:
        if name := st.session_state.get(f"new-{key}", "").strip():
            choose(name if name in names else Classes.in_order(names).lookalike(name))

    with st.popover("None of these", key=f"other-{key}"):
        _from_list("Another class", names, key, choose)
        with st.form(f"new-form-{key}", border=False):
            st.text_input("Or a class that is not in the list", key=f"new-{key}", width=280)
            st.form_submit_button("Add this class", key=f"add-{key}", on_click=add)


def label_buttons(
    names: list[str],
    key: str,
    choose: Callable[[str], None],
    keys: bool = False,
    shares: dict[str, float] | None = None,
) -> None:
    """A way to choose each of ``names``. With ``keys``, the number keys press the first nine."""
    with st.container(horizontal=True, gap="xsmall", width="content"):
        for number, name in enumerate(names[:MOST_BUTTONS], 1):
            share = f" · {shares[name]:.0%}" if shares and name in shares else ""
            # A bare number beside a number key would be easy to mix up.
            shown = text.escape(f"Class {name}" if keys and name.isdigit() else name)
            shortcut = str(number) if keys and number <= NUMBER_KEYS else None
            own = f"choose-{key}-{number}"
            button(f"**{shown}**{share}", choose, name, key=own, shortcut=shortcut)
        if rest := names[MOST_BUTTONS:]:
            with st.popover(f"{len(rest):,} more", key=f"more-{key}"):
                _from_list("The other candidates", rest, f"more-{key}", choose)


def _describe(project: Project, action: Action) -> str:
    if action.wrong:
        right = count(len(action.rows) - len(action.wrong), "row")
        return f"{right} accepted, and {len(action.wrong):,} marked wrong"
    if len(action.rows) > 1:
        return f"{count(len(action.rows), 'row')} labelled at once"
    verb = {"label": "is", "rule out": "is not", "skip": "skipped"}[action.kind]
    return " ".join([f"row {project.data.ids[action.rows[0]]} {verb}", *map(quote, action.labels)])


def undo_and_redo(session: Session, goes_back: bool = False) -> None:
    """With ``goes_back``, the row of a step that is taken back returns to the screen."""
    project = session.project
    done = project.decisions.last_done(session.reviewer)
    undone = project.decisions.last_undone(session.reviewer)
    taken_back = done.rows if goes_back and done and len(done.rows) == 1 else ()
    undo, redo = once(session, Project.undo, then=taken_back), once(session, Project.redo)
    n = session.presses
    button("Undo", undo, key=f"undo-{n}", icon=":material/undo:", shortcut="Z", disabled=not done)
    button("Redo", redo, key=f"redo-{n}", icon=":material/redo:", shortcut="Y", disabled=not undone)
    saved = "Not saved" if session.room.unsaved else "Saved"
    text.caption(f"{saved}: {_describe(project, done)}." if done else "No decisions of yours yet.")


def mind_the_audit(session: Session) -> None:
    project, slot = session.project, session.slot
    if project.audit is None:
        return
    if not (project.audit.said and project.audit_is_stale):
        words = "Once it has answers, a decision or a change of settings makes it stale."
        text.info(f"An audit is under way. {words}", "history")
    elif slot is not None and not session.deleted and invitations.invited(slot):
        text.warning("The audit is stale. Your reviewers wait until you end it or undo the change.")
