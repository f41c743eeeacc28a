"""The controls by which a person decides, on Inspect and in every part of Review."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from lalo.project.project import Project
from lalo.review.decisions import Action
from lalo.schema.classes import Classes
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import button, run_script
from lalo.wording import count, quote

NUMBER_KEYS = 9
MOST_BUTTONS = 30  # further classes are quicker to find in a list that can be searched


def once(session: Session, edit: Callable, then: int | None = None) -> Callable[..., None]:
    """A callback for ``edit(project, *args)``, after which the queue shows the row ``then``.

    A press counts only while the decisions and the audit are those that were drawn with its
    button. So a press that arrives twice is saved once, and never acts on a row nobody has seen.
    """
    drawn = session.project

    def press(*args: Any) -> None:
        with session.lock:
            now = session.project
            is_fresh = now.decisions is drawn.decisions and now.audit is drawn.audit
            if is_fresh and session.change(lambda project: edit(project, *args)):
                session.on_screen = then

    return press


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
    if keys:
        run_script("keys.js")


def _describe(project: Project, action: Action) -> str:
    if action.wrong:
        right = count(len(action.rows) - len(action.wrong), "row")
        return f"{right} accepted, and {len(action.wrong):,} marked wrong"
    if len(action.rows) > 1:
        return f"{count(len(action.rows), 'row')} labelled at once"
    verb = {"label": "is", "rule out": "is not", "skip": "skipped"}[action.kind]
    return " ".join([f"row {project.data.ids[action.rows[0]]} {verb}", *map(quote, action.labels)])


def undo_and_redo(session: Session) -> None:
    project = session.project
    done, undone = project.decisions.done, project.decisions.undone
    taken_back = done[-1].rows[0] if done and len(done[-1].rows) == 1 else None
    undo, redo = once(session, Project.undo, then=taken_back), once(session, Project.redo)
    n = len(done)
    button("Undo", undo, key=f"undo-{n}", icon=":material/undo:", shortcut="Z", disabled=not done)
    button("Redo", redo, key=f"redo-{n}", icon=":material/redo:", shortcut="Y", disabled=not undone)
    saved = "Not saved" if session.unsaved else "Saved"
    text.caption(f"{saved}: {_describe(project, done[-1])}." if done else "No decisions yet.")
    run_script("keys.js")


def mind_the_audit(project: Project) -> None:
    if project.audit is not None and not project.audit_is_stale:
        words = "A decision here refits the model, which makes the audit stale."
        text.info(f"An audit is under way. {words}", "history")
